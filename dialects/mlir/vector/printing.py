"""`vector.print`, with its strings and punctuation."""

from enum import auto

from xdsl.dialects import vector
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, StringAttr, VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AnyAttr, OptOperandDef, irdl_attr_definition
from xdsl.parser import Parser
from xdsl.utils.hints import isa
from xdsl.utils.str_enum import StrEnum

from ...compat import EnumAttribute, optional_property, parses, redefine_operands, verifies
from ..shapes import expect
from ..syntax import InAngleBrackets, with_attributes


class PrintPunctuation(StrEnum):
    """What follows the printed value."""

    NO_PUNCTUATION = auto()
    NEWLINE = auto()
    COMMA = auto()
    OPEN = auto()
    CLOSE = auto()


@irdl_attr_definition
class PrintPunctuationAttr(InAngleBrackets, EnumAttribute[PrintPunctuation]):
    """`#vector.punctuation<comma>`."""

    name = "vector.punctuation"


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


@verifies(vector.PrintOp)
def verify_print(op: vector.PrintOp) -> None:
    for type in op.operand_types:
        is_printable = isa(type, VectorType | IntegerType | IndexType | AnyFloat)
        expect(is_printable, f"expected a number or a vector, got {type}")
    if "stringLiteral" in op.properties:
        newline = PrintPunctuationAttr(PrintPunctuation.NEWLINE)
        is_alone = not op.operands and op.properties.get("punctuation", newline) == newline
        expect(is_alone, "a string is printed without a value and without punctuation")
