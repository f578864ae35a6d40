"""Loops over memrefs, and their elements, in an expansion."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from .building import build, build_region, build_value, segments
from .scalars import INDEX, Index, Scalar, as_scalar

Carried = Sequence[SSAValue]
Body = Callable[[Sequence[Scalar], Carried], Carried]


def load(buffer: SSAValue, position: Sequence[Index], type: Attribute | None = None) -> SSAValue:
    """An element, or with a vector `type` the lanes that start there."""
    element: Attribute = getattr(buffer.type, "element_type")  # noqa: B009
    operands = [buffer, *(as_scalar(index).value for index in position)]
    if isa(type, VectorType) and type != element:
        return build_value("vector.load", operands, type)
    return build_value("memref.load", operands, element)


def store(value: SSAValue, buffer: SSAValue, position: Sequence[Index]) -> None:
    """The counterpart of `load`."""
    is_element = value.type == getattr(buffer.type, "element_type")  # noqa: B009
    operands = [value, buffer, *(as_scalar(index).value for index in position)]
    build("memref.store" if is_element else "vector.store", operands)


def fill_with(value: SSAValue, buffer: SSAValue) -> None:
    """Store the value in every element."""
    body = build_region([value.type] * 2, "linalg.yield", lambda values: values[:1])
    build("linalg.fill", [value, buffer], (), [body], operandSegmentSizes=segments(1, 1))


def nest(ranges: Sequence[Sequence[Index]], body: Body, starts: Carried = ()) -> Carried:
    """Loops, each a start, an end and a step. `body(position, values)` gives the next values."""

    def from_level(position: Sequence[Scalar], values: Carried) -> Carried:
        if len(position) == len(ranges):
            return body(position, values)
        types = [value.type for value in values]

        def iteration(arguments: Sequence[SSAValue]) -> Carried:
            return from_level([*position, Scalar(arguments[0], INDEX)], arguments[1:])

        bounds = [as_scalar(each).value for each in ranges[len(position)]]
        region = build_region([INDEX, *types], "scf.yield", iteration)
        return build("scf.for", [*bounds, *values], types, [region]).results

    return from_level([], starts)
