"""Copies the body of a function, with ops of the core in place of those of the llvm dialect."""

from collections.abc import Callable, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import UnrankedMemRefType, i64
from xdsl.ir import Block, Operation, Region, SSAValue

from ...analysis import DominatorTree
from ...dialects.extending import name_of, name_of_class, standing_for
from ...passes.lift_branches import Jump, jumps_of, new_branch
from ...semantics import CannotExpand
from . import constants, memory, scalars, vectors
from .code import INDEX, RULES, CoreBuilder, Leaves
from .conventions import grouped
from .descriptors import cast
from .heap_ops import heap_op
from .layout import is_llvm_type, leaf_types
from .library import LIBRARY, loose_malloc, malloc
from .symbols import ModuleSymbols, symbol_name

_WITH_RULES = constants, memory, scalars, vectors
_BRANCHES = {
    f"{dialect}.{name}" for dialect in ("llvm", "cf") for name in ("br", "cond_br", "switch")
}
_HANDS_VALUES_ON = ("scf.", "affine.for", "affine.if", "affine.yield", "memref.alloca_scope")
"""These do with the leaves of a value what they do with the value."""
_CAST = "builtin.unrealized_conversion_cast"
ADDRESS_AS_INDEX = "memref.extract_aligned_pointer_as_index"


class Refused(Exception):
    """An op that has no meaning for us."""

    def __init__(self, op: Operation, reason: str) -> None:
        super().__init__(reason)
        self.op = op


def has_llvm_types(op: Operation) -> bool:
    return any(map(is_llvm_type, (*op.operand_types, *op.result_types)))


def _is_cast_to_unranked(op: Operation) -> bool:
    """Its descriptor is in memory, and may be written after the cast. So each use reads it."""
    types = [type(each) for each in op.result_types] if op.name == _CAST else []
    return types == [UnrankedMemRefType] and has_llvm_types(op)


def _becomes_an_integer(call: Operation) -> bool:
    """Whether its result does, as in the lowering of a `memref.alloc` with an alignment."""
    uses = (use for result in call.results for use in result.uses)
    return any(use.operation.name == "llvm.ptrtoint" for use in uses)


class RaisedBody:
    """`leave(leaves)` gives what the new function returns where the old one returns these."""

    def __init__(
        self, code: CoreBuilder, symbols: ModuleSymbols, leave: Callable[[Leaves], Leaves]
    ) -> None:
        self._code, self._symbols, self._leave = code, symbols, leave
        self._leaves: dict[SSAValue, Leaves] = {}
        self._blocks: dict[Block, Block] = {}
        self._has_failed = False
        """Whether the last op has already reported the `abort` that follows it."""

    def copy_into(self, old: Region, first: Block, arguments: Leaves) -> None:
        """Go on at the end of `first`, with these leaves for the region's arguments."""
        entry, *others = DominatorTree(old).reachable
        assert first.parent is not None
        self._start(entry, first, arguments)
        for block in others:
            first.parent.add_block(new := Block(arg_types=leaf_types(*block.arg_types)))
            self._start(block, new, new.args)
        for block in (entry, *others):
            with self._code.inside(self._blocks[block]):
                for op in block.ops:
                    self._copy_op(op)

    def _start(self, old: Block, new: Block, arguments: Leaves) -> None:
        self._blocks[old] = new
        self._define(old.args, arguments)

    def _define(self, values: Sequence[SSAValue], leaves: Leaves) -> None:
        groups = grouped(leaves, [value.type for value in values])
        for value, group in zip(values, groups, strict=True):
            self._leaves[value] = group
            if len(group) == 1 and value.name_hint and not group[0].name_hint:
                group[0].name_hint = value.name_hint

    def _leaves_of(self, values: Sequence[SSAValue]) -> list[SSAValue]:
        leaves: list[SSAValue] = []
        for value in values:
            if value in self._leaves:
                leaves += self._leaves[value]
            elif isinstance(op := value.owner, Operation) and _is_cast_to_unranked(op):
                leaves += self._cast(op, self._leaves_of(op.operands)) or ()
            else:
                raise CannotExpand("it uses a value ahead of its definition")
        return leaves

    def _copy_op(self, op: Operation) -> None:
        if _is_cast_to_unranked(op):
            return
        self._code.location = standing_for(name_of(op), op.location)
        try:
            made = self._results(op, name_of_class(type(op)), self._leaves_of(op.operands))
            leaves = [made] if isinstance(made, SSAValue) else list(made or ())
            if [leaf.type for leaf in leaves] != leaf_types(*op.result_types):
                raise CannotExpand("the types of its operands and its results do not fit")
            self._define(op.results, leaves)
        except CannotExpand as reason:
            raise Refused(op, str(reason)) from None

    def _results(self, op: Operation, name: str, leaves: Leaves) -> SSAValue | Leaves | None:
        code = self._code
        if name == "llvm.call_intrinsic":
            return self._intrinsic(op, leaves)
        if name in RULES:
            return RULES[name](op, code, *leaves)
        if name in _BRANCHES:
            return self._branch(op, leaves)
        if name in ("llvm.return", "func.return"):
            return code.add(func.ReturnOp(*self._leave(leaves))).results
        if name == "llvm.unreachable":
            return code.make("ub.unreachable", [])
        if name == "llvm.call" or (name == "func.call" and self._is_changed(op)):
            return self._call(op, leaves)
        if name == "llvm.mlir.addressof":
            return self._symbols.address_of(code, symbol_name(op, "global_name"))
        if name.startswith("llvm."):
            raise CannotExpand("the executor has no implementation of it")
        if name == ADDRESS_AS_INDEX:
            return code.resize(heap_op(code, "addresses", leaves, i64, i64)[1], INDEX)
        if name == _CAST and (results := self._cast(op, leaves)) is not None:
            return results
        if has_llvm_types(op) and not name.startswith(_HANDS_VALUES_ON):
            if name == "arith.select":
                return scalars.select(op, code, *leaves)
            if name == "ub.poison":
                return constants.filled(op, code)
            raise CannotExpand("it takes or gives a value of the llvm dialect")
        return self._clone(op, leaves)

    def _clone(self, op: Operation, operands: Leaves) -> Leaves:
        regions = [Region() for _ in op.regions]
        for old, new in zip(op.regions, regions, strict=True):
            if old.first_block is not None:
                new.add_block(first := Block(arg_types=leaf_types(*old.first_block.arg_types)))
                self.copy_into(old, first, first.args)
        copy = type(op).create(
            operands=operands,
            result_types=leaf_types(*op.result_types),
            properties=op.properties,
            attributes=op.attributes,
            successors=[self._blocks[block] for block in op.successors],
            regions=regions,
            location=op.location,
        )
        self._code.block.add_op(copy)
        return copy.results

    def _cast(self, op: Operation, leaves: Leaves) -> Leaves | None:
        source = op.operands[0].owner if op.operands else None
        if isinstance(source, Operation) and source.name == _CAST and has_llvm_types(op):
            takes_all = tuple(source.results) == tuple(op.operands)
            if takes_all and source.operand_types == op.result_types:
                return self._leaves_of(source.operands)
        return cast(self._code, op, leaves)

    def _branch(self, op: Operation, leaves: Leaves) -> None:
        jumps = [Jump(self._blocks[to], self._leaves_of(values)) for to, values in jumps_of(op)]
        flag = None if op.name.endswith(".br") else leaves[0]
        self._code.add(new_branch(op, flag, jumps))

    def _is_changed(self, call: Operation) -> bool:
        callee = self._symbols.functions.get(symbol_name(call, "callee"))
        return callee is not None and (has_llvm_types(call) or callee.called_as != callee.name)

    def _call(self, op: Operation, leaves: Leaves) -> Leaves:
        if op.get_attr_or_prop("callee") is None:
            return self._symbols.call_through(self._code, op, leaves[0], leaves[1:])
        name = symbol_name(op, "callee")
        if (callee := self._symbols.functions.get(name)) is None:
            raise CannotExpand(f"there is no function @{name}")
        if self._has_failed:
            self._has_failed = False
            return ()
        if callee.is_in_library and (message := self._assertion_message(op)) is not None:
            self._code.fail(message)
            self._has_failed = True
            return ()
        if callee.is_in_library and LIBRARY[name].build is malloc and _becomes_an_integer(op):
            return loose_malloc(self._code, *leaves)
        return self._symbols.call(self._code, callee, leaves)

    def _assertion_message(self, call: Operation) -> str | None:
        """A `cf.assert` is lowered to calls of `puts` and `abort`, and is to be one again."""
        following = call.next_op
        if call.results or following is None or following.name != "llvm.call":
            return None
        if [str(each.get_attr_or_prop("callee")) for each in (call, following)] != [
            "@puts",
            "@abort",
        ]:
            return None
        return self._symbols.string_at(call.operands[0])

    def _intrinsic(self, op: Operation, leaves: Leaves) -> SSAValue | Leaves | None:
        """Those that mean an op of the core, whose names may end in their types."""
        name = symbol_name(op, "intrin")
        stem = f"intr.{name.split('.')[1]}" if name.startswith("llvm.") else ""
        if name == "llvm.donothing":
            return None
        if stem not in scalars.SAME_AS or stem in ("intr.abs", "intr.ctlz", "intr.cttz"):
            raise CannotExpand(f"the executor has no implementation of {name}")
        types = leaf_types(*op.result_types)
        return self._code.make(scalars.SAME_AS[stem], leaves, types, **scalars.fastmath_of(op))
