"""The loads and stores of the `vector` dialect, other than transfers, and `type_cast`."""

from math import prod
from typing import cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    I64,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    ShapedType,
    StridedLayoutAttr,
    TensorType,
    VectorType,
    i1,
)
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    base,
    operand_def,
    opt_prop_def,
    opt_result_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from ...compat import backport, compared_as, has_form, optional_property, retype, verifies
from ..builtin import has_identity_layout
from ..memref_ops import expect_full_index, with_default_hint
from ..shapes import RANKED, element_of, expect, ranked_shape
from .dimensions import (
    MASK,
    Dimension,
    dimensions_of,
    expect_dimensions,
    expect_type,
    is_scalable,
    lane_type,
    vector_of,
)

_INDEX_VECTOR = VectorType.constr(base(IntegerType) | base(IndexType))

compared_as(vector.LoadOp, vector.StoreOp)(with_default_hint)
for _op in (vector.LoadOp, vector.StoreOp, vector.MaskedLoadOp, vector.MaskedStoreOp):
    optional_property(_op, "alignment", IntegerAttr[I64])
    has_form(_op)
retype(vector.MaskedLoadOp, mask=MASK, result=VectorType)
retype(vector.MaskedStoreOp, mask=MASK, value_to_store=VectorType)


def _expect_alignment(op: Operation) -> None:
    if isa(alignment := op.properties.get("alignment"), IntegerAttr):
        number = alignment.value.data
        expect(number > 0 and number.bit_count() == 1, f"alignment {number} is no power of two")


def _has_unit_stride(type: MemRefType) -> bool:
    if isinstance(type.layout, StridedLayoutAttr):
        return all(stride == 1 for stride in type.layout.get_strides()[-1:])
    return True


@verifies(vector.LoadOp, vector.StoreOp)
def verify_contiguous(op: vector.LoadOp | vector.StoreOp) -> None:
    value = op.result if isinstance(op, vector.LoadOp) else op.vector
    buffer, dimensions = cast(MemRefType, op.base.type), dimensions_of(value.type)
    _expect_alignment(op)
    is_one_lane = all(dimension == Dimension(1) for dimension in dimensions)
    expect(is_one_lane or _has_unit_stride(buffer), "the memref's last stride must be 1")
    expect(len(dimensions) <= buffer.get_num_dims(), "the memref has a lower rank than the vector")
    if isinstance(buffer.element_type, VectorType):
        expect_type(value, element_of(op.base), "a vector")
    else:
        _expect_element_of(op.base, value)
    expect_full_index(op.base, op.indices)


def _expect_element_of(base: SSAValue, value: SSAValue) -> None:
    if element_of(base) != lane_type(value.type):
        expect(False, f"element types differ: {base.type} and {value.type}")


def _expect_mask_for(value: SSAValue, mask: SSAValue) -> None:
    if ranked_shape(mask) != ranked_shape(value):
        expect_type(mask, vector_of(i1, dimensions_of(value.type)), "a mask")


def _verify_masked(
    op: "vector.MaskedLoadOp | vector.MaskedStoreOp | ExpandLoadOp | CompressStoreOp | _Indexed",
) -> SSAValue:
    """What all masked accesses share. It gives the pass-through or the stored vector."""
    base, value = op.operands[0], op.operands[-1]
    _expect_alignment(op)
    expect_dimensions(op.mask, value)
    _expect_element_of(base, value)
    expect_full_index(base, op.offsets if isinstance(op, _Indexed) else op.indices)
    for result in op.results:
        is_tensor = isinstance(op, ScatterOp)
        expect_type(result, base.type if is_tensor else value.type, "a result")
    return value


@verifies(vector.MaskedLoadOp, vector.MaskedStoreOp)
def verify_masked(op: vector.MaskedLoadOp | vector.MaskedStoreOp) -> None:
    _expect_mask_for(_verify_masked(op), op.mask)


def _verify_packed(op: "ExpandLoadOp | CompressStoreOp") -> None:
    value = _verify_masked(op)
    expect(not is_scalable(op.mask.type), "the mask cannot be scalable")
    # MLIR compares only the first dimension.
    if ranked_shape(op.mask)[0] != ranked_shape(value)[0]:
        _expect_mask_for(value, op.mask)


@backport
class ExpandLoadOp(IRDLOperation):
    """Reads consecutive elements into the lanes that the mask sets."""

    name = "vector.expandload"
    base = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    mask = operand_def(MASK)
    pass_thru = operand_def(VectorType)
    alignment = opt_prop_def(IntegerAttr[I64])
    result = result_def(VectorType)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:`"
        " type($base) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )

    def verify_(self) -> None:
        _verify_packed(self)


@backport
class CompressStoreOp(IRDLOperation):
    """Writes the lanes that the mask sets to consecutive elements."""

    name = "vector.compressstore"
    base = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    mask = operand_def(MASK)
    value_to_store = operand_def(VectorType)
    alignment = opt_prop_def(IntegerAttr[I64])
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$base `[` $indices `]` `,` $mask `,` $value_to_store attr-dict `:`"
        " type($base) `,` type($mask) `,` type($value_to_store)"
    )

    def verify_(self) -> None:
        _verify_packed(self)


def _verify_indexed(op: "_Indexed") -> None:
    value = _verify_masked(op)
    _expect_mask_for(value, op.mask)
    if ranked_shape(op.indices) != ranked_shape(value):
        expect(False, f"shapes differ: {op.indices.type} and {value.type}")


@backport
class GatherOp(IRDLOperation):
    """Reads each lane from `offsets`, moved along the last dimension by the lane's index."""

    name = "vector.gather"
    base = operand_def(RANKED)
    offsets = var_operand_def(IndexType)
    indices = operand_def(_INDEX_VECTOR)
    mask = operand_def(MASK)
    pass_thru = operand_def(VectorType)
    alignment = opt_prop_def(IntegerAttr[I64])
    result = result_def(VectorType)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$base `[` $offsets `]` ` ` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:`"
        " type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )

    def verify_(self) -> None:
        _verify_indexed(self)


@backport
class ScatterOp(IRDLOperation):
    """Writes each lane to `offsets`, moved along the last dimension by the lane's index."""

    name = "vector.scatter"
    base = operand_def(RANKED)
    offsets = var_operand_def(IndexType)
    indices = operand_def(_INDEX_VECTOR)
    mask = operand_def(MASK)
    value_to_store = operand_def(VectorType)
    alignment = opt_prop_def(IntegerAttr[I64])
    result = opt_result_def(TensorType)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$base `[` $offsets `]` ` ` `[` $indices `]` `,` $mask `,` $value_to_store attr-dict `:`"
        " type($base) `,` type($indices) `,` type($mask) `,` type($value_to_store)"
        " (`->` type($result)^)?"
    )

    def verify_(self) -> None:
        _verify_indexed(self)


_Indexed = GatherOp | ScatterOp


@backport
class TypeCastOp(IRDLOperation):
    """A view that moves trailing dimensions of a memref into its vector elements, or back."""

    name = "vector.type_cast"
    memref = operand_def(MemRefType)
    result = result_def(MemRefType)
    traits = traits_def(Pure())
    assembly_format = "$memref attr-dict `:` type($memref) `to` type($result)"

    def verify_(self) -> None:
        source, target = cast(MemRefType, self.memref.type), self.result.type
        expect(min(source.get_shape(), default=0) >= 0, "the operand must have a static shape")
        expect(_is_row_major(source) and _is_row_major(target), "expected the identity layout")
        expect(source.memory_space == target.memory_space, "memory spaces differ")
        same = lane_type(source.element_type) == lane_type(target.element_type)
        expect(same and _lanes(source) == _lanes(target), f"{target} does not regroup {source}")


def _lanes(type: MemRefType) -> tuple[int, ...]:
    inner = type.element_type.get_shape() if isinstance(type.element_type, ShapedType) else ()
    return (*type.get_shape(), *inner)


def _is_row_major(type: MemRefType) -> bool:
    if not isinstance(type.layout, StridedLayoutAttr):
        return has_identity_layout(type)
    shape = type.get_shape()
    strides = [prod(shape[dimension + 1 :]) for dimension in range(len(shape))]
    return type.layout.get_offset() == 0 and list(type.layout.get_strides()) == strides
