"""What each elementwise op does to one element."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, cast

from xdsl.dialects.builtin import ComplexType, IntegerType, bf16, f16, f32, f64, i1
from xdsl.ir import Attribute, Operation

from ...semantics import is_for_comparison
from ..toolkit.attributes import choice, integer
from ..toolkit.scalars import (
    Scalar,
    at_least_f32,
    bits,
    complex_of,
    is_complex,
    is_float,
    is_integer,
    is_unsigned,
    limits,
    maximum,
    minimum,
    part_type,
    poison_unless,
    select,
    unsigned,
)
from ..toolkit.shapes import element_of

Function = Callable[..., Scalar]
_MANTISSA_BITS: dict[Attribute, int] = {f16: 10, bf16: 7, f32: 23, f64: 52}


def add(first: Scalar, second: Scalar) -> Scalar:
    return first | second if first.type == i1 else first + second


def _is_less(first: Scalar, second: Scalar) -> Scalar:
    """Complex numbers go by their real parts, and then by their imaginary ones."""
    is_tied = first.real().equals(second.real())
    return select(is_tied, first.imag() < second.imag(), first.real() < second.real())


def _maximum(first: Scalar, second: Scalar) -> Scalar:
    if is_complex(first.type):
        return select(_is_less(second, first), first, second)
    return maximum(first, second)


def _minimum(first: Scalar, second: Scalar) -> Scalar:
    if is_complex(first.type):
        return select(_is_less(first, second), first, second)
    return minimum(first, second)


def _clamp(least: Scalar, value: Scalar, greatest: Scalar) -> Scalar:
    return _minimum(_maximum(value, least), greatest)


def _left_open(is_open: Scalar, result: Scalar) -> Scalar:
    """Where the specification lets the implementation choose, no pass is held to our result."""
    return poison_unless(~is_open, result) if is_for_comparison() else result


def _faults(dividend: Scalar, divisor: Scalar) -> Scalar:
    """Whether an integer division is by zero, or overflows."""
    faults = divisor.equals(0)
    if not is_unsigned(divisor.type):
        faults |= divisor.equals(-1) & dividend.equals(limits(dividend.type)[0])
    return faults


def _divide(dividend: Scalar, divisor: Scalar) -> Scalar:
    """An integer divided by zero has all bits set, and a quotient that overflows wraps."""
    if not is_integer(dividend.type):
        return dividend / divisor
    faults = _faults(dividend, divisor)
    return _left_open(faults, select(divisor.equals(0), -1, dividend / select(faults, 1, divisor)))


def _remainder(dividend: Scalar, divisor: Scalar) -> Scalar:
    """An integer divided by zero leaves itself."""
    if not is_integer(dividend.type):
        return dividend % divisor
    faults = _faults(dividend, divisor)
    rest = dividend % select(faults, 1, divisor)
    return _left_open(faults, select(divisor.equals(0), dividend, rest))


def _power(base: Scalar, exponent: Scalar) -> Scalar:
    if not is_integer(base.type):
        return base.by_kind(exponent, real="math.powf", complex="complex.pow")
    # Half of any exponent is not negative, as `ipowi` reads it.
    root = base.apply("math.ipowi", exponent.apply("arith.shrui", 1))
    result = root * root * select((exponent & 1).equals(1), base, 1)
    if is_unsigned(base.type):
        return result
    vanishes = (exponent < 0) & base.differs(1) & base.differs(-1)
    return select(vanishes, 0, result)


def _shift(name: str, value: Scalar, amount: Scalar) -> Scalar:
    """The amount is unsigned, and may shift all bits out."""
    width, amount = bits(value.type), amount.read_as(unsigned(bits(value.type)))
    shifted = value.apply(name, minimum(amount, width - 1))
    return shifted if name == "arith.shrsi" else select(amount < width, shifted, 0)


def _absolute(value: Scalar) -> Scalar:
    if is_complex(value.type):
        return value.cast("complex.abs", part_type(value.type))
    return value.function("absf") if is_float(value.type) else maximum(value, -value)


def _sign(value: Scalar) -> Scalar:
    """A zero and a NaN stay as they are."""
    if is_complex(value.type):
        return value.apply("complex.sign")
    return select(value > 0, 1, select(value < 0, -1, value))


def _cube_root(value: Scalar) -> Scalar:
    if is_complex(value.type):
        return value.apply("complex.pow", 1 / 3)
    return value.function("cbrt")


def _logistic(value: Scalar) -> Scalar:
    return 1 / (1 + (-value).function("exp"))


def _is_finite(value: Scalar) -> Scalar:
    return value.to(at_least_f32(value.type)).function("absf") < inf


def _named(name: str) -> Function:
    def function(value: Scalar, *others: Scalar) -> Scalar:
        return value.function(name, *others)

    return function


PLAIN: dict[str, dict[str, Function]] = {
    "T -> T": {"negate": Scalar.__neg__, "sign": _sign},
    "T -> _": {"abs": _absolute},
    "I -> I": {
        "not": Scalar.__invert__,
        "count_leading_zeros": partial(Scalar.by_kind, signed="math.ctlz"),
        "popcnt": partial(Scalar.by_kind, signed="math.ctpop"),
    },
    "F -> F": {
        "ceil": _named("ceil"),
        "floor": _named("floor"),
        "round_nearest_afz": _named("round"),
        "round_nearest_even": _named("roundeven"),
    },
    "F -> B": {"is_finite": _is_finite},
    "C -> F": {"real": Scalar.real, "imag": Scalar.imag},
    "F F -> C": {"complex": complex_of},
    "T T -> T": {
        "add": add,
        "subtract": Scalar.__sub__,
        "multiply": Scalar.__mul__,
        "divide": _divide,
        "remainder": _remainder,
        "power": _power,
        "maximum": _maximum,
        "minimum": _minimum,
    },
    "C C -> C": {"atan2": _named("atan2")},
    "I I -> I": {
        "and": Scalar.__and__,
        "or": Scalar.__or__,
        "xor": Scalar.__xor__,
        "shift_left": partial(_shift, "arith.shli"),
        "shift_right_arithmetic": partial(_shift, "arith.shrsi"),
        "shift_right_logical": partial(_shift, "arith.shrui"),
    },
    "B T T -> T": {"select": select},
    "T T T -> T": {"clamp": _clamp},
}
"""By their signature, the ops that have no attributes."""

APPROXIMATE: dict[str, Function] = {
    "cbrt": _cube_root,
    "cosine": _named("cos"),
    "exponential": _named("exp"),
    "exponential_minus_one": _named("expm1"),
    "log": _named("log"),
    "log_plus_one": _named("log1p"),
    "logistic": _logistic,
    "rsqrt": _named("rsqrt"),
    "sine": _named("sin"),
    "sqrt": _named("sqrt"),
    "tan": _named("tan"),
    "tanh": _named("tanh"),
}
"""The functions of one float or complex number, which may state their accuracy."""


def converted(value: Scalar, type: Attribute) -> Scalar:
    """As an integer, a float saturates, and a NaN is 0."""
    if not is_integer(type) or type == i1 or is_integer(value.type):
        return value.to(type)
    value, (least, greatest) = value.real(), limits(type)
    whole = value.to(at_least_f32(value.type)).function("trunc")
    fits = (whole >= float(least)) & (whole < float(greatest + 1))
    return _left_open(~fits, select(value.is_nan(), 0, value).to(type))


def as_bits(value: Scalar) -> Scalar:
    """An unsigned integer with the same bits. The real part of a complex number is lowest."""
    type = unsigned(bits(value.type))
    if not is_complex(value.type):
        return value.read_as(type)
    real, imaginary = (as_bits(part).to(type) for part in (value.real(), value.imag()))
    return real | (imaginary << bits(type) // 2)


def from_bits(value: Scalar, type: Attribute) -> Scalar:
    """The number that the low bits of an unsigned integer make."""
    if isinstance(type, ComplexType):
        part = cast(Any, type).element_type
        return complex_of(from_bits(value, part), from_bits(value >> bits(part), part))
    if bits(type) < bits(value.type):
        value = value.cast("arith.trunci", unsigned(bits(type)))
    return value.read_as(type)


def total_order_key(value: Scalar) -> Scalar:
    """An integer that puts -NaN first, -0 before +0, and +NaN last."""
    key = value.read_as(IntegerType(bits(value.type)))
    return select(key < 0, key ^ limits(key.type)[1], key)


def relation_of(op: Operation) -> tuple[str, bool]:
    """The direction of a comparison, and whether floats are in their total order."""
    direction = choice(op, "comparison_direction", ("EQ", "NE", "GE", "GT", "LE", "LT"))
    kinds = ("NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED")
    # The second name is that of xdsl-jax.
    name = "compare_type" if op.get_attr_or_prop("comparison_type") is None else "comparison_type"
    return direction.lower(), choice(op, name, kinds, "NOTYPE") == "TOTALORDER"


def _compare(op: Operation, first: Scalar, second: Scalar) -> Scalar:
    relation, is_total = relation_of(op)
    if is_total and is_float(first.type):
        first, second = total_order_key(first), total_order_key(second)
    if is_complex(first.type) and relation not in ("eq", "ne"):
        by_real = first.real().compare(relation, second.real())
        by_imaginary = first.imag().compare(relation, second.imag())
        return select(first.real().equals(second.real()), by_imaginary, by_real)
    return first.compare(relation, second)


def _reduce_precision(op: Operation, number: Scalar) -> Scalar:
    """Round the mantissa to nearest even; then the exponent overflows, or flushes to zero."""
    value = number if number.type in _MANTISSA_BITS else number.to(f32)
    mantissa = _MANTISSA_BITS[value.type]
    exponent, raw = bits(value.type) - 1 - mantissa, as_bits(value)
    if (dropped := mantissa - integer(op, "mantissa_bits")) > 0:
        raw = (raw + ((raw >> dropped) & 1) + ((1 << dropped - 1) - 1)) & -(1 << dropped)
    if (kept := integer(op, "exponent_bits")) < exponent:
        bias, reach = (1 << exponent - 1) - 1, (1 << kept - 1) - 1
        infinity = ((1 << exponent) - 1) << mantissa
        biased, sign = (raw & infinity) >> mantissa, raw & (1 << exponent + mantissa)
        raw = select(biased > bias + reach, sign | infinity, raw)
        raw = select(biased <= bias - reach, sign, raw)
    return select(value.is_nan(), value, raw.read_as(value.type)).to(number.type)


def _convert(op: Operation, value: Scalar) -> Scalar:
    return converted(value, element_of(op.results[0]))


def _bitcast(op: Operation, value: Scalar) -> Scalar:
    return from_bits(as_bits(value), element_of(op.results[0]))


_WITH_OP: dict[str, Function] = {
    "compare": _compare,
    "convert": _convert,
    "reduce_precision": _reduce_precision,
    "bitcast_convert": _bitcast,
}
_WITHOUT_OP = APPROXIMATE | {name: each for group in PLAIN.values() for name, each in group.items()}


def scalar_function(op: Operation, name: str) -> Function | None:
    """What `op`, whose short name is `name`, does to an element of each operand, if that is all."""
    return partial(_WITH_OP[name], op) if name in _WITH_OP else _WITHOUT_OP.get(name)
