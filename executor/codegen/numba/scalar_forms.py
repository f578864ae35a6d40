"""What a compiled chain calls for one element, where its source calls NumPy for a whole block.

`exp`, `tanh` and `erf` have no branches and call no library for `f32`, so that a loop over them
is vectorized. docs/speed.md states their errors, which a test holds.
"""

# Numba and llvmlite ship no usable types.
# pyright: basic, reportAttributeAccessIssue=false, reportCallIssue=false

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload

from ...runtime.elementwise import ERF_POLYNOMIAL

f32 = np.float32
_ROUNDER = f32(1.5 * 2**23)
"""Adding it rounds to an integer, which then stands in the low bits."""
_LN2_HIGH = f32(355 / 512)
_LN2_LOW = f32(math.log(2) - 355 / 512)
_LOG2_E = f32(1 / math.log(2))
_EXPM1_POLYNOMIAL = np.array([1.3882407e-3, 8.367178e-3, 4.166722e-2, 0.16666539, 0.49999997], f32)
"""A minimax fit of (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2, from the highest power down."""
_SUMMED_AT_ONCE = 2048

_inlined = numba.njit(fastmath={"contract"}, error_model="numpy", forceinline=True)


@intrinsic
def _exponent_from_low_bits(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        return builder.bitcast(
            builder.shl(builder.bitcast(arguments[0], word), word(23)), ir.FloatType()
        )

    return numba.float32(numba.float32), generate


@_inlined
def _power_of_two(whole: Any) -> Any:
    return _exponent_from_low_bits(whole + (_ROUNDER + f32(127)))


@_inlined
def _split_exp(x: Any) -> Any:
    """n and p, such that e^x = 2^n * (1 + p)."""
    n = (x * _LOG2_E + _ROUNDER) - _ROUNDER
    r = (x - n * _LN2_HIGH) - n * _LN2_LOW
    c, square = _EXPM1_POLYNOMIAL, r * r
    return n, r + square * (((c[0] * r + c[1]) * r + c[2]) * square + (c[3] * r + c[4]))


@_inlined
def _exp32(x: Any) -> Any:
    # Computing a result that underflows to 0 is slow, and a masked softmax is full of them.
    vanishes = x < f32(-104)
    n, p = _split_exp(f32(0) if vanishes else f32(89) if x > f32(89) else x)
    # 2^n may not be a normal number, but each half of it is.
    half = (n * f32(0.5) + _ROUNDER) - _ROUNDER
    result = (f32(1) + p) * _power_of_two(half) * _power_of_two(n - half)
    return f32(0) if vanishes else result


@_inlined
def _tanh32(x: Any) -> Any:
    size = abs(x)
    n, p = _split_exp(f32(20) if size > f32(10) else size + size)
    scale = _power_of_two(n)
    expm1 = scale * p + (scale - f32(1))
    return np.copysign(expm1 / (expm1 + f32(2)), x)


@_inlined
def _erf32(x: Any) -> Any:
    c, s = ERF_POLYNOMIAL, x * x
    high = ((c[0] * s + c[1]) * s + c[2]) * s + c[3]
    return _tanh32(x * (((high * s + c[4]) * s + c[5]) * s + c[6]))


def _named(function: Any, name: str) -> Any:
    """Closures share a name, and code from the cache would take one's symbol for the other's."""
    function.__name__ = function.__qualname__ = name
    return function


def _by_width(single: Callable[..., Any], double: Callable[..., Any]) -> Callable[..., Any]:
    def function(x: Any) -> Any:
        return double(x)

    @overload(function, jit_options={"forceinline": True})
    def _(x: Any) -> Any:
        chosen = single if x == numba.float32 else double

        def implementation(x: Any) -> Any:
            return chosen(x)

        return _named(implementation, f"any_width{single.__name__}")

    return function


@_inlined
def _power(base: Any, exponent: Any) -> Any:
    wide = np.float64(base)
    if exponent == 2:
        return base * base
    return type(base)(wide * wide * wide if exponent == 3 else wide ** np.float64(exponent))


@_inlined
def _maximumf(left: Any, right: Any) -> Any:
    return (
        left if (left != left) | (left > right) | ((left == right) & np.signbit(right)) else right
    )


@_inlined
def _minimumf(left: Any, right: Any) -> Any:
    return left if (left != left) | (left < right) | ((left == right) & np.signbit(left)) else right


@_inlined
def _maxnumf(left: Any, right: Any) -> Any:
    return left if right != right else right if left != left else _maximumf(left, right)


@_inlined
def _minnumf(left: Any, right: Any) -> Any:
    return left if right != right else right if left != left else _minimumf(left, right)


ELEMENTWISE: dict[str, Any] = {
    "np.exp": _by_width(_exp32, math.exp),
    "np.tanh": _by_width(_tanh32, math.tanh),
    "elementwise.erf": _by_width(_erf32, math.erf),
    "elementwise.powf": _power,
    "elementwise.fpowi": _power,
    "elementwise.maximumf": _maximumf,
    "elementwise.minimumf": _minimumf,
    "elementwise.maxnumf": _maxnumf,
    "elementwise.minnumf": _minnumf,
    **{
        f"np.{name}": getattr(np, name)
        for name in (
            *("abs", "ceil", "floor", "trunc", "rint", "sqrt", "copysign"),
            *("isfinite", "isinf", "isnan", "logical_not"),
        )
    },
}
"""By the text of the call in generated code."""


@numba.njit(fastmath={"reassoc"})
def _sum_in_any_order(initial: Any, row: Any) -> Any:
    for k in range(row.size):
        initial += row[k]
    return initial


@numba.njit
def _sum(initial: Any, row: Any, bits: Any) -> Any:
    """A long row is added in parts, so that its error stays as small as that of NumPy's sum."""
    if row.size <= _SUMMED_AT_ONCE:
        return _sum_in_any_order(initial, row)
    total, zero = np.float64(initial), type(initial)(-0.0)
    for start in range(0, row.size, _SUMMED_AT_ONCE):
        total += _sum_in_any_order(zero, row[start : start + _SUMMED_AT_ONCE])
    return type(initial)(total)


@_inlined
def _greater(best: Any, value: Any) -> Any:
    return value if value > best else best


@_inlined
def _greater_equal(best: Any, value: Any) -> Any:
    return value if value >= best else best


def _greatest(step: Callable[[Any, Any], Any]) -> Any:
    def reduce(initial: Any, row: Any, bits: Any) -> Any:
        """Floats without NaN compare as their bits do, for which a loop is vectorized."""
        low, high, has_nan = bits[0], bits[0], False
        for k in range(row.size):
            low, high = min(low, bits[k]), max(high, bits[k])
            has_nan |= row[k] != row[k]
        # Among negative floats, the greatest has the least bits.
        first, bits[0] = bits[0], high if high >= 0 else low
        best, bits[0] = row[0], first
        if not has_nan and best != 0:
            return step(initial, best)
        # Which NaN or zero wins is for each step to say.
        for k in range(row.size):
            initial = step(initial, row[k])
        return initial

    return numba.njit(_named(reduce, f"greatest_by_{step.__name__}"))


ROW_REDUCTIONS: dict[str, Any] = {
    "add": _sum,
    "maximumf": _greatest(_maximumf),
    "maxnumf": _greatest(_maxnumf),
    "greater": _greatest(_greater),
    "greater_equal": _greatest(_greater_equal),
}
"""By the name of the combiner. Each takes the initial value, the row, and the row as integers."""
