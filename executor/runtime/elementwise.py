"""Elementwise operations on arrays that NumPy does not have under one name.

An integer of an odd width lives sign-extended in the next larger dtype; an i1 is a bool.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import libm

Array = NDArray[Any]


def signed(values: Array) -> Array:
    """Integers for arithmetic: a true i1 is -1."""
    values = np.asarray(values)
    return -values.astype(np.int8) if values.dtype == np.bool_ else values


def indices(values: Array) -> Array:
    return signed(values).astype(np.int64, copy=False)


def unbounded(values: Array) -> Array:
    """Python ints, on which arithmetic cannot overflow."""
    return np.asarray(values).astype(object) if np.ndim(values) else int(values)  # pyright: ignore[reportReturnType]


def narrow(values: Array, width: int) -> Array:
    """Wrapped to `width` bits."""
    if width == 1:
        return values & 1 != 0
    spare = 8 * values.dtype.itemsize - width
    return values << spare >> spare


def unsigned(values: Array, width: int) -> Array:
    values = signed(values)
    values = values.view(f"u{values.dtype.itemsize}")
    return values if width == 8 * values.dtype.itemsize else values & (1 << width) - 1


def _as_unsigned(function: Callable[[Array, Array], Array]) -> Callable[[Array, Array, int], Array]:
    def operation(left: Array, right: Array, width: int) -> Array:
        return function(unsigned(left, width), unsigned(right, width)).astype(left.dtype)

    return operation


shru = _as_unsigned(np.right_shift)
minu = _as_unsigned(np.minimum)
maxu = _as_unsigned(np.maximum)
divu = _as_unsigned(np.floor_divide)
remu = _as_unsigned(np.remainder)


def shl(left: Array, right: Array, width: int) -> Array:
    return left << right


def shrs(left: Array, right: Array, width: int) -> Array:
    return left >> right


def floordivs(left: Array, right: Array, width: int) -> Array:
    return left // right


def ceildivs(left: Array, right: Array, width: int) -> Array:
    return left // right + (left % right != 0)


def divs(left: Array, right: Array, width: int) -> Array:
    return left // right + ((left % right != 0) & ((left < 0) != (right < 0)))


def rems(left: Array, right: Array, width: int) -> Array:
    return np.fmod(left, right)


def _ordering_zeros(ufunc: np.ufunc, prefers_negative: bool) -> Callable[[Array, Array], Array]:
    """NumPy takes either of two zeros. A maximum is negative only if both operands are."""

    def operation(left: Array, right: Array) -> Array:
        result = np.asarray(ufunc(left, right))
        left_bits, right_bits, bits = (
            np.asarray(each).view(f"u{result.itemsize}") for each in (left, right, result)
        )
        sign = 1 << 8 * result.itemsize - 1
        if prefers_negative:
            bits |= (left_bits | right_bits) & sign
        else:
            bits &= left_bits & right_bits | sign - 1
        return result if result.ndim else result[()]

    return operation


maximumf = _ordering_zeros(np.maximum, prefers_negative=False)
minimumf = _ordering_zeros(np.minimum, prefers_negative=True)


def _passing_over_nan(
    ufunc: np.ufunc, for_ties: Callable[[Array, Array], Array]
) -> Callable[[Array, Array], Array]:
    """Which of two zeros `fmax` and `fmin` take depends on the position in the array."""

    def operation(left: Array, right: Array) -> Array:
        result, ties = ufunc(left, right), left == right
        return np.where(ties, for_ties(left, right), result)[()] if np.any(ties) else result

    return operation


maxnumf = _passing_over_nan(np.fmax, maximumf)
minnumf = _passing_over_nan(np.fmin, minimumf)


def fptoi(values: Array, dtype: DTypeLike, width: int) -> Array:
    """As `scalars.fptoi`, before narrowing."""
    whole, half = np.trunc(np.asarray(values, np.float64)), 2.0 ** (width - 1)
    whole = np.where((whole >= -half) & (whole < 2 * half), whole, 0)
    return np.where(whole >= half, whole - 2 * half, whole).astype(np.int64).astype(dtype)


def in_float32(function: Callable[..., Array], *arguments: Array) -> Array:
    """For functions that have no loop for the narrow float types."""
    dtype = arguments[0].dtype
    wider = (each.astype(np.float32) if dtype.itemsize < 4 else each for each in arguments)
    return function(*wider).astype(dtype, copy=False)


ERF_POLYNOMIAL = np.array(
    [1.4185194e-7, -5.66847e-6, 8.763729e-5, -6.197845e-4, -1.9183097e-4, 0.102769054, 1.1283792],
    np.float32,
)
"""The P of erf(x) = tanh(x * P(x^2)), from the highest power down. It is a minimax fit on 0..4,
weighted by what its error does to the result. Beyond 4 it only grows, so the result stays 1.
"""


def _erf_of_float32(values: Array) -> Array:
    """In steps that NumPy vectorizes, which SciPy's `erf` is not."""
    square = values * values
    total = square * ERF_POLYNOMIAL[0]
    for coefficient in ERF_POLYNOMIAL[1:-1]:
        total += coefficient
        total *= square
    total += ERF_POLYNOMIAL[-1]
    total *= values
    return np.tanh(total)


def erf(values: Array) -> Array:
    if values.dtype == np.float64:
        return import_module("scipy.special").erf(values)
    return in_float32(_erf_of_float32, values)


def erfc(values: Array) -> Array:
    return in_float32(import_module("scipy.special").erfc, values)


def round_half_away(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def fma(left: Array, right: Array, addend: Array) -> Array:
    """`left * right + addend`, rounded once."""
    if left.dtype == np.float64:
        return np.asarray(np.frompyfunc(libm.fma, 3, 1)(left, right, addend), np.float64)
    product, addend = left.astype(np.float64) * right.astype(np.float64), addend.astype(np.float64)
    # The product is exact. If the sum is not, take its odd neighbour, which is never a tie.
    total = np.asarray(product + addend)
    part = total - product
    error = (product - (total - part)) + (addend - part)
    is_even = total.view(np.int64) & 1 == 0
    moves = is_even & (error != 0) & np.isfinite(total)
    odd = np.where(moves, np.nextafter(total, np.copysign(np.inf, error)), total)
    return odd.astype(left.dtype)


def powf(base: Array, power: Array) -> Array:
    """NumPy takes a square root for a power of 0.5, but C gives +0 for -0, and +inf for -inf."""
    if np.any(is_root := power == 0.5):
        base = np.where(is_root & ((base == 0) | np.isinf(base)), np.abs(base), base)
    return np.pow(base, power)


def fpowi(base: Array, power: Array) -> Array:
    if np.ndim(power) == 0 and power == 2:
        return base * base
    if np.ndim(power) == 0 and power == 3 and base.itemsize < 8:
        wide = base.astype(np.float64)
        return (wide * wide * wide).astype(base.dtype)
    return np.power(base.astype(np.float64), signed(power)).astype(base.dtype)


def ipowi(base: Array, power: Array, width: int) -> Array:
    """To a negative power, only 1 and -1 give something other than 0."""
    result = np.power(base, np.where(power < 0, power & 1, power))
    return np.where((power < 0) & (np.abs(base) != 1), 0, result).astype(base.dtype)


def ctpop(values: Array, width: int) -> Array:
    return np.bitwise_count(unsigned(values, width)).astype(values.dtype)


def cttz(values: Array, width: int) -> Array:
    return ctpop(~values & (values - 1), width)


def ctlz(values: Array, width: int) -> Array:
    smeared = unsigned(values, width)
    for shift in (1, 2, 4, 8, 16, 32):
        smeared = smeared | smeared >> shift
    return (width - np.bitwise_count(smeared)).astype(values.dtype)


def isnormal(values: Array) -> Array:
    return np.isfinite(values) & (
        np.abs(values) >= import_module("ml_dtypes").finfo(values.dtype).tiny
    )


def high_half(left: Array, right: Array, width: int, dtype: DTypeLike) -> Array:
    """The upper `width` bits of the full product."""
    high = np.asarray(unbounded(left) * unbounded(right) >> width & (1 << width) - 1)
    return high.astype(np.uint64).astype(dtype)
