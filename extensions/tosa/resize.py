"""`tosa.resize`."""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects.check import Term
from ...semantics import is_for_comparison
from ...verifiers import Requirements
from ..toolkit.attributes import choice
from ..toolkit.definitions import result_sizes
from ..toolkit.scalars import Index, Scalar, clamp, is_float, select
from ..toolkit.shapes import Sizes, element_of
from ..toolkit.tensors import Tensor, generate, position
from .common import operator, poison_unless_finite
from .shape_values import entries, entry_values

_LARGEST_IMAGE = 16383
_LARGEST_NUMERATOR = 1 << 11


def _is_bilinear(op: Operation) -> bool:
    return choice(op, "mode", ("NEAREST_NEIGHBOR", "BILINEAR")) == "BILINEAR"


def _resize_shape(op: Operation, require: Requirements) -> Sizes:
    _is_bilinear(op)
    sizes = require.shape(op.operands[0])
    scales = entries(op, require, 1, 4)
    offsets, borders = entries(op, require, 2, 2), entries(op, require, 3, 2)

    def within(what: str, found: Term, least: Term | int, greatest: Term | int, axis: int) -> None:
        require.that(
            (found >= least) & (found <= greatest),
            f"the {what} is out of range",
            "{found} in dimension {dimension}, expected {least} to {greatest}",
            found=found,
            dimension=axis + 1,
            least=least,
            greatest=greatest,
        )

    for axis, (offset, border) in enumerate(zip(offsets, borders, strict=True)):
        numerator, denominator = scales[2 * axis : 2 * axis + 2]
        within("size of the input", sizes[axis + 1], 1, _LARGEST_IMAGE, axis)
        within("scale's numerator", numerator, 1, _LARGEST_NUMERATOR, axis)
        within("scale's denominator", denominator, 1, numerator * 16 - 1, axis)
        within("offset", offset, -numerator, numerator * 16 - 1, axis)
        within("border", border, numerator * -16, numerator - 1, axis)
        span = (sizes[axis + 1] - 1) * numerator - offset + border
        require.that(
            (span % denominator).equals(0),
            "the scale's denominator does not divide the scaled size",
            "{span} by {denominator} in dimension {dimension}",
            span=span,
            denominator=denominator,
            dimension=axis + 1,
        )
        sizes[axis + 1] = span // denominator + 1
        within("size of the result", sizes[axis + 1], 1, _LARGEST_IMAGE, axis)
    return sizes


class _Neighbours(NamedTuple):
    """The two rows, or columns, of the input between which one of the result lies."""

    first: Scalar
    second: Scalar
    distance: Scalar
    """From the first, in parts of which `unit` make a whole."""
    unit: Index


@operator("resize", "_4 shape shape shape -> _4", _resize_shape, "mode")
def resize(op: Operation, image: Tensor, *_: SSAValue) -> Tensor:
    """Integers are not divided by the weights' sum: a `rescale` follows."""
    scales, offsets, type = entry_values(op, 1), entry_values(op, 2), element_of(op.results[0])

    def neighbours(axis: int) -> _Neighbours:
        numerator, denominator = scales[2 * axis : 2 * axis + 2]
        place = position(axis + 1) * denominator + offsets[axis]
        whole, last = place // numerator, image.sizes[axis + 1] - 1
        first, second = clamp(whole, 0, last), clamp(whole + 1, 0, last)
        return _Neighbours(first, second, place - whole * numerator, numerator)

    def pixel(y: Scalar, x: Scalar) -> Scalar:
        return image.at(position(0), y, x, position(3)).to(type)

    def nearest() -> Scalar:
        y, x = (
            select(each.distance * 2 >= each.unit, each.second, each.first)
            for each in map(neighbours, (0, 1))
        )
        return pixel(y, x)

    def weighted(axis: int) -> list[tuple[Scalar, Scalar]]:
        first, second, distance, unit = neighbours(axis)
        weight, whole = distance.to(type), distance.like(unit).to(type)
        if is_float(type):
            weight, whole = weight / whole, weight.like(1)
        return [(first, whole - weight), (second, weight)]

    def bilinear() -> Scalar:
        rows, columns = weighted(0), weighted(1)
        terms = [pixel(y, x) * dy * dx for y, dy in rows for x, dx in columns]
        if is_float(type) and is_for_comparison():
            # The specification allows an error even where these products are exact. A first
            # power changes nothing, and counts as an approximation.
            terms = [each.function("powf", 1) for each in terms]
        total, *terms = terms
        for each in terms:
            total += each
        if is_float(type) and is_for_comparison():
            # The error may be in proportion to the input, so an infinite one allows any result.
            return poison_unless_finite(total)
        return total

    return generate(result_sizes(op), bilinear if _is_bilinear(op) else nearest)
