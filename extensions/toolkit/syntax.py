"""Attributes that are kept as their text, from which rules read what they need."""

import re
from typing import Any, cast

from xdsl.ir import Data, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer


class BracketedText(Data[str]):
    """`#dialect.name<text>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return " ".join(cast(Any, parser).parse_dialect_symbol_body().split())

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class SpacedText(Data[str], SpacedOpaqueSyntaxAttribute):
    """`#dialect<name CASE>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


def opaque_attribute(name: str, form: type[Data[str]] = BracketedText) -> type[Data[str]]:
    title = "".join(word.capitalize() for word in re.split("[._]", name)) + "Attr"
    return irdl_attr_definition(type(title, (form,), {"name": name}))
