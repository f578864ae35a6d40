"""The memrefs that a caller lends to a function, and what the function must not do to them."""

import numpy as np
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...executor.boundary import Parameter
from ...executor.runtime.memrefs import MemRef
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

    def contents(self) -> Array:
        """Its elements now."""
        return self._array.copy() if self._has_gaps else self._array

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
