"""Rounding modes and block scales. NumPy's `astype` always rounds to the nearest even number."""

from importlib import import_module

import numpy as np
from numpy.typing import DTypeLike

from .elementwise import Array


def truncate(values: Array, dtype: DTypeLike, mode: str) -> Array:
    """To a narrower type, in one of MLIR's rounding modes."""
    nearest, exact = values.astype(dtype), values.astype(np.float64)
    if mode == "to_nearest_even":
        return nearest
    near = nearest.astype(np.float64)
    # The exact value lies between the nearest and this neighbour of it.
    other = np.nextafter(nearest, _beyond(exact, near, dtype))
    far = other.astype(np.float64)
    takes_other = {
        "downward": near > exact,
        "upward": near < exact,
        "toward_zero": abs(near) > abs(exact),
        "to_nearest_away": (abs(far - exact) == abs(near - exact)) & (abs(far) > abs(near)),
    }[mode]
    return np.where(takes_other, other, nearest)[()]


def _beyond(exact: Array, near: Array, dtype: DTypeLike) -> Array:
    """A finite or infinite value of `dtype` on the side of `near` on which `exact` lies."""
    extreme = np.array(np.inf).astype(dtype)
    if not np.isinf(extreme):
        extreme = np.array(import_module("ml_dtypes").finfo(dtype).max, dtype)
    return np.where(exact > near, extreme, -extreme)


def from_wide_integer(number: int, dtype: DTypeLike) -> float:
    """A double that rounds to `dtype` as the integer does."""
    if number.bit_length() > 1024:
        return np.inf if number > 0 else -np.inf
    # Of the bits that are cut off, only whether one is set can decide a tie.
    cut = max(number.bit_length() - (55 if np.dtype(dtype).itemsize == 8 else 53), 0)
    kept = abs(number) >> cut | (abs(number) % (1 << cut) != 0)
    return np.ldexp(float(kept if number > 0 else -kept), cut)


def scale(values: Array, dtype: DTypeLike) -> Array:
    """The scale of `arith.scaling_extf` and `scaling_truncf`: a float's exponent alone."""
    fraction, exponent = np.frexp(values.astype(np.float32))
    power = np.ldexp(1.0, np.where(fraction == 0, -127, np.maximum(exponent - 1, -127)))
    return np.where(np.isfinite(fraction), power, np.nan).astype(dtype)
