"""The message of a lowered check, in MLIR's four lines: writing it and reading it back."""

import re
from dataclasses import dataclass
from textwrap import shorten

from xdsl.ir import Operation

from ..dialects.names import name_of
from .positions import Position, source_name_of, source_text_of

HEADLINE = "ERROR: Runtime op verification failed"
_OP_WIDTH = 200
_POSITION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)')
_MESSAGE = re.compile(rf"{HEADLINE}\n(?:(.*)\n)??\^ (.*)\nLocation: (.*)", re.DOTALL)
_OP_NAME = re.compile(r'(?:%[^=]*= *)?"?([\w.$]+)')


def op_text(op: Operation) -> str:
    """The op on one short line, as it was written if that is known, without its body."""
    text = source_text_of(op, 4 * _OP_WIDTH) or ""
    if op.regions:
        text = text.partition("\n")[0].rstrip().removesuffix("{")
    if name_of(op) not in text:
        operands = ", ".join(map(source_name_of, op.operands))
        text = f"{name_of(op)} {operands} : {', '.join(map(str, op.operand_types))}"
    return (
        shorten(text, _OP_WIDTH, placeholder=" ...")
        if len(text) > _OP_WIDTH
        else " ".join(text.split())
    )


def _quoted(position: Position) -> str:
    file = position.file.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{file}":{position.line}:{position.column}'


@dataclass(frozen=True)
class AssertMessage:
    op: str | None
    """The op's text, which `verbose-level=0` leaves out."""
    reason: str
    position: Position | None
    origin: Position | None = None
    """The line of the user's model that the op comes from."""

    def __str__(self) -> str:
        place = "unknown" if self.position is None else _quoted(self.position)
        if self.origin not in (None, self.position):
            assert self.origin is not None
            place = f"callsite({place} at {_quoted(self.origin)})"
        op = "" if self.op is None else f"{self.op}\n"
        return f"{HEADLINE}\n{op}^ {self.reason}\nLocation: loc({place})"

    @property
    def op_name(self) -> str | None:
        name = _OP_NAME.match(self.op or "")
        return name[1] if name else None

    @staticmethod
    def read(text: str) -> "AssertMessage | None":
        """The parts of a message of ours or of MLIR's; None for any other text."""
        if (parts := _MESSAGE.fullmatch(text)) is None:
            return None
        positions = [
            Position(re.sub(r"\\(.)", r"\1", file), int(line), int(column))
            for file, line, column in _POSITION.findall(parts[3])
        ]
        return AssertMessage(parts[1], parts[2], *(positions[:2] or [None]))
