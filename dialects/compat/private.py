"""Public names for the private parts of xDSL that we use.

The `Open...` classes take theirs as they are defined. So beside a release that lacks one, this
module fails to import, and the plugin stands aside before anything is patched.
"""

# pyright: reportPrivateUsage=false

from collections.abc import Callable, Iterable
from inspect import getclosurevars
from typing import Any

from xdsl.context import Context
from xdsl.ir import Attribute, Block, Dialect, Operation, SSAValue
from xdsl.irdl import OpDef
from xdsl.parser import AffineParser, BaseParser, Parser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRLexer


class _Open:
    """Where a class has `name = Base._name`, a subclass that overrides `name` overrides both."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        inherited = super(cls, cls)
        for name, member in list(vars(cls).items()):
            if getattr(inherited, name, None) is getattr(inherited, f"_{name}", cls):
                setattr(cls, f"_{name}", member)


class OpenLexer(_Open, MLIRLexer):
    """xDSL's lexer, with its private methods under public names."""

    consume_regex = MLIRLexer._consume_regex
    get_chars = MLIRLexer._get_chars
    lex_string_literal = MLIRLexer._lex_string_literal


class OpenBaseParser(_Open, BaseParser):
    """A parser of tokens that continues from where another stands, and moves that one along."""

    current_token = BaseParser._current_token
    parse_optional_token = BaseParser._parse_optional_token
    parse_token = BaseParser._parse_token
    resume_from = BaseParser._resume_from

    def continue_from(self, parser: BaseParser) -> None:
        self._resume_from(parser._parser_state)


class OpenAffineParser(OpenBaseParser, AffineParser):
    """xDSL's parser of affine maps, with its private methods under public names."""

    create_binop_expr = AffineParser._create_binop_expr
    parse_affine_expr = AffineParser._parse_affine_expr
    parse_affine_space = AffineParser._parse_affine_space
    parse_primary = AffineParser._parse_primary


class OpenParser(OpenBaseParser, Parser):
    """xDSL's parser, with its private methods under public names."""

    get_op_by_name = Parser._get_op_by_name
    parse_alias_def = Parser._parse_alias_def
    parse_attribute_entry = Parser._parse_attribute_entry
    parse_builtin_dense_resource_attr = Parser._parse_builtin_dense_resource_attr
    parse_dialect_symbol_body = Parser._parse_dialect_symbol_body
    parse_extended_type_or_attribute: Callable[..., Any] = Parser._parse_extended_type_or_attribute
    parse_external_resources = Parser._parse_external_resources
    parse_location = Parser._parse_location
    parse_memref_attrs = Parser._parse_memref_attrs
    parse_op_result_list = Parser._parse_op_result_list
    parse_optional_builtin_parametrized_attr = Parser._parse_optional_builtin_parametrized_attr
    parse_optional_integer_or_float_type = Parser._parse_optional_integer_or_float_type
    parse_optional_shape_delimiter = Parser._parse_optional_shape_delimiter
    parse_resource = Parser._parse_resource

    @property
    def dialect_stack(self) -> list[str]:
        return self._parser_state.dialect_stack

    def read_with(self, lexer: MLIRLexer) -> None:
        self._parser_state.lexer = lexer
        self._resume_from(0)


def rewind(parser: BaseParser, position: int) -> None:
    """Make `parser` read on from an earlier place."""
    parser._resume_from(position)


def has_name(printer: Printer, value: SSAValue | Block) -> bool:
    """Whether `printer` has chosen a name for the value or block yet."""
    return value in printer._ssa_values or value in printer._blocks


def forget_block_names(printer: Printer) -> None:
    """Let `printer` name blocks afresh."""
    printer._blocks.clear()


def dialect_factories(ctx: Context) -> dict[str, Callable[[], Dialect]]:
    """The context's own table of factories: a change to it is a change to the context."""
    return ctx._registered_dialects


def reload_dialect(ctx: Context, name: str) -> None:
    """If the dialect is loaded, load whatever its factory has gained since."""
    if name in ctx._loaded_dialects:
        dialect = ctx._loaded_dialects[name] = ctx._registered_dialects[name]()
        for op in dialect.operations:
            ctx._loaded_ops.setdefault(op.name, op)
        for attribute in dialect.attributes:
            if attribute.name not in ctx._loaded_attrs | ctx._loaded_types:
                ctx.load_attr_or_type(attribute)


def extended(
    dialect: Dialect, ops: Iterable[type[Operation]], attributes: Iterable[type[Attribute]]
) -> Dialect:
    """`dialect`, plus those of these ops and attributes whose names it lacks."""

    def merged(own: Iterable[Any], added: Iterable[Any]) -> list[Any]:
        names = {cls.name for cls in own}
        return [*own, *(cls for cls in added if cls.name not in names)]

    both = merged(dialect._operations, ops), merged(dialect._attributes, attributes)
    return Dialect(dialect.name, *both, dialect._interfaces)


def verifier_parts(cls: type[Operation]) -> tuple[OpDef | None, Callable[[Operation], None] | None]:
    """The definition and the hand-written verifier that xDSL has joined into `cls.verify_`."""
    parts = getclosurevars(cls.verify_).nonlocals
    return parts.get("op_def"), parts.get("custom_verify")
