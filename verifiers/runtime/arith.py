"""Run-time rules of the arith, math and index dialects."""

from collections.abc import Sequence
from itertools import product as every

from xdsl.dialects.builtin import ShapedType, VectorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ...dialects.check import FALSE, Condition, Term, counter, for_all
from ...dialects.check.ranges import signed_range
from ...dialects.types import element_type_of, is_tensor, width_of
from ...semantics.integer_ops import ARITHMETIC_OPS, integer_operation, picks_a_whole_value
from ...semantics.table import add_rule
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from .shaped import same_shape

# The remainder of INT_MIN / -1 would fit, but LLVM leaves it undefined and x86 traps on it.
_MAY_OVERFLOW = ("divs", "ceildivs", "floordivs", "rems")
_DIVIDES = (*_MAY_OVERFLOW, "divu", "ceildivu", "remu")


def divides(op: Operation | type[Operation]) -> bool:
    return integer_operation(op) in _DIVIDES


def can_divide(
    op: Operation,
    dividend: Term,
    divisor: Term,
    require: Requirements,
    limits: Sequence[Term] = (),
    excused: Condition = FALSE,
) -> None:
    """Require that the division `op` is defined, for each value of the counters under `limits`."""
    require.that(
        excused | for_all(limits, divisor.differs(0)),
        "division by zero",
        "{dividend} divided by {divisor}",
        kind="arithmetic",
        dividend=dividend,
        divisor=divisor,
    )
    width = width_of(element_type_of(op.results[0].type))
    if width and integer_operation(op) in _MAY_OVERFLOW:
        require.that(
            excused
            | for_all(limits, divisor.differs(-1) | dividend.differs(signed_range(width)[0])),
            "signed division overflows",
            "{dividend} divided by {divisor} does not fit in {bits} bits",
            kind="arithmetic",
            dividend=dividend,
            divisor=divisor,
            bits=width,
        )


def elementwise(op: Operation, require: Requirements) -> None:
    """Tensor operands have the same shape."""
    if is_tensor(op.results[0].type) and not picks_a_whole_value(op):
        tensors = list(dict.fromkeys(value for value in op.operands if is_tensor(value.type)))
        for other in tensors[1:]:
            same_shape(tensors[0], other, "operand sizes differ along dimension {}", require)


def division(op: Operation, require: Requirements) -> None:
    """divisor != 0; a signed division is not INT_MIN / -1. In every element."""
    elementwise(op, require)
    left, right = op.operands
    if isa(left.type, VectorType):
        if any(left.type.get_scalable_dims()):
            return require.cannot_check("scalable vectors")
        for lane in every(*map(range, left.type.get_shape())):
            can_divide(op, require.element(left, lane), require.element(right, lane), require)
    elif isinstance(left.type, ShapedType):
        shape = require.shape(left)
        position = [counter(k) for k in range(len(shape))]
        dividend, divisor = require.element(left, position), require.element(right, position)
        can_divide(op, dividend, divisor, require, shape, require.has_failed())
    elif is_tensor(left.type):
        require.cannot_check("the divisors in an unranked tensor")
    else:
        can_divide(op, require.value(left), require.value(right), require)


for _op in ARITHMETIC_OPS:
    if divides(_op):
        add_rule(RuntimeVerifiable(division), _op.name)
    elif _op.name.startswith("index.") or _op.name == "arith.constant":
        add_rule(CANNOT_FAIL, _op.name)
    else:
        add_rule(RuntimeVerifiable(elementwise), _op.name)
