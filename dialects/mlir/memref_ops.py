"""The `memref` ops that xDSL lacks."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    I32,
    I64,
    AffineMapAttr,
    AnyFloat,
    AnySignlessIntegerType,
    BoolAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StridedLayoutAttr,
    i32,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue, SSAValues
from xdsl.ir.affine import AffineDimExpr
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    RangeOf,
    RangeVarConstraint,
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, NoMemoryEffect, Pure, SingleBlockImplicitTerminator
from xdsl.utils.hints import isa

from ..compat import Printed, after_creation, backport
from .builtin import has_identity_layout
from .shapes import (
    ANY_MEMREF,
    SIGNLESS_OR_INDEX,
    expect,
    expect_operand_per_marker,
    expect_reshapable,
    expect_same_element,
    ranked_shape,
)
from .syntax import (
    SQUARE,
    parse_case,
    parse_indices,
    print_types,
    print_values,
)


def is_contiguous(value: SSAValue) -> bool:
    """Whether the layout is one that MLIR takes for the identity, as it does `strided<[1]>`."""
    if not isa(type := value.type, MemRefType):
        return True
    unit_strides = StridedLayoutAttr([1] * min(1, type.get_num_dims()))
    return has_identity_layout(type) or type.layout == unit_strides


def with_default_hint(op: Operation) -> Printed:
    """`nontemporal = false` is the same as no hint."""
    return op.operands, {"nontemporal": BoolAttr.from_bool(False)} | op.attributes | op.properties


def expect_full_index(buffer: SSAValue, indices: Sequence[SSAValue]) -> None:
    """There is an index for each dimension."""
    rank = len(ranked_shape(buffer))
    expect(len(indices) == rank, f"expected {rank} indices, got {len(indices)}")


@backport
class ReshapeOp(IRDLOperation):
    """A view of contiguous memory, whose sizes are read from the memref `shape`."""

    name = "memref.reshape"
    source = operand_def(ANY_MEMREF)
    shape = operand_def(MemRefType.constr(SIGNLESS_OR_INDEX))
    result = result_def(ANY_MEMREF)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        expect_reshapable(self.source, self.shape, self.result)
        identity = is_contiguous(self.source) and is_contiguous(self.result)
        expect(identity, "source and result must have the identity layout")


@backport
class ReallocOp(IRDLOperation):
    """Frees `source`, and gives a buffer of a new size that starts with its contents."""

    name = "memref.realloc"
    source = operand_def(MemRefType)
    dynamicResultSize = opt_operand_def(IndexType)
    alignment = opt_prop_def(IntegerAttr[I64])
    result = result_def(MemRefType)
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$source (`(` $dynamicResultSize^ `)`)? attr-dict `:` type($source) `to` type($result)"
    )

    def verify_(self) -> None:
        for value in (self.source, self.result):
            plain = len(ranked_shape(value)) == 1 and is_contiguous(value)
            expect(plain, "source and result must have rank 1 and the identity layout")
        expect_same_element(self.source, self.result)
        expect(
            isa(self.source.type, MemRefType)
            and self.source.type.memory_space == self.result.type.memory_space,
            "source and result must be in the same memory space",
        )
        expect_operand_per_marker(ranked_shape(self.result), self.operands[1:], "sizes")


@backport
class TransposeOp(IRDLOperation):
    """MLIR calls the operand `in`, which Python reserves."""

    name = "memref.transpose"
    source = operand_def(MemRefType)
    permutation = prop_def(AffineMapAttr)
    result = result_def(MemRefType)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        permutation = AffineMapAttr(parser.parse_affine_map())
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("to")
        return cls.create(
            operands=[source],
            result_types=[parser.parse_type()],
            properties={"permutation": permutation},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", self.operands, f" {self.permutation.data}")
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", self.operand_types)
        print_types(printer, " to ", self.result_types)

    def verify_(self) -> None:
        source, result, permutation = self.source.type, self.result.type, self.permutation.data
        assert isa(source, MemRefType)
        shape = source.get_shape()
        order = [dim.position for dim in permutation.results if isinstance(dim, AffineDimExpr)]
        expect(
            permutation.num_dims == len(permutation.results)
            and sorted(order) == list(range(permutation.num_dims))
            and len(order) == len(shape),
            "expected a permutation of the source's dimensions",
        )
        expect_same_element(self.source, self.result)
        expect(result.get_shape() == tuple(shape[dim] for dim in order), "wrong result shape")
        if not any(isinstance(type.layout, AffineMapAttr) for type in (source, result)):
            strides = source.get_strides() or ()
            expect(
                list(result.get_strides() or ()) == [strides[dim] for dim in order]
                and result.get_offset() == source.get_offset(),
                "the result must have the source's offset, and its strides permuted",
            )


@backport
class AtomicYieldOp(IRDLOperation):
    """Gives the value that `memref.generic_atomic_rmw` stores."""

    name = "memref.atomic_yield"
    result = operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "$result attr-dict `:` type($result)"

    def verify_(self) -> None:
        HasParent(GenericAtomicRMWOp).verify(self)


@backport
class GenericAtomicRMWOp(IRDLOperation):
    """Replaces one element, atomically, by what the body makes of it."""

    name = "memref.generic_atomic_rmw"
    T: ClassVar = VarConstraint.get("T", AnySignlessIntegerType | AnyFloat)
    memref = operand_def(MemRefType.constr(T))
    indices = var_operand_def(IndexType)
    result = result_def(T)
    atomic_body = region_def("single_block")
    traits = traits_def(SingleBlockImplicitTerminator(AtomicYieldOp))
    assembly_format = "$memref `[` $indices `]` `:` type($memref) $atomic_body attr-dict"

    def verify_(self) -> None:
        block = self.atomic_body.block
        expect(
            block.last_op and block.arg_types == block.last_op.operand_types == self.result_types,
            "the body must take and yield one value of the element type",
        )


class Prefetch(IRDLOperation):
    """What `memref.prefetch` and `affine.prefetch` share."""

    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    isWrite = prop_def(BoolAttr)
    localityHint = prop_def(IntegerAttr[I32])
    isDataCache = prop_def(BoolAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        indices, properties = cls.parse_position(parser)
        parser.parse_punctuation(",")
        properties["isWrite"] = BoolAttr.from_bool(parse_case(parser, ("read", "write")) == 1)
        parser.parse_punctuation(",")
        parser.parse_keyword("locality")
        with parser.in_angle_brackets():
            properties["localityHint"] = IntegerAttr(parser.parse_integer(), i32)
        parser.parse_punctuation(",")
        properties["isDataCache"] = BoolAttr.from_bool(parse_case(parser, ("instr", "data")) == 1)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operands = [parser.resolve_operand(name, parser.parse_type()), *indices]
        return cls.create(operands=operands, properties=properties, attributes=attributes)

    @classmethod
    def parse_position(cls, parser: Parser) -> tuple[Sequence[SSAValue], dict[str, Attribute]]:
        return parse_indices(parser, SQUARE), {}

    def print_position(self, printer: Printer) -> None:
        print_values(printer, "[", self.indices, "]")

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", [self.memref], "")
        self.print_position(printer)
        access, cache = "write" if self.isWrite else "read", "data" if self.isDataCache else "instr"
        printer.print_string(f", {access}, locality<{self.localityHint.value.data}>, {cache}")
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", [self.memref.type])

    def verify_(self) -> None:
        expect(0 <= self.localityHint.value.data <= 3, "the locality hint must be in [0, 3]")


@backport
class PrefetchOp(Prefetch):
    """A hint that an element is about to be used."""

    name = "memref.prefetch"

    def verify_(self) -> None:
        super().verify_()
        expect_full_index(self.memref, self.indices)


@backport
class DistinctObjectsOp(IRDLOperation):
    """Gives its operands back, with the promise that they do not overlap."""

    name = "memref.distinct_objects"
    TYPES: ClassVar = RangeVarConstraint("TYPES", RangeOf(MemRefType.constr()))
    sources = var_operand_def(TYPES)
    res = var_result_def(TYPES)
    traits = traits_def(Pure())
    assembly_format = "$sources attr-dict `:` type($sources)"

    def verify_(self) -> None:
        expect(self.sources, "expected at least one operand")


@backport
class AssumeAlignmentOp(IRDLOperation):
    """Gives its operand back, with the promise that its data is aligned to so many bytes."""

    name = "memref.assume_alignment"
    T: ClassVar = VarConstraint("T", MemRefType.constr())
    memref = operand_def(T)
    alignment = prop_def(IntegerAttr[I32])
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$memref `,` $alignment attr-dict `:` type($memref)"


@after_creation(AssumeAlignmentOp)
def add_result(op: AssumeAlignmentOp) -> None:
    """Before MLIR 21, the op had none."""
    if op.operands and not op.results:
        op.results = SSAValues((OpResult(op.operands[0].type, op, 0),))
