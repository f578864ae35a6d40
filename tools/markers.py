"""MLIR's `// expected-error {{text}}` comments, and how a file's errors differ from them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..diagnostics import Diagnostic, Position
from ..diagnostics.positions import Source

_MARKER = re.compile(
    r"//.*?(?P<marker>expected-(?P<kind>error|warning|remark|note)(?P<regex>-re)?) *"
    r"(?:@(?P<place>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)


@dataclass(frozen=True)
class Marker:
    """One `expected-...` comment, and the line of which it speaks."""

    kind: str
    line: int | None
    text: str
    pattern: re.Pattern[str]
    position: Position


def markers_in(source: Source) -> list[Marker]:
    """It raises `re.error` for a bad regular expression."""
    if "expected-" not in source.text:
        return []
    found = [
        (match, source.position(match.start("marker"))) for match in _MARKER.finditer(source.text)
    ]
    marked = {position.line for _, position in found}
    return [
        Marker(
            match["kind"],
            _target(match["place"], position.line, marked),
            match["text"],
            _pattern(match["text"], is_regex=bool(match["regex"])),
            position,
        )
        for match, position in found
    ]


def _target(place: str | None, line: int, marked: set[int]) -> int | None:
    if place not in ("above", "below"):
        return None if place == "unknown" else line + int(place or 0)
    while line in marked:
        line += 1 if place == "below" else -1
    return line


def _pattern(text: str, is_regex: bool) -> re.Pattern[str]:
    """In `expected-error-re`, what stands in inner braces is a regular expression."""
    parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
    return re.compile(
        "".join(f"(?:{part})" if odd % 2 else re.escape(part) for odd, part in enumerate(parts))
    )


def surprises(markers: Sequence[Marker], errors: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """Each error that no marker expects, then each marker that nothing met. Notes need none."""
    waiting: dict[tuple[str, int | None], list[Marker]] = defaultdict(list)
    for marker in markers:
        waiting[marker.kind, marker.line].append(marker)

    def meets(kind: str, position: Position | None, text: str) -> bool:
        candidates = waiting[kind, position and position.line]
        met = next((marker for marker in candidates if marker.pattern.search(text)), None)
        if met is not None:
            candidates.remove(met)
        return met is not None

    for error in errors:
        if not meets("error", error.position, f"{error.message} [{error.code}]"):
            yield replace(error, message=f"unexpected error: {error.message}")
        for note in error.notes:
            meets("note", note.position, note.message)
    for unmet in waiting.values():
        for marker in unmet:
            message = f'expected {marker.kind} "{marker.text}" was not produced'
            yield Diagnostic("unmet-expectation", message, marker.position)
