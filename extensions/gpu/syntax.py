"""The `gpu` dialect as MLIR 22 prints it. Its ops print in generic form."""

from collections.abc import Callable
from typing import ClassVar, Self

from xdsl.dialects import gpu
from xdsl.ir import Attribute, Data, Dialect, Operation, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition, traits_def
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, OpTrait, SymbolTable

from ...dialects.mlir import Completed
from .forms import FORMS, OpParts


class _Word(Data[str], SpacedOpaqueSyntaxAttribute):
    """An attribute such as `#gpu<shuffle_mode xor>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


_WORDS: dict[str, type[Attribute]] = {
    name: irdl_attr_definition(type(name, (_Word,), {"name": f"gpu.{name}"}))
    for name in ("all_reduce_op", "dim", "shuffle_mode")
}
_TRAITS: dict[str, tuple[OpTrait, ...]] = {
    "module": (SymbolTable(), IsolatedFromAbove(), NoTerminator()),
    "func": (IsolatedFromAbove(),),
    "return": (IsTerminator(),),
    "terminator": (IsTerminator(),),
    "yield": (IsTerminator(),),
}


class _GpuOp(Operation):
    """Holds whatever its text gives. What is wrong with it shows when it is expanded."""

    form: ClassVar[Callable[[OpParts], None]]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parts = OpParts(parser, _WORDS)
        cls.form(parts)
        return cls.create(
            operands=parts.operands,
            result_types=parts.results,
            properties=parts.properties,
            attributes=parts.attributes,
            regions=parts.regions,
        )


def _op_class(name: str, form: Callable[[OpParts], None]) -> type[Operation]:
    traits = traits_def(*_TRAITS.get(name, ()))
    namespace = {"name": f"gpu.{name}", "traits": traits, "form": staticmethod(form)}
    return type(f"Gpu{name.title().replace('_', '')}Op", (_GpuOp,), namespace)


_OWN_NAMES = {each.name for each in _WORDS.values()}
_KEPT = [each for each in Completed(lambda: gpu.GPU)().attributes if each.name not in _OWN_NAMES]

DIALECT = Dialect(
    "gpu", [_op_class(name, form) for name, form in FORMS.items()], [*_KEPT, *_WORDS.values()]
)
