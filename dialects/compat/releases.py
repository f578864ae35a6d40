"""Where the releases of xDSL differ. Each difference is found by probing, never by a version.

The rest of our code is written against the newest release that we support. It takes from here
the names that have moved, and older releases gain the few methods that it calls. An op that they
lack is a `backport`, and syntax that they lack is given to the classes `without_syntax`.
"""

from inspect import signature
from types import GenericAlias
from typing import TYPE_CHECKING, Any, cast

import xdsl.ir
import xdsl.irdl
from xdsl.dialects import utils
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl.declarative_assembly_format import CustomDirective, ParsingState
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.lexer import Span

from .patches import replaces

if TYPE_CHECKING:
    from xdsl.dialects.utils import EnumAttribute as EnumAttribute
    from xdsl.irdl import VerificationContext as VerificationContext
else:
    EnumAttribute = getattr(utils, "EnumAttribute", None) or xdsl.ir.EnumAttribute
    VerificationContext = getattr(xdsl.irdl, "VerificationContext", None) or (
        xdsl.irdl.ConstraintContext
    )

NAMES_A_BLOCK = next(
    name for name in ("_populate_block_name", "print_block_name") if hasattr(Printer, name)
)
"""The method of `Printer` that chooses a block's name."""


class OptionalDirective(CustomDirective):
    """A custom directive that may open an optional group. It defines `parse_if_present`."""

    def parse_if_present(self, parser: Parser, state: ParsingState) -> None:
        raise NotImplementedError

    def parse_optional(self, parser: Parser, state: ParsingState) -> Any:
        start = parser.pos
        self.parse_if_present(parser, state)
        return parser.pos != start  # Older releases ask whether it was there.

    def is_anchorable(self) -> bool:
        return True

    def can_start_optional_group(self) -> bool:
        return True

    if hasattr(CustomDirective, "is_optional_like"):
        is_optional_like = can_start_optional_group


if not hasattr(Span, "__class_getitem__"):
    replaces("__class_getitem__", Span)(cast(Any, classmethod)(GenericAlias))

if "type" not in signature(Parser.parse_operand).parameters:
    _parse_untyped: Any = Parser.parse_optional_operand

    @replaces("parse_optional_operand", Parser)
    def _(parser: Parser, type: Attribute | None = None) -> SSAValue | None:
        if type is None:
            return _parse_untyped(parser)
        name = parser.parse_optional_unresolved_operand()
        return None if name is None else parser.resolve_operand(name, type)

    @replaces("parse_operand", Parser)
    def _(parser: Parser, type: Any = None, msg: str = "Expected an operand.") -> SSAValue:
        if isinstance(type, Attribute):
            return parser.resolve_operand(parser.parse_unresolved_operand(msg), type)
        return parser.expect(lambda: _parse_untyped(parser), type or msg)


if "_eq_constrs" in xdsl.irdl.AnyOf.__annotations__:
    _verify_by_hash: Any = cast(Any, xdsl.irdl.AnyOf).verify

    @replaces("verify", xdsl.irdl.AnyOf)
    def _(choices: Any, attribute: Attribute, context: VerificationContext) -> None:
        """Older releases hash the attribute first, which would expand a large splat."""
        if chosen := choices._based_constrs.get(type(attribute)):
            return chosen.verify(attribute, context)
        _verify_by_hash(choices, attribute, context)
