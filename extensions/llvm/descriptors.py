"""How MLIR's conversions hold builtin types in the llvm dialect, and the casts between the two.

A memref is a descriptor: the pointer to free, the pointer to offset 0, the offset, the sizes and
the strides. Under the bare-pointer convention it is the second of these alone.
"""

from collections.abc import Sequence
from itertools import product
from math import prod

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    ComplexType,
    IntegerType,
    MemRefType,
    StridedLayoutAttr,
    UnrankedMemRefType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ...dialects.extending import element_type_of, is_memref, is_shaped, shape_of, width_of
from ...semantics import CannotExpand, has_identity_layout, strided_layout
from .code import INDEX, CoreBuilder, Leaves
from .heap_ops import heap_op
from .layout import bits_of, is_float, is_llvm_type, layout_of, written_leaves
from .syntax import with_elements
from .types import POINTER, array_of, struct_of


def lowered(type: Attribute, *, is_bare: bool = False) -> Attribute:
    """What MLIR's type converter makes of a type, with indices of 64 bits."""
    if is_llvm_type(type):
        return type
    if isa(type, MemRefType):
        arrays = [array_of(len(type.shape), i64)] * 2 if type.shape else []
        return POINTER if is_bare else struct_of(POINTER, POINTER, i64, *arrays)
    if isinstance(type, UnrankedMemRefType):
        return struct_of(i64, POINTER)
    if isa(type, ComplexType):
        return struct_of(type.element_type, type.element_type)
    if isa(type, VectorType):
        result = _row_type(type, lowered(type.element_type))
        for length in reversed(type.get_shape()[:-1]):
            result = array_of(length, result)
        return result
    if is_shaped(type) or not (is_float(type) or width_of(type)):
        raise CannotExpand(f"the llvm dialect has nothing for {type}")
    # LLVM has no floats of 8 bits or fewer.
    return type if is_float(type) and bits_of(type) > 8 else IntegerType(bits_of(type))


def strided_memref(element: Attribute, rank: int) -> Attribute:
    """The type that takes all from the descriptor."""
    return MemRefType(element, [DYNAMIC_INDEX] * rank, StridedLayoutAttr([None] * rank, None))


def _row_type(type: VectorType, element: Attribute) -> Attribute:
    if not type.shape:
        return VectorType(element, [1])
    if any(type.get_scalable_dims()[:-1]):
        raise CannotExpand(f"the llvm dialect has nothing for {type}")
    return VectorType(element, type.get_shape()[-1:], ArrayAttr(type.scalable_dims.data[-1:]))


def are_alike(first: Sequence[Attribute], second: Sequence[Attribute]) -> bool:
    """Whether two lists of types have the same leaves, whatever their address spaces."""

    def leaves(types: Sequence[Attribute]) -> list[Attribute]:
        written = (leaf for type in types for leaf in written_leaves(type))
        return [POINTER if leaf.name == POINTER.name else leaf for leaf in written]

    return leaves(first) == leaves(second)


def _renamed(code: CoreBuilder, value: SSAValue, element: Attribute) -> SSAValue:
    """The same bits in each lane, as an index, an integer with a sign or without, or a float."""
    source = element_type_of(value.type)
    if source == element or INDEX in (source, element):
        return code.resize(value, element)
    if is_float(source) or is_float(element):
        return code.bitcast(value, element)
    type = with_elements(value.type, element)
    return code.op("builtin.unrealized_conversion_cast", value, type=type)


def _require_same_layout(type: Attribute) -> None:
    element = element_type_of(type)
    if isa(element, VectorType):
        held = prod(element.get_shape()) * max(bits_of(element), 8) // 8
        if held != layout_of(lowered(element)).size:
            raise CannotExpand(f"LLVM pads or packs the elements of {type}, and we do not")


def to_leaves(code: CoreBuilder, value: SSAValue, *, is_bare: bool = False) -> Leaves:
    """Those of the lowered value."""
    type = value.type
    if isa(type, MemRefType):
        _require_same_layout(type)
        pointers = heap_op(code, "addresses", [value], i64, i64)
        if is_bare:
            return pointers[1:]
        _, *numbers = code.add(memref.ExtractStridedMetaDataOp(value)).results
        return [*pointers, *(code.resize(each, i64) for each in numbers)]
    if isinstance(type, UnrankedMemRefType):
        _require_same_layout(value.type)
        return heap_op(code, "describe", [value], i64, i64)
    if isa(type, ComplexType):
        return [code.op(f"complex.{part}", value, type=type.element_type) for part in ("re", "im")]
    value = _renamed(code, value, lowered(element_type_of(type)))
    if not isa(type, VectorType) or len(type.shape) == 1:
        return [value]
    row = _row_type(type, element_type_of(value.type))
    if not type.shape:
        return [code.op("vector.broadcast", value, type=row)]
    return [code.part(value, at, row) for at in product(*map(range, type.get_shape()[:-1]))]


def from_leaves(code: CoreBuilder, leaves: Leaves, type: Attribute) -> SSAValue:
    """The opposite of `to_leaves`."""
    if isa(type, MemRefType):
        return _described(code, leaves, type)
    if is_memref(type):
        _require_same_layout(type)
        return heap_op(code, "unranked", leaves, type)[0]
    if isa(type, ComplexType):
        return code.op("complex.create", *leaves, type=type)
    element = element_type_of(type)
    rows = [_renamed(code, each, element) for each in leaves]
    if not isa(type, VectorType) or len(type.shape) == 1:
        return rows[0]
    if not type.shape:
        return code.op("vector.broadcast", code.part(rows[0], [0], element), type=type)
    vector = code.constant(0, with_elements(type, lowered(element)))
    for at, row in zip(product(*map(range, type.get_shape()[:-1])), leaves, strict=True):
        vector = code.with_part(vector, at, row)
    return _renamed(code, vector, element)


def _described(code: CoreBuilder, leaves: Leaves, type: MemRefType) -> SSAValue:
    """What the type states is not read from the descriptor, as lowered code does not read it."""
    _require_same_layout(type)
    shape = shape_of(type) or ()
    layout = strided_layout(type)
    if has_identity_layout(type):
        inner = (shape[dimension + 1 :] for dimension in range(len(shape)))
        layout = 0, [prod(sizes) if min(sizes, default=0) >= 0 else None for sizes in inner]
    if layout is None:
        raise CannotExpand(f"the layout of {type} is not strided")
    stated = [layout[0], *(size if size >= 0 else None for size in shape), *layout[1]]
    if len(leaves) == 1 and None in stated:
        raise CannotExpand(f"a bare pointer does not tell the sizes and strides of {type}")
    offset, *numbers = (
        code.resize(leaves[2 + at], INDEX) if number is None else number
        for at, number in enumerate(stated)
    )
    empty = MemRefType(type.element_type, [0], memory_space=type.memory_space)
    [origin] = heap_op(code, "origin", leaves[:2][-1:], empty)
    sizes, strides = numbers[: len(shape)], numbers[len(shape) :]
    return code.add(
        memref.ReinterpretCastOp.from_dynamic(origin, [offset], sizes, strides, type)
    ).result


def cast(code: CoreBuilder, op: Operation, leaves: Leaves) -> Leaves | None:
    """The results of an `unrealized_conversion_cast`, if it crosses to or from lowered types."""
    sources, targets = op.operand_types, op.result_types
    has_llvm_type = any(map(is_llvm_type, (*sources, *targets)))
    if are_alike(sources, targets):
        return leaves
    for is_bare in (False, True):
        if _is_lowered_to(sources, targets, is_bare):
            return to_leaves(code, leaves[0], is_bare=is_bare)
        if _is_lowered_to(targets, sources, is_bare):
            return [from_leaves(code, leaves, targets[0])]
    if has_llvm_type or _is_narrow_index(sources, targets) or _is_narrow_index(targets, sources):
        lists = (", ".join(map(str, types)) for types in (sources, targets))
        raise CannotExpand("no conversion with 64-bit indices takes {} to {}".format(*lists))
    return None


def _is_narrow_index(first: Sequence[Attribute], second: Sequence[Attribute]) -> bool:
    """Arithmetic on such indices wraps sooner than ours, which is no fault of a pass."""
    elements = [element_type_of(type) for type in (*first, *second)]
    return len(elements) == 2 and elements[0] == INDEX and isinstance(elements[1], IntegerType)


def _is_lowered_to(builtin: Sequence[Attribute], types: Sequence[Attribute], is_bare: bool) -> bool:
    if len(builtin) != 1 or is_llvm_type(builtin[0]):
        return False
    try:
        return are_alike([lowered(builtin[0], is_bare=is_bare)], types)
    except CannotExpand:
        return False
