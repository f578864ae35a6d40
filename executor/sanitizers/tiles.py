"""Proves that a parallel loop over tiles of tensors cannot race, so that it needs no stamps.

That is how MLIR's tiling writes an `scf.forall`: each iteration takes and gives back one slice of
each shared output, and the slice moves on by at least its own size from one iteration to the next.
"""

from xdsl.dialects import tensor
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects.check import HoldsOp, RequireOp, Term
from ...dialects.check.ranges import range_of, widths_of
from ...dialects.check.terms import TooManySummands
from ...dialects.mlir.structured import structured
from ...dialects.mlir.tensor import ParallelInsertSliceOp
from ...semantics.definedness import IndexFormula, ReadsNoElements
from ...semantics.integer_ops import constant_of
from ...semantics.loops import Loop, loops_of, may_touch_memory, racing_loops
from ...semantics.symbols import mixed_list
from ...semantics.table import rule_of
from .index_ranges import Operands

Slice = tensor.ExtractSliceOp | ParallelInsertSliceOp


def may_race(op: Operation) -> bool:
    """Whether the op has parallel loops that are not proved apart. No tensor may be a buffer."""
    if not racing_loops(op):
        return False
    if structured(op) is not None or any(map(may_touch_memory, op.walk())):
        return True
    loops = loops_of(op) or ()
    shared = op.regions[0].block.args[len(loops) :]
    try:
        return not all(_is_tiled(output, loop) for output in shared for loop in loops)
    except TooManySummands:
        return True


def _is_tiled(output: SSAValue, loop: Loop) -> bool:
    """Whether some dimension keeps the slices of this loop's iterations apart."""
    slices: list[Slice] = []
    for use in output.uses:
        user = use.operation
        is_written = isinstance(user, ParallelInsertSliceOp) and user.source is not output
        if isinstance(user, Slice) and (is_written or isinstance(user, tensor.ExtractSliceOp)):
            slices.append(user)
        elif not (isinstance(user, RequireOp | HoldsOp) or rule_of(user, ReadsNoElements)):
            return False
    if not slices:
        return True
    rank = len(slices[0].static_offsets)
    return any(_keeps_apart(slices, dimension, loop) for dimension in range(rank))


def _keeps_apart(slices: list[Slice], dimension: int, loop: Loop) -> bool:
    offsets = {mixed_list(each.static_offsets, each.offsets)[dimension] for each in slices}
    step = loop.step if isinstance(loop.step, int) else constant_of(loop.step)
    if len(offsets) != 1 or step is None:
        return False
    distance = step * _factor(offsets.pop(), loop.variables[0])
    for each in slices:
        size = _greatest(mixed_list(each.static_sizes, each.sizes)[dimension])
        if each.static_strides.get_values()[dimension] != 1 or size > distance:
            return False
    return True


def _term_of(value: SSAValue, terms: Operands) -> Term:
    if isinstance(value, OpResult) and (formula := rule_of(value.op, IndexFormula)) is not None:
        return formula.rule(value.op, terms)[value.index]
    return terms.value(value)


def _factor(offset: SSAValue | int, variable: SSAValue) -> int:
    """`factor`, if the offset is `factor * variable` plus a constant; else 0."""
    if isinstance(offset, int):
        return 0
    terms = Operands()
    [(monomial, _)] = terms.value(variable).summands
    factors = dict(_term_of(offset, terms).summands)
    factor = factors.pop(monomial, 0)
    return abs(factor) if factors.keys() <= {()} else 0


def _greatest(size: SSAValue | int) -> int:
    if isinstance(size, int):
        return size
    if (number := constant_of(size)) is not None:
        return number
    terms = Operands()
    term = _term_of(size, terms)
    return range_of(term, widths_of(value.type for value in terms.read_values))[1]
