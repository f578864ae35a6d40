"""Gives the scalable vectors of a module their sizes, so that the rest sees only fixed ones."""

from operator import is_
from typing import Any, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    UnrankedMemRefType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.rewriter import Rewriter

from ..dialects.mlir.constants import splat_bytes


def fix_vscale(module: ModuleOp, vscale: int) -> None:
    """Turn each `vector<[4]xf32>` into a vector of `4 * vscale` lanes, in place."""
    for op in list(module.walk()):
        if op.name == "vector.vscale":
            constant = arith.ConstantOp(IntegerAttr(vscale, IndexType()))
            constant.location = op.location
            Rewriter.replace_op(op, constant)
        elif op.name.startswith("vector."):
            _scale_positions(op, vscale)
    for op in module.walk():
        arguments = (
            each for region in op.regions for block in region.blocks for each in block.args
        )
        for value in (*op.results, *arguments):
            if (type := _fixed(value.type, vscale)) is not value.type:
                Rewriter.replace_value_with_new_type(value, type)
        for name, attribute in op.properties.items():
            op.properties[name] = _fixed(attribute, vscale)


def _scale_positions(op: Operation, vscale: int) -> None:
    """The attributes that count lanes of a scalable dimension."""
    if op.name in ("vector.scalable.extract", "vector.scalable.insert"):
        part = op.results[0] if op.name.endswith("extract") else op.operands[0]
        [factor], position = _factors(part.type, vscale), cast(IntegerAttr, op.properties["pos"])
        op.properties["pos"] = IntegerAttr(position.value.data * factor, i64, truncate_bits=True)
    elif op.name == "vector.constant_mask":
        sizes = cast(Any, op.properties["mask_dim_sizes"]).get_values()
        factors = _factors(op.results[0].type, vscale) or [1]
        scaled = [size * factor for size, factor in zip(sizes, factors, strict=True)]
        op.properties["mask_dim_sizes"] = DenseArrayBase.from_list(i64, scaled)


def _factors(type: Attribute, vscale: int) -> list[int]:
    return [vscale if each else 1 for each in cast(VectorType, type).get_scalable_dims()]


def _fixed(attribute: Attribute, vscale: int) -> Attribute:
    """A type or constant with fixed sizes; the same object if it has nothing scalable."""
    if isinstance(attribute, VectorType):
        type = cast(VectorType, attribute)
        if not any(type.get_scalable_dims()):
            return type
        sizes = zip(type.get_shape(), _factors(type, vscale), strict=True)
        return VectorType(type.element_type, [size * factor for size, factor in sizes])
    if isinstance(attribute, DenseIntOrFPElementsAttr):
        dense = cast(DenseIntOrFPElementsAttr, attribute)
        if (type := _fixed(dense.type, vscale)) is dense.type:
            return dense
        # A scalable constant is a splat.
        data = (splat_bytes(dense) or b"") * cast(VectorType, type).element_count()
        return DenseIntOrFPElementsAttr(cast(Any, type), BytesAttr(data))
    if isinstance(attribute, MemRefType | UnrankedMemRefType | FunctionType):
        holder = cast(ParametrizedAttribute, attribute)
        parts = [_fixed(part, vscale) for part in holder.parameters]
        return holder if all(map(is_, parts, holder.parameters)) else holder.new(parts)
    if isinstance(attribute, ArrayAttr):
        array = cast(ArrayAttr[Attribute], attribute)
        parts = [_fixed(part, vscale) for part in array]
        return array if all(map(is_, parts, array)) else ArrayAttr(parts)
    return attribute
