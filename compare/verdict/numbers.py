"""Arithmetic that reads the same for one number and for an array.

A loop calls its probes once for each iteration, where NumPy would cost twenty times what Python's
own floats do. So `wide` gives a Python float for a scalar, and these functions take either.
"""

import math
from typing import Any, cast

import numpy as np

from ...executor.runtime.lanes import compact
from .values import Array, widened


def wide(value: Any) -> Any:
    """The value in double precision, which holds every narrower float exactly."""
    if isinstance(value, np.ndarray | np.complexfloating):
        return widened(np.asarray(value))  # pyright: ignore[reportUnknownArgumentType]
    return float(value)


def like(original: Any, values: Any) -> Any:
    """The values, in the type that the program has for `original`."""
    dtype: np.dtype[Any] = original.dtype
    is_array = isinstance(cast(object, original), np.ndarray)
    if isinstance(values, float) and not is_array:
        return dtype.type(values)
    array: Array = np.asarray(cast(Any, values), dtype)
    return array if is_array else array[()]


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    """As `np.where`."""
    if isinstance(condition, bool):
        return if_true if condition else if_false
    return cast(Array, np.where(condition, if_true, if_false))


def smaller(first: Any, second: Any) -> Any:
    """Element by element."""
    return choose(first < second, first, second)


def greatest(sizes: Any) -> float:
    """Of numbers that are not negative; 0 if there are none."""
    return float(np.max(sizes, initial=0)) if isinstance(sizes, np.ndarray) else float(sizes)  # pyright: ignore[reportUnknownArgumentType]


def everywhere(condition: Any) -> bool:
    """As `np.all`."""
    return condition if isinstance(condition, bool) else bool(condition.all())


def is_finite(numbers: Any) -> Any:
    """Element by element."""
    return abs(numbers) < math.inf


def size_of(numbers: Any) -> Any:
    """The magnitudes, with 0 for a NaN or an infinity: those are not rounded."""
    sizes = abs(numbers)
    return choose(sizes < math.inf, sizes, 0.0)


def compact_sizes(value: Any) -> Any:
    """As `size_of`, for a value of the program, and without the repeats of a broadcast."""
    return np.asarray(size_of(widened(compact(np.asarray(value)))))


def fits_in_digits(numbers: Any, digits: int) -> Any:
    """Whether each double has at most so many significant bits, by Veltkamp's splitting."""
    scaled = numbers * (2.0 ** (53 - digits) + 1)
    return scaled - (scaled - numbers) == numbers


def grain_of(sizes: Any) -> float:
    """The greatest power of two that divides all these magnitudes; infinite if all are 0."""
    if isinstance(sizes, float):
        if not sizes:
            return math.inf
        numerator, denominator = sizes.as_integer_ratio()
        return (numerator & -numerator) / denominator
    fractions, exponents = np.frexp(sizes[sizes > 0])
    digits = np.ldexp(fractions, 53).astype(np.int64)
    lowest_bits = np.ldexp((digits & -digits).astype(np.float64), exponents - 53)
    return float(lowest_bits.min(initial=math.inf))
