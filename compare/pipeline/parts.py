"""The parts of a file that a tool reads with `--split-input-file`."""

import re
from dataclasses import dataclass

_COMMENT_OR_BLANK = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|//[^\r\n]*)*+")


@dataclass(frozen=True)
class Part:
    """One program in a file."""

    text: bytes
    line_offset: int = 0
    """The number of lines before it."""

    @property
    def is_empty(self) -> bool:
        """Whether it holds only comments."""
        return _COMMENT_OR_BLANK.fullmatch(self.text) is not None

    @property
    def line(self) -> int:
        """Where its first op stands in the file."""
        opening = _COMMENT_OR_BLANK.match(self.text)
        return self.line_offset + 1 + (opening[0].count(b"\n") if opening else 0)


def parts_of(content: bytes, marker: str | None) -> list[Part]:
    """As in MLIR and xDSL, the marker splits wherever it stands. Without one, there is one part."""
    if marker is None:
        return [Part(content)]
    parts: list[Part] = []
    line_offset = 0
    for text in re.split(re.escape(marker.encode()) + rb"[^\r\n]*", content):
        parts.append(Part(text, line_offset))
        line_offset += text.count(b"\n")
    return [part for part in parts if not part.is_empty] or parts[:1]
