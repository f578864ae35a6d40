"""TOSA's ops, types and attributes, as MLIR 22 prints them.

An op's class knows only its text. Its rules go by name, so they hold for xDSL's classes too.
"""

import re
from typing import Any, Self, cast

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IndexType,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import (
    Attribute,
    Data,
    Dialect,
    Operation,
    ParametrizedAttribute,
    Region,
    TypeAttribute,
)
from xdsl.irdl import IRDLOperation, irdl_attr_definition
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import (
    IsTerminator,
    OpTrait,
    Pure,
    RecursiveMemoryEffect,
    SymbolOpInterface,
)

from ..toolkit.definitions import DEFINITIONS, op_class
from ..toolkit.syntax import BracketedText, opaque_attribute

_LABELLED_REGION = re.compile(r"\{\s*\^")


@irdl_attr_definition
class ShapeType(Data[int], TypeAttribute):
    """A list of this many sizes."""

    name = "tosa.shape"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        with parser.in_angle_brackets():
            return parser.parse_integer(allow_boolean=False, allow_negative=False)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class BlockScaledIntType(ParametrizedAttribute, TypeAttribute):
    """It is read, though the ops that take it do not run."""

    name = "tosa.mxint8"


_ENUMERATIONS = {
    "nan_mode": opaque_attribute("tosa.nan_mode"),
    "rounding_mode": opaque_attribute("tosa.rounding_mode"),
    "mode": opaque_attribute("tosa.resize_mode"),
    "block_size": opaque_attribute("tosa.block_size"),
}
"""By the name of the property, which custom syntax follows with the bare case."""
_TARGET = opaque_attribute("tosa.target_env")


class TosaOp(IRDLOperation):
    """`tosa.add %a, %b {attributes} : (types) -> types`."""

    @classmethod
    def _made(cls, entries: dict[str, Attribute], **parts: Any) -> Self:
        """The op, with those of the entries as properties that its definition names."""
        names = cls.get_irdl_definition().properties
        properties = {name: value for name, value in entries.items() if name in names}
        attributes = {name: value for name, value in entries.items() if name not in names}
        return cls.create(properties=properties, attributes=attributes, **parts)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        operands = _parse_operands(parser)
        entries = _parse_entries(parser)
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        values = parser.resolve_operands(operands, type.inputs.data, start)
        return cls._made(entries, operands=values, result_types=type.outputs.data)

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
        entries = sorted((self.properties | self.attributes).items())
        if entries:
            printer.print_string(" {")
            printer.print_list(entries, lambda entry: _print_entry(printer, *entry))
            printer.print_string("}")
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)


def _parse_operands(parser: Parser) -> list[UnresolvedOperand]:
    found = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    return found or []


def _parse_entries(parser: Parser) -> dict[str, Attribute]:
    entries: dict[str, Attribute] = {}

    def parse_entry() -> None:
        name = parser.parse_identifier_or_str_literal()
        if name in entries:
            parser.raise_error(f"Duplicate key '{name}' in dictionary attribute")
        if not parser.parse_optional_punctuation("="):
            entries[name] = UnitAttr()
        elif name in _ENUMERATIONS and (case := parser.parse_optional_identifier()):
            entries[name] = _ENUMERATIONS[name](case)
        else:
            entries[name] = parser.parse_attribute()

    parser.parse_optional_comma_separated_list(parser.Delimiter.BRACES, parse_entry)
    return entries


def _print_entry(printer: Printer, name: str, value: Attribute) -> None:
    printer.print_identifier_or_string_literal(name)
    printer.print_string(" = ")
    if name in _ENUMERATIONS and isinstance(value, BracketedText):
        printer.print_string(value.data)
    else:
        printer.print_attribute(value)


class _PrintedGenerically(TosaOp):
    """For the ops that MLIR reads only in generic form, or does not read back as it prints them."""

    print = Operation.print


class _Yield(TosaOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        operands = _parse_operands(parser)
        entries = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_type, parser.parse_type
        )
        return cls._made(entries, operands=parser.resolve_operands(operands, types or [], start))

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types, printer.print_attribute)


def _parse_assignments(parser: Parser) -> tuple[list[Any], list[UnresolvedOperand]]:
    """`(%argument = %operand, ...)`, if it is there."""

    def parse_one() -> tuple[Any, UnresolvedOperand]:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    pairs = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse_one) or []
    return [argument for argument, _ in pairs], [operand for _, operand in pairs]


def _parse_region(parser: Parser, arguments: list[Any], types: Any) -> Region:
    """MLIR may name the arguments a second time, in a label, and leave out an empty yield."""
    if _LABELLED_REGION.match(parser.lexer.input.content, parser.pos):
        region = parser.parse_region()
    else:
        typed = [each.resolve(type) for each, type in zip(arguments, types, strict=True)]
        region = parser.parse_region(typed)
    last = region.blocks[-1].last_op
    if last is None or not last.has_trait(IsTerminator):
        region.blocks[-1].add_op(parser.ctx.get_op("tosa.yield").create())
    return region


class _If(_PrintedGenerically):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        condition = parser.parse_unresolved_operand()
        arguments, operands = _parse_assignments(parser)
        parser.parse_punctuation(":")
        condition_type = parser.parse_type()
        inputs: Any = ()
        outputs: Any = ()
        if operands:
            type = parser.parse_function_type()
            inputs, outputs = type.inputs.data, type.outputs.data
        elif parser.parse_optional_punctuation("->"):
            outputs = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_type
            )
            if outputs is None:
                outputs = [parser.parse_type()]
        values = parser.resolve_operands([condition, *operands], [condition_type, *inputs], start)
        regions = [_parse_region(parser, arguments, inputs)]
        parser.parse_keyword("else")
        regions.append(_parse_region(parser, arguments, inputs))
        entries = parser.parse_optional_attr_dict()
        return cls._made(entries, operands=values, result_types=outputs, regions=regions)


class _While(_PrintedGenerically):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        arguments, operands = _parse_assignments(parser)
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        values = parser.resolve_operands(operands, type.inputs.data, start)
        regions = [_parse_region(parser, arguments, type.inputs.data)]
        parser.parse_keyword("do")
        regions.append(_parse_region(parser, [], []))
        entries = parser.parse_optional_attr_dict_with_keyword()
        return cls._made(
            dict(entries.data) if entries else {},
            operands=values,
            result_types=type.outputs.data,
            regions=regions,
        )


class _Variable(_PrintedGenerically):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries: dict[str, Attribute] = {"sym_name": parser.parse_symbol_name()}
        entries |= parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation("="):
            entries["initial_value"] = parser.parse_attribute()
            type = cast(Any, entries["initial_value"]).get_type()
        else:
            parser.parse_punctuation(":")
            type = cast(Any, parser.parse_type())
        sizes = type.get_shape()
        entries["type"] = type.element_type
        entries["var_shape"] = DenseIntOrFPElementsAttr.from_list(
            TensorType(IndexType(), [len(sizes)]), sizes
        )
        return cls._made(entries)


class _VariableAccess(_PrintedGenerically):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name: StringAttr = parser.parse_symbol_name()
        entries = {"name": name, **parser.parse_optional_attr_dict()}
        written = None
        if parser.parse_optional_punctuation(","):
            written = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        type = parser.parse_type()
        if written is None:
            return cls._made(entries, result_types=[type])
        return cls._made(entries, operands=[parser.resolve_operand(written, type)])


_SPECIAL: dict[str, tuple[type[TosaOp], list[OpTrait]]] = {
    "tosa.const": (_PrintedGenerically, [Pure()]),
    "tosa.yield": (_Yield, [Pure(), IsTerminator()]),
    "tosa.cond_if": (_If, [RecursiveMemoryEffect()]),
    "tosa.while_loop": (_While, [RecursiveMemoryEffect()]),
    "tosa.variable": (_Variable, [SymbolOpInterface()]),
    "tosa.variable_read": (_VariableAccess, []),
    "tosa.variable_write": (_VariableAccess, []),
}


def _class_of(name: str) -> type[Operation]:
    plain: list[OpTrait] = [Pure()] if DEFINITIONS[name].is_pure else []
    return op_class(name, *_SPECIAL.get(name, (TosaOp, plain)))


DIALECT = Dialect(
    "tosa",
    [_class_of(name) for name in DEFINITIONS if name.startswith("tosa.")],
    [ShapeType, BlockScaledIntType, *_ENUMERATIONS.values(), _TARGET],
)
