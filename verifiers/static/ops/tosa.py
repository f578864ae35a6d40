"""The interfaces that fit xDSL's tosa ops."""

from xdsl.dialects import tosa

from ....semantics.table import attach
from ..control_flow import Yields
from ..rule import static_checks
from ..shapes import expect_shape, expect_type, shape_of
from ..types import AxesInRange, OperandCount, SameElementType, expect_axes
from .tensor import check_concatenation

_REDUCTIONS = (
    tosa.ReduceAllOp,
    tosa.ReduceAnyOp,
    tosa.ReduceMaxOp,
    tosa.ReduceMinOp,
    tosa.ReduceProductOp,
    tosa.ReduceSumOp,
)

attach(tosa.ConcatOp, OperandCount(1, or_more=True))
attach(tosa.ConcatOp, AxesInRange("axis", of="output"))
attach(tosa.AvgPool2DOp, SameElementType("input", "output"))
attach(tosa.IfOp, Yields(tosa.YieldOp))
for _op_class in (*_REDUCTIONS, tosa.ConcatOp, tosa.SinOp, tosa.CosOp, tosa.ReciprocalOp):
    attach(_op_class, SameElementType())


@static_checks(*_REDUCTIONS)
def reduction(op: tosa.ReductionOperation) -> None:
    source, result = shape_of(op.input.type), shape_of(op.output.type)
    # Axis 0 of a tensor of rank 0 is allowed.
    expect_axes(op, [axis := op.axis.value.data], max(len(source), 1))
    kept = [1 if dimension == axis else size for dimension, size in enumerate(source)]
    expect_shape(op, "the result", result, kept)


@static_checks(tosa.ConcatOp)
def concat(op: tosa.ConcatOp) -> None:
    check_concatenation(op, op.axis.value.data)


@static_checks(tosa.SinOp, tosa.CosOp, tosa.ReciprocalOp, tosa.ClampOp)
def elementwise(op: tosa.SinOp) -> None:
    expect_shape(op, "the result", shape_of(op.results[0].type), shape_of(op.operands[0].type))


@static_checks(tosa.ConstOp)
def const(op: tosa.ConstOp) -> None:
    expect_type(op, "the result", op.output.type, op.values.get_type())
