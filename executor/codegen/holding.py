"""How compiled code holds the values that Numba has no type for.

A vector is a flat array in row-major order, on the stack unless it is large. A narrow float is an
f32 that each op rounds, and in a memref or tensor it is its bits. Python cannot run such code.
"""

from math import prod
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute

from ...dialects.types import is_shaped, shape_of
from ..dtypes import SCALAR_TYPES, storage_name
from ..runtime.elementwise import Array

NARROW_FLOATS = ("f16", "bf16")
MOST_LANES = 1 << 16
"""Of one vector, and of all those on the stack. On longer ones NumPy is as fast as loops are."""
MOST_LANES_ON_STACK = 1024
_NARROW_DTYPES = ("float16", "bfloat16")


def is_vector(type: Attribute) -> bool:
    """Whether it is a vector type."""
    return isinstance(type, VectorType)


def is_narrow(type: Attribute) -> bool:
    """Whether it, or its element, is one of `NARROW_FLOATS`."""
    return storage_name(type) in NARROW_FLOATS


def is_held_as_bits(type: Attribute) -> bool:
    """Whether it is a memref or tensor of narrow floats."""
    return is_narrow(type) and is_shaped(type) and not is_vector(type)


def lane_count(type: Attribute) -> int:
    """That of a vector; 1 for a scalar."""
    return prod(shape_of(type) or ())


def native_dtype(type: Attribute) -> str:
    """The name of the NumPy type in which compiled code holds the elements."""
    if is_narrow(type):
        return "ui16" if is_held_as_bits(type) else "f32"
    return storage_name(type) or ""


def new_lanes(type: Attribute, dtype: str) -> str:
    """An expression for a vector of zeros."""
    count = lane_count(type)
    return f"{'on_stack' if count <= MOST_LANES_ON_STACK else 'np.zeros'}({count}, {dtype})"


def copy_template(type: Attribute) -> str:
    """An expression for a copy of the vector `{0}`."""
    count = lane_count(type)
    return f"copy_on_stack({{0}}, {count})" if count <= MOST_LANES_ON_STACK else "{0}.copy()"


def array_for_numba(array: Array, type: Attribute) -> Array:
    """A constant tensor or vector as compiled code holds it."""
    if is_vector(type):
        return np.array(array, SCALAR_TYPES[native_dtype(type)], order="C").ravel()
    return for_numba(array)


def for_numba(argument: Any) -> Any:
    """At run time: a scalar, memref or tensor as compiled code holds it."""
    dtype = getattr(argument, "dtype", None)
    if dtype is None or dtype.itemsize != 2 or dtype.name not in _NARROW_DTYPES:
        return argument
    if isinstance(argument, np.generic):
        return np.float32(cast(Any, argument))
    return argument.view(np.uint16)
