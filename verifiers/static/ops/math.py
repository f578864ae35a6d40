"""The math ops whose operands and results differ in their element types."""

from xdsl.ir import Operation

from ..rule import static_checks
from .arith import expect_alike


@static_checks("math.fpowi")
def power(op: Operation) -> None:
    """There is an exponent for each base."""
    expect_alike(op, "the exponent", op.operands[1].type, op.operands[0].type, exactly=False)


@static_checks("math.isfinite math.isinf math.isnan math.isnormal")
def classify(op: Operation) -> None:
    """The result is an `i1` for each element."""
    expect_alike(op, "the result", op.results[0].type, op.operands[0].type, exactly=True)
