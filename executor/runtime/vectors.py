"""Moving the lanes of vectors, and between vectors and memory.

All of it works on any dtype, since the sanitizers apply the same functions to their shadows.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from math import gcd
from operator import add, mul
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .elementwise import Array, indices, narrow
from .memrefs import MemRef, row_major
from .scalars import wrap
from .tensors import Shape

Index = tuple[Any, ...]


def by_lanes(memref: MemRef) -> MemRef:
    """A memref of vectors, as a view of scalars with the dimensions of a vector at its end."""
    array = memref.array["lanes"]
    strides = tuple([stride // array.itemsize for stride in array.strides])
    offset = memref.offset * memref.array.itemsize // array.itemsize
    return MemRef(array, memref.buffer, memref.base, offset, strides)


class Block:
    """A rectangular part of an array, as a vector.

    Dimension `k` of the vector runs along dimension `along[k]` of the array, or is a broadcast
    where that is None. A mask has the other dimensions, in the order of the array. Lanes past the
    end of a `padded` dimension are left out, like those that the mask leaves out. If it
    `may_cross_rows`, a lane outside its dimension is the element at that row-major position.
    """

    def __init__(
        self,
        along: Sequence[int | None],
        shape: Shape,
        rank: int,
        padded: Collection[int | None],
        may_cross_rows: bool = False,
    ) -> None:
        self._may_cross_rows = may_cross_rows
        self._padded = padded
        self._shape = tuple(shape)
        lengths = dict(zip(along, shape, strict=True))
        self._extents = tuple(lengths.get(dimension, 1) for dimension in range(rank))
        used = [dimension for dimension in along if dimension is not None]
        self._order = [*used, *(dimension for dimension in range(rank) if dimension not in used)]
        self._unbroadcast = tuple(1 if each is None else lengths[each] for each in along)
        self._is_in_order = list(along) == sorted(used)

    def _window(self, array: Array, starts: Shape) -> tuple[Array, Index | None]:
        """The part of the block inside the array, and which part that is unless it is all."""
        window = array[*map(slice, starts, map(add, starts, self._extents)), ...]
        if not starts or (window.shape == self._extents and min(starts) >= 0):
            return window, None
        pairs = zip(starts, self._extents, strict=True)
        window = array[*(slice(max(start, 0), max(start + size, 0)) for start, size in pairs)]
        firsts = [max(-start, 0) for start in starts]
        return window, tuple(slice(at, at + n) for at, n in zip(firsts, window.shape, strict=True))

    def _accessed(self, array: Array, starts: Shape, part: Index, mask: Array | None) -> Array:
        """The lanes that are not left out, of a block of which only `part` is in the array."""
        lanes = filled(self._extents, True if mask is None else mask.reshape(self._extents), bool)
        for dimension, (start, size) in enumerate(zip(starts, array.shape, strict=True)):
            if dimension in self._padded:
                lanes[(*[slice(None)] * dimension, slice(max(size - start, 0), None))] = False
        if np.count_nonzero(lanes) != np.count_nonzero(lanes[part]):
            # Only a run without bounds checks gets here.
            raise IndexError("a lane lies outside its dimension")
        return lanes

    def _scattered(self, array: Array, mask: Array | None) -> tuple[Array, Array]:
        """Each lane's row-major distance from the first, and whether it is set."""
        steps = np.array(row_major(array.shape), np.int64)
        distances = np.tensordot(steps, np.indices(self._extents), 1).reshape(self._shape)
        return distances, filled(self._shape, True if mask is None else self.as_vector(mask), bool)

    def as_vector(self, block: Array) -> Array:
        """What is laid out like the array, as a mask is, in the shape of the vector."""
        if self._is_in_order:
            return block.reshape(self._shape)
        lanes = block.reshape(self._extents).transpose(self._order).reshape(self._unbroadcast)
        return lanes if lanes.shape == self._shape else filled(self._shape, lanes, lanes.dtype)

    def read(self, array: Array, starts: Shape, mask: Array | None, otherwise: Any) -> Array:
        """The vector, with `otherwise` in the lanes that are left out."""
        window, part = self._window(array, starts)
        if part is not None and self._may_cross_rows:
            return gather(array, starts, *self._scattered(array, mask), otherwise)
        if part is not None:
            window = replaced(np.zeros(self._extents, array.dtype), part, window)
            mask = self._accessed(array, starts, part, mask)
        if mask is None:
            return self.as_vector(window.copy())
        return np.where(self.as_vector(mask), self.as_vector(window), otherwise)

    def write(self, array: Array, starts: Shape, mask: Array | None, source: Any) -> None:
        """Store the lanes of `source` that are not left out."""
        window, part = self._window(array, starts)
        if part is not None and self._may_cross_rows:
            return scatter(array, starts, *self._scattered(array, mask), source)
        block = np.empty(self._extents, array.dtype)
        block.transpose(self._order).reshape(self._shape)[...] = source
        if part is not None:
            np.copyto(window, block[part], where=self._accessed(array, starts, part, mask)[part])
        elif mask is not None:
            np.copyto(window, block, where=mask.reshape(self._extents))
        else:
            window[...] = block


def _places(array: Array, starts: Shape, distances: Array) -> Index:
    """The elements at these row-major distances from `starts`."""
    first = wrap(sum(map(mul, starts, row_major(array.shape))))
    return np.unravel_index(indices(distances) + first, array.shape)


def gather(array: Array, starts: Shape, distances: Array, mask: Array, otherwise: Any) -> Array:
    """Each lane that is set comes from `starts`, moved on in row-major order."""
    lanes = filled(mask.shape, otherwise, array.dtype)
    if mask.any():
        lanes[mask] = array[_places(array, starts, distances[mask])]
    return lanes


def scatter(array: Array, starts: Shape, distances: Array, mask: Array, source: Any) -> None:
    """The inverse of `gather`."""
    if mask.any():
        array[_places(array, starts, distances[mask])] = filled(mask.shape, source, array.dtype)[
            mask
        ]


@lru_cache(maxsize=1024)
def box_mask(shape: Shape, *sizes: int) -> Array:
    """The mask that sets the first `sizes` lanes of each dimension."""
    mask = np.zeros(shape or 1, np.bool_)
    mask[tuple(slice(max(size, 0)) for size in sizes)] = True
    mask.flags.writeable = False
    return mask.reshape(shape)


def filled(shape: Shape, lanes: Any, dtype: DTypeLike) -> Array:
    """A new array with `lanes` broadcast over it. On few lanes it is faster than `np.full`."""
    result = np.empty(shape, dtype)
    result[...] = lanes
    return result


def replaced(whole: Array, position: Index, part: Any) -> Array:
    """A copy of `whole` with `part` at `position`."""
    result = whole.copy()
    result[position] = part
    return result


def bitcast(lanes: Array, old_width: int, new_width: int, dtype: DTypeLike) -> Array:
    """The bits of the last dimension as lanes of another width. The first lane is the lowest."""
    dtype, rows = np.dtype(dtype), np.array(lanes, order="C", ndmin=1)
    shape = (*rows.shape[:-1], -1) if lanes.ndim else ()
    if old_width == 8 * rows.itemsize and new_width == 8 * dtype.itemsize:
        return rows.view(dtype).reshape(shape)
    bits = np.unpackbits(rows[..., None].view(np.uint8), -1, old_width, "little")
    padded = np.zeros((bits.size // new_width, 8 * dtype.itemsize), np.uint8)
    padded[:, :new_width] = bits.reshape(-1, new_width)
    result = np.packbits(padded, -1, "little").view(dtype)
    return (narrow(result, new_width) if dtype.kind == "i" else result).reshape(shape)


def regrouped(marks: Array, old_width: int, new_width: int) -> Array:
    """For each lane of a bitcast, the greatest mark of the lanes from which its bits come."""
    if old_width == new_width:
        return marks
    unit = gcd(old_width, new_width)
    pieces = marks.repeat(old_width // unit, -1)
    return pieces.reshape(*marks.shape[:-1], -1, new_width // unit).max(-1)
