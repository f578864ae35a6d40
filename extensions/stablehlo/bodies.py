"""The regions of reductions and the like, which compute on tensors of rank 0, as scalar code."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.utils.hints import isa

from ...verifiers import Code, Violation
from ..toolkit.attributes import constant_elements
from ..toolkit.building import insert
from ..toolkit.regions import expect_region
from ..toolkit.scalars import Scalar, complex_of, constant, part_type
from ..toolkit.shapes import element_of
from ..toolkit.tensors import Tensor, cast_to, from_elements
from .common import short_name
from .scalars import scalar_function

_KEEP_A_SCALAR = ("reshape", "broadcast_in_dim")


def _is_scalar(value: SSAValue) -> bool:
    return isa(value.type, TensorType) and not value.type.get_shape()


def scalar_in(value: SSAValue) -> Scalar:
    """The element of a tensor of rank 0, as a constant where it is one."""
    known, type = constant_elements(value), element_of(value)
    if not known:
        return Tensor.of(value).at()
    if isinstance(known[0], tuple):
        parts = cast("tuple[float, float]", known[0])
        return complex_of(*(constant(part, part_type(type)) for part in parts))
    return constant(known[0], type)


def run_body(region: Region, *arguments: Scalar) -> list[Scalar]:
    """Build a copy of the region on these scalars, and give what it returns."""
    scalars = dict[SSAValue, Scalar](zip(region.block.args, arguments, strict=True))
    tensors: dict[SSAValue, SSAValue] = {}

    def scalar(value: SSAValue) -> Scalar:
        if value not in scalars:
            scalars[value] = scalar_in(tensors.get(value, value))
        return scalars[value]

    *ops, terminator = region.block.ops
    for op in ops:
        name = short_name(op)
        on_scalars = all(map(_is_scalar, (*op.operands, *op.results)))
        if on_scalars and (function := scalar_function(op, name)) is not None:
            scalars[op.results[0]] = function(*map(scalar, op.operands))
        elif on_scalars and name in _KEEP_A_SCALAR:
            scalars[op.results[0]] = scalar(op.operands[0])
        elif on_scalars and name == "constant" and constant_elements(op.results[0]):
            scalar(op.results[0])
        elif name == "tensor.extract" and op.operands[0] in scalars:
            # The body is that of a function, which has been expanded already.
            tensors[op.results[0]] = scalars[op.operands[0]].value
        elif name == "tensor.from_elements" and _is_scalar(op.results[0]):
            element = tensors.get(op.operands[0], op.operands[0])
            scalars[op.results[0]] = Scalar(element, element.type)
        else:
            # Any other op stays one on tensors, and is expanded in its turn.
            for value in (operand for inner in op.walk() for operand in inner.operands):
                if value in scalars and value not in tensors:
                    tensors[value] = cast_to(from_elements([scalars[value]]).value, value.type)
            insert(op.clone(tensors))
    return [scalar(value) for value in terminator.operands]


def scalar_types(elements: Sequence[Attribute]) -> list[Attribute]:
    return [TensorType(element, []) for element in elements]


def expect_combiner(op: Operation, number: int, count: int) -> None:
    """This region takes two sets of the results' elements, and gives one."""
    if count == 0 or len(op.results) != count:
        message = f"'{op.name}' has {len(op.results)} results for {count} inputs"
        raise Violation(Code.RESULT_COUNT, message)
    types = scalar_types([element_of(result) for result in op.results])
    expect_region(op, number, [*types, *types], types, "stablehlo.return")
