"""Attributes and types of unknown dialects that xDSL's `UnregisteredAttr` cannot hold."""

from xdsl.ir import BuiltinAttribute, Data, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer


class _Verbatim(Data[str], BuiltinAttribute):
    """Text that is printed as it was read."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_str_literal()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string_literal(self.data)

    def print_builtin(self, printer: Printer) -> None:
        printer.print_string(self.data, indent=0)


@irdl_attr_definition
class VerbatimAttr(_Verbatim):
    """Such as `#acme<[1, 2]>` or `#acme.number<1.0> : f64`, kept as it was written."""

    name = "verbatim_attr"


@irdl_attr_definition
class VerbatimType(_Verbatim, TypeAttribute):
    """Such as `!acme<"box">`, kept as it was written."""

    name = "verbatim_type"
