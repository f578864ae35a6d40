"""The builtin types that an op defines are ones that MLIR can build. xDSL builds any."""

from collections.abc import Iterator
from typing import cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ComplexType,
    DictionaryAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    StringAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute, BuiltinAttribute, Operation

from ...dialects.types import is_memref, is_tensor
from .codes import Code
from .rule import Verification, Violation

_NUMBERS = (IntegerType, IndexType, AnyFloat)
_IN_TENSORS = (*_NUMBERS, ComplexType, VectorType)
_IN_MEMREFS = (*_IN_TENSORS, MemRefType, UnrankedMemRefType)
# Of the builtin types, those that each container may hold. It may hold any dialect's.
_ELEMENTS: dict[type, tuple[object, ...]] = {
    VectorType: _NUMBERS,
    TensorType: _IN_TENSORS,
    UnrankedTensorType: _IN_TENSORS,
    MemRefType: _IN_MEMREFS,
    UnrankedMemRefType: _IN_MEMREFS,
}


def check_types(op: Operation, verification: Verification) -> None:
    """Judge the types of the op's results and block arguments, and a declaration's signature."""
    sound = verification.analysis(_sound_types)
    for type_ in _types_defined_by(op):
        if type(type_) in _ELEMENTS and id(type_) not in sound:
            _check_container(cast(TensorType, type_), verification)
            sound.add(id(type_))


def takes_invalid_type(op: Operation, verification: Verification) -> bool:
    """Such a type is reported where it is defined, and no rule of its users need cope with it."""
    try:
        for type_ in op.operand_types:
            if type(type_) in _ELEMENTS:
                _check_container(cast(TensorType, type_), verification)
    except Violation:
        return True
    return False


def _sound_types(verification: Verification) -> set[int]:
    """By identity, since hashing a type is slower than judging it."""
    return set()


def _types_defined_by(op: Operation) -> Iterator[Attribute]:
    for result in op.results:
        yield result.type
    for region in op.regions:
        for block in region.blocks:
            yield from block.arg_types
        signature = None if region.blocks else op.properties.get("function_type")
        if isinstance(signature, FunctionType):
            yield from (*signature.inputs, *signature.outputs)


def _has_stencils(verification: Verification) -> bool:
    """xDSL's stencil dialects keep tensors in memrefs by design."""
    return any(op.name.startswith(("stencil.", "csl")) for op in verification.ops)


def _check_container(container: TensorType, verification: Verification) -> None:
    element, allowed = container.element_type, cast(tuple[type, ...], _ELEMENTS[type(container)])
    if isinstance(element, BuiltinAttribute) and not isinstance(element, allowed):
        is_opaque = element.name in ("builtin.unregistered", "verbatim_type")
        if not (is_opaque or (is_tensor(element) and verification.analysis(_has_stencils))):
            raise Violation(
                Code.INVALID_TYPE, f"{container} cannot have elements of type {element}"
            )
    elif type(element) in _ELEMENTS:
        _check_container(cast(TensorType, element), verification)
    if container.name == "vector" and 0 in container.get_shape():
        raise Violation(Code.INVALID_TYPE, f"the sizes of {container} must be positive")
    if is_memref(container):
        _check_memref(cast(MemRefType, container))


def _check_memref(memref: MemRefType) -> None:
    space, layout = memref.memory_space, getattr(memref, "layout", None)
    is_plain = isinstance(space, NoneAttr | IntegerAttr | StringAttr | DictionaryAttr)
    is_opaque = memref.memory_space.name in ("builtin.unregistered", "verbatim_attr")
    if isinstance(memref.memory_space, BuiltinAttribute) and not (is_plain or is_opaque):
        raise Violation(Code.INVALID_TYPE, f"{memref.memory_space} is no memory space, in {memref}")
    if isinstance(layout, StridedLayoutAttr):
        rank = len(layout.strides)
    elif isinstance(layout, AffineMapAttr):
        rank = layout.data.num_dims
    else:
        return
    if rank != len(memref.shape):
        message = f"the layout of {memref} is for rank {rank}, not {len(memref.shape)}"
        raise Violation(Code.LAYOUT, message)
