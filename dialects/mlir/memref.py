"""`memref`: missing syntax, and verifiers of xDSL's own that reject valid IR."""

from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    i32,
    i64,
)
from xdsl.dialects.utils import verify_dynamic_index_list
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ..compat import (
    after_creation,
    compared_as,
    has_form,
    moves_attributes,
    optional_property,
    parses,
    prints,
    reads_form,
    retype,
    verifies,
    without_syntax,
)
from ..types import shape_of
from .arith import ATOMIC_KINDS
from .builtin import memory_space_of
from .constants import SparseElementsAttr
from .literals import parse_elements
from .memref_ops import expect_full_index, is_contiguous, with_default_hint
from .shapes import ANY_MEMREF, element_of, expect, ranked_shape, sizes_agree
from .syntax import (
    BARE,
    INDEX,
    SQUARE,
    keyword_directive,
    parse_arrow_types,
    parse_indices,
    print_types,
    print_values,
    terminate,
    with_attributes,
)

for _cls in (memref.LoadOp, memref.StoreOp):
    optional_property(_cls, "alignment", IntegerAttr[I64])
    has_form(_cls)
moves_attributes(memref.DimOp, "attr-dict $source `,` $index `:` type($source)")
compared_as(memref.LoadOp, memref.StoreOp)(with_default_hint)

# Unranked operands.
retype(memref.CopyOp, source=ANY_MEMREF, destination=ANY_MEMREF)
for _cls in (memref.RankOp, memref.ExtractAlignedPointerAsIndexOp, memref.ReinterpretCastOp):
    retype(_cls, source=ANY_MEMREF)

# Ops that xDSL reads only in generic form.
for _cls in (memref.CastOp, memref.MemorySpaceCastOp):
    reads_form(_cls, "$source attr-dict `:` type($source) `to` type($dest)")
reads_form(
    memref.CopyOp, "$source `,` $destination attr-dict `:` type($source) `to` type($destination)"
)
reads_form(memref.RankOp, "$source attr-dict `:` type($source)")
reads_form(
    memref.ExtractAlignedPointerAsIndexOp, "$source `:` type($source) `->` type(results) attr-dict"
)
reads_form(
    memref.AtomicRMWOp,
    "custom<Kind>($kind) $value `,` $memref `[` $indices `]` attr-dict"
    "`:` `(` type($value) `,` type($memref) `)` `->` type($result)",
    keyword_directive("Kind", ATOMIC_KINDS, i64),
)

for _cls in without_syntax(memref.DmaWaitOp):
    reads_form(_cls, "$tag `[` $tag_indices `]` `,` $num_elements attr-dict `:` type($tag)")
for _cls in without_syntax(memref.AllocaScopeReturnOp):
    reads_form(_cls, "attr-dict ($ops^ `:` type($ops))?")


@parses(*without_syntax(memref.AllocaScopeOp))
def parse_scope(cls: type[memref.AllocaScopeOp], parser: Parser) -> memref.AllocaScopeOp:
    """`-> T {...}`, where a body without results may leave out its terminator."""
    types = parse_arrow_types(parser)
    body = terminate(parser.parse_region(), memref.AllocaScopeReturnOp.create)
    return cls.create(
        result_types=types, regions=[body], attributes=parser.parse_optional_attr_dict()
    )


@verifies(memref.CopyOp, memref.MemorySpaceCastOp)
def verify_same_elements(op: Operation) -> None:
    """xDSL refuses unranked types, and a copy from `?` to a static size."""
    source, destination = (*op.operands, *op.results)
    before, after = shape_of(source.type), shape_of(destination.type)
    expect(
        sizes_agree(before, after) if isinstance(op, memref.CopyOp) else before == after,
        "Expected source and destination to have the same shape.",
    )
    expect(
        element_of(source) == element_of(destination),
        "Expected source and destination to have the same element type.",
    )


@verifies(memref.ReinterpretCastOp)
def verify_reinterpret_cast(op: memref.ReinterpretCastOp) -> None:
    """xDSL refuses a `?` in the result type where the size is static."""
    sizes, shape = op.static_sizes.get_values(), op.result.type.get_shape()
    for what, static, dynamic in (
        ("size", op.static_sizes, op.sizes),
        ("offset", op.static_offsets, op.offsets),
        ("stride", op.static_strides, op.strides),
    ):
        place = f" in the {what} arguments"
        verify_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX, place)
    expect(len(sizes) == len(shape), f"Expected {len(shape)} size values but got {len(sizes)}")
    for dim, (size, stated) in enumerate(zip(sizes, shape, strict=True)):
        wanted = "dynamic size" if size == DYNAMIC_INDEX else f"size = {size}"
        expect(
            stated in (size, DYNAMIC_INDEX),
            f"Expected result type with {wanted} instead of {stated} in dim = {dim}",
        )


@verifies(memref.ViewOp)
def verify_view(op: memref.ViewOp) -> None:
    """xDSL refuses an identity layout that is written out."""
    source, result = cast(MemRefType, op.source.type), op.result.type
    expect(source.get_num_dims() == 1, "memref.view source must be a 1-D memref of i8")
    for role, value in (("source", op.source), ("result", op.result)):
        complaint = f"memref.view {role} must have identity layout (no layout map)"
        expect(is_contiguous(value), complaint)
    if memory_space_of(source) != memory_space_of(result):
        raise VerifyException(
            f"different memory spaces specified for base memref type '{source}' and view memref "
            f"type '{result}'"
        )
    expect(
        result.get_shape().count(DYNAMIC_INDEX) == len(op.sizes),
        "number of size operands must match number of dynamic dims in result type",
    )


@prints(memref.AllocOp)
def print_alloc(op: memref.AllocOp, printer: Printer) -> None:
    """xDSL drops every attribute whose name is a part of the word operandSegmentSizes."""
    printer.print_operands(op.dynamic_sizes)
    if op.symbol_operands:
        print_values(printer, "[", op.symbol_operands, "]")
    entries = op.properties | op.attributes
    printer.print_op_attributes(entries, reserved_attr_names=("operandSegmentSizes",))
    print_types(printer, " : ", op.result_types)


# A global without an initial value is a declaration, and one without a visibility is public.
optional_property(memref.GlobalOp, "sym_visibility", StringAttr)
optional_property(
    memref.GlobalOp,
    "initial_value",
    UnitAttr | DenseIntOrFPElementsAttr | DenseResourceAttr | SparseElementsAttr,
)


@parses(memref.GlobalOp)
def parse_global(cls: type[memref.GlobalOp], parser: Parser) -> memref.GlobalOp:
    """`"private" constant @name : memref<2xf32> = dense<1.0>`."""
    properties: dict[str, Attribute] = {}
    if (visibility := parser.parse_optional_str_literal()) is not None:
        properties["sym_visibility"] = StringAttr(visibility)
    if parser.parse_optional_keyword("constant"):
        properties["constant"] = UnitAttr()
    properties["sym_name"] = parser.parse_symbol_name()
    parser.parse_punctuation(":")
    start = parser.pos
    type = properties["type"] = parser.parse_type()
    if not isa(type, MemRefType) or not type.has_static_shape():
        parser.raise_error("a global must be a memref of static shape", start)
    if parser.parse_optional_punctuation("="):
        properties["initial_value"] = (
            UnitAttr()
            if parser.parse_optional_keyword("uninitialized")
            else parse_elements(parser, TensorType(type.element_type, type.shape))
        )
    return with_attributes(cls.create(properties=properties), parser.parse_optional_attr_dict())


@after_creation(memref.DmaStartOp)
def group_operands(op: memref.DmaStartOp) -> None:
    """MLIR infers the groups from the ranks. xDSL knows no strides: they join its last group."""
    if op.operands and "operandSegmentSizes" not in op.attributes:
        groups: list[int] = []
        for _ in ("source", "destination"):
            groups += [
                1,
                len(shape_of(op.operands[min(sum(groups), len(op.operands) - 1)].type) or ()),
            ]
        groups += [1, 1, len(op.operands) - sum(groups) - 2]
        op.attributes["operandSegmentSizes"] = DenseArrayBase.from_list(i32, groups)


@after_creation(memref.DmaWaitOp)
def drop_groups(op: memref.DmaWaitOp) -> None:
    """Earlier versions of xDSL wrote them, and this one's custom syntax loses them."""
    op.attributes.pop("operandSegmentSizes", None)


@parses(memref.DmaStartOp)
def parse_dma_start(cls: type[memref.DmaStartOp], parser: Parser) -> memref.DmaStartOp:
    """`%source[%i], %destination[%j], %count, %tag[%k], %stride, %per_stride : types`."""
    start = parser.pos
    names, indices = [parser.parse_unresolved_operand()], [parse_indices(parser, SQUARE)]
    parser.parse_punctuation(",")
    names.append(parser.parse_unresolved_operand())
    indices.append(parse_indices(parser, SQUARE))
    parser.parse_punctuation(",")
    count = parser.parse_operand(INDEX)
    parser.parse_punctuation(",")
    names.append(parser.parse_unresolved_operand())
    indices.append(parse_indices(parser, SQUARE))
    strides = parse_indices(parser, BARE) if parser.parse_optional_punctuation(",") else []
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(BARE, parser.parse_type)
    source, destination, tag = parser.resolve_operands(names, types, start)
    operands = [source, indices[0], destination, indices[1], count, tag, indices[2] + strides]
    return cls.build(operands=operands, attributes=attributes)


retype(memref.DmaStartOp, tag=MemRefType)


@verifies(memref.DmaStartOp)
def verify_dma_start(op: memref.DmaStartOp) -> None:
    """Each memref has its indices, and strides may follow those of the tag."""
    expect_full_index(op.src, op.src_indices)
    expect_full_index(op.dest, op.dest_indices)
    extra = len(op.tag_indices) - len(ranked_shape(op.tag))
    expect(extra in (0, 2), "expected an index per dimension of the tag, then 0 or 2 strides")


@verifies(memref.DmaWaitOp)
def verify_dma_wait(op: memref.DmaWaitOp) -> None:
    """The tag may be a memref of any element type."""
    expect_full_index(op.tag, op.tag_indices)
