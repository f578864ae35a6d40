"""Operators that are defined by the basic ones.

A reader of formulas needs to know only the basic operators. It may have a faster way to compute one
of these, as NumPy has for a minimum, and a test holds each such way to the definition here.
"""

from collections.abc import Callable
from functools import partial, reduce

from .bits import Bits, constant, select


def _pick(predicate: str, left: Bits, right: Bits) -> Bits:
    return select(left.compare(predicate, right), left, right)


def _one_if(condition: Bits, width: int) -> Bits:
    return condition.cast(width, is_signed=False)


def _signs_differ(left: Bits, right: Bits) -> Bits:
    return left.compare("slt", 0).compare("ne", right.compare("slt", 0))


def _floor_divide(left: Bits, right: Bits) -> Bits:
    quotient = left.apply("divs", right)
    was_rounded_up = left.compare("ne", quotient * right) & _signs_differ(left, right)
    return select(was_rounded_up, quotient + -1, quotient)


def _ceil_divide(left: Bits, right: Bits) -> Bits:
    quotient = left.apply("divs", right)
    was_rounded_down = left.compare("ne", quotient * right) & ~_signs_differ(left, right)
    return select(was_rounded_down, quotient + 1, quotient)


def _ceil_divide_unsigned(left: Bits, right: Bits) -> Bits:
    return select(left.compare("eq", 0), left, (left - 1).apply("divu", right) + 1)


def _absolute(value: Bits) -> Bits:
    return select(value.compare("slt", 0), constant(0, value.width) - value, value)


def _bits_of(value: Bits) -> list[Bits]:
    """The lowest first."""
    return [(value & (1 << position)).compare("ne", 0) for position in range(value.width)]


def _count_ones(value: Bits) -> Bits:
    return reduce(Bits.__add__, (_one_if(bit, value.width) for bit in _bits_of(value)))


def _zeros_before_a_one(value: Bits, *, from_the_top: bool) -> Bits:
    bits, width = _bits_of(value), value.width
    if from_the_top:
        bits.reverse()
    count = constant(width, width)
    for position in reversed(range(width)):
        count = select(bits[position], constant(position, width), count)
    return count


def _power(base: Bits, exponent: Bits) -> Bits:
    """To a negative power, only 1 and -1 give something other than 0."""
    result, square = constant(1, base.width), base
    for bit in _bits_of(exponent):
        result = select(bit, result * square, result)
        square = square * square
    is_fraction = exponent.compare("slt", 0) & base.compare("ne", 1) & base.compare("ne", -1)
    return select(is_fraction, constant(0, base.width), result)


def _high_half(left: Bits, right: Bits, *, is_signed: bool) -> Bits:
    width = left.width
    product = left.cast(2 * width, is_signed=is_signed) * right.cast(2 * width, is_signed=is_signed)
    return product.apply("shru", width).cast(width, is_signed=False)


def _overflows(result: Bits, *, is_signed: bool) -> Bits:
    """Whether a sum, difference, product or truncation differs from the one that does not wrap."""
    operand_width = result.arguments[0].width
    enough = 2 * operand_width if result.operator == "mul" else operand_width + 1
    exact, *others = (each.cast(enough, is_signed=is_signed) for each in result.arguments)
    if others:
        exact = exact.apply(result.operator, *others)
    return exact.compare("ne", result.cast(enough, is_signed=is_signed))


DERIVED: dict[str, Callable[..., Bits]] = {
    "mins": partial(_pick, "slt"),
    "maxs": partial(_pick, "sgt"),
    "minu": partial(_pick, "ult"),
    "maxu": partial(_pick, "ugt"),
    "floordivs": _floor_divide,
    "ceildivs": _ceil_divide,
    "ceildivu": _ceil_divide_unsigned,
    "abs": _absolute,
    "ctpop": _count_ones,
    "cttz": partial(_zeros_before_a_one, from_the_top=False),
    "ctlz": partial(_zeros_before_a_one, from_the_top=True),
    "ipowi": _power,
    "mulhs": partial(_high_half, is_signed=True),
    "mulhu": partial(_high_half, is_signed=False),
    "overflows_signed": partial(_overflows, is_signed=True),
    "overflows_unsigned": partial(_overflows, is_signed=False),
}
"""For each operator, the function from its arguments to its definition."""
