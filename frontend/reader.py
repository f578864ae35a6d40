"""xDSL's parser, made to record positions, to limit nesting and to fail only with a message."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Self

from xdsl.context import Context
from xdsl.dialects.builtin import UNKNOWN_LOC, IntegerAttr, ModuleOp, UnregisteredOp, i1, i64
from xdsl.ir import Attribute, AttributeInvT, Operation, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import DiagnosticException, MultipleSpansParseError, ParseError
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ..diagnostics.positions import Source, record_position
from ..dialects.mlir import EXTENDED_DIALECTS
from ..dialects.mlir.history import RENAMED, replacement_hint
from ..dialects.mlir.nesting import check_nesting
from .attributes import AttributeReader
from .contexts import add_missing_dialects
from .errors import brief
from .lexer import Lexer, decode

LINE_OFFSET = ContextVar("line_offset", default=0)
"""The number of lines before the text that is about to be parsed."""
_NEWER_PROPERTY = re.compile(r"<\{|(?:alignment|nontemporal) *[=(]")


class _Values(dict[str, tuple[SSAValue, ...]]):
    """xDSL copies the values in scope at every region, which is quadratic. We drop the new ones."""

    def copy(self) -> Self:
        return self


def _implied_ops(op: Operation) -> Iterator[Operation]:
    """The terminators and bodies that the op's syntax leaves out, and that have no position yet."""
    for region in op.regions:
        for block in region.blocks:
            nested = block.last_op
            while nested is not None and nested.location is UNKNOWN_LOC:
                yield nested
                nested = nested.prev_op


class Reader(AttributeReader):
    """The parser behind `parse`, and behind `Parser(ctx, ...)` once `ctx` has our dialects."""

    is_strict = True
    """Affine maps are read as MLIR reads them, even where xDSL accepts more or folds less."""
    was_generic = False
    """Whether the latest op was written in generic form."""

    def __init__(self, ctx: Context, input: str | bytes, name: str = "<unknown>") -> None:
        text = decode(input, name)
        super().__init__(ctx, "", name)
        self._lexer = Lexer(replace(self.lexer.input, content=text))
        try:
            self.read_with(self._lexer)
        except ParseError as error:
            raise brief(error) from None
        self._start_attributes()
        add_missing_dialects(ctx)
        self.ssa_values = _Values()
        self._source = Source(name, text, LINE_OFFSET.get())
        self._open_ops: list[Span[str]] = []
        self._region_depth = 0
        self._early_uses: dict[str, Span[str]] = {}

    def error_in_op(self, cause: Exception) -> ParseError:
        """`cause`, placed at the op that was being read."""
        span = self._open_ops[-1] if self._open_ops else self.current_token.span
        reason = str(cause) or type(cause).__name__
        subject = f"cannot read {span.text}: " if self._open_ops else ""
        return brief(ParseError(span, subject + reason))

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        try:
            return super().parse_module(allow_implicit_module)
        except ParseError as error:
            at_end = error.span.start >= self.lexer.input.len
            if error.msg.startswith("values used but not defined"):
                error.span = self._early_uses[next(iter(self.forward_ssa_references))]
            elif at_end and error.msg == "Could not parse entire input!" and allow_implicit_module:
                return ModuleOp([])
            elif at_end and not isinstance(error, MultipleSpansParseError):
                error.msg = f"the file ends too early: {error.msg}"
            raise brief(error) from None
        except DiagnosticException:
            raise
        except Exception as error:  # An op's own `parse` may fail in any way.
            raise self.error_in_op(error) from error

    def parse_op_result_list(self) -> list[tuple[Span[str], int]]:
        results = super().parse_op_result_list()
        for span, count in results:
            if count == 0:
                self.raise_error(f"{span.text} must name at least one result", span)
        self._open_ops.append(self.current_token.span)
        return results

    def get_op_by_name(self, name: str) -> type[Operation]:
        span = self._open_ops[-1]
        cls = self.ctx.get_optional_op(name, dialect_stack=self.dialect_stack)
        is_generic = span.text != name
        if cls is None or issubclass(cls, UnregisteredOp):
            # xDSL's own tools pass an unknown op in generic form along as it is.
            if name in RENAMED and (self.is_strict or cls is None or not is_generic):
                return self.get_op_by_name(RENAMED[name])
            complaint = f"Operation {name} is not registered"
            if cls is None:
                self.raise_error(complaint + replacement_hint(name), span)
            if not is_generic:
                advice = replacement_hint(name) or ", so only its generic form can be read"
                self.raise_error(complaint + advice, span)
        return cls

    def parse_operation(self) -> Operation:
        start = self.pos
        op = super().parse_operation()
        name = self._open_ops.pop().start
        self.was_generic = self._source.text[name] == '"'
        for placed in (op, *_implied_ops(op)):
            record_position(placed, self._source, start, name, self._lexer.previous_end)
        return op

    def parse_optional_attr_dict(self) -> dict[str, Attribute]:
        """Releases after MLIR 22 print some properties before the dictionary, not in it."""
        entries: dict[str, Attribute] = {}
        while self.dialect_stack[-1:] and self.dialect_stack[-1] in EXTENDED_DIALECTS:
            if not _NEWER_PROPERTY.match(self._source.text, self.pos):
                break
            if name := self.parse_optional_identifier():
                is_assigned = self.parse_optional_punctuation("=")
                with nullcontext() if is_assigned else self.in_parens():
                    value = self.parse_optional_boolean()
                    entries[name] = (
                        IntegerAttr(self.parse_integer(), i64)
                        if value is None
                        else IntegerAttr(value, i1)
                    )
            else:
                entries |= self.parse_optional_properties_dict()
        return entries | super().parse_optional_attr_dict()

    def _in_written_module(self) -> bool:
        return any(span.text.strip('"') in ("module", ModuleOp.name) for span in self._open_ops[:1])

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        if self.current_token.kind is not MLIRTokenKind.L_BRACE:
            return None
        # The outermost module does not count, since printing adds it where the file has none.
        depth = self._region_depth + (not self._in_written_module())
        check_nesting(self, depth, "regions are")
        outer_values = len(self.ssa_values)
        self._region_depth += 1
        region = super().parse_optional_region(arguments)
        self._region_depth -= 1
        while len(self.ssa_values) > outer_values:
            self.ssa_values.popitem()
        return region

    def resolve_operand(
        self, operand: UnresolvedOperand, type: AttributeInvT
    ) -> SSAValue[AttributeInvT]:
        name = operand.operand_name
        if name not in self.ssa_values and name not in self.forward_ssa_references:
            self._early_uses[name] = operand.span
        return super().resolve_operand(operand, type)

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        argument = super().parse_optional_argument(expect_type)
        if argument and not expect_type:
            self.parse_optional_location()
        return argument


def read_module(ctx: Context, text: str | bytes, name: str, line_offset: int) -> ModuleOp:
    """Parse `text`, which starts after `line_offset` lines of the file `name`."""
    reset = LINE_OFFSET.set(line_offset)
    try:
        reader = Reader(ctx, text, name)
        try:
            return reader.parse_module()
        except DiagnosticException as error:
            raise reader.error_in_op(error) from None
    except ParseError as error:
        error.span = replace(error.span, line_offset=line_offset)
        raise
    finally:
        LINE_OFFSET.reset(reset)
