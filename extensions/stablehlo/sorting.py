"""`stablehlo.sort`, as a bitonic network.

Each of the network's log(n)^2 / 2 rounds compares disjoint pairs, so it runs on whole arrays. What
moves is each element's first position, which also breaks ties, so the sort is always stable.
"""

from collections.abc import Sequence
from itertools import compress

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation

from ...semantics import is_for_comparison
from ...verifiers import Requirements
from ..toolkit.attributes import flag, integer
from ..toolkit.control import repeat
from ..toolkit.regions import expect_region, expect_types
from ..toolkit.scalars import Scalar, as_scalar, constant, is_float, select
from ..toolkit.shapes import Sizes, alike, element_of, expect_axes, rank_of
from ..toolkit.tensors import Tensor, elementwise, generate, generate_all, position
from .bodies import run_body, scalar_types
from .common import operation
from .open_orders import IsLess, along, doublings, poisoned, unordered_rows, without_ties


def _axis(op: Operation) -> int:
    axis = integer(op, "dimension", -1)
    return axis + rank_of(op.operands[0]) if axis < 0 else axis


def _sort_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = alike(op, require)
    expect_axes(op, [_axis(op)], len(sizes))
    expect_types(op, "its results", op.result_types, op.operand_types)
    pairs = scalar_types([element_of(each) for each in op.operands for _ in range(2)])
    expect_region(op, 0, pairs, scalar_types([i1]), "stablehlo.return")
    return sizes


@operation("sort", "_ _* -> _*", _sort_shape, "dimension? is_stable?", regions=1)
def sort(op: Operation, *operands: Tensor) -> list[Tensor]:
    comparator = op.regions[0]

    def is_less(first: Sequence[Scalar], second: Sequence[Scalar]) -> Scalar:
        interleaved = [each for pair in zip(first, second, strict=True) for each in pair]
        return run_body(comparator, *interleaved)[0]

    pairs = zip(comparator.block.args[::2], comparator.block.args[1::2], strict=True)
    are_keys = [any(each.first_use is not None for each in pair) for pair in pairs]
    axis = _axis(op)
    results = sorted_along(operands, axis, is_less, are_keys)
    if not is_for_comparison():
        return results
    if not flag(op, "is_stable"):
        results = without_ties(results, axis, is_less)
    if any(is_float(each.element) for each in compress(operands, are_keys)):
        are_open = unordered_rows(operands, axis, is_less)
        results = [poisoned(each, are_open) for each in results]
    return results


def sorted_along(
    operands: Sequence[Tensor],
    axis: int,
    is_less: IsLess,
    are_keys: Sequence[bool],
) -> list[Tensor]:
    """Sort the tensors together. `is_less` gets zeros for those that are no keys."""
    sizes = operands[0].sizes
    length = as_scalar(sizes[axis])

    def keys(origin: Scalar) -> list[Scalar]:
        return [
            along(each, axis, origin) if is_key else constant(0, each.element)
            for each, is_key in zip(operands, are_keys, strict=True)
        ]

    def exchange(order: Tensor, mask: Scalar) -> Tensor:
        """Order each pair of positions that differ in the bits of `mask`."""

        def kept(own: Scalar) -> Scalar:
            here = position(axis)
            partner = here ^ mask
            other = along(order, axis, select(partner < length, partner, here))
            own_keys, other_keys = keys(own), keys(other)
            is_before, is_after = is_less(own_keys, other_keys), is_less(other_keys, own_keys)
            goes_first = select(is_before.equals(is_after), own < other, is_before)
            return select(goes_first.equals(here < partner), own, other)

        return elementwise(kept, order)

    def merge(stage: Scalar, order: Tensor) -> list[Tensor]:
        """Merge runs of 2 ** stage: each against the next one mirrored, and then by halves."""
        run = stage.like(1) << stage

        def halve(step: Scalar, order: Tensor) -> list[Tensor]:
            return [exchange(order, run >> (step + 1))]

        return repeat(stage, [exchange(order, run * 2 - 1)], halve)

    [order] = repeat(doublings(length), [generate(sizes, lambda: position(axis))], merge)

    def sorted_elements(origin: Scalar) -> list[Scalar]:
        return [along(each, axis, origin) for each in operands]

    return generate_all(sizes, sorted_elements, order)
