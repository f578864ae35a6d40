"""What loading and running a program can raise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from xdsl.ir import Operation

from ..diagnostics import Diagnostic, Position, render_text
from ..dialects.names import name_of


class ExecutorError(Exception):
    """The base of all errors of the executor."""


class MalformedProgram(ExecutorError):
    """The module does not verify."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(render_text, self.diagnostics))


class _AtAnOp(ExecutorError):
    """An error that a `Diagnostic` describes."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic

    @property
    def op_name(self) -> str | None:
        """Such as "memref.load"."""
        return self.diagnostic.op_name

    @property
    def location(self) -> Position | None:
        """Where the op stands in the source."""
        return self.diagnostic.position

    def __str__(self) -> str:
        return render_text(self.diagnostic)


class UnsupportedOp(_AtAnOp):
    """An op, type or external function that the executor cannot run."""


class ExecutionError(_AtAnOp):
    """A run stopped at a limit, or at a fault for which the check was left out."""


class BadResult(ValueError):
    """A user's function gave what its op's types do not allow: no fault of the program's."""


class UndefinedBehavior(Exception):
    """An `executes` function raises it to say that the op has no meaning on these operands.

    The run fails at the op as at a failed check, with the kind "undefined-behavior".
    """


class ArgumentError(ExecutorError):
    """A call does not fit the function's signature, or there is no such function."""


class NoSuchFunction(ArgumentError, KeyError):
    """The program has no function of that name."""

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True)
class Frame:
    """An op that was running, in `function`, with the loop variables around it."""

    function: str | None
    location: Position | None
    loops: tuple[tuple[str, int], ...] = field(default=())


class CheckFailure(_AtAnOp):
    """A failed check, or a failed `cf.assert` (whose `kind` is "assert")."""

    def __init__(
        self,
        diagnostic: Diagnostic,
        reason: str,
        detail: str,
        values: dict[str, int],
        stack: Sequence[Frame],
    ) -> None:
        super().__init__(diagnostic)
        self.args = diagnostic, reason, detail, values, stack
        self.kind = diagnostic.code
        self.reason = reason
        self.detail = detail
        """The values in words, such as "index 50 in dimension 0 of size 50"."""
        self.values = values
        self.stack = tuple(stack)
        """The failed op, then each call that led to it."""


def unsupported(op: Operation, why: str) -> NoReturn:
    """Refuse to run the op."""
    raise UnsupportedOp(Diagnostic.at(op, "unsupported", f"cannot run {name_of(op)}: {why}"))
