"""Rounding modes and block scales. NumPy's `astype` always rounds to the nearest even number."""

from collections.abc import Callable
from importlib import import_module

import numpy as np
from numpy.typing import DTypeLike

from .elementwise import Array, round_half_away

_TO_INTEGER: dict[str, Callable[[Array], Array]] = {
    "downward": np.floor,
    "upward": np.ceil,
    "toward_zero": np.trunc,
    "to_nearest_away": round_half_away,
}


def truncate(values: Array, dtype: DTypeLike, mode: str) -> Array:
    """To a narrower type, in one of MLIR's rounding modes."""
    if mode == "to_nearest_even":
        return values.astype(dtype)
    exact: Array = values.astype(np.float64)
    limits = import_module("ml_dtypes").finfo(dtype)
    # The floats of the narrow type around a number are the multiples of this spacing.
    spacing = np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - 1, limits.minexp) - limits.nmant)
    rounded: Array = _TO_INTEGER[mode](exact / spacing) * spacing
    # A finite number overflows only if it is rounded away from zero.
    if mode in ("downward", "toward_zero"):
        rounded = np.where(exact < np.inf, np.minimum(rounded, float(limits.max)), rounded)
    if mode in ("upward", "toward_zero"):
        rounded = np.where(exact > -np.inf, np.maximum(rounded, -float(limits.max)), rounded)
    if limits.min > 0:
        # The type of block scales has no zero.
        rounded = np.where(rounded == 0, float(limits.min), rounded)
    return np.asarray(rounded).astype(dtype)[()]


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
