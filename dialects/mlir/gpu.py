"""`gpu`: the attributes that `scf.forall` mappings and memref types carry. No ops."""

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer


class _Keyword(Data[str]):
    """An attribute that is one keyword in angle brackets."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


ATTRIBUTES = tuple(
    irdl_attr_definition(type(f"{name.title()}Attr", (_Keyword,), {"name": f"gpu.{name}"}))
    for name in ("block", "warpgroup", "warp", "thread", "lane", "address_space")
)
