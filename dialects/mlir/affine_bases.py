"""The ops that turn an index into its digits in a basis, and back."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    UnitAttr,
    i64,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from ..compat import (
    after_creation,
    backport,
)
from .shapes import expect, expect_operand_per_marker
from .syntax import (
    BARE,
    INDEX,
    SQUARE,
    parse_indices,
    parse_mixed_list,
    print_mixed_list,
    print_types,
    print_values,
)


def _verify_basis(static: Sequence[int], dynamic: Sequence[SSAValue], indices: int) -> None:
    expect(
        indices - len(static) in (0, 1),
        "expected an index for each basis element, and at most one more",
    )
    expect_operand_per_marker(static, dynamic, "basis elements")


@backport
class DelinearizeIndexOp(IRDLOperation):
    """The digits of an index, in a basis of mixed radices."""

    name = "affine.delinearize_index"
    linear_index = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    multi_index = var_result_def(IndexType)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        index = parser.parse_operand(INDEX)
        parser.parse_keyword("into")
        dynamic, static = parse_mixed_list(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.create(
            operands=[index, *dynamic],
            result_types=parser.parse_comma_separated_list(BARE, parser.parse_type),
            properties={"static_basis": static},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_values(printer, " ", [self.linear_index], " into ")
        print_mixed_list(printer, self.dynamic_basis, self.static_basis)
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", self.result_types)

    def verify_(self) -> None:
        basis = self.static_basis.get_values()
        _verify_basis(basis, self.dynamic_basis, len(self.multi_index))
        expect(all(n > 0 or n == DYNAMIC_INDEX for n in basis), "the basis must be positive")


@after_creation(DelinearizeIndexOp)
def add_static_basis(op: DelinearizeIndexOp) -> None:
    """In MLIR 19, the whole basis was operands."""
    if "static_basis" not in op.properties and len(op.operands) > 1:
        dynamic = [DYNAMIC_INDEX] * (len(op.operands) - 1)
        op.properties["static_basis"] = DenseArrayBase.from_list(i64, dynamic)


@backport
class LinearizeIndexOp(IRDLOperation):
    """The index that has these digits, in a basis of mixed radices."""

    name = "affine.linearize_index"
    multi_index = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    static_basis = prop_def(DenseArrayBase.constr(i64))
    disjoint = opt_prop_def(UnitAttr)
    linear_index = result_def(IndexType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = UnitAttr() if parser.parse_optional_keyword("disjoint") else None
        indices = parse_indices(parser, SQUARE)
        parser.parse_keyword("by")
        dynamic, static = parse_mixed_list(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=[indices, dynamic],
            result_types=[parser.parse_type()],
            properties={"static_basis": static, "disjoint": disjoint},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        print_values(printer, " disjoint [" if self.disjoint else " [", self.multi_index, "] by ")
        print_mixed_list(printer, self.dynamic_basis, self.static_basis)
        printer.print_op_attributes(self.attributes)
        print_types(printer, " : ", self.result_types)

    def verify_(self) -> None:
        _verify_basis(self.static_basis.get_values(), self.dynamic_basis, len(self.multi_index))
