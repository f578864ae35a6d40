"""An error as data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ..dialects.names import name_of
from .positions import Position, call_stack_in, position_of


@dataclass(frozen=True)
class Note:
    """A remark that belongs to an error, and may point at a related op."""

    message: str
    position: Position | None = None

    @classmethod
    def at(cls, op: Operation, message: str) -> Self:
        return cls(message, position_of(op))


@dataclass(frozen=True)
class Diagnostic:
    """One error. `code` is stable across releases; `message` is for people."""

    code: str
    message: str
    position: Position | None = None
    op_name: str | None = None
    function: str | None = None
    notes: tuple[Note, ...] = ()
    op: Operation | None = field(default=None, compare=False, repr=False)

    @classmethod
    def at(cls, op: Operation, code: str, message: str, notes: Sequence[Note] = ()) -> Self:
        position = position_of(op)
        origin, *callers = list(call_stack_in(op.location)) or [None]
        if origin not in (None, position):
            notes = [*notes, Note("the op comes from here", origin)]
        notes = [*notes, *(Note("called from here", caller) for caller in callers)]
        return cls(code, message, position, name_of(op), symbol_around(op), tuple(notes), op)

    def __str__(self) -> str:
        return f"{self.position or '<unknown>'}: error: {self.message} [{self.code}]"


def symbol_around(op: Operation | None) -> str | None:
    """The name of the nearest symbol around `op`, or of `op` itself, modules aside."""
    while op is not None:
        name = op.get_attr_or_prop("sym_name")
        if isinstance(name, StringAttr) and not isinstance(op, ModuleOp):
            return name.data
        op = op.parent_op()
    return None
