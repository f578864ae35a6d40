"""The ops that compute each element from those at the same position."""

from collections.abc import Callable
from functools import partial
from math import isnan

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Operation

from ...dialects.check import Term, apply
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import constant_elements, flag, number
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import stretched
from ..toolkit.scalars import (
    INDEX,
    Scalar,
    bits,
    clamp,
    is_float,
    is_integer,
    is_unsigned,
    limits,
    maximum,
    poison_unless,
    select,
)
from ..toolkit.shapes import Sizes, element_of, expect_rank, like_first
from ..toolkit.tensors import Body, Tensor, elementwise, generate
from .common import (
    add,
    centered,
    error_if,
    greater,
    integer_in,
    lesser,
    narrowed,
    one_element,
    operator,
    scalar_operand,
    subtract,
    zero_point,
    zero_point_rule,
)


def broadcast_shape(op: Operation, require: Requirements, count: int | None = None) -> Sizes:
    """The first `count` operands have one rank, and in each dimension one size or else 1."""
    first, *others = op.operands[:count]
    sizes = require.shape(first)
    for at, other in enumerate(others, 1):
        found = require.shape(other)
        expect_rank(op, f"operand {at}", len(found), len(sizes))
        for dimension, (size, expected) in enumerate(zip(found, sizes, strict=True)):
            require.that(
                size.equals(expected) | size.equals(1) | expected.equals(1),
                f"operand {at} does not broadcast",
                "size {size} in dimension {dimension}, expected {expected} or 1",
                size=size,
                dimension=dimension,
                expected=expected,
            )
            sizes[dimension] = _joint_size(expected, size)
    return sizes


def _joint_size(first: Term, second: Term) -> Term:
    if first.constant == 1 or second.constant not in (None, 1):
        return second
    if second.constant == 1 or first.constant is not None or first == second:
        return first
    return apply("max", first, second)


def _broadcast(op: Operation, body: Body, *tensors: Tensor) -> Tensor:
    sizes = result_sizes(op)
    return generate(sizes, body, *(stretched(each, sizes) for each in tensors))


def _absolute(value: Scalar) -> Scalar:
    if is_float(value.type):
        return value.function("absf")
    return select(value < 0, subtract(value.like(0), value), value)


def _sigmoid(value: Scalar) -> Scalar:
    return 1 / (1 + (-value).function("exp"))


def _math(name: str) -> Callable[..., Scalar]:
    def function(value: Scalar, *others: Scalar) -> Scalar:
        return value.by_kind(*others, real=f"math.{name}")

    return function


def _integer_op(name: str) -> Callable[..., Scalar]:
    return partial(Scalar.by_kind, signed=name)


_PLAIN: dict[str, dict[str, Callable[..., Scalar]]] = {
    "T -> T": {
        "abs": _absolute,
        "bitwise_not": Scalar.__invert__,
        "clz": _integer_op("math.ctlz"),
        "reciprocal": partial(Scalar.__rtruediv__, other=1),
        "sigmoid": _sigmoid,
        **{name: _math(name) for name in ("ceil", "erf", "exp", "floor", "log", "rsqrt", "tanh")},
    },
    "F -> F": {"cos": _math("cos"), "sin": _math("sin")},
    "B -> B": {"logical_not": Scalar.__invert__},
    "T T -> T": {
        "add": add,
        "sub": subtract,
        "bitwise_and": Scalar.__and__,
        "bitwise_or": Scalar.__or__,
        "bitwise_xor": Scalar.__xor__,
        "logical_left_shift": Scalar.__lshift__,
        "logical_right_shift": _integer_op("arith.shrui"),
        "pow": _math("powf"),
    },
    "I I -> I": {"intdiv": Scalar.__truediv__},
    "B B -> B": {
        "logical_and": Scalar.__and__,
        "logical_or": Scalar.__or__,
        "logical_xor": Scalar.__xor__,
    },
    "T T -> B": {"equal": Scalar.equals, "greater": Scalar.__gt__, "greater_equal": Scalar.__ge__},
    "B T T -> T": {"select": select},
}
"""By their signature, the ops that have no attributes, each with its function on scalars."""


def _plain(function: Callable[..., Scalar], op: Operation, *operands: Tensor) -> Tensor:
    return _broadcast(op, function, *operands)


for _signature, _functions in _PLAIN.items():
    for _name, _function in _functions.items():
        operator(_name, _signature, broadcast_shape)(partial(_plain, _function))


@operator("maximum", "T T -> T", broadcast_shape, "nan_mode?")
def maximum_(op: Operation, first: Tensor, second: Tensor) -> Tensor:
    return _broadcast(op, partial(greater, op), first, second)


@operator("minimum", "T T -> T", broadcast_shape, "nan_mode?")
def minimum_(op: Operation, first: Tensor, second: Tensor) -> Tensor:
    return _broadcast(op, partial(lesser, op), first, second)


def _shift_shape(op: Operation, require: Requirements) -> Sizes:
    flag(op, "round")
    return broadcast_shape(op, require)


@operator("arithmetic_right_shift", "T T -> T", _shift_shape, "round")
def arithmetic_right_shift(op: Operation, values: Tensor, amounts: Tensor) -> Tensor:
    """To round is to add the last bit that was shifted out."""

    def shifted(value: Scalar, amount: Scalar) -> Scalar:
        result = value.by_kind(amount, signed="arith.shrsi")
        if not flag(op, "round"):
            return result
        last_bit = (value >> (maximum(amount, 1) - 1)) & 1
        return result + select(amount > 0, last_bit, 0)

    return _broadcast(op, shifted, values, amounts)


def _mul_shape(op: Operation, require: Requirements) -> Sizes:
    shift, element = op.operands[2], element_of(op.operands[0])
    one_element(require, shift, "the shift")
    amount = integer_in(require, shift)
    most = 63 if is_integer(element) and bits(element) == 32 else 0
    reason = f"the shift must be {'from 0 to 63' if most else 0} for {element}"
    kind = "shape" if is_float(element) else "arithmetic"
    require.that((amount >= 0) & (amount <= most), reason, "it is {shift}", kind=kind, shift=amount)
    return broadcast_shape(op, require, 2)


@operator("mul", "T T I1 -> _", _mul_shape)
def mul(op: Operation, left: Tensor, right: Tensor, shifts: Tensor) -> Tensor:
    """Without a shift, the product wraps. With one, it is rounded, and must fit."""
    type = element_of(op.results[0])
    may_shift = is_integer(left.element) and bits(left.element) == 32

    def plain(first: Scalar, second: Scalar) -> Scalar:
        return first.to(type) * second.to(type)

    if not may_shift or constant_elements(op.operands[2]) == [0]:
        return _broadcast(op, plain, left, right)
    shift = scalar_operand(op, 2, shifts).to(i64)
    all_but_one, is_unshifted = maximum(shift, 1) - 1, shift.equals(0)

    def shifted(first: Scalar, second: Scalar) -> Scalar:
        # In two steps, so that adding the half cannot overflow.
        rounded = (((first.to(i64) * second.to(i64)) >> all_but_one) + 1) >> 1
        return select(is_unshifted, plain(first, second), narrowed(rounded, type))

    return _broadcast(op, shifted, left, right)


def _negate_shape(op: Operation, require: Requirements) -> Sizes:
    zero_point_rule(require, op.operands[1], "the input's zero point")
    zero_point_rule(require, op.operands[2], "the output's zero point")
    return like_first(op, require)


@operator("negate", "T T1 T1 -> T", _negate_shape)
def negate(op: Operation, values: Tensor, input_zero: Tensor, output_zero: Tensor) -> Tensor:
    """A narrow integer is negated in 32 bits and saturates. A wider one must not overflow."""
    before, after = zero_point(op, 1, input_zero), zero_point(op, 2, output_zero)

    def negated(value: Scalar) -> Scalar:
        if not is_integer(value.type):
            return -value
        if bits(value.type) >= 32:
            return subtract(value.like(0), value)
        result = -centered(value, before, i64)
        if after is not None:
            result += after.to(i64)
        return clamp(result, *limits(value.type)).to(value.type)

    return elementwise(negated, values)


def _bounds(op: Operation) -> tuple[float, float]:
    element = element_of(op.operands[0])
    bounds: list[float] = []
    for name in ("min_val", "max_val"):
        bound = number(op, name)
        if isinstance(op.get_attr_or_prop(name), IntegerAttr) != is_integer(element):
            message = f"'{name}' of 'tosa.clamp' must have the type of the elements, {element}"
            raise Violation(Code.INVALID_ATTRIBUTE, message)
        bounds.append(bound % (1 << bits(element)) if is_unsigned(element) else bound)
    return bounds[0], bounds[1]


def _clamp_shape(op: Operation, require: Requirements) -> Sizes:
    least, greatest = _bounds(op)
    error_if(require, isnan(least) or isnan(greatest), "a bound is NaN")
    error_if(require, greatest < least, f"max_val {greatest} is less than min_val {least}")
    return like_first(op, require)


@operator("clamp", "T -> T", _clamp_shape, "min_val max_val nan_mode?")
def clamp_(op: Operation, values: Tensor) -> Tensor:
    least, greatest = _bounds(op)

    def clamped(value: Scalar) -> Scalar:
        return lesser(op, greater(op, value, least), greatest)

    return elementwise(clamped, values)


@operator("cast", "_ -> _", like_first)
def cast(op: Operation, values: Tensor) -> Tensor:
    """A float is rounded to the nearest integer, ties to even, and saturates."""
    type = element_of(op.results[0])

    def converted(value: Scalar) -> Scalar:
        if is_float(value.type) and is_integer(type) and bits(type) > 1:
            value = value.function("roundeven")
        return value.to(type)

    return elementwise(converted, values)


def _table_shape(op: Operation, require: Requirements) -> Sizes:
    [length], element = require.shape(op.operands[1]), element_of(op.operands[0])
    expected = 256 if bits(element) == 8 else 513
    reason = f"a table for {element} must have {expected} entries"
    require.that(length.equals(expected), reason, "it has {length}", kind="bounds", length=length)
    return like_first(op, require)


@operator("table", "I _1 -> _", _table_shape)
def table(op: Operation, values: Tensor, entries: Tensor) -> Tensor:
    """A byte picks its entry. Of 16 bits, the upper 9 pick one, and the lower 7 interpolate."""
    type = element_of(op.results[0])

    def looked_up(value: Scalar) -> Scalar:
        offset = value.to(i64) - limits(value.type)[0]
        if bits(value.type) == 8:
            return entries.at(offset.to(INDEX)).to(type)
        index = (offset >> 7).to(INDEX)
        base = entries.at(index).to(i64)
        slope = entries.at(index + 1).to(i64) - base
        result = ((base << 7) + slope * (offset & 127)).to(type)
        return poison_unless((slope >= -32768) & (slope <= 32767), result)

    return elementwise(looked_up, values)
