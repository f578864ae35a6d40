"""One view of the affine maps that an op applies, and of the loops that they bound."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from .loops import AppliedMap


class AffineLoop(NamedTuple):
    """It runs from the greatest result of `lower` to the least result of `upper`."""

    lower: AppliedMap
    upper: AppliedMap
    step: int


def affine_loops(op: affine.ForOp | affine.ParallelOp) -> list[AffineLoop]:
    """The bounds and step of each loop. The op's body need not be valid."""
    if isinstance(op, affine.ForOp):
        lower = AppliedMap(op.lowerBoundMap.data, op.lowerBoundOperands)
        upper = AppliedMap(op.upperBoundMap.data, op.upperBoundOperands)
        return [AffineLoop(lower, upper, op.step.value.data)]
    lower_map, upper_map = op.lowerBoundsMap.data, op.upperBoundsMap.data
    split = lower_map.num_dims + lower_map.num_symbols
    lowers = _groups(lower_map, op.operands[:split], op.lowerBoundsGroups.get_values())
    uppers = _groups(upper_map, op.operands[split:], op.upperBoundsGroups.get_values())
    steps: list[IntegerAttr] = list(op.steps)
    return [
        AffineLoop(lower, upper, step.value.data)
        for lower, upper, step in zip(lowers, uppers, steps, strict=True)
    ]


def _groups(map: AffineMap, operands: Sequence[SSAValue], sizes: Sequence[int]) -> list[AppliedMap]:
    return [
        AppliedMap(AffineMap(map.num_dims, map.num_symbols, map.results[start:end]), operands)
        for start, end in pairwise(accumulate(sizes, initial=0))
    ]


def applied_map(op: Operation) -> AppliedMap:
    """The map of an apply, min, max, load or store; or the constraints of an `affine.if`.

    Each constraint is an expression that is compared with zero.
    """
    if isinstance(op, affine.IfOp):
        constraints = op.condition.data
        results = tuple(each.lhs - each.rhs for each in constraints.constraints)
        map = AffineMap(constraints.num_dims, constraints.num_symbols, results)
    else:
        attribute = op.properties["map"]
        assert isinstance(attribute, AffineMapAttr)
        map = attribute.data
    return AppliedMap(map, op.operands[len(op.operands) - map.num_dims - map.num_symbols :])
