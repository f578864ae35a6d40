"""A program at each stage of a pipeline: from files, from xDSL passes, or from a command.

A stage is made only when it is asked for, since a sound pipeline needs just its two ends.
"""

import re
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, ParseError, VerifyException
from xdsl.utils.lexer import Span

from ...diagnostics import Diagnostic, Note
from ...diagnostics.positions import Source
from ...frontend import parse
from ...frontend.processes import Done, ToolStopped
from ...verifiers.static import verify
from .command import Command, TypedPass

_QUOTED_LINES = 8
_SIGKILL = 9
"""What a system that is short of memory sends, whatever the pass does."""
_REFUSAL = re.compile(r"^\S*(Diagnostic|PassFailed|Verify)Exception\b", re.MULTILINE)


@dataclass(frozen=True)
class NoProgram:
    """Why a stage has no well-formed program."""

    kind: Literal["malformed", "crashed", "refused", "unreadable"]
    """The first two are the fault of a pass. A pass may refuse a program, and say why."""
    errors: Sequence[Diagnostic]
    is_of_command: bool = False
    """Whether the tool fails so without any pass, as on a wrong flag or an op that it lacks."""


Made = ModuleOp | NoProgram


@dataclass(eq=False)
class Stage:
    """The program after pass `number`, counted from 1. Stage 0 is the input."""

    number: int
    name: str
    """The pass as it was typed, without dashes or options; or a file."""
    make: Callable[[], Made]
    is_pass: bool = True
    next_pass: str | None = None
    """A pass that is known to have followed, and whose result we do not have."""
    knows_op: Callable[[str], bool | None] = lambda name: None
    """Whether its tool has an op of this name registered, or None if there is none to ask."""

    def __str__(self) -> str:
        return f"pass {self.number} ({self.name})" if self.is_pass else self.name

    @property
    def is_broken(self) -> bool:
        """Whether the pipeline failed to make it. One that we cannot read may well be right."""
        return isinstance(self.program, NoProgram) and self.program.kind != "unreadable"

    @cached_property
    def program(self) -> Made:
        """The verified module, or why there is none."""
        made = self.make()
        if isinstance(made, ModuleOp) and (errors := verify(made, allow_unregistered=True)):
            return NoProgram("malformed", errors)
        return made


def read(text: str | bytes, name: str, context: Context | None = None, line: int = 0) -> Made:
    """Parse a stage's text, of which `line` lines of its file come before."""
    try:
        return parse(text, name, allow_unregistered=True, context=context, line_offset=line)
    except ParseError as error:
        span = cast("Span[str]", error.span)
        source = Source(name, span.input.content, line)
        position = source.position(min(span.start, len(source.text)))
        return NoProgram("unreadable", [Diagnostic("syntax", error.msg, position)])


def after_pass(previous: Stage, module_pass: ModulePass, context: Context) -> Stage:
    """The stage that a pass makes of a copy of the previous one."""

    def make() -> Made:
        if isinstance(previous.program, NoProgram):
            return previous.program
        module = previous.program.clone()
        try:
            with redirect_stdout(sys.stderr):
                module_pass.apply(context, module)
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            if isinstance(error, DiagnosticException | VerifyException):
                return NoProgram("refused", [Diagnostic("pass-failed", problem)])
            return NoProgram("crashed", [Diagnostic("pass-crashed", problem)])
        return module

    return Stage(previous.number + 1, module_pass.name, make)


def of_command(command: Command, text: bytes, context: Context | None = None) -> list[Stage]:
    """A stage for each pass of the command, which gets `text` as its input."""
    return [
        Stage(number, each.name, partial(_printed, command, each, number, text, context))
        for number, each in enumerate(command.passes, 1)
    ]


def _printed(
    command: Command, last: TypedPass, number: int, text: bytes, context: Context | None
) -> Made:
    name = f"<after pass {number}>"
    try:
        done = command.run(last.words, text)
        if done.returncode:
            return _failure(command, last, done, text, name, context)
        if not done.stdout.strip():
            return NoProgram("unreadable", [Diagnostic("usage", "the command printed no program")])
        made = read(done.stdout, name, context)
        if isinstance(made, ModuleOp):
            return made
        # The text may be malformed, or hold a dialect of which we can read only the generic form.
        again = command.run(command.without_passes, done.stdout)
        is_text = not done.stdout.startswith(b"ML\xefR") and not {"-t", "--target"} & {
            w.partition("=")[0] for w in last.words
        }
        if again.returncode and is_text:
            return NoProgram("malformed", [_quoted("malformed", "it cannot be read back", again)])
        if flags := command.generic_form:
            generic = read(command.run([*last.words, *flags], text).stdout, name, context)
            return generic if isinstance(generic, ModuleOp) else made
        return made
    except ToolStopped as stop:
        return NoProgram("refused", [Diagnostic(stop.code, stop.message)])


def _failure(
    command: Command,
    last: TypedPass,
    done: Done,
    text: bytes,
    name: str,
    context: Context | None,
) -> NoProgram:
    """Tells a crash, malformed IR and a refusal apart. A tool exits alike on the last two."""
    if (
        last.words != command.without_passes
        and (bare := command.run(command.without_passes, text)).returncode
    ):
        why = _quoted("usage", "it does so without any of its passes too", bare)
        return NoProgram("refused", [why], is_of_command=True)
    # A shell script passes a signal on as 128 plus its number.
    if (number := -done.returncode if done.returncode < 0 else done.returncode - 128) > 0:
        cause = signal.strsignal(number) if number < signal.NSIG else None
        if number == _SIGKILL:
            return NoProgram("refused", [_quoted("killed", "the tool was killed", done)])
        if cause is not None:
            return NoProgram("crashed", [_quoted("pass-crashed", f"the tool died: {cause}", done)])
    failed = _quoted("pass-failed", f"the tool exited with status {done.returncode}", done)
    if flags := command.no_verifier:
        unverified = command.run([*last.words, *flags, *command.generic_form], text)
        if unverified.returncode == 0:
            made = read(unverified.stdout, name, context)
            errors = verify(made, allow_unregistered=True) if isinstance(made, ModuleOp) else []
            return NoProgram("malformed", errors or [failed])
    said = done.stderr.decode(errors="replace")
    if "Traceback" in said and ", in apply\n" in said and not _REFUSAL.search(said):
        return NoProgram("crashed", [_quoted("pass-crashed", "the pass raised an error", done)])
    return NoProgram("refused", [failed])


def _quoted(code: str, message: str, done: Done) -> Diagnostic:
    """With the telling part of what the tool said: the start, or the end of a traceback."""
    said = done.stderr.decode(errors="replace")
    lines = [line[:200] for line in said.splitlines() if line.strip()]
    shown = lines[-_QUOTED_LINES:] if "Traceback" in said else lines[:_QUOTED_LINES]
    return Diagnostic(code, message, notes=tuple(map(Note, shown)))
