"""The dimensions of vector types, and the constraints that the dialect's ops share."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, IntegerAttr, VectorType, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AttrConstraint
from xdsl.utils.hints import isa

from ..shapes import expect

MASK: AttrConstraint = VectorType.constr(i1)


class Dimension(NamedTuple):
    """`4`, or `[4]` for four times vscale."""

    size: int
    is_scalable: bool = False

    def lanes(self, vscale: int) -> int:
        """How long it is at run time."""
        return self.size * vscale if self.is_scalable else self.size


def dimensions_of(type: Attribute) -> list[Dimension]:
    """Those of a vector type; none for any other type."""
    if not isa(type, VectorType):
        return []
    return list(map(Dimension, type.get_shape(), type.get_scalable_dims()))


def is_scalable(type: Attribute) -> bool:
    """Whether it is a vector type whose size depends on vscale."""
    return any(dimension.is_scalable for dimension in dimensions_of(type))


def lane_type(type: Attribute) -> Attribute:
    """The element type of a vector. Any other type is its own."""
    return type.element_type if isa(type, VectorType) else type


def vector_of(element: Attribute, dimensions: Iterable[Dimension]) -> VectorType:
    """The vector type with these dimensions."""
    listed = list(dimensions)
    flags = ArrayAttr([BoolAttr.from_bool(dimension.is_scalable) for dimension in listed])
    return VectorType(element, [dimension.size for dimension in listed], flags)


def vector_or_scalar(element: Attribute, dimensions: list[Dimension]) -> Attribute:
    """Where no dimension is left, an op gives a scalar and not a 0-d vector."""
    return vector_of(element, dimensions) if dimensions else element


def integers(attribute: ArrayAttr[IntegerAttr]) -> list[int]:
    """The numbers in `[1, 2]`."""
    return [each.value.data for each in attribute]


def expect_type(value: SSAValue, expected: Attribute, what: str) -> None:
    """Fail unless `value`, which the message calls `what`, has the type `expected`."""
    if value.type != expected:
        expect(False, f"expected {what} of type {expected}, got {value.type}")


def expect_same_lane_type(first: SSAValue, second: SSAValue) -> None:
    """Fail unless two vectors or scalars hold the same kind of number."""
    if lane_type(first.type) != lane_type(second.type):
        expect(False, f"element types differ: {first.type} and {second.type}")


def expect_dimensions(*values: SSAValue) -> None:
    """Fail on a 0-d vector."""
    for value in values:
        if not dimensions_of(value.type):
            expect(False, f"expected a vector of rank 1 or more, got {value.type}")
