"""Pieces of custom syntax that several dialects share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypeVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    i64,
)
from xdsl.dialects.utils import parse_dynamic_index_list_without_types, print_dynamic_index_list
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ..compat import OptionalDirective

Op = TypeVar("Op", bound=IRDLOperation)
INDEX = IndexType()
PAREN, SQUARE, BARE = Parser.Delimiter.PAREN, Parser.Delimiter.SQUARE, Parser.Delimiter.NONE


class InAngleBrackets:
    """Mixed into an `EnumAttribute` that is written `#dialect.name<case>`."""

    enum_type: ClassVar[Any]
    data: Any

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Any:
        with parser.in_angle_brackets():
            return parser.parse_str_enum(cls.enum_type)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data.value}>")


def parse_case(parser: Parser, cases: Sequence[str]) -> int:
    """The number of an enum's case, written as a keyword or a string."""
    start = parser.pos
    word = parser.parse_optional_identifier_or_str_literal()
    if word is None or word not in cases:
        parser.raise_error(f"expected one of {', '.join(cases)}", start)
    return cases.index(word)


def keyword_directive(name: str, cases: Sequence[str], type: IntegerType) -> type[CustomDirective]:
    """The directive `custom<name>($property)`, for an integer that is written as a keyword."""

    @irdl_custom_directive
    class Keyword(OptionalDirective):
        number: AttributeVariable

        def parse(self, parser: Parser, state: ParsingState) -> None:
            self.number.set(state, IntegerAttr(parse_case(parser, cases), type))

        def parse_if_present(self, parser: Parser, state: ParsingState) -> None:
            if word := parser.parse_optional_keyword_in(cases):
                self.number.set(state, IntegerAttr(cases.index(word), type))

        def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
            if isa(number := self.number.get(op), IntegerAttr):
                state.print_whitespace(printer)
                printer.print_string(cases[number.value.data])

        def is_present(self, op: IRDLOperation) -> bool:
            return self.number.is_present(op)

    Keyword.__name__ = name
    return Keyword


def parse_indices(parser: Parser, delimiter: Parser.Delimiter) -> list[SSAValue]:
    """A list of operands of type `index`."""
    return parser.parse_comma_separated_list(delimiter, lambda: parser.parse_operand(INDEX))


def parse_mixed_list(parser: Parser) -> tuple[list[SSAValue], DenseArrayBase]:
    """`(%n, 4)`, as its operands and its static values."""
    names, static = parse_dynamic_index_list_without_types(parser, DYNAMIC_INDEX, delimiter=PAREN)
    values: list[SSAValue] = [parser.resolve_operand(name, INDEX) for name in names]
    return values, DenseArrayBase.from_list(i64, static)


def print_mixed_list(
    printer: Printer, values: Sequence[SSAValue], static: DenseArrayBase[IntegerType]
) -> None:
    """The counterpart of `parse_mixed_list`."""
    print_dynamic_index_list(printer, DYNAMIC_INDEX, values, static.get_values(), delimiter=PAREN)


def print_values(printer: Printer, before: str, values: Iterable[SSAValue], after: str) -> None:
    """The values' names, with commas, between two strings."""
    printer.print_string(before)
    printer.print_list(values, printer.print_ssa_value)
    printer.print_string(after)


def print_types(printer: Printer, before: str, types: Iterable[Attribute], after: str = "") -> None:
    """The types or attributes, with commas, between two strings."""
    printer.print_string(before)
    printer.print_list(types, printer.print_attribute)
    printer.print_string(after)


def parse_arrow_types(parser: Parser) -> Sequence[Attribute]:
    """Nothing, `-> T` or `-> (T, U)`."""
    if not parser.parse_optional_punctuation("->"):
        return ()
    types = parser.parse_optional_comma_separated_list(PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def parse_induction_variables(parser: Parser) -> list[Parser.Argument]:
    """`(%i, %j)`, as block arguments of type `index`."""
    return parser.parse_comma_separated_list(
        PAREN, lambda: parser.parse_argument(expect_type=False).resolve(INDEX)
    )


Assignments = Sequence[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]


def parse_assignments(parser: Parser) -> Assignments:
    """Nothing or `(%argument = %operand, ...)`."""

    def assignment() -> tuple[Parser.UnresolvedArgument, UnresolvedOperand]:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    return parser.parse_optional_comma_separated_list(PAREN, assignment) or ()


def resolve_assignments(
    parser: Parser, assignments: Assignments, types: Sequence[Attribute]
) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    """The block arguments and the operands, now that their types are known."""
    if len(assignments) != len(types):
        parser.raise_error(f"{len(assignments)} loop-carried values, but {len(types)} types")
    operands = parser.resolve_operands([operand for _, operand in assignments], types, parser.pos)
    return [name.resolve(t) for (name, _), t in zip(assignments, types, strict=True)], operands


def terminate(region: Region, terminator: Callable[[], Operation]) -> Region:
    """Add the terminator that custom syntax may leave out."""
    if (block := region.last_block) is None:
        region.add_block(block := Block())
    last = block.last_op
    if last is None or not last.has_trait(IsTerminator, value_if_unregistered=False):
        block.add_op(terminator())
    return region


def with_attributes(op: Op, dictionary: dict[str, Attribute]) -> Op:
    """Sort an attribute dictionary's entries into the op's properties and its attributes."""
    properties = op.get_irdl_definition().properties
    for name, value in dictionary.items():
        (op.properties if name in properties else op.attributes)[name] = value
    return op


def print_attributes(printer: Printer, op: Operation, *properties: str) -> None:
    """The op's attribute dictionary, with those of the named properties that it has."""
    present = {name: op.properties[name] for name in properties if name in op.properties}
    printer.print_op_attributes(op.attributes | present)


def parse_typed_operands(parser: Parser) -> Sequence[SSAValue]:
    """Nothing, `()` or `(%a, %b : A, B)`."""
    start = parser.pos
    if not parser.parse_optional_punctuation("(") or parser.parse_optional_punctuation(")"):
        return ()
    names = parser.parse_comma_separated_list(BARE, parser.parse_unresolved_operand)
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(BARE, parser.parse_type)
    parser.parse_punctuation(")")
    return parser.resolve_operands(names, types, start)


def print_typed_operands(
    printer: Printer, keyword: str, values: Sequence[SSAValue], colon: str = " : "
) -> None:
    """Nothing, or `keyword(%a, %b : A, B)`."""
    if values:
        print_values(printer, f"{keyword}(", values, colon)
        print_types(printer, "", (value.type for value in values), ")")
