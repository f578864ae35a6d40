"""`gpu`: the attributes that `scf.forall` mappings and memref types carry. No ops."""

from xdsl.ir import Attribute, Data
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


def keyword_attributes(dialect: str, *names: str) -> list[type[Attribute]]:
    """A class for each `#dialect.name<keyword>`."""
    classes = (type(f"{n.title()}Attr", (_Keyword,), {"name": f"{dialect}.{n}"}) for n in names)
    return [irdl_attr_definition(cls) for cls in classes]


ATTRIBUTES = keyword_attributes(
    "gpu", "block", "warpgroup", "warp", "thread", "lane", "address_space"
)
