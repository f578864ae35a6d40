"""The memrefs that a caller lends to a function, and what the function must not do to them."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...executor.boundary import Parameter
from ...executor.runtime.memrefs import MemRef, allocate
from ...executor.runtime.tensors import Memory
from ...semantics.layouts import has_identity_layout, strided_layout
from ..inputs.variants import Variant
from ..verdict.values import Array
from .signatures import laid_out

_OFFSET = 3
_BETWEEN_ELEMENTS = 0x55


def has_free_offset(type: Attribute) -> bool:
    """Whether the type lets the caller choose the offset."""
    if not isa(type, MemRefType) or has_identity_layout(type):
        return False
    return (layout := strided_layout(type)) is not None and layout[0] is None


class Lent:
    """A copy of an array as a memref argument. Raises `Mismatch` if it does not fit the type."""

    def __init__(self, array: Array, type: Attribute, variant: Variant) -> None:
        self._array = laid_out(array, type, with_gaps=variant.has_gaps)
        self.memref: MemRef = Parameter(type).accept(self._array)
        if variant.has_offset and has_free_offset(type):
            # The elements stay where they are, and the pointer moves back.
            self.memref.offset += _OFFSET
            self.memref.base -= _OFFSET * self.memref.array.itemsize
        self._has_gaps = self.memref.buffer.bytes.size > array.nbytes
        if self._has_gaps:
            self.memref.buffer.bytes[:] = _BETWEEN_ELEMENTS
            self._array[...] = array

    def move_into(self, whole: MemRef, shift: int) -> None:
        """From now on its contiguous elements lie in `whole`, from element `shift` on."""
        old, elements = self.memref, self._array
        self._array = whole.array[shift : shift + elements.size].reshape(elements.shape)
        self._array[...] = elements
        base = (shift - old.offset) * elements.itemsize + whole.base
        self.memref = MemRef(self._array, whole.buffer, base, old.offset, old.strides)

    @property
    def is_contiguous(self) -> bool:
        """Whether its elements follow each other in memory, row by row."""
        return self._array.flags.c_contiguous and not self.memref.array.dtype.names

    def contents(self) -> Array:
        """Its elements now."""
        return self._array.copy()

    @property
    def is_freed(self) -> bool:
        """Whether the function has deallocated it."""
        return bool(self.memref.buffer.freed)

    def trespass(self) -> str | None:
        """What the function has done to the caller's memory, beyond writing the elements."""
        if self.is_freed:
            return "is deallocated"
        if not self._has_gaps:
            return None
        elements, memory = self.contents(), self.memref.buffer.bytes
        blank = np.full(elements.itemsize, _BETWEEN_ELEMENTS, np.uint8).view(elements.dtype)
        self._array[...] = blank[0]
        is_intact = (memory == _BETWEEN_ELEMENTS).all()
        self._array[...] = elements
        return None if is_intact else "is written between its elements"


def overlap(first: Lent, second: Lent, shift: int) -> None:
    """Put two arguments into one buffer, the second `shift` elements after the first."""
    one, other = first.memref.array, second.memref.array
    if first.is_contiguous and second.is_contiguous and one.dtype == other.dtype:
        whole = allocate(Memory(sys.maxsize), [max(one.size, other.size + shift)], one.dtype)
        second.move_into(whole, shift)
        first.move_into(whole, 0)


def sharing(results: Mapping[str, Array], holders: Mapping[str, Array]) -> dict[str, str | None]:
    """For each returned memref, the holder or the other result with the same memory, if any."""
    owners = {id(_owner(array)): name for name, array in holders.items()}
    found: dict[str, str | None] = {}
    for name, array in results.items():
        if not array.size:
            continue
        others = (each for each in results if each != name)
        twins = (each for each in others if _owner(results[each]) is _owner(array))
        constant = None if array.flags.writeable else "a constant"
        found[name] = owners.get(id(_owner(array))) or constant or next(twins, None)
    return found


def _owner(array: Any) -> object:
    """The object whose memory the array is a view of."""
    while getattr(array, "base", None) is not None:
        array = array.base
    return array
