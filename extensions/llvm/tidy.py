"""Computes each address once, outside the loops that do not change it, and only if it is used.

Lowered code spells out the whole address of each access where it stands, and leaves the rest to
LLVM. All the ops that move here can neither fail nor take long: at worst they give poison.
"""

from collections.abc import Hashable

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, Operation, Region

from ...analysis import DominatorTree

_ARITH = "addi subi muli andi ori xori maxsi cmpi select index_cast extsi extui trunci"
_ON_INTEGERS = {f"arith.{name}" for name in _ARITH.split()}
_ON_ANYTHING = {
    *("arith.constant", "ub.poison", "tensor.empty", "memref.get_global"),
    *("memref.extract_strided_metadata", "heap.addresses", "heap.elements", "heap.origin"),
}
_ORIGINS = ("ub.poison", "tensor.empty")
"""A report tells these apart by their places."""
_ONLY_IF_UNUSED = ("tensor.extract", "vector.broadcast", "memref.reinterpret_cast")
_TRANSPARENT = ("scf.for", "scf.while", "scf.if", "scf.execute_region")


class _Placer:
    """Moves each op up to the last of the blocks that define its operands."""

    def __init__(self, ours: set[Operation]) -> None:
        self._ours = ours
        self._known: dict[Hashable, Operation] = {}
        self._depths: dict[Block, int] = {}
        self._current: dict[Block, Operation] = {}
        """For each block that is being visited, the op that has been reached."""

    def visit(self, region: Region, depth: int, top: Block | None) -> None:
        """`top` is the block above which nothing may move."""
        tree = DominatorTree(region)
        for block in tree.reachable:
            self._depths.setdefault(block, depth)
            top, inner = top or block, self._depths[block] + 1
            self._depths.update(dict.fromkeys(tree.children[block], inner))
            for op in list(block.ops):
                self._current[block] = op
                if op in self._ours and _can_move(op):
                    self._place(op, top)
                for nested in op.regions:
                    self.visit(nested, inner, top if op.name in _TRANSPARENT else None)

    def _place(self, op: Operation, top: Block) -> None:
        owners = (operand.owner for operand in op.operands)
        homes = (each if isinstance(each, Block) else each.parent for each in owners)
        home = max([top, *filter(None, homes)], key=self._depths.__getitem__)
        identity = id(op.location) if op.name in _ORIGINS else None
        key = (
            op.name,
            home,
            identity,
            *op.operands,
            *op.result_types,
            *map(str, op.properties.values()),
        )
        assert op.parent is not None
        if (same := self._known.setdefault(key, op)) is not op:
            for result, other in zip(op.results, same.results, strict=True):
                result.replace_all_uses_with(other)
            op.parent.erase_op(op)
        elif home is not op.parent:
            op.detach()
            home.insert_op_before(op, self._current[home])


def _can_move(op: Operation) -> bool:
    if op.name in _ON_INTEGERS:
        return isinstance(op.results[0].type, IntegerType | IndexType)
    return op.name in _ON_ANYTHING and op.name != "arith.constant"


def _remove_unused(function: Operation, ours: set[Operation]) -> None:
    for op in reversed(list(function.walk())):
        is_pure = op.name in _ON_INTEGERS or op.name in _ON_ANYTHING or op.name in _ONLY_IF_UNUSED
        if is_pure and op in ours and all(result.first_use is None for result in op.results):
            assert op.parent is not None
            op.parent.erase_op(op)


def tidy(function: Operation, ours: set[Operation]) -> None:
    """Only the ops among `ours` are touched."""
    _remove_unused(function, ours)
    _Placer(ours).visit(function.regions[0], 0, None)
