"""`tensor`: the ops that xDSL lacks, and verifiers of its own that reject valid IR."""

from collections.abc import Sequence
from math import prod
from typing import cast

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    DenseArrayBase,
    IndexType,
    IntegerType,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    AttrSizedOperandSegments,
    IRDLOperation,
    VarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure, RecursiveMemoryEffect, SingleBlockImplicitTerminator
from xdsl.utils.exceptions import VerifyException

from ..compat import (
    backport,
    has_form,
    moves_attributes,
    reads_form,
    replaces,
    retype,
    verifies,
    without_syntax,
)
from ..types import is_tensor, shape_of
from .shapes import (
    ANY_TENSOR,
    SIGNLESS_OR_INDEX,
    drops_only_units,
    element_of,
    expect,
    expect_operand_per_marker,
    expect_reshapable,
    expect_same_container,
    expect_same_element,
    ranked_shape,
)
from .syntax import INDEX

_SLICE = "`` " + " ".join(
    f"custom<DynamicIndexList>(${list}, $static_{list})" for list in ("offsets", "sizes", "strides")
)
_INSERTION = f"$source `into` $dest {_SLICE} attr-dict `:` type($source) `into` type($dest)"


@backport
class RankOp(IRDLOperation):
    """The number of dimensions."""

    name = "tensor.rank"
    tensor = operand_def(ANY_TENSOR)
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$tensor attr-dict `:` type($tensor)"

    def __init__(self, tensor: SSAValue | Operation):
        super().__init__(operands=[tensor], result_types=[INDEX])


@backport
class BitcastOp(IRDLOperation):
    """The same bits, as elements of another type."""

    name = "tensor.bitcast"
    source = operand_def(ANY_TENSOR)
    dest = result_def(ANY_TENSOR)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"

    def verify_(self) -> None:
        expect_same_container(self.source, self.dest)
        before, after = element_of(self.source), element_of(self.dest)
        expect(
            isinstance(before, IntegerType | AnyFloat)
            and isinstance(after, IntegerType | AnyFloat)
            and before.bitwidth == after.bitwidth,
            "elements must be integers or floats of one bit width",
        )


@backport
class GenerateOp(IRDLOperation):
    """A tensor whose element at each index is what the body yields for it."""

    name = "tensor.generate"
    dynamicExtents = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect(), SingleBlockImplicitTerminator(tensor.YieldOp))
    assembly_format = "$dynamicExtents $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        shape, block = self.result.type.get_shape(), self.body.block
        expect_operand_per_marker(shape, self.dynamicExtents, "extents")
        expect(block.arg_types == (INDEX,) * len(shape), "the body needs one index per dimension")
        expect(
            block.last_op and block.last_op.operand_types == (element_of(self.result),),
            "the body must yield one value of the result's element type",
        )


def _verify_coordinates(
    whole: SSAValue, indices: SSAValue, slices: SSAValue, dims: Sequence[int], name: str
) -> None:
    """`slices` holds one slice of `whole` for each coordinate tuple in `indices`."""
    shape, index_shape = ranked_shape(whole), ranked_shape(indices)
    expect(dims, f"{name} must not be empty")
    expect(all(0 <= dim < len(shape) for dim in dims), f"{name} must be in [0, {len(shape)})")
    expect(list(dims) == sorted(set(dims)), f"{name} must be strictly increasing")
    expect(
        index_shape[-1:] == (len(dims),),
        f"the last dimension of the indices must be the length of {name}",
    )
    kept = (*index_shape[:-1], *(1 if dim in dims else size for dim, size in enumerate(shape)))
    dropped = (*index_shape[:-1], *(size for dim, size in enumerate(shape) if dim not in dims))
    expect_same_element(whole, slices)
    encoding = cast(TensorType, whole.type).encoding
    full, reduced = (TensorType(element_of(whole), sizes, encoding) for sizes in (kept, dropped))
    if slices.type not in (full, reduced):
        raise VerifyException(f"expected {full} or {reduced}, got {slices.type}")


@backport
class GatherOp(IRDLOperation):
    """A slice of `source` for each tuple of coordinates in `indices`."""

    name = "tensor.gather"
    source = operand_def(TensorType)
    indices = operand_def(TensorType.constr(SIGNLESS_OR_INDEX))
    gather_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = (
        "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)?"
        "attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        dims = self.gather_dims.get_values()
        _verify_coordinates(self.source, self.indices, self.result, dims, "gather_dims")


@backport
class ScatterOp(IRDLOperation):
    """`dest`, with a slice of `source` put at each tuple of coordinates in `indices`."""

    name = "tensor.scatter"
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    indices = operand_def(TensorType.constr(SIGNLESS_OR_INDEX))
    scatter_dims = prop_def(DenseArrayBase.constr(i64))
    unique = opt_prop_def(UnitAttr)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)`"
        "(`unique` $unique^)? attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        dims = self.scatter_dims.get_values()
        _verify_coordinates(self.dest, self.indices, self.source, dims, "scatter_dims")
        expect(self.unique, "requires the 'unique' attribute")
        expect(self.dest.type == self.result.type, "the result must have the destination's type")


@backport
class ParallelInsertSliceOp(IRDLOperation):
    """What one iteration of `scf.forall` contributes to a shared output."""

    name = "tensor.parallel_insert_slice"
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase.constr(i64))
    static_sizes = prop_def(DenseArrayBase.constr(i64))
    static_strides = prop_def(DenseArrayBase.constr(i64))
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = _INSERTION
    custom_directives = (DynamicIndexList,)

    def verify_(self) -> None:
        parent = self.parent_op()
        expect(
            parent is None or parent.name == "scf.forall.in_parallel",
            "expects parent op 'scf.forall.in_parallel'",
        )
        shape = ranked_shape(self.dest)
        offsets, sizes = self.static_offsets.get_values(), self.static_sizes.get_values()
        strides = self.static_strides.get_values()
        for what, static, operands in (
            ("offsets", offsets, self.offsets),
            ("sizes", sizes, self.sizes),
            ("strides", strides, self.strides),
        ):
            expect(len(static) == len(shape), f"expected {len(shape)} {what}, got {len(static)}")
            expect_operand_per_marker(static, operands, what)
        negative = [n for n in (*offsets, *sizes) if DYNAMIC_INDEX < n < 0]
        expect(not negative, "offsets and sizes must not be negative")
        expect_same_element(self.source, self.dest)
        expect(
            drops_only_units(sizes, ranked_shape(self.source)),
            "the source's shape must be the slice's sizes, less any sizes of 1",
        )
        for dim, row in enumerate(zip(shape, offsets, sizes, strides, strict=True)):
            extent, offset, size, stride = row
            if DYNAMIC_INDEX not in row and size > 0:
                inside = max(offset, offset + (size - 1) * stride) < extent
                expect(inside, f"the slice runs out of bounds in dimension {dim}")


# Older releases read slices only in generic form, and ignore the types of `extract` and `insert`.
_ELEMENT = VarConstraint("ELEMENT", AnyAttr())
_DEST = VarConstraint("DEST", TensorType.constr(_ELEMENT))
for _cls in without_syntax(tensor.ExtractSliceOp):
    _form = f"$source {_SLICE} attr-dict `:` type($source) `to` type($result)"
    reads_form(_cls, _form, DynamicIndexList)
for _cls in without_syntax(tensor.InsertSliceOp):
    retype(_cls, dest=_DEST, result=_DEST)
    reads_form(_cls, _INSERTION, DynamicIndexList)
if not tensor.ExtractOp.assembly_format:
    retype(tensor.ExtractOp, tensor=_DEST, result=_ELEMENT)
    has_form(tensor.ExtractOp, "$tensor `[` $indices `]` attr-dict `:` type($tensor)")
if not tensor.InsertOp.assembly_format:
    retype(tensor.InsertOp, scalar=_ELEMENT, dest=_DEST, result=_DEST)
    has_form(tensor.InsertOp, "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)")

has_form(tensor.EmptyOp, "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)")

retype(tensor.ReshapeOp, source=AnyAttr(), result=ANY_TENSOR)
moves_attributes(
    tensor.ReshapeOp, "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"
)


@verifies(tensor.ReshapeOp)
def verify_reshape(op: tensor.ReshapeOp) -> None:
    """xDSL refuses dynamic and unranked types."""
    if not is_tensor(op.source.type):
        raise VerifyException(f"{op.source.type} should be of base attribute tensor")
    before, after = shape_of(op.source.type), shape_of(op.result.type)
    if before is not None and after is not None and DYNAMIC_INDEX not in (*before, *after):
        same = prod(before) == prod(after)
        expect(same, "source and result tensor should have the same number of elements")
    expect_reshapable(op.source, op.shape, op.result)


_verify_stock_expansion = tensor.ExpandShapeOp.verify_


@replaces("verify_", tensor.ExpandShapeOp)
def verify_expansion(op: tensor.ExpandShapeOp) -> None:
    """xDSL refuses a source of rank 0."""
    if not op.operands or shape_of(op.operands[0].type) != ():
        return _verify_stock_expansion(op)
    op.get_irdl_definition().verify(op)
    shape = ranked_shape(op.result)
    expect(not op.reassociation.data, "a source of rank 0 takes an empty reassociation")
    expect(set(shape) <= {1}, "a source of rank 0 expands only to sizes of 1")
    expect(len(op.static_output_shape) == len(shape), "expected one output size per dimension")


@verifies(tensor.PadOp)
def verify_pad(op: tensor.PadOp) -> None:
    """xDSL refuses a static result of a dynamic pad."""
    low, high = op.static_low.get_values(), op.static_high.get_values()
    before, after = ranked_shape(op.source), ranked_shape(op.result)
    arguments = len(op.region.block.args)
    expect(
        len(low) == len(high),
        f"pad sizes low ({len(low)}) and high ({len(high)}) must have an equal number of "
        "dimensions",
    )
    expect(
        len(low) == len(before),
        f"number of pad sizes ({len(low)}) must equal number of dimensions in source tensor "
        f"({len(before)})",
    )
    expect(len(after) == len(before), "source and result must have the same rank")
    for dim, parts in enumerate(zip(low, before, high, strict=True)):
        fits = DYNAMIC_INDEX in parts or after[dim] == sum(parts)
        expect(fits, f"dimension {dim} of the result must have size {sum(parts)}")
    expect(
        arguments == len(low),
        f"region must have an arg for each dimension of the source tensor ({len(low)}) but region "
        f"has ({arguments})",
    )
