"""`vector`: the syntax of `print`, and the attributes of transfers."""

from enum import auto

from xdsl.dialects import vector
from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AnyAttr, IRDLOperation, OptOperandDef, irdl_attr_definition
from xdsl.parser import Parser
from xdsl.utils.str_enum import StrEnum

from ..compat import optional_property, parses, redefine_operands, rewind
from .syntax import InAngleBrackets, with_attributes


class PrintPunctuation(StrEnum):
    NO_PUNCTUATION = auto()
    NEWLINE = auto()
    COMMA = auto()
    OPEN = auto()
    CLOSE = auto()


@irdl_attr_definition
class PrintPunctuationAttr(InAngleBrackets, EnumAttribute[PrintPunctuation]):
    name = "vector.punctuation"


ATTRIBUTES = (PrintPunctuationAttr,)

redefine_operands(vector.PrintOp, source=OptOperandDef(AnyAttr()))
optional_property(vector.PrintOp, "stringLiteral", StringAttr)
optional_property(
    vector.PrintOp,
    "punctuation",
    PrintPunctuationAttr,
    PrintPunctuationAttr(PrintPunctuation.NEWLINE),
)


@parses(vector.PrintOp)
def parse_print(cls: type[vector.PrintOp], parser: Parser) -> vector.PrintOp:
    operands: list[SSAValue] = []
    if name := parser.parse_optional_unresolved_operand():
        parser.parse_punctuation(":")
        operands.append(parser.resolve_operand(name, parser.parse_type()))
    properties: dict[str, Attribute] = {}
    while clause := parser.parse_optional_keyword_in(("str", "punctuation")):
        if clause == "str":
            properties["stringLiteral"] = StringAttr(parser.parse_str_literal())
        else:
            properties[clause] = parser.parse_optional_attribute() or PrintPunctuationAttr(
                PrintPunctuationAttr.parse_parameter(parser)
            )
    op = cls.create(operands=operands, properties=properties)
    return with_attributes(op, parser.parse_optional_attr_dict())


def _keep_attributes(cls: type[vector.TransferReadOp | vector.TransferWriteOp]) -> None:
    """xDSL reads the attribute dictionary, and keeps only the entries that it knows."""
    parse_stock = cls.parse

    @parses(cls)
    def _(_cls: object, parser: Parser) -> IRDLOperation:
        start = parser.pos
        while parser.parse_optional_unresolved_operand() or any(
            parser.parse_optional_punctuation(mark) for mark in ("[", "]", ",")
        ):
            pass
        entries = parser.parse_optional_attr_dict()
        rewind(parser, start)
        return with_attributes(parse_stock(parser), entries)


_keep_attributes(vector.TransferReadOp)
_keep_attributes(vector.TransferWriteOp)
