"""`bufferization`: deallocation, and buffers with a layout or a memory space."""

from functools import partial
from typing import Self

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import TensorType, UnitAttr, UnrankedTensorType, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    AttrSizedOperandSegments,
    IRDLOperation,
    operand_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ..compat import (
    also_reads,
    backport,
    has_form,
    moves_attributes,
    optional_property,
    retype,
    verifies,
)
from ..types import element_type_of, is_memref, shape_of
from .shapes import ANY_MEMREF, ANY_TENSOR, expect, expect_same_element, sizes_agree
from .syntax import PAREN, parse_typed_operands, print_typed_operands, print_values, with_attributes


@backport
class DeallocOp(IRDLOperation):
    """Frees each memref whose condition holds, unless a retained one shares its buffer."""

    name = "bufferization.dealloc"
    memrefs = var_operand_def(ANY_MEMREF)
    conditions = var_operand_def(i1)
    retained = var_operand_def(ANY_MEMREF)
    updatedConditions = var_result_def(i1)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        conditions: list[SSAValue] = []
        if memrefs := parse_typed_operands(parser):
            parser.parse_keyword("if")
            conditions = parser.parse_comma_separated_list(PAREN, lambda: parser.parse_operand(i1))
        retained = parse_typed_operands(parser) if parser.parse_optional_keyword("retain") else ()
        return cls.build(
            operands=[memrefs, conditions, retained],
            result_types=[[i1] * len(retained)],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        if self.memrefs:
            print_typed_operands(printer, " ", self.memrefs)
            print_values(printer, " if (", self.conditions, ")")
        print_typed_operands(printer, " retain ", self.retained)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        expect(len(self.memrefs) == len(self.conditions), "expected one condition per memref")
        expect(len(self.retained) == len(self.results), "expected one result per retained memref")


@backport
class DeallocTensorOp(IRDLOperation):
    """Frees the buffer behind a tensor."""

    name = "bufferization.dealloc_tensor"
    tensor = operand_def(ANY_TENSOR)
    assembly_format = "$tensor attr-dict `:` type($tensor)"


optional_property(bufferization.AllocTensorOp, "memory_space", AnyAttr())
has_form(bufferization.AllocTensorOp)

retype(bufferization.CloneOp, input=ANY_MEMREF, output=ANY_MEMREF)
retype(bufferization.ToTensorOp, memref=ANY_MEMREF, tensor=ANY_TENSOR)
retype(bufferization.ToBufferOp, memref=ANY_MEMREF, tensor=ANY_TENSOR)
retype(
    bufferization.MaterializeInDestinationOp,
    source=ANY_TENSOR,
    dest=ANY_TENSOR | ANY_MEMREF,
    result=ANY_TENSOR,
)
moves_attributes(
    bufferization.ToBufferOp,
    "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($memref)",
)


def _parse_older_conversion(cls: type[IRDLOperation], parser: Parser) -> IRDLOperation:
    """MLIR 19 writes only the memref's type."""
    name = parser.parse_unresolved_operand()
    flags: dict[str, Attribute] = {}
    while flag := parser.parse_optional_keyword_in(("restrict", "writable", "read_only")):
        flags[flag] = UnitAttr()
    flags |= parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    if not is_memref(buffer := parser.parse_type()) or parser.parse_optional_keyword("to"):
        parser.raise_error("expected a memref type")
    shape, element = shape_of(buffer), element_type_of(buffer)
    tensor = UnrankedTensorType(element) if shape is None else TensorType(element, shape)
    source, result = (buffer, tensor) if cls is bufferization.ToTensorOp else (tensor, buffer)
    op = cls.create(operands=[parser.resolve_operand(name, source)], result_types=[result])
    return with_attributes(op, flags)


for _cls in (bufferization.ToTensorOp, bufferization.ToBufferOp):
    also_reads(_cls, partial(_parse_older_conversion, _cls))


@verifies(bufferization.ToTensorOp, bufferization.ToBufferOp)
def verify_conversion(op: Operation) -> None:
    """The buffer may have any layout and memory space."""
    expect_same_element(op.operands[0], op.results[0])
    same = shape_of(op.operands[0].type) == shape_of(op.results[0].type)
    expect(same, "the tensor and the buffer must have the same shape")


@verifies(bufferization.CloneOp)
def verify_clone(op: bufferization.CloneOp) -> None:
    """The two types need only be able to agree at run time."""
    expect_same_element(op.input, op.output)
    expect(sizes_agree(shape_of(op.input.type), shape_of(op.output.type)), "the shapes must agree")


@verifies(bufferization.MaterializeInDestinationOp)
def verify_materialization(op: bufferization.MaterializeInDestinationOp) -> None:
    """The destination may be a memref of any layout."""
    expect_same_element(op.source, op.dest)
    expect(sizes_agree(shape_of(op.source.type), shape_of(op.dest.type)), "the shapes must agree")
    expect(not op.result or op.result.type == op.dest.type, "the result must have dest's type")
