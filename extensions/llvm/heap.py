"""The address space of a running program.

An address is no real one. Each allocation has a *slot* of addresses to itself, and lies near the
middle of it, so the upper bits of a pointer tell its allocation, whether it has been through an
integer or through memory. A slot is never used twice, and the same run gives the same addresses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

from ...executor.extending import Buffer, MemRef

_SLOT_BITS = 37
_MOST_SLOTS = 1 << 63 - _SLOT_BITS
_PAGE = 4096
_SCATTER, _SCATTERED_PAGES = 2_654_435_761, 1 << 20
"""Allocations start at unlike places in their slots, so no round distance leads to another."""
_MALLOC_ALIGNMENT = 16
_WORD = 8
_MOST_RANK = 64


@dataclass(slots=True)
class Allocation:
    address: int
    size: int
    buffer: Buffer | None
    """None once it has ended, and we have let go of its memory."""
    end_note: int = 0
    views: dict[object, MemRef] = field(default_factory=dict[object, MemRef])

    def memory(self) -> Buffer:
        if self.buffer is not None:
            return self.buffer
        ended = Buffer(np.zeros(self.size, np.uint8))
        ended.freed = self.end_note
        return ended


class Heap:
    """What the ops in `heap_ops.py` call. A method gives None for a pointer that it cannot use."""

    def __init__(self) -> None:
        self._nowhere = Allocation(0, 0, Buffer(np.zeros(0, np.uint8)))
        self._slots = [self._nowhere]
        self._of_buffer: dict[Buffer, Allocation] = {}
        self._stack: list[Allocation] = []
        self._statics: dict[str, int] = {}

    def _allocation(self, pointer: int) -> Allocation:
        slot = pointer >> _SLOT_BITS
        return self._slots[slot] if 0 <= slot < len(self._slots) else self._nowhere

    def _placed(self, buffer: Buffer, skew: int = 0) -> Allocation:
        if (allocation := self._of_buffer.get(buffer)) is None:
            slot = len(self._slots)
            if slot == _MOST_SLOTS:
                raise MemoryError(f"the program has made {slot} allocations, which is the limit")
            start = (1 << _SLOT_BITS - 2) + slot * _SCATTER % _SCATTERED_PAGES * _PAGE + skew
            allocation = Allocation((slot << _SLOT_BITS) + start, buffer.bytes.size, buffer)
            self._slots.append(allocation)
            self._of_buffer[buffer] = allocation
        return allocation

    def addresses(self, memref: MemRef) -> tuple[int, int]:
        """The two pointers of its descriptor: the one to free, and that of offset 0."""
        address = self._placed(memref.buffer).address
        return address, address + memref.base

    def place_loosely(self, memref: MemRef) -> int:
        """The address of a new buffer, which is no better aligned than `malloc` promises."""
        return self._placed(memref.buffer, _MALLOC_ALIGNMENT).address

    def frees(self, allocated: int, aligned: int) -> bool:
        """Whether a descriptor's first pointer would free what its second points to.

        Only for memory that was placed loosely can the two be mistaken for each other.
        """
        address = self._allocation(aligned).address
        return address % _PAGE == 0 or address == allocated

    def elements(self, root: int, pointer: int, dtype: DTypeLike) -> tuple[MemRef, int, int]:
        """All of the allocation of `root`, as elements of which one starts at `pointer`.

        With them come the number of that element, and their count, or -1 if there is no allocation.
        """
        allocation = self._allocation(root or pointer)
        width = np.dtype(dtype).itemsize
        position, shift = divmod(pointer - allocation.address, width)
        if (view := allocation.views.get((dtype, shift))) is None:
            buffer, count = allocation.memory(), max(allocation.size - shift, 0) // width
            array = buffer.bytes[shift:][: count * width].view(dtype)
            view = MemRef(array, buffer, shift, 0, (1,))
            if allocation.buffer is not None:
                allocation.views[dtype, shift] = view
        if allocation is self._nowhere:
            return view, 0, -1
        return view, position, len(view.array)

    def origin(self, pointer: int, dtype: DTypeLike) -> MemRef:
        """An empty memref whose offset 0 is at the pointer."""
        allocation = self._allocation(pointer)
        base = 0 if allocation is self._nowhere else pointer - allocation.address
        return MemRef(np.zeros(0, dtype), allocation.memory(), base, 0, (1,))

    def whole(self, pointer: int) -> MemRef | None:
        """The bytes of the allocation that starts at the pointer."""
        allocation = self._allocation(pointer)
        if allocation is self._nowhere or allocation.address != pointer:
            return None
        return self.elements(pointer, pointer, np.int8)[0]

    def forget(self, pointer: int) -> None:
        """Let go of the memory of an allocation that has been freed."""
        self._release(self._allocation(pointer))

    def _release(self, allocation: Allocation) -> None:
        if allocation.buffer is not None and allocation.buffer.freed:
            del self._of_buffer[allocation.buffer]
            allocation.end_note, allocation.buffer = allocation.buffer.freed, None
            allocation.views.clear()

    def push(self, memref: MemRef) -> int:
        """Put it on the stack, and give its address."""
        self._stack.append(self._placed(memref.buffer))
        return self._stack[-1].address

    def depth(self) -> int:
        return len(self._stack)

    def pop_to(self, depth: int, note: int) -> None:
        """End what has been pushed since the stack had this depth."""
        while len(self._stack) > max(depth, 0):
            allocation = self._stack.pop()
            allocation.memory().freed = note
            self._release(allocation)

    def static(self, size: int, name: str) -> tuple[int, bool]:
        """The address of a variable that lives for good, and whether it is new."""
        is_new = name not in self._statics
        if is_new:
            self._statics[name] = self._lasting(bytes(size))
        return self._statics[name], is_new

    def _lasting(self, contents: bytes) -> int:
        array = np.frombuffer(contents, np.uint8).copy()
        return self._placed(Buffer(array, can_be_freed=False)).address

    def _bytes_from(self, pointer: int, most: int | None = None) -> bytes:
        """As many as the allocation has from there on."""
        allocation = self._allocation(pointer)
        start = pointer - allocation.address
        if allocation.buffer is None or allocation.buffer.freed or start < 0:
            return b""
        return allocation.buffer.bytes[start:][:most].tobytes()

    def string(self, pointer: int, most: int | None = None) -> bytes | None:
        """The bytes up to the first zero, but no more than `most`."""
        text, zero, _ = self._bytes_from(pointer, most).partition(b"\0")
        return text if zero or len(text) == most else None

    def unranked(self, rank: int, pointer: int, dtype: DTypeLike, width: int = 0) -> MemRef | None:
        """The memref whose descriptor is at the pointer.

        With a `width`, its elements have that many bytes, which become a last dimension.
        """
        size = _WORD * (3 + 2 * rank)
        if not 0 <= rank < _MOST_RANK or len(words := self._bytes_from(pointer, size)) < size:
            return None
        _, aligned, offset, *numbers = np.frombuffer(words, np.int64).tolist()
        sizes, strides = numbers[:rank], numbers[rank:]
        if width:
            sizes, offset = [*sizes, width], offset * width
            strides = [*(stride * width for stride in strides), 1]
        origin = self.origin(aligned, dtype)
        if min(sizes, default=0) < 0 or not origin.can_reinterpret(offset, sizes, strides):
            return None
        return origin.reinterpret(offset, sizes, strides)

    def describe(self, memref: MemRef) -> tuple[int, int]:
        """The rank of a memref, and a pointer to a new descriptor of it."""
        shape: Sequence[int] = memref.array.shape
        words = [*self.addresses(memref), memref.offset, *shape, *memref.strides]
        return len(shape), self._lasting(np.array(words, np.int64).tobytes())
