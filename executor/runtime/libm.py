"""The C library's math functions on doubles, such as `libm.tanh`.

Scalars use these in Python and in compiled loops alike: NumPy's own can differ in the last bit.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

IN_PYTHON = (
    *("exp", "expm1", "log", "log2", "log10", "log1p", "pow", "erf", "erfc", "atan2"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh"),
)
"""Those that Python's `math` passes on to C, and that Numba compiles to the same calls."""
IN_C = {"cbrt": 1, "exp2": 1, "round": 1, "fma": 3, "fmaf": 3}
"""Those that are called through ctypes, with their numbers of arguments."""


@cache
def c_function(name: str, *types: Any) -> Callable[..., Any]:
    """A function of the C library, by the ctypes of its result and its arguments."""
    return ctypes.CFUNCTYPE(*types)((name, ctypes.CDLL(None)))


def _without_exceptions(name: str) -> Callable[..., float]:
    function, fallback = getattr(math, name), getattr(np, name, None)

    def call(*arguments: float) -> float:
        try:
            return function(*arguments)
        except (OverflowError, ValueError):
            assert fallback is not None
            return fallback(*arguments)

    return call


def __getattr__(name: str) -> Callable[..., float]:
    if name in IN_C:
        type = ctypes.c_float if name == "fmaf" else ctypes.c_double
        return globals().setdefault(name, c_function(name, *[type] * (1 + IN_C[name])))
    if name in IN_PYTHON:
        return globals().setdefault(name, _without_exceptions(name))
    raise AttributeError(name)
