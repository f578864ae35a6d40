"""Memory beside a buffer, in which a sanitizer keeps something for each element.

A cell stands for `grain` bytes. An element of a `memref.view` can be wider than that, and then
has several cells: a leading axis of *planes* tells them apart.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import gcd
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .elementwise import Array
from .memrefs import Buffer, MemRef, overlapping


@dataclass(frozen=True)
class CellRegion:
    """The cells of the memory from the address `start` on."""

    start: int
    grain: int
    cells: Array

    def planes(self, array: Array, cells: Array) -> Array:
        """The view of `cells`, one for each grain, that lies as `array` does in memory."""
        count, size = array.itemsize // self.grain, cells.itemsize
        first = (array.ctypes.data - self.start) // self.grain
        # The base buffer of a memref need not have an element, and then shows one from elsewhere.
        if array.size == 0 or not 0 <= first < cells.size:
            return np.zeros((count, *array.shape), cells.dtype)
        if not 0 <= first < len(cells):
            # It is a stand-in for a view outside the buffer, which nothing accesses.
            return np.ndarray(
                (count, *array.shape),
                cells.dtype,
                np.zeros(1, cells.dtype),
                0,
                [0] * (array.ndim + 1),
            )
        strides = [stride // self.grain * size for stride in array.strides]
        return np.ndarray((count, *array.shape), cells.dtype, cells, first * size, [size, *strides])


class Cells:
    """The region of each buffer. `make(count)` gives new cells, when a buffer first needs them."""

    def __init__(self, make: Callable[[int], Array], *, by_bytes: bool = False) -> None:
        self._make = make
        self._by_bytes = by_bytes
        self._regions: WeakKeyDictionary[Buffer, CellRegion] = WeakKeyDictionary()
        self._unjoined: Iterable[Any] = ()

    def __contains__(self, memref: MemRef) -> bool:
        self._join_if_due()
        return memref.buffer in self._regions

    def existing(self, buffer: Buffer | None) -> CellRegion | None:
        """That of the buffer, if it has needed one."""
        return buffer and self._regions.get(buffer)

    def region(self, memref: MemRef) -> CellRegion:
        """That of the memref's buffer."""
        self._join_if_due()
        if (region := self._regions.get(memref.buffer)) is None:
            region = self._share([memref])
        return region

    def join_overlapping(self, arguments: Iterable[Any]) -> None:
        """A caller can pass one array twice, or two views of it. Their cells must be the same."""
        self._unjoined = arguments

    def _join_if_due(self) -> None:
        """It waits until some cells are needed, since in most calls none are."""
        if self._unjoined:
            arguments, self._unjoined = self._unjoined, ()
            for group in overlapping(arguments):
                self._share(group)

    def forget_arguments(self) -> None:
        """The call has ended, and its arrays must be free to go."""
        self._unjoined = ()

    def _share(self, memrefs: list[MemRef]) -> CellRegion:
        lows, highs = zip(*(byte_bounds(each.buffer.bytes) for each in memrefs), strict=True)
        start = min(lows)
        grain = gcd(*(_grain(each.array) for each in memrefs), *(low - start for low in lows))
        if self._by_bytes:
            grain = 1
        region = CellRegion(start, grain, self._make((max(highs) - start) // grain + 1))
        self._regions.update({each.buffer: region for each in memrefs})
        return region


def _grain(array: Array) -> int:
    """The size of an element, or of a lane where the elements are vectors."""
    return array.dtype[0].base.itemsize if array.dtype.names else array.itemsize
