"""Which elements of a buffer a view shows, once its offsets, sizes and strides are numbers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ...semantics.layouts import has_identity_layout, strided_layout
from ...semantics.views import ViewKind, kept_by, permutation_of, slice_lists, view_kind
from .constants import Constants
from .extents import sizes_of
from .record import TracedBuffer

Numbers = Callable[[Sequence[SSAValue | int]], list[int] | None]
"""Gives the values of some integers, if all are known."""


class Footprint(NamedTuple):
    """A strided view. It counts in elements, from the first byte of `root`."""

    root: TracedBuffer
    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]

    def block(self, corner: Sequence[int], sizes: Sequence[int]) -> "Footprint | None":
        """A block of this view, as far as it lies inside. None if its corner does not."""
        if len(corner) != len(self.sizes):
            return None
        offset, inside = self.offset, list[int]()
        for index, length, size, stride in zip(
            corner, sizes, self.sizes, self.strides, strict=True
        ):
            if not 0 <= index < size:
                return None
            offset += index * stride
            inside.append(min(length, size - index))
        return Footprint(self.root, offset, inside, self.strides)

    def bits(self, width: int, elements: int) -> int | None:
        """A set of bits with `width` of them for each element. None if it leaves `elements`."""
        if any(size <= 0 for size in self.sizes):
            return 0
        spans = [(size - 1) * stride for size, stride in zip(self.sizes, self.strides, strict=True)]
        first = self.offset + sum(span for span in spans if span < 0)
        if first < 0 or first + sum(map(abs, spans)) >= elements:
            return None
        pattern = (1 << width) - 1
        for size, stride in zip(self.sizes, self.strides, strict=True):
            pattern = _repeated(pattern, size, abs(stride) * width)
        return pattern << first * width


def _repeated(pattern: int, count: int, distance: int) -> int:
    """So many copies of a pattern of bits. Doubling them takes few steps."""
    copies = 1
    while copies < count:
        more = min(copies, count - copies)
        pattern |= pattern << more * distance
        copies += more
    return pattern


def whole_footprint(root: TracedBuffer, constants: Constants) -> Footprint | None:
    """All of a memref that has storage of its own, if its shape and layout are constants."""
    type, given = root.value.type, sizes_of(root.value)
    sizes = constants.of_all([size for size in given if size is not None])
    if not isa(type, MemRefType) or sizes is None or len(sizes) < len(given):
        return None
    if has_identity_layout(type):
        return Footprint(root, 0, sizes, _row_major(sizes))
    offset, _ = strided_layout(type) or (None, ())
    if root.place is not None and root.place.is_subview:
        offset = 0  # Its storage starts at its first element.
    strides = _static_strides(root.value)
    return None if offset is None or strides is None else Footprint(root, offset, sizes, strides)


def footprint_of(op: Operation, source: Footprint, numbers: Numbers) -> Footprint | None:
    """What the view that `op` makes of `source` shows, if that is known."""
    kind, result = view_kind(op), op.results[0]
    if kind is ViewKind.SAME:
        return source
    if kind is ViewKind.TRANSPOSE:
        order = permutation_of(op)
        sizes, strides = [source.sizes[d] for d in order], [source.strides[d] for d in order]
        return Footprint(source.root, source.offset, sizes, strides)
    if kind in (ViewKind.EXPAND, ViewKind.COLLAPSE):
        static_strides = _static_strides(result)
        if static_strides is None or not isa(result.type, MemRefType):
            return None
        shape = result.type.get_shape()
        is_static = all(size >= 0 for size in shape)
        return Footprint(source.root, source.offset, shape, static_strides) if is_static else None
    if kind not in (ViewKind.SLICE, ViewKind.STRIDED):
        return None
    offsets, sizes, strides = map(numbers, slice_lists(op))
    if offsets is None or sizes is None or strides is None:
        return None
    if kind is ViewKind.STRIDED:
        # A slice of an arena has the arena's base pointer.
        has_own_base = source.root.place is None or not source.root.place.is_subview
        return Footprint(source.root, offsets[0], sizes, strides) if has_own_base else None
    start = sum(index * stride for index, stride in zip(offsets, source.strides, strict=True))
    kept = kept_by(op, result)
    steps = [strides[d] * source.strides[d] for d in kept]
    return Footprint(source.root, source.offset + start, [sizes[d] for d in kept], steps)


def _row_major(sizes: Sequence[int]) -> list[int]:
    strides, stride = list[int](), 1
    for size in reversed(sizes):
        strides.insert(0, stride)
        stride *= size
    return strides


def _static_strides(value: SSAValue) -> list[int] | None:
    layout = strided_layout(value.type) if isa(value.type, MemRefType) else None
    if layout is None:
        return None
    known = [stride for stride in layout[1] if stride is not None]
    return known if len(known) == len(layout[1]) else None
