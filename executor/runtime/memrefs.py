"""Memrefs: strided views of a buffer. No array of a view ever leaves its buffer."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import prod
from operator import mul

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike

from .elementwise import Array
from .limits import LimitReached
from .scalars import wrap
from .tensors import Memory, Shape, restrided

DEFAULT_ALIGNMENT = 64


def row_major(shape: Shape) -> tuple[int, ...]:
    if len(shape) < 3:
        return (*shape[1:], 1) if shape else ()
    return tuple(accumulate(shape[:0:-1], mul, initial=1))[::-1]


def reach(shape: Shape, strides: Shape) -> tuple[int, int]:
    """The least and greatest distance of an element from the first one."""
    steps = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(step for step in steps if step < 0), sum(step for step in steps if step > 0)


class Buffer:
    """The memory that `array` spans."""

    def __init__(self, array: Array, *, can_be_freed: bool = True) -> None:
        self._array = array
        self.can_be_freed = can_be_freed
        self.freed = 0
        """Once it has ended, the number of the reporter's note that tells how."""

    @cached_property
    def bytes(self) -> Array:
        array = self._array
        if array.flags.c_contiguous:
            return array.reshape(-1).view(np.uint8)
        low, high = reach(array.shape, array.strides)
        rising = array[
            tuple(slice(None, None, -1 if stride < 0 else 1) for stride in array.strides)
        ]
        first = rising[(slice(1),) * array.ndim].reshape(1).view(np.uint8)
        return restrided(first, [high - low + array.itemsize], [1])


class _TiedBuffer(Buffer):
    """Memory that ends with another buffer, and ends it."""

    def __init__(self, array: Array, owner: Buffer) -> None:
        self._array, self._owner, self.can_be_freed = array, owner, owner.can_be_freed

    @property
    def freed(self) -> int:
        return self._owner.freed

    @freed.setter
    def freed(self, note: int) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._owner.freed = note


@dataclass(slots=True)
class MemRef:
    array: Array
    buffer: Buffer
    base: int
    """The byte of the buffer at which offset 0 lies."""
    offset: int
    strides: tuple[int, ...]
    overhangs: bool = False
    """Whether it reaches outside its buffer. If so, `array` has only its sizes and its type."""

    @property
    def pointer(self) -> int:
        return self.buffer.bytes.ctypes.data + self.base

    def span(self, offset: int, shape: Shape, strides: Shape) -> tuple[int, int]:
        """The first byte of the buffer that such a view covers, and the byte after its last."""
        if min(shape, default=1) <= 0:
            return 0, 0
        low, high = reach(shape, strides)
        width = self.array.itemsize
        return self.base + (offset + low) * width, self.base + (offset + high + 1) * width

    def can_reinterpret(self, offset: int, shape: Shape, strides: Shape) -> bool:
        start, end = self.span(offset, shape, strides)
        return start >= 0 and end <= self.buffer.bytes.size

    def reinterpret(
        self, offset: int, shape: Shape, strides: Shape, *, may_overhang: bool = False
    ) -> "MemRef":
        if not self.can_reinterpret(offset, shape, strides):
            if not (may_overhang or self.overhangs):
                raise IndexError("the view reaches outside its buffer")
            stand_in = self._repeated(np.zeros((), self.array.dtype), shape)
            return MemRef(stand_in, self.buffer, self.base, offset, tuple(strides), overhangs=True)
        width, is_empty = self.array.itemsize, 0 in shape
        steps = [
            s * width if n > 1 and not is_empty else 0 for n, s in zip(shape, strides, strict=True)
        ]
        start = 0 if is_empty else self.base + offset * width
        array = np.ndarray(shape, self.array.dtype, self.buffer.bytes, start, steps)
        if not self.array.flags.writeable:
            array.flags.writeable = False
        return MemRef(array, self.buffer, self.base, offset, tuple(strides))

    def _repeated(self, element: Array, shape: Shape) -> Array:
        """An array of this shape, whose elements are all that one."""
        if prod(shape) * element.itemsize >= 1 << 63:
            raise MemoryError(f"NumPy cannot describe an array of the shape {list(shape)}")
        array = np.ndarray(shape, element.dtype, element, 0, [0] * len(shape))
        if not self.array.flags.writeable:
            array.flags.writeable = False
        return array

    def own_span(self) -> tuple[int, int]:
        return self.span(self.offset, self.array.shape, self.strides)

    def _offset_of(self, position: Shape) -> int:
        return self.offset + sum(map(mul, position, self.strides))

    def element_span(self, position: Shape) -> tuple[int, int]:
        return self.span(self._offset_of(position), (), ())

    def has_element(self, position: Shape) -> bool:
        """Whether that element lies in the buffer."""
        return self.can_reinterpret(self._offset_of(position), (), ())

    def element(self, position: Shape, may_have_failed: bool) -> "MemRef":
        """For a memref that overhangs: the same, but each element of its array is this one."""
        if not self.has_element(position):
            if may_have_failed:
                return self
            raise IndexError("the element lies outside its buffer")
        element = self.reinterpret(self._offset_of(position), (), ()).array
        return replace(self, array=self._repeated(element, self.array.shape))

    def first_rows(self, needed: int | None) -> "MemRef":
        """For a memref that overhangs: its rows up to the first that does, if those are enough.

        `needed` is their least number, and None stands for all.
        """
        count, *row = self.array.shape or (0,)
        fitting = bisect_left(
            range(1, count + 1),
            True,
            key=lambda rows: not self.can_reinterpret(self.offset, [rows, *row], self.strides),
        )
        if not fitting or needed is None or fitting < needed:
            self.require_inside()
        return self.reinterpret(self.offset, [fitting, *row], self.strides)

    def require_inside(self) -> None:
        """For a use of which we cannot tell which elements it touches."""
        if self.overhangs:
            raise LimitReached(
                "unsupported", "cannot follow a view that reaches outside its buffer"
            )

    def subview(
        self, memory: Memory, offsets: Shape, sizes: Shape, strides: Shape, kept: Shape
    ) -> "MemRef":
        offset = self._offset_of(offsets)
        steps = tuple([wrap(strides[d] * self.strides[d]) for d in kept])
        if self.overhangs:
            return self.reinterpret(wrap(offset), [sizes[d] for d in kept], steps)
        array = memory.strided(self.array, offsets, sizes, strides)
        array = array[(*(slice(None) if d in kept else 0 for d in range(array.ndim)), ...)]
        return MemRef(array, self.buffer, self.base, wrap(offset), steps)

    def transpose(self, order: Shape) -> "MemRef":
        strides = tuple(self.strides[dimension] for dimension in order)
        array = self.array.transpose(order)
        return MemRef(array, self.buffer, self.base, self.offset, strides, self.overhangs)

    def expand(self, groups: Sequence[Shape], shape: Shape) -> "MemRef":
        strides = [
            stride * inner
            for group, stride in zip(groups, self.strides, strict=True)
            for inner in row_major([shape[member] for member in group])
        ]
        return self.reinterpret(self.offset, shape, strides or row_major(shape))

    def collapse(self, groups: Sequence[Shape]) -> "MemRef":
        sizes = self.array.shape
        shape = [prod(sizes[member] for member in group) for group in groups]
        innermost = [
            max((m for m in group if sizes[m] != 1), default=group[-1]) for group in groups
        ]
        return self.reinterpret(self.offset, shape, [self.strides[member] for member in innermost])

    def reshape(self, shape: Shape) -> "MemRef":
        return self.reinterpret(self.offset, shape, row_major(shape))

    def view(self, shift: int, shape: Shape, dtype: DTypeLike) -> "MemRef":
        start = MemRef(np.zeros(0, dtype), self.buffer, self.base + self.offset + shift, 0, (1,))
        start.array.flags.writeable = self.array.flags.writeable
        return start.reinterpret(0, shape, row_major(shape), may_overhang=self.overhangs)

    def base_buffer(self) -> "MemRef":
        """It has rank 0 even where the buffer has no element to show."""
        if self.can_reinterpret(0, (), ()):
            return self.reinterpret(0, (), ())
        return MemRef(np.zeros((), self.array.dtype), self.buffer, self.base, 0, ())

    def with_strides(self, stated: Sequence[int | None] | None) -> "MemRef":
        """With the strides that a type states; None is the identity layout."""
        self.strides = (
            row_major(self.array.shape) if stated is None else _filled_in(stated, self.strides)
        )
        return self


def _filled_in(stated: Sequence[int | None], defaults: Shape) -> tuple[int, ...]:
    return tuple([other if s is None else s for s, other in zip(stated, defaults, strict=True)])


def allocate(
    memory: Memory,
    shape: Shape,
    dtype: DTypeLike,
    *,
    alignment: int = DEFAULT_ALIGNMENT,
    offset: int = 0,
    strides: Sequence[int | None] | None = None,
    can_be_freed: bool = True,
) -> MemRef:
    size, width = memory.admit(shape, dtype), np.dtype(dtype).itemsize
    steps = row_major(shape) if strides is None else _filled_in(strides, row_major(shape))
    low, high = reach(shape, steps) if size else (0, -1)
    before = max(-offset - low, 0) * width
    size = before + max(offset + high + 1, 0) * width
    memory.admit([size], np.uint8)
    storage = np.zeros(size + alignment, np.uint8)
    start = -(storage.ctypes.data + before) % alignment
    buffer = Buffer(storage[start:][:size], can_be_freed=can_be_freed)
    return MemRef(np.zeros(0, dtype), buffer, before, 0, (1,)).reinterpret(offset, shape, steps)


def holding(target: MemRef, values: Array, *, is_constant: bool = False) -> MemRef:
    target.array[...] = values
    target.array.flags.writeable = target.buffer.bytes.flags.writeable = not is_constant
    return target


def borrowed(array: Array, offset: int | None, strides: Shape) -> MemRef:
    """A caller's array. With no `offset` given, offset 0 is the lowest address that it spans."""
    before = -reach(array.shape, array.strides)[0] if array.size else 0
    offset = before // array.itemsize if offset is None else offset
    return MemRef(array, Buffer(array), before - offset * array.itemsize, offset, tuple(strides))


def share_buffers(arguments: Sequence[object]) -> None:
    """Give a caller's arrays that overlap one buffer, so that to free one of them ends them all."""
    for group in overlapping(arguments):
        lowest = min(group, key=lambda each: byte_bounds(each.buffer.bytes))
        start = lowest.buffer.bytes.ctypes.data
        end = max(byte_bounds(each.buffer.bytes)[1] for each in group)
        shared = Buffer(restrided(lowest.buffer.bytes, [end - start], [1]))
        for memref in group:
            memref.base, memref.buffer = memref.pointer - start, shared


def overlapping(values: Iterable[object]) -> list[list[MemRef]]:
    """The groups of memrefs among the values whose ranges of addresses meet."""
    memrefs = (each for each in values if isinstance(each, MemRef) and each.array.size)
    groups: list[list[MemRef]] = []
    end = 0
    for memref in sorted(memrefs, key=lambda each: byte_bounds(each.array)):
        low, high = byte_bounds(memref.array)
        if low >= end:
            groups.append([])
        groups[-1].append(memref)
        end = max(end, high)
    return [group for group in groups if len(group) > 1]


def within(source: MemRef, array: Array, offset: int | None) -> MemRef:
    """A view of the source's buffer, as a memref. With no `offset` given, offset 0 stays put."""
    start = array.ctypes.data - source.buffer.bytes.ctypes.data if array.size else source.base
    offset = (start - source.base) // array.itemsize if offset is None else offset
    is_whole = (array.shape, array.strides) == (source.array.shape, source.array.strides)
    strides = source.strides if is_whole else tuple(s // array.itemsize for s in array.strides)
    return MemRef(array, source.buffer, start - offset * array.itemsize, offset, strides)


def tie(view: MemRef, source: MemRef) -> None:
    """Give the view the lifetime of its source, even if the op that made it copied."""
    if view.buffer is not source.buffer:
        view.buffer = _TiedBuffer(view.array, source.buffer)


def overlaps_itself(array: Array) -> bool:
    """Whether two positions may name one element: each stride must clear all shorter ones."""
    span = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < span:
            return True
        span += stride * (size - 1)
    return False


def buffers_to_free(
    memrefs: Sequence[MemRef], conditions: Sequence[bool], retained: Sequence[MemRef]
) -> set[Buffer]:
    owned = {
        memref.buffer for memref, is_owned in zip(memrefs, conditions, strict=True) if is_owned
    }
    return owned - {memref.buffer for memref in retained}
