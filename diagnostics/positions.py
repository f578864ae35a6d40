"""Where an op stands in its source text.

The parser ties each op's position to that op's own location object, outside attribute equality.
So positions print nothing, and follow an op through `clone` and through any pass that hands
`op.location` on.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects.builtin import ArrayAttr, CallSiteLoc, FileLineColLoc, FusedLoc, NameLoc
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

_SPAN = "_xdsl_verify_span"
_RESULT_NAME = re.compile(r"(%[\w$.-]+)\s*(?::\s*(\d+))?")


@dataclass(frozen=True)
class Position:
    """A one-based line and column. It prints as `file:line:column`."""

    file: str
    line: int
    column: int
    source: "Source | None" = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    @property
    def source_line(self) -> str | None:
        return None if self.source is None else self.source.line(self.line)


@dataclass(eq=False)
class Source:
    """The text of one input. `line_offset` counts the lines before it in a split file."""

    name: str
    text: str = field(repr=False)
    line_offset: int = 0

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        column = offset - self._line_starts[line - 1] + 1
        return Position(self.name, line + self.line_offset, column, self)

    def line(self, number: int) -> str:
        start = self._line_starts[number - self.line_offset - 1]
        end = self.text.find("\n", start)
        return self.text[start : len(self.text) if end < 0 else end].removesuffix("\r")


def record_position(op: Operation, source: Source, start: int, name: int, end: int) -> None:
    """Note that `op` is `source.text[start:end]` and that its name begins at offset `name`.

    Call it after `op.location` has its final value.
    """
    op.location = copy(op.location)
    vars(op.location)[_SPAN] = (source, start, name, end)


def position_of(op: Operation) -> Position | None:
    """Where the op's name stands in the text it was parsed from, or else its `loc(...)`."""
    if (span := vars(op.location).get(_SPAN)) is None:
        return origin_of(op)
    source, _, name, _ = span
    return source.position(name)


def source_text_of(op: Operation, limit: int) -> str | None:
    """The first `limit` characters of the op as it was written."""
    if (span := vars(op.location).get(_SPAN)) is None:
        return None
    source, start, _, end = span
    return source.text[start : min(end, start + limit)]


def source_name_of(value: SSAValue) -> str:
    """The value's name as it was written. xDSL's own hint forgets numbers and their suffixes."""
    span = vars(value.op.location).get(_SPAN) if isinstance(value, OpResult) else None
    if span is not None and isinstance(value, OpResult):
        source, start, name, _ = span
        names = [
            f"{group}#{number}" if size else group
            for group, size in _RESULT_NAME.findall(source.text, start, name)
            for number in range(int(size or 1))
        ]
        if len(names) == len(value.op.results):
            return names[value.index]
    return f"%{value.name_hint or '_'}"


def origin_of(op: Operation) -> Position | None:
    """The innermost file position in the op's `loc(...)`: the line of the user's model."""
    return position_in(op.location)


def position_in(location: Attribute) -> Position | None:
    return next(call_stack_in(location), None)


def call_stack_in(location: Attribute) -> Iterator[Position]:
    """The file positions in a location: the innermost first, then each call that led to it."""
    pending, known = [location], dict[int, bool]()
    while pending:
        if isinstance(location := pending.pop(), FileLineColLoc):
            yield Position(location.filename.data, location.line.data, location.column.data)
        parts = [part for part in _parts_of(location) if _has_position(part, known)]
        pending += parts[:1] if isinstance(location, FusedLoc) else reversed(parts)


def _parts_of(location: Attribute) -> Sequence[Attribute]:
    match location:
        case NameLoc():
            return [location.location]
        case CallSiteLoc():
            return [location.callee, location.caller]
        case FusedLoc() if isa(location.locations, ArrayAttr):
            return location.locations.data
        case _:
            return ()


def _has_position(location: Attribute, known: dict[int, bool]) -> bool:
    """Remembered, since through aliases a short text can hold one location exponentially often."""
    pending = [location]
    while id(location) not in known:
        parts = _parts_of(last := pending[-1])
        if unknown := [part for part in parts if id(part) not in known]:
            pending += unknown
        else:
            is_file = isinstance(pending.pop(), FileLineColLoc)
            known[id(last)] = is_file or any(known[id(part)] for part in parts)
    return known[id(location)]
