"""The ops of the `check` dialect."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

from xdsl.dialects.builtin import I64, FileLineColLoc, IntegerAttr, StringAttr, i1
from xdsl.ir import Attribute, Data, Dialect, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect
from xdsl.utils.exceptions import VerifyException

from ..names import name_of
from ..types import is_memref, is_tensor
from .ranges import fault_in
from .syntax import NamedTerms, TermFormatter, TermParser
from .terms import READS, Atom, Condition, ForAll, atoms_of, subconditions

KINDS = (
    *("bounds", "empty-slice", "shape", "layout", "arithmetic", "loop-step", "unreachable"),
    "lifetime",
)

DETAIL_SLOT = re.compile(r"\{(\w+)\}(?:( (?:bit|byte|element|lane|tile))s\b)?")
"""The name of a value in a check's detail, and the noun that it counts, if there is one."""

_IN_DICTIONARY = ("op", "nested", "kind", "reason", "detail", "at")
_NUMBERED = TermFormatter(lambda number: f"v{number}")


def _numbered_parser(parser: AttrParser) -> TermParser:
    def parse_optional_value() -> int | None:
        if (name := re.compile(r"v(\d+)\b").match(parser.lexer.input.content, parser.pos)) is None:
            return None
        parser.parse_identifier()
        return int(name[1])

    return TermParser(parser, parse_optional_value)


@irdl_attr_definition
class ConditionAttr(Data[Condition]):
    """A condition over the operands `v0`, `v1` and so on, kept in a string.

    MLIR takes `<` and `>` inside an attribute for brackets, so they cannot stand there bare.
    """

    name = "check.condition"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Condition:
        with parser.in_angle_brackets():
            inner = Parser(parser.ctx, parser.parse_str_literal(), "a check's condition")
        condition = _numbered_parser(inner).condition()
        if inner.pos < len(inner.lexer.input):
            inner.raise_error("expected the end of the condition")
        return condition

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal(_NUMBERED.condition(self.data))


@irdl_attr_definition
class ValuesAttr(Data[NamedTerms]):
    """The named terms that a failure reports."""

    name = "check.values"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> NamedTerms:
        with parser.in_angle_brackets():
            return _numbered_parser(parser).named_terms()

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(_NUMBERED.named_terms(self.data))


@dataclass(frozen=True)
class Requirement:
    """One condition, and what to say when it fails. `detail` has a `{name}` for each value."""

    condition: Condition
    kind: str
    reason: str
    detail: str = ""
    values: NamedTerms = ()

    def atoms(self) -> Iterator[Atom]:
        yield from atoms_of(self.condition)
        for _, value in self.values:
            yield from value.atoms()

    def describe(self, values: dict[str, int]) -> str:
        """The detail with these values. Where a count is 1, what it counts is singular."""

        def filled(slot: re.Match[str]) -> str:
            value, noun = values.get(slot[1], "?"), slot[2] or ""
            return f"{value}{noun}s" if noun and value != 1 else f"{value}{noun}"

        return DETAIL_SLOT.sub(filled, self.detail)

    def describe_statically(self) -> str:
        """The detail, with `?` for each value that only run time knows."""
        known = ((name, value.constant) for name, value in self.values)
        return self.describe({name: number for name, number in known if number is not None})

    @cached_property
    def properties(self) -> dict[str, Attribute]:
        return {
            "condition": ConditionAttr(self.condition),
            "values": ValuesAttr(self.values),
            "kind": StringAttr(self.kind),
            "reason": StringAttr(self.reason),
            "detail": StringAttr(self.detail),
        }


def _parse_operands(parser: Parser) -> tuple[list[SSAValue], TermParser]:
    names: list[tuple[str, int]] = []

    def parse_operand() -> SSAValue:
        operand = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        names.append((operand.operand_name, operand.index))
        return parser.resolve_operand(operand, parser.parse_type())

    def parse_optional_value() -> int | None:
        if (operand := parser.parse_optional_unresolved_operand()) is None:
            return None
        if (name := (operand.operand_name, operand.index)) not in names:
            parser.raise_error("a check can use only the operands that it lists", operand.span)
        return names.index(name)

    operands = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_operand)
    return operands, TermParser(parser, parse_optional_value)


def _print_operands(printer: Printer, operands: Sequence[SSAValue]) -> TermFormatter:
    names: list[str] = []

    def print_operand(operand: SSAValue) -> None:
        names.append(f"%{printer.print_ssa_value(operand)}")
        printer.print_string(": ")
        printer.print_attribute(operand.type)

    with printer.in_parens():
        printer.print_list(operands, print_operand)
    return TermFormatter(lambda number: names[number] if number < len(names) else f"v{number}")


def _verify_terms(op: Operation, condition: Condition, atoms: Callable[[], Iterator[Atom]]) -> None:
    quantifiers = [part for part in subconditions(condition) if isinstance(part, ForAll)]
    counters = max((len(quantifier.limits) for quantifier in quantifiers), default=0)
    types = op.operand_types
    for atom in atoms():
        if atom.kind == "counter" and atom.subject >= counters:
            raise VerifyException(f"no 'all' binds the counter k{atom.subject}")
        if (atom.kind == "value" or atom.kind in READS) and (fault := fault_in(atom, types)):
            raise VerifyException(fault)
    if len(quantifiers) > 1:
        raise VerifyException("a condition can hold only one 'all'")


@irdl_op_definition
class RequireOp(IRDLOperation):
    """Fails unless its condition holds over unbounded integers.

    It guards the next op that is named `op` and takes all of its operands. With `nested`, it
    guards the op at that position in the region of its block's terminator, where no check can
    stand. Nor can one stand in a `vector.mask`, so an op in there counts as the next.
    `at` is where the guarded op stood when the check was made.
    """

    name = "check.require"

    arguments = var_operand_def()
    condition = prop_def(ConditionAttr)
    values = prop_def(ValuesAttr)
    kind = prop_def(StringAttr)
    reason = prop_def(StringAttr)
    detail = prop_def(StringAttr)
    op_name = prop_def(StringAttr, prop_name="op")
    nested = opt_prop_def(IntegerAttr[I64])
    at = opt_prop_def(FileLineColLoc)

    @property
    def requirement(self) -> Requirement:
        return Requirement(
            self.condition.data,
            self.kind.data,
            self.reason.data,
            self.detail.data,
            self.values.data,
        )

    def guarded_op(self) -> Operation | None:
        """None if a pass has erased or moved it."""
        if self.nested is None:
            candidates = map(unmasked, _following(self))
        else:
            terminator = self.parent and self.parent.last_op
            inner = (op for region in terminator.regions for op in region.ops) if terminator else ()
            candidates = islice(inner, number := max(self.nested.value.data, 0), number + 1)
        return next(filter(self._guards, candidates), None)

    def _guards(self, op: Operation) -> bool:
        if isinstance(op, RequireOp) or name_of(op) != self.op_name.data:
            return False
        operands = set(self.operands)
        if op.name.startswith("vector."):
            # Its checks also read vscale, and the sizes from which its masks were made.
            operands = {each for each in operands if is_memref(each.type) or is_tensor(each.type)}
        return operands <= set(op.operands)

    def reports_with(self, other: Operation | None) -> bool:
        """Whether the two make one failure, as the checks of each index of an access do."""
        shared = ("reason", "op", "nested", "at")
        return isinstance(other, RequireOp) and all(
            self.properties.get(name) == other.properties.get(name) for name in shared
        )

    def verify_(self) -> None:
        if self.kind.data not in KINDS:
            raise VerifyException(f"'{self.kind.data}' is none of the kinds {', '.join(KINDS)}")
        _verify_terms(self, self.condition.data, self.requirement.atoms)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, terms = _parse_operands(parser)
        properties: dict[str, Attribute] = {"condition": ConditionAttr(terms.condition())}
        parser.parse_keyword("else")
        properties["values"] = ValuesAttr(terms.named_terms())
        attributes = parser.parse_optional_attr_dict()
        properties |= {name: attributes.pop(name) for name in _IN_DICTIONARY if name in attributes}
        return cls.create(operands=operands, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        terms = _print_operands(printer, self.operands)
        printer.print_string(f" {terms.condition(self.condition.data)}")
        printer.print_string(f" else {terms.named_terms(self.values.data)}")
        shown = {name: self.properties[name] for name in _IN_DICTIONARY if name in self.properties}
        printer.print_op_attributes(shown | self.attributes)


def unmasked(op: Operation) -> Operation:
    """The op inside a `vector.mask`. Any other op is itself."""
    return next(iter(op.regions[0].ops), op) if op.name == "vector.mask" and op.regions else op


def _following(op: Operation) -> Iterator[Operation]:
    following = op.next_op
    while following is not None:
        yield following
        following = following.next_op


@irdl_op_definition
class HoldsOp(IRDLOperation):
    """Whether its condition holds over unbounded integers. It picks a loop's unchecked copy."""

    name = "check.holds"

    arguments = var_operand_def()
    condition = prop_def(ConditionAttr)
    result = result_def(i1)

    traits = traits_def(MemoryReadEffect())

    def __init__(self, operands: Sequence[SSAValue], condition: Condition) -> None:
        super().__init__(
            operands=[operands],
            properties={"condition": ConditionAttr(condition)},
            result_types=[i1],
        )

    def verify_(self) -> None:
        _verify_terms(self, self.condition.data, lambda: atoms_of(self.condition.data))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, terms = _parse_operands(parser)
        op = cls(operands, terms.condition())
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        terms = _print_operands(printer, self.operands)
        printer.print_string(f" {terms.condition(self.condition.data)}")
        printer.print_op_attributes(self.attributes)


Check = Dialect("check", [RequireOp, HoldsOp], [ConditionAttr, ValuesAttr])
