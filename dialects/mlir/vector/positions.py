"""The `vector` ops that take a part of a vector, or replace one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import vector
from xdsl.dialects.builtin import DYNAMIC_INDEX, I64, ArrayAttr, IntegerAttr, VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    base,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from ...compat import backport, retype, verifies
from ..shapes import expect, expect_operand_per_marker
from .dimensions import (
    Dimension,
    dimensions_of,
    expect_dimensions,
    expect_same_lane_type,
    expect_type,
    integers,
    is_scalable,
    lane_type,
    vector_of,
    vector_or_scalar,
)

POISON_INDEX = -1
"""In a position or a shuffle's mask, it makes the result poison."""


@dataclass(frozen=True)
class _Part(AnyAttr):
    """Any type but a vector of rank 0. xDSL refuses that as it parses, and in these words."""

    verb: str

    def verify(self, attr: Attribute, constraint_context: object) -> None:
        is_rank_zero = attr.name == VectorType.name and not dimensions_of(attr)
        expect(not is_rank_zero, f"Cannot {self.verb} 0d vector.")


_VECTOR = VarConstraint("V", base(VectorType))
retype(vector.ExtractOp, vector=VectorType, result=_Part("extract"))
retype(vector.InsertOp, source=_Part("insert"), dest=_VECTOR, result=_VECTOR)


@verifies(vector.ExtractOp, vector.InsertOp)
def verify_position(op: vector.ExtractOp | vector.InsertOp) -> None:
    extracts = isinstance(op, vector.ExtractOp)
    whole, part = (op.vector, op.result) if extracts else (op.dest, op.source)
    position, dimensions = op.static_position.get_values(), dimensions_of(whole.type)
    expect_operand_per_marker(position, op.dynamic_position, "positions")
    expect(len(position) <= len(dimensions), f"too many positions for {whole.type}")
    for index, (size, _) in zip(position, dimensions, strict=False):
        is_valid = index == DYNAMIC_INDEX or POISON_INDEX <= index < size
        expect(is_valid, f"position {index} is outside a dimension of size {size}")
    element, rest = lane_type(whole.type), dimensions[len(position) :]
    expected = vector_or_scalar(element, rest)
    # In an extract, MLIR takes a scalar and a vector of one lane for each other.
    if not extracts or {part.type, expected} != {element, vector_of(element, [Dimension(1)])}:
        expect_type(part, expected, "a result" if extracts else "a value")


def _expect_unit_strides(strides: Sequence[int], count: int) -> None:
    expect(list(strides) == [1] * count, f"expected {count} strides, each of 1")


def _expect_inside(offset: int, part: Dimension, whole: Dimension) -> None:
    expect(
        offset >= 0 and 0 < part.size <= whole.size - offset,
        f"{part.size} lanes at offset {offset} do not fit in a dimension of size {whole.size}",
    )


@backport
class ExtractStridedSliceOp(IRDLOperation):
    """A slice of the leading dimensions. The others are taken whole."""

    name = "vector.extract_strided_slice"
    source = operand_def(VectorType)
    offsets = prop_def(ArrayAttr[IntegerAttr[I64]])
    sizes = prop_def(ArrayAttr[IntegerAttr[I64]])
    strides = prop_def(ArrayAttr[IntegerAttr[I64]])
    result = result_def(VectorType)
    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def verify_(self) -> None:
        expect_dimensions(self.source)
        offsets, sizes = integers(self.offsets), integers(self.sizes)
        dimensions = dimensions_of(self.source.type)
        expect(
            len(offsets) == len(sizes) <= len(dimensions),
            f"expected as many offsets as sizes, and at most {len(dimensions)}",
        )
        _expect_unit_strides(integers(self.strides), len(offsets))
        for number, (offset, size) in enumerate(zip(offsets, sizes, strict=True)):
            whole = dimensions[number]
            dimensions[number] = whole._replace(size=size)
            _expect_inside(offset, dimensions[number], whole)
            expect(size == whole.size or not whole.is_scalable, "cannot slice a scalable dimension")
        expect_type(self.result, vector_of(lane_type(self.source.type), dimensions), "a result")


@backport
class InsertStridedSliceOp(IRDLOperation):
    """Replaces a slice. A value of lower rank goes into the trailing dimensions."""

    name = "vector.insert_strided_slice"
    T: ClassVar = _VECTOR
    value_to_store = operand_def(VectorType)
    dest = operand_def(T)
    offsets = prop_def(ArrayAttr[IntegerAttr[I64]])
    strides = prop_def(ArrayAttr[IntegerAttr[I64]])
    result = result_def(T)
    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$value_to_store `,` $dest attr-dict `:` type($value_to_store) `into` type($dest)"
    )

    def verify_(self) -> None:
        expect_dimensions(self.value_to_store, self.dest)
        expect_same_lane_type(self.value_to_store, self.dest)
        parts, wholes = dimensions_of(self.value_to_store.type), dimensions_of(self.dest.type)
        expect(len(parts) <= len(wholes), "the value has a higher rank than the destination")
        expect(len(self.offsets) == len(wholes), f"expected {len(wholes)} offsets")
        _expect_unit_strides(integers(self.strides), len(parts))
        padded = [Dimension(1)] * (len(wholes) - len(parts)) + parts
        for offset, part, whole in zip(integers(self.offsets), padded, wholes, strict=True):
            _expect_inside(offset, part, whole)
        for part, whole in zip(parts[::-1], wholes[::-1], strict=False):
            is_fixed = not (part.is_scalable or whole.is_scalable)
            expect(is_fixed or part == whole, "cannot slice a scalable dimension")


def _verify_scalable(part: SSAValue, whole: SSAValue, position: int) -> None:
    expect_same_lane_type(part, whole)
    dimensions = dimensions_of(part.type)
    expect(len(dimensions) == len(dimensions_of(whole.type)) == 1, "expected vectors of rank 1")
    expect(is_scalable(whole.type), f"expected a scalable vector, got {whole.type}")
    size = max(dimensions[0].size, 1)
    expect(position % size == 0, f"position {position} is no multiple of {size}")


@backport
class ScalableExtractOp(IRDLOperation):
    """A run of lanes of a scalable vector. For a scalable result, `pos` counts in vscales."""

    name = "vector.scalable.extract"
    source = operand_def(VectorType)
    pos = prop_def(IntegerAttr[I64])
    result = result_def(VectorType)
    traits = traits_def(Pure())
    assembly_format = "$source `[` $pos `]` attr-dict `:` type($result) `from` type($source)"

    def verify_(self) -> None:
        _verify_scalable(self.result, self.source, self.pos.value.data)


@backport
class ScalableInsertOp(IRDLOperation):
    """Replaces a run of lanes. For a scalable value, `pos` counts in vscales."""

    name = "vector.scalable.insert"
    T: ClassVar = _VECTOR
    value_to_store = operand_def(VectorType)
    dest = operand_def(T)
    pos = prop_def(IntegerAttr[I64])
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = (
        "$value_to_store `,` $dest `[` $pos `]` attr-dict `:`"
        " type($value_to_store) `into` type($dest)"
    )

    def verify_(self) -> None:
        _verify_scalable(self.value_to_store, self.dest, self.pos.value.data)
