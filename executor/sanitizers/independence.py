"""Proves that the parallel loops of a nest cannot race, so that it runs without stamps.

Take a dimension in which every access to a memref has the index `factor * variable + rest`. If the
rest varies by less than one step of the loop moves the index, then different iterations touch
different elements. Lowered linalg ops, tiles and flattened matrices are all written that way.
Whether two memrefs share memory is left to run time.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import affine
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects.check import RequireOp, Term
from ...dialects.check.terms import Atom, TooManySummands, term
from ...dialects.types import is_memref, is_tensor
from ...semantics.affine_ops import applied_map
from ...semantics.definedness import AccessesElement, IndexFormula, ReadsNoElements
from ...semantics.integer_ops import constant_of, integer_operation
from ...semantics.loops import Loop, is_parallel_loop, loops_of
from ...semantics.table import rule_of
from ..registry import emitter_of
from ..runtime.elementwise import Array
from ..runtime.lanes import overlap
from ..runtime.memrefs import overlaps_itself
from .index_ranges import IndexRanges, Operands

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
    loops = list(filter(is_parallel_loop, ops))
    if not loops or not all(map(_is_understood, ops)):
        return None
    ranges = IndexRanges(ops)
    if not all(_is_independent(loop, ranges) for loop in loops):
        return None
    accesses = _accesses(nest)
    written = [each for each in accesses if any(_how(op) != "read" for op in accesses[each])]
    return Memrefs(written, [each for each in accesses if each not in written])


def are_apart(written: Sequence[Array], only_read: Sequence[Array]) -> bool:
    """At run time: whether each written element has one name only."""
    return not any(
        overlaps_itself(array)
        or any(overlap(array, other) for other in (*written[:number], *only_read))
        for number, array in enumerate(written)
    )


def _is_understood(op: Operation) -> bool:
    """Tensors are left to the stamps, since they can be shared or live in a buffer."""
    types = (*op.operand_types, *op.result_types)
    is_known = _how(op) or rule_of(op, ReadsNoElements) or isinstance(op, RequireOp)
    is_known = bool(is_known) and not any(map(is_memref, op.result_types)) and not _frees(op)
    return not any(map(is_tensor, types)) and (is_known or not any(map(is_memref, types)))


def _accesses(loop: Operation) -> dict[SSAValue, list[Operation]]:
    accesses: dict[SSAValue, list[Operation]] = defaultdict(list)
    for op in loop.walk():
        if _how(op):
            accesses[next(each for each in op.operands if is_memref(each.type))].append(op)
    return accesses


def _is_independent(loop: Operation, ranges: IndexRanges) -> bool:
    for ops in _accesses(loop).values():
        if set(map(_how, ops)) in ({"read"}, {"atomic"}):
            continue
        try:
            if not _Indices(loop, ops, ranges).tell_iterations_apart():
                return False
        except TooManySummands:
            return False
    return True


class _Indices(Operands):
    """The positions at which a parallel op accesses one memref, as terms."""

    def __init__(self, op: Operation, accesses: Sequence[Operation], ranges: IndexRanges) -> None:
        super().__init__()
        self._op = op
        self._ranges = ranges
        self._depth = 0
        self._dimensions = list(zip(*map(self._position, accesses), strict=True))

    def _position(self, access: Operation) -> list[Term]:
        if isinstance(access, affine.LoadOp | affine.StoreOp):
            return self.affine_map(*applied_map(access))
        trait = rule_of(access, AccessesElement)
        assert trait is not None
        return self.values(access.operands[trait.memref + 1 :])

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


def _how(op: Operation) -> str | None:
    trait = rule_of(op, AccessesElement)
    return None if trait is None else trait.how


def _frees(op: Operation) -> bool:
    emitter = emitter_of(op)
    return emitter is not None and emitter.frees is not None
