"""xDSL's `ptr_xdsl`. A pointer is followed back to the memref whose buffer it accesses."""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects import memref, ptr
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    StridedLayoutAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ...semantics import CannotExpand, NeverOpaque, expands_to
from ...verifiers import attach
from ..toolkit.building import building_with, insert
from ..toolkit.memrefs import load, store
from ..toolkit.scalars import INDEX, Scalar, assert_that, bits, constant

attach("ptr_xdsl.", NeverOpaque())


def _bytes_of(type: Attribute) -> int:
    return (bits(type) + 7) // 8


def _view(
    pointer: SSAValue, element: Attribute, shape: Sequence[int], strides: Sequence[int]
) -> SSAValue:
    """The elements from the pointer on. Each access is checked against their whole buffer."""
    steps: list[SSAValue] = []
    while isinstance(pointer.owner, ptr.PtrAddOp):
        steps.append(pointer.owner.offset)
        pointer = pointer.owner.addr
    if not isinstance(pointer.owner, ptr.ToPtrOp):
        raise CannotExpand("its pointer is not made from a memref in this function")
    source = pointer.owner.source
    held = cast(Any, source.type)
    if held.element_type != element:
        raise CannotExpand(f"it takes elements of {held.element_type} as {element}")
    distance = constant(0, INDEX)
    for step in steps:
        distance += Scalar(step, step.type).to(INDEX)
    size = _bytes_of(element)
    assert_that((distance % size).equals(0), f"the pointer is not at a multiple of {size} bytes")
    metadata = insert(memref.ExtractStridedMetaDataOp(source))
    base, offset = metadata.results[0], Scalar(metadata.results[1], INDEX) + distance // size
    type = MemRefType(element, shape, StridedLayoutAttr(strides, None), held.memory_space)
    view = memref.ReinterpretCastOp.from_dynamic(base, [offset.value], shape, strides, type)
    return insert(view).results[0]


def _view_of_value(pointer: SSAValue, type: Attribute) -> SSAValue:
    """Just the element, or the lanes, that a value of this type covers."""
    if not isinstance(type, VectorType):
        return _view(pointer, type, [1], [1])
    vector = cast(Any, type)
    if len(vector.get_shape()) != 1:
        raise CannotExpand("only vectors of rank 1 are supported")
    return _view(pointer, vector.element_type, vector.get_shape(), [1])


@expands_to("ptr_xdsl.load")
def load_through(op: ptr.LoadOp, builder: Builder) -> Sequence[SSAValue]:
    with building_with(builder):
        return [load(_view_of_value(op.addr, op.res.type), [0], op.res.type)]


@expands_to("ptr_xdsl.store")
def store_through(op: ptr.StoreOp, builder: Builder) -> None:
    with building_with(builder):
        store(op.value, _view_of_value(op.addr, op.value.type), [0])


@expands_to("ptr_xdsl.from_ptr")
def from_pointer(op: ptr.FromPtrOp, builder: Builder) -> Sequence[SSAValue]:
    """The pointer is at the first element, whatever offset the type states."""
    type = cast(Any, op.res.type)
    shape, strides = type.get_shape(), type.get_strides()
    if DYNAMIC_INDEX in shape or strides is None or None in strides:
        raise CannotExpand("a pointer does not tell dynamic sizes or strides")
    with building_with(builder):
        view = _view(op.source, type.element_type, shape, strides)
        return [insert(memref.CastOp.get(view, type)).results[0]]


@expands_to("ptr_xdsl.type_offset")
def type_offset(op: ptr.TypeOffsetOp, builder: Builder) -> Sequence[SSAValue]:
    element = cast(Any, op.elem_type)
    count = 1
    if isinstance(element, VectorType):
        count, element = element.element_count(), cast(Any, element).element_type
    with building_with(builder):
        return [constant(count * _bytes_of(element), op.offset.type).value]


@expands_to("ptr_xdsl.to_ptr ptr_xdsl.ptradd")
def address(op: Operation, builder: Builder) -> Sequence[None]:
    """Its users have looked through it."""
    if op.results[0].first_use is not None:
        raise CannotExpand("its pointer is used by something other than an access")
    return [None]
