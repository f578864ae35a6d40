"""The `ins(...) outs(...)` that every structured linalg op has."""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from ..syntax import parse_typed_operands, print_typed_operands

Operands = Sequence[SSAValue]


def parse_ins_and_outs(parser: Parser) -> tuple[Operands, Operands, dict[str, Attribute]]:
    """The inputs, the outputs, and any properties and attributes written before them."""
    entries = parser.parse_optional_properties_dict() | parser.parse_optional_attr_dict()
    inputs = parse_typed_operands(parser) if parser.parse_optional_keyword("ins") else ()
    outputs = parse_typed_operands(parser) if parser.parse_optional_keyword("outs") else ()
    entries.pop("operandSegmentSizes", None)
    return inputs, outputs, entries


def print_ins_and_outs(
    printer: Printer, inputs: Operands, outputs: Operands, colon: str = " : "
) -> None:
    """Each of the two lists that is not empty."""
    print_typed_operands(printer, " ins", inputs, colon)
    print_typed_operands(printer, " outs", outputs, colon)


def parse_assigned(parser: Parser, keyword: str) -> dict[str, Attribute]:
    """Nothing or `keyword = attribute`."""
    if not parser.parse_optional_keyword(keyword):
        return {}
    parser.parse_punctuation("=")
    return {keyword: parser.parse_attribute()}


def parse_extra_attributes(parser: Parser) -> dict[str, Attribute]:
    """Nothing or `attrs = {...}`."""
    if not parser.parse_optional_keyword("attrs"):
        return {}
    parser.parse_punctuation("=")
    return parser.parse_optional_attr_dict()
