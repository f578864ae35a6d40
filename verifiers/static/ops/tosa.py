"""The interfaces that fit xDSL's tosa ops."""

from xdsl.dialects import tosa

from ....dialects.mlir.shapes import ranked_shape
from ....semantics.table import add_rule
from ..control_flow import Yields
from ..rule import static_checks
from ..shapes import expect_shape, expect_type
from ..types import AxesInRange, OperandCount, SameElementType, expect_axes
from .tensor import check_concatenation

_REDUCTIONS = [f"tosa.reduce_{kind}" for kind in ("all", "any", "max", "min", "product", "sum")]

add_rule(OperandCount(1, or_more=True), "tosa.concat")
add_rule(AxesInRange("axis", of="output"), "tosa.concat")
add_rule(SameElementType("input", "output"), "tosa.avg_pool2d")
add_rule(Yields(tosa.YieldOp), "tosa.cond_if")
add_rule(SameElementType(), *_REDUCTIONS, "tosa.concat tosa.sin tosa.cos tosa.reciprocal")


@static_checks(*_REDUCTIONS)
def reduction(op: tosa.ReductionOperation) -> None:
    """The result keeps the axis, with size 1."""
    source, result = ranked_shape(op.input), ranked_shape(op.output)
    # Axis 0 of a tensor of rank 0 is allowed.
    expect_axes(op, [axis := op.axis.value.data], max(len(source), 1))
    kept = [1 if dimension == axis else size for dimension, size in enumerate(source)]
    expect_shape(op, "the result", result, kept)


@static_checks("tosa.concat")
def concat(op: tosa.ConcatOp) -> None:
    """As for `tensor.concat`."""
    check_concatenation(op, op.axis.value.data)


@static_checks("tosa.sin tosa.cos tosa.reciprocal tosa.clamp")
def elementwise(op: tosa.SinOp) -> None:
    """The result has the operand's shape."""
    expect_shape(op, "the result", ranked_shape(op.results[0]), ranked_shape(op.operands[0]))


@static_checks("tosa.const")
def const(op: tosa.ConstOp) -> None:
    """The result has the type of the values."""
    expect_type(op, "the result", op.output.type, op.values.get_type())
