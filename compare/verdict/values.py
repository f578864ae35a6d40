"""The one comparer of arrays: `compare`, the pipeline watcher and `run --expect` all use it."""

from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]


def is_integral(array: Array) -> bool:
    """Whether the elements are integers. Those past 64 bits are held as Python objects."""
    return array.dtype.kind in "biuO"


@cache
def float_info(dtype: np.dtype[Any]) -> "np.finfo[Any]":
    """The limits of a float or complex type, bf16 and f8 included."""
    if dtype.isbuiltin == 1:
        return np.finfo(dtype)
    import ml_dtypes

    return cast("np.finfo[Any]", ml_dtypes.finfo(dtype))


def widened(array: Array) -> Array:
    """The elements as doubles, which hold every narrower float exactly."""
    with np.errstate(invalid="ignore"):  # A signalling NaN is a value like any other here.
        return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def unequal(
    expected: Array,
    found: Array,
    rtol: float = 0.0,
    atol: float | Array = 0.0,
    *,
    signed_zeros: bool = False,
) -> Mask:
    """Where two arrays of one shape differ.

    Integers must be equal. A finite float may move by `atol + rtol * abs(expected)`, an infinity
    equals only itself, and NaN equals NaN. With `signed_zeros`, 0.0 differs from -0.0.
    """
    if is_integral(expected) and is_integral(found):
        return np.asarray(expected != found)
    old, new = widened(expected), widened(found)
    with np.errstate(all="ignore"):
        allowed = atol + rtol * abs(old)
        wrong = np.zeros(old.shape, np.bool_)
        for part in (np.real, np.imag) if "c" in (old.dtype.kind, new.dtype.kind) else (np.real,):
            a, b = part(old), part(new)
            is_near = np.isfinite(a) & np.isfinite(b) & (abs(a - b) <= allowed)
            wrong |= ~((a == b) | is_near | (np.isnan(a) & np.isnan(b)))
            if signed_zeros:
                wrong |= (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b))
    return wrong


def first_index(mask: Mask) -> tuple[int, ...]:
    """The position of the first true element."""
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def literal(value: Any) -> str:
    """A scalar or an array, as the command line takes it."""
    array = np.asarray(value)
    if array.ndim:
        return f"[{', '.join(map(literal, array))}]"
    return str(array[()]).lower()


def is_float_array(value: Any) -> bool:
    """Whether any Python object is a NumPy array or scalar of floats or complex numbers."""
    if not isinstance(value, np.ndarray | np.generic):
        return False
    dtype = cast(Array, value).dtype
    return dtype.kind in "fc" or (dtype.kind == "V" and "float" in dtype.name)
