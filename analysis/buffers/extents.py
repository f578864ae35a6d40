"""Sizes and offsets in bytes, as far as types and constants give them."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from ...dialects.types import element_type_of, shape_of
from ...semantics.buffer_effects import is_buffer
from ...semantics.buffer_rules import element_bits
from ...semantics.definedness import Allocates
from ...semantics.integer_ops import constant_of
from ...semantics.layouts import has_identity_layout, strided_layout
from ...semantics.table import rule_of
from ...semantics.views import ViewKind, slice_lists, view_kind
from .constants import Constants

# The views that state their offsets, sizes and strides.
SLICING = (ViewKind.SLICE, ViewKind.STRIDED)
# These may be larger than their operand.
RESIZING = (ViewKind.STRIDED, ViewKind.RESHAPE, ViewKind.CONVERSION)


def size_operands(value: SSAValue) -> Sequence[SSAValue] | None:
    """The dynamic sizes of an allocation, or of a view into bytes. None for any other value."""
    if not isinstance(value, OpResult):
        return None
    op = value.op
    if view_kind(op) is ViewKind.BYTES:
        return op.operands[2:]
    if rule_of(op, Allocates) is not None and not any(map(is_buffer, op.operands)):
        return op.operands
    return None


def sizes_of(value: SSAValue) -> list[SSAValue | int | None]:
    """The size of each dimension: from the type, or the operand that gives it, or else None."""
    shape = shape_of(value.type) or ()
    if all(size >= 0 for size in shape):
        return list(shape)
    operands = iter(size_operands(value) or ())
    return [size if size >= 0 else next(operands, None) for size in shape]


def bytes_of(elements: int, bits: int) -> int:
    """The whole bytes that hold so many elements."""
    return -(-elements * bits // 8)


def static_size(value: SSAValue, *, packed: bool = False) -> int | None:
    """The bytes of a tensor or memref. With `packed`, elements below 8 bits share bytes."""
    type = value.type
    if shape_of(type) is None or (bits := element_bits(value, packed=packed)) is None:
        return None
    known = [constant_of(n) if isinstance(n, SSAValue) else n for n in sizes_of(value)]
    if 0 in known:
        return 0
    shape = [size for size in known if size is not None and size > 0]
    if len(shape) < len(known):
        return None
    if not isa(type, MemRefType) or has_identity_layout(type):
        return bytes_of(prod(shape), bits)
    # With a layout, the storage reaches as far as the last element.
    last, strides = strided_layout(type) or (None, [])
    for size, stride in zip(shape, strides, strict=False):
        if last is None or stride is None:
            return None
        last += max(0, (size - 1) * stride)
    return None if last is None else bytes_of(last + 1, bits)


def is_whole_view(view: SSAValue, root: SSAValue) -> bool:
    """Whether a slice or a cast has all bytes of `root` in their order, by the types alone."""
    is_plain = all(isa(v.type, MemRefType) and has_identity_layout(v.type) for v in (view, root))
    if not is_plain or element_type_of(view.type) != element_type_of(root.type):
        return False
    return (size := static_size(view)) is not None and size == static_size(root)


def span_of(value: SSAValue, constants: Constants, *, packed: bool) -> tuple[int, int] | None:
    """The first byte of a cast, or of a subview of a plain 1-D memref, and the byte after its last.

    They count from the memref's base pointer, which only `memref.view` moves.
    """
    op, bits = value.owner, element_bits(value, packed=packed)
    if not isinstance(op, Operation) or bits is None:
        return None
    if view_kind(op) not in SLICING:
        size = static_size(value, packed=packed)
        return None if size is None else (0, size)
    offsets, sizes, strides = map(constants.of_all, slice_lists(op))
    if offsets is None or sizes is None or strides is None:
        return None
    steps = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    first = offsets[0] + sum(step for step in steps if step < 0)
    last = offsets[0] + sum(step for step in steps if step > 0)
    return (0, 0) if 0 in sizes else (first * bits // 8, bytes_of(last + 1, bits))
