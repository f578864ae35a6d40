"""Diagnostics as text for people and as JSON for programs."""

import json
import re
from typing import Any

from .diagnostic import Diagnostic
from .positions import Position

REPORT_VERSION = 1
EXCERPT_WIDTH = 160

# Control characters, line separators, and the marks that change the direction of text.
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
)


def printable(text: str) -> str:
    """`text` on one line, with no character that a terminal would obey."""
    return _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], text)


def render_text(diagnostic: Diagnostic) -> str:
    """The error, its source line with a caret, and its notes, as a compiler prints them."""
    headline = f"error: {diagnostic.message} [{diagnostic.code}]"
    lines = _entry(diagnostic.position, headline)
    for note in diagnostic.notes:
        lines += _entry(note.position, f"note: {note.message}")
    return "\n".join(lines)


def _entry(position: Position | None, text: str) -> list[str]:
    if position is None:
        return [printable(text)]
    return [printable(f"{position}: {text}"), *_excerpt(position)]


def _excerpt(position: Position) -> list[str]:
    if (line := position.source_line) is None:
        return []
    # A line can hold megabytes of weights: show a window around the column.
    column = position.column - 1
    start = 0 if column < EXCERPT_WIDTH else column - EXCERPT_WIDTH // 2
    end = start + EXCERPT_WIDTH
    before = ("..." if start else "") + printable(line[start:column]).expandtabs(4)
    after = printable(line[column:end]) + ("..." if end < len(line) else "")
    number = f"{position.line:>5}"
    return [f"{number} | {before}{after}", f"{' ' * len(number)} | {' ' * len(before)}^"]


def position_as_json(position: Position | None) -> dict[str, Any] | None:
    if position is None:
        return None
    return {"file": position.file, "line": position.line, "column": position.column}


def as_json(diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "code": diagnostic.code,
        "message": diagnostic.message,
        "op": diagnostic.op_name,
        "function": diagnostic.function,
        "location": position_as_json(diagnostic.position),
        "notes": [
            {"message": note.message, "location": position_as_json(note.position)}
            for note in diagnostic.notes
        ],
    }


def render_report(**fields: Any) -> str:
    """One JSON document, marked with the version of the report format."""
    return json.dumps({"version": REPORT_VERSION, **fields}, indent=2)
