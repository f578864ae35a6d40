"""What a program keeps from call to call: large buffers, and its constants in other layouts."""

import sys
from collections.abc import Callable, Iterable
from math import prod
from threading import Lock
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from .elementwise import Array
from .tensors import Shape

_SMALLEST_KEPT_BYTES = 1 << 17
_MOST_KEPT_BYTES = 1 << 28
_CACHE_LINE = 64


def _owner(array: Array) -> Array:
    """The array of which this one is a view."""
    while isinstance(array.base, np.ndarray):
        array = array.base  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
    return array


def memory_order(array: Array) -> list[int]:
    """The axes, from the one with the longest steps to the one with the shortest."""
    if 0 in array.strides:
        return list(range(array.ndim))
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


class Workspace:
    """The system gives a large allocation new pages, and faults on each: so buffers are reused."""

    def __init__(self) -> None:
        self._buffers: list[Array] = []
        """The one that was handed out last, and may still be in the cache, stands first."""
        self._constants: dict[int, Array] = {}
        self._derived: dict[object, Array] = {}
        self._lock = Lock()

    def empty(self, shape: Shape, dtype: DTypeLike) -> Array:
        """As `np.empty`. Its memory is handed out again once no view of it is left."""
        size = prod(shape) * np.dtype(dtype).itemsize
        if not _SMALLEST_KEPT_BYTES <= size <= _MOST_KEPT_BYTES // 2:
            return np.empty(shape, dtype)
        with self._lock:
            buffer = self._take(size + _CACHE_LINE)
            self._buffers.insert(0, buffer)
        return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _CACHE_LINE)

    def _take(self, size: int) -> Array:
        buffers = self._buffers
        for at in range(len(buffers)):
            # Each view refers to its buffer. Without any, the list and this call are left.
            if size <= buffers[at].size <= 4 * size and sys.getrefcount(buffers[at]) <= 2:
                return buffers.pop(at)
        while sum(each.size for each in buffers) + size > _MOST_KEPT_BYTES:
            buffers.pop()
        return np.empty(size, np.uint8)

    def add_constants(self, values: Iterable[object]) -> None:
        """Note the arrays among `values` that cannot be written: their memory never changes."""
        for value in values:
            if isinstance(value, np.ndarray) and not value.flags.writeable:
                owner = _owner(cast(Array, value))
                self._constants[id(owner)] = owner

    def once(self, function: Callable[[], Array]) -> Array:
        """What the function gave when it was first asked for, as a constant."""
        if function not in self._derived:
            array = function().view()
            array.flags.writeable = False
            self.add_constants([array])
            self._derived[function] = array
        return self._derived[function]

    def contiguous(self, array: Array) -> Array:
        """In row-major order. A whole constant is copied into each such order only once."""
        if array.flags.c_contiguous:
            return array
        constant = self._constants.get(id(_owner(array)))
        if constant is None or not array.nbytes <= constant.nbytes <= array.nbytes + _CACHE_LINE:
            copy = self.empty(array.shape, array.dtype)
            copy[...] = array
            return copy
        key = array.ctypes.data, array.shape, array.strides, array.dtype
        if key not in self._derived:
            self._derived[key] = array.copy()
        return self._derived[key]
