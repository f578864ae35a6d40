"""The ops on complex numbers for which NumPy has no function, or one that rounds otherwise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .elementwise import signed

Numbers = Any
"""A NumPy scalar or array."""
_where: Callable[[Numbers, Numbers, Numbers], Numbers] = np.where


def create(real: Numbers, imaginary: Numbers) -> Numbers:
    """`real + 1j * imaginary` would turn an infinity into NaN, and lose the sign of a zero."""
    shape = np.broadcast_shapes(real.shape, imaginary.shape)
    result = np.empty(shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imaginary
    return result[()]


def mul(left: Numbers, right: Numbers) -> Numbers:
    """On arrays, NumPy fuses some of these products and sums."""
    a, b, c, d = left.real, left.imag, right.real, right.imag
    return create(a * c - b * d, a * d + b * c)


def div(left: Numbers, right: Numbers) -> Numbers:
    """Smith's method, and C's rules where that gives NaN for a zero or an infinity."""
    a, b, c, d = left.real, left.imag, right.real, right.imag
    is_steep: Numbers = abs(c) < abs(d)
    ratio = _where(is_steep, c / d, d / c)
    scale = _where(is_steep, d + ratio * c, c + ratio * d)
    quotient = create(
        _where(is_steep, a * ratio + b, a + b * ratio) / scale,
        _where(is_steep, b * ratio - a, b - a * ratio) / scale,
    )
    if not (is_lost := np.isnan(quotient.real) & np.isnan(quotient.imag)).any():
        return quotient

    def direction(number: Numbers) -> Numbers:
        return create(*(np.copysign(np.isinf(part), part) for part in (number.real, number.imag)))

    def scaled(number: Numbers, factor: float | Numbers) -> Numbers:
        return create(number.real * factor, number.imag * factor)

    special = [
        (right == 0, scaled(left, np.copysign(np.inf, c))),
        (
            np.isinf(left) & np.isfinite(right),
            scaled(mul(direction(left), np.conj(right)), np.inf),
        ),
        (
            np.isfinite(left) & np.isinf(right),
            scaled(mul(left, np.conj(direction(right))), 0.0),
        ),
    ]
    for applies, value in reversed(special):
        quotient = _where(is_lost & applies, value, quotient)
    return quotient[()]


def sign(number: Numbers) -> Numbers:
    """The number over its absolute value. Zero stays as it is."""
    size = abs(number)
    return _where(number == 0, number, create(number.real / size, number.imag / size))[()]


def rsqrt(number: Numbers) -> Numbers:
    """One over the square root. For zero, that is an infinity with no direction."""
    root: Numbers = np.sqrt(number)
    size = abs(number)
    real = _where(number == 0, np.copysign(np.inf, number.real), root.real / size)
    is_infinite = np.isinf(number)
    return create(
        _where(is_infinite, np.copysign(0, number.real), real),
        _where(is_infinite, -np.copysign(0, number.imag), -root.imag / size),
    )


def log1p(number: Numbers) -> Numbers:
    """NumPy adds 1 first, and so loses a small real part."""
    x, y = number.real, number.imag
    near_zero = np.log1p(x * (2 + x) + y * y) / 2
    real = _where(abs(number) < 0.5, near_zero, np.log(np.hypot(x + 1, y)))
    return create(real, np.arctan2(y, x + 1))


def atan2(y: Numbers, x: Numbers) -> Numbers:
    """`-i * log((x + i * y) / sqrt(x**2 + y**2))`."""
    i = x.dtype.type(1j)
    return mul(
        x.dtype.type(complex(0, -1)), np.log(div(x + mul(i, y), np.sqrt(mul(x, x) + mul(y, y))))
    )


def power(base: Numbers, exponent: Numbers) -> Numbers:
    """To a complex or an integer power."""
    exponent = signed(exponent).astype(np.complex128)
    return np.power(base.astype(np.complex128), exponent).astype(base.dtype)[()]
