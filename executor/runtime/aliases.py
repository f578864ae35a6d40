"""Tensors that name the memory of a memref.

Such a tensor is a NumPy view like any other. It knows its memref through `base`, which NumPy hands
on to every further view, so slices and reshapes need not know about buffers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .elementwise import Array
from .memrefs import Buffer, MemRef, allocate, holding, within
from .tensors import Memory


@dataclass
class _Link:
    """The last `base` of a tensor that lives in a buffer."""

    memref: MemRef
    __array_interface__: dict[str, Any]


def tensor_of(memref: MemRef) -> Array:
    """A tensor with the memory of the memref."""
    array = memref.array
    # The array interface has no name for bf16 and f8.
    link = _Link(memref, array.view(f"V{array.itemsize}").__array_interface__)
    return np.asarray(link).view(array.dtype)


def _linked(tensor: Array) -> MemRef | None:
    base: Any = tensor
    while base is not None and not isinstance(base, _Link):
        base = getattr(base, "base", None)
    return base and base.memref


def buffer_of(tensor: Array) -> Buffer | None:
    """The buffer in which the tensor lives, if any."""
    return (memref := _linked(tensor)) and memref.buffer


def freed(tensor: Array) -> int:
    """As `Buffer.freed`. A tensor without a buffer lives on."""
    return buffer.freed if (buffer := buffer_of(tensor)) else 0


def in_buffer(memory: Memory, tensor: Array) -> Array:
    """The tensor itself if it lives in a buffer, and else a copy that does."""
    if _linked(tensor):
        return tensor
    return tensor_of(holding(allocate(memory, tensor.shape, tensor.dtype), tensor))


def memref_of(
    tensor: Array, offset: int | None, strides: Sequence[int | None] | None
) -> MemRef | None:
    """A memref with the memory of the tensor, if that has a buffer and can have this layout.

    None stands for a dynamic offset or stride, and in place of all strides for the identity layout.
    """
    if (source := _linked(tensor)) is None:
        return None
    view = within(source, tensor.view(), offset)
    found = view.strides
    stated = view.with_strides(strides).strides
    rows = zip(tensor.shape, found, stated, strict=True)
    fits = tensor.size == 0 or all(size == 1 or real == wanted for size, real, wanted in rows)
    return view if fits else None
