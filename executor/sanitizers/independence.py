"""Proves that the parallel loops of a nest cannot race, so that it runs without stamps.

Take a dimension in which every access to a memref has the index `factor * variable + rest`. If the
rest varies by less than one step of the loop moves the index, then different iterations touch
different elements. Lowered linalg ops, tiles and flattened matrices are all written that way.
A vector or a subview counts as the box around its elements.
Whether two memrefs share memory is left to run time.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import affine, memref
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ...dialects.check import HoldsOp, RequireOp, Term
from ...dialects.check.terms import Atom, TooManySummands, term
from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, is_tensor, shape_of
from ...semantics.affine_ops import applied_map
from ...semantics.buffer_effects import Access, BufferEffects
from ...semantics.buffer_rules import describe, is_dense
from ...semantics.definedness import AccessesElement, IndexFormula, ReadsNoElements
from ...semantics.functions import MakesCall
from ...semantics.integer_ops import constant_of, integer_operation
from ...semantics.loops import Loop, loops_of, may_touch_memory, racing_loops
from ...semantics.table import rule_of
from ..codegen.emitters import emitter_of, has_own_emitter
from ..codegen.numba.lane_buffers import lanes_in
from ..runtime.elementwise import Array
from ..runtime.lanes import overlap
from ..runtime.memrefs import overlaps_itself
from .index_ranges import IndexRanges, Operands

_VIEWS = memref.SubviewOp, memref.CastOp
_DEEPEST_INDEX = 6
_LONGEST_DISTANCE = 1 << 19
"""With a longer one, an index could wrap around within the steps that a loop lives to take."""


class Memrefs(NamedTuple):
    """Those that a nest accesses."""

    written: Sequence[SSAValue]
    only_read: Sequence[SSAValue]


def independent_memrefs(nest: Operation) -> Memrefs | None:
    """The memrefs of a nest that has parallel loops, if only their overlap could make one race."""
    ops = list(nest.walk())
    racing = list(filter(racing_loops, ops))
    if not racing or structured(nest) is not None or not all(map(_is_understood, ops)):
        return None
    ranges = IndexRanges(ops)
    for op in racing:
        is_apart = (
            _tile_is_independent(op, nest) if structured(op) else _is_independent(op, nest, ranges)
        )
        if not is_apart:
            return None
    accesses = _by_memref(nest)
    written = [each for each in accesses if any(use.how != "read" for use in accesses[each])]
    return Memrefs(written, [each for each in accesses if each not in written])


def are_apart(written: Sequence[Array], only_read: Sequence[Array]) -> bool:
    """At run time: whether each written element has one name only."""
    return not any(
        overlaps_itself(array)
        or any(overlap(array, other) for other in (*written[:number], *only_read))
        for number, array in enumerate(written)
    )


class _Use(NamedTuple):
    """An op that reads or writes some elements of a memref."""

    op: Operation
    memref: SSAValue
    how: str


def _uses(op: Operation) -> list[_Use]:
    if (trait := rule_of(op, AccessesElement)) is not None:
        return [_Use(op, op.operands[trait.memref], trait.how)]
    if not describe(op, effects := BufferEffects(op)):
        return []
    return [
        _Use(op, op.operands[index], "read" if access is Access.READ else "write")
        for index, access in effects.accesses.items()
        if is_memref(op.operands[index].type) and access not in (Access.NONE, Access.RELEASE)
    ]


def _is_understood(op: Operation) -> bool:
    """Tensors are left to the stamps, since they can be shared or live in a buffer."""
    types = (*op.operand_types, *op.result_types)
    if any(map(is_tensor, types)):
        return False
    if not any(map(is_memref, types)) or isinstance(op, (RequireOp, HoldsOp, *_VIEWS)):
        return True
    if not has_own_emitter(op) or rule_of(op, MakesCall):
        return False
    if _frees(op):
        # Only the iteration that has made a buffer may free it.
        maker = op.operands[0].owner
        return not op.results and isinstance(maker, memref.AllocOp) and maker.parent is op.parent
    if any(map(is_memref, op.result_types)):
        is_fresh = isinstance(op, memref.AllocOp | memref.AllocaOp) and is_dense(op.results[0])
        return is_fresh or _regroups_lanes(op)
    return bool(_uses(op) or rule_of(op, ReadsNoElements))


def _regroups_lanes(op: Operation) -> bool:
    """Whether it views a stack buffer of vectors as other vectors."""
    return len(op.operands) == len(op.results) == 1 and lanes_in(op.results[0]) is not None


def _views_between(value: SSAValue, loop: Operation) -> list[SSAValue]:
    """The value, then each memref that the last one views, while the loop makes that view."""
    views = [value]
    while isinstance(op := views[-1].owner, Operation) and loop.is_ancestor(op):
        if not (isinstance(op, _VIEWS) or _regroups_lanes(op)):
            break
        views.append(op.operands[0])
    return views


def _by_memref(loop: Operation) -> dict[SSAValue, list[_Use]]:
    """The uses of each memref from outside the loop. What it allocates is an iteration's own."""
    uses: dict[SSAValue, list[_Use]] = defaultdict(list)
    for use in (use for op in loop.walk() for use in _uses(op)):
        whole = _views_between(use.memref, loop)[-1]
        if not loop.is_ancestor(whole.owner):
            uses[whole].append(use)
    return uses


def _repeats_no_element(value: SSAValue, nest: Operation) -> bool:
    """Given that the memref from outside the nest does not."""
    makers = (view.owner for view in _views_between(value, nest)[:-1])
    subviews = (op for op in makers if isinstance(op, memref.SubviewOp))
    return all(stride > 0 for op in subviews for stride in op.static_strides.get_values())


def _tile_is_independent(op: Operation, nest: Operation) -> bool:
    """Whether each iteration of a structured op has its own elements of the outputs."""
    view = structured(op)
    assert view is not None
    if any(may_touch_memory(inner) for inner in view.body.walk()):
        return False
    operands = list(zip((*view.inputs, *view.outputs), view.maps, strict=True))
    for output, map in operands[len(view.inputs) :]:
        if any(AffineDimExpr(loop) not in map.results for loop in racing_loops(op)):
            return False
        whole = _views_between(output, nest)[-1]
        sharing = {each for each in operands if _views_between(each[0], nest)[-1] is whole}
        if len(sharing) > 1 or not _repeats_no_element(output, nest):
            return False
    return True


def _is_independent(loop: Operation, nest: Operation, ranges: IndexRanges) -> bool:
    accessed = _by_memref(loop)
    wholes = [_views_between(each, nest)[-1] for each in accessed]
    for (value, uses), whole in zip(accessed.items(), wholes, strict=True):
        hows = {use.how for use in uses}
        if hows == {"read"}:
            continue
        # Two views that the nest makes of one memref may overlap.
        if wholes.count(whole) > 1 or not _repeats_no_element(value, nest):
            return False
        try:
            if hows != {"atomic"} and not _Indices(loop, uses, ranges).tell_iterations_apart():
                return False
        except TooManySummands:
            return False
    return True


class _Indices(Operands):
    """The positions at which a parallel op accesses one memref, as terms."""

    def __init__(self, op: Operation, uses: Sequence[_Use], ranges: IndexRanges) -> None:
        super().__init__()
        self._op = op
        self._ranges = ranges
        self._depth = 0
        corners = [self._corners(use) for use in uses]
        positions = (position for each in corners for position in each)
        self._dimensions = list(zip(*positions, strict=True)) if all(corners) else []

    def _corners(self, use: _Use) -> list[list[Term]]:
        """The first and last position of a box around the elements; none if that is not known."""
        makers = [view.owner for view in _views_between(use.memref, self._op)[:-1]]
        if not all(isinstance(op, _VIEWS) for op in makers):
            return []
        if subviews := [op for op in makers if isinstance(op, memref.SubviewOp)]:
            return self._corners_of_view(subviews[-1])
        op = use.op
        if isinstance(op, affine.LoadOp | affine.StoreOp):
            return [self.affine_map(*applied_map(op))]
        if (trait := rule_of(op, AccessesElement)) is not None:
            return [self.values(op.operands[trait.memref + 1 :])]
        return self._corners_of_block(op)

    def _corners_of_view(self, view: memref.SubviewOp) -> list[list[Term]]:
        strides = view.static_strides.get_values()
        if min(strides, default=0) <= 0:
            return []
        first = self.mixed(view.static_offsets, view.offsets)
        sizes = self.mixed(view.static_sizes, view.sizes)
        lengths = [max(self._ranges.of_term(size, self)[1], 1) for size in sizes]
        rows = zip(first, lengths, strides, strict=True)
        return [list(first), [start + (length - 1) * stride for start, length, stride in rows]]

    def _corners_of_block(self, op: Operation) -> list[list[Term]]:
        # The vector dialect is slow to import, and most programs never come here.
        from ...semantics.vector_access import BLOCK_READS, BLOCK_WRITES, block_access

        if op.name not in f"{BLOCK_READS} {BLOCK_WRITES}".split():
            return []
        access = block_access(op)
        first = self.values(access.indices)
        lengths = {axis.along: axis.length.size for axis in access.axes}
        last = [start + (lengths.get(dimension, 1) - 1) for dimension, start in enumerate(first)]
        if access.may_cross_rows:
            # Only the first dimension has no next row that a lane could lie in.
            sizes = shape_of(access.base.type) or ()
            for start, end, size in list(zip(first, last, sizes, strict=True))[1:]:
                if self._ranges.of_term(start, self)[0] < 0:
                    return []
                if self._ranges.of_term(end, self)[1] >= size:
                    return []
        return [first, last]

    def value(self, value: SSAValue) -> Term:
        """It looks through the sums and products that the loop's body computes."""
        if (number := constant_of(value)) is not None:
            return term(number)
        is_computed = isinstance(value, OpResult) and self._op.is_ancestor(value.op)
        if not is_computed or self._depth >= _DEEPEST_INDEX:
            return super().value(value)
        assert isinstance(value, OpResult)
        self._depth += 1
        computed = self._result(value)
        self._depth -= 1
        return super().value(value) if computed is None else computed

    def _result(self, value: OpResult) -> Term | None:
        if (formula := rule_of(value.op, IndexFormula)) is not None:
            return formula.rule(value.op, self)[value.index]
        match integer_operation(value.op):
            case "add":
                return sum(self.values(value.op.operands), term(0))
            case "mul":
                return self.product(self.values(value.op.operands))
            case _:
                return None

    def tell_iterations_apart(self) -> bool:
        """Whether a position fixes each variable. One that is fixed can help with the next."""
        open = list(loops_of(self._op) or ())
        fixed: set[SSAValue] = set()
        while open:
            settled = [
                loop
                for loop in open
                if any(self._fixes(loop, indices, fixed) for indices in self._dimensions)
            ]
            if not settled:
                return False
            fixed.update(loop.variables[0] for loop in settled)
            open = [loop for loop in open if loop.variables[0] not in fixed]
        return True

    def _fixes(self, loop: Loop, indices: Sequence[Term], fixed: set[SSAValue]) -> bool:
        """Whether two iterations that agree in `fixed`, and in this index, agree in the loop."""
        variable = self.value(loop.variables[0])
        factor = dict(indices[0].summands).get(variable.summands[0][0], 0)
        step = loop.step if isinstance(loop.step, int) else constant_of(loop.step)
        # A step that is not known is at least 1.
        distance = abs(factor) * (step or 1)
        if not 0 < distance <= _LONGEST_DISTANCE:
            return False
        common = indices[0].replace(lambda atom: self._if_invariant(atom, fixed))
        rests = [self._ranges.of_term(each - variable * factor - common, self) for each in indices]
        return max(high for _, high in rests) - min(low for low, _ in rests) < distance

    def _if_invariant(self, atom: Atom, fixed: set[SSAValue]) -> Term:
        """The atom, if it is the same in both iterations, and else 0."""
        if atom.kind != "value":
            return term(0)
        value = self.read_values[atom.subject]
        is_invariant = value in fixed or not self._op.is_ancestor(value.owner)
        return super().value(value) if is_invariant else term(0)


def _frees(op: Operation) -> bool:
    emitter = emitter_of(op)
    return emitter is not None and emitter.frees is not None
