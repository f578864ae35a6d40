"""A program at each stage of a pipeline, or the reason why there is none.

A stage is made only when it is asked for, since a sound pipeline needs just its two ends.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, ParseError, VerifyException
from xdsl.utils.lexer import Span

from ...diagnostics import Diagnostic
from ...diagnostics.positions import Source
from ...frontend import mlir_context, parse
from ...verifiers.static import verify
from .evidence import is_evidence, is_no_crash


@dataclass(frozen=True)
class NoProgram:
    """Why a stage has no well-formed program."""

    kind: Literal["malformed", "crashed", "refused", "unreadable"]
    """The first two are the fault of a pass. A pass may refuse a program, and say why. What we
    cannot read, or reject without being sure, may well be right."""
    errors: Sequence[Diagnostic]
    is_of_command: bool = False
    """Whether no one pass is the cause, as on a wrong flag or an op that the tool lacks."""


Made = ModuleOp | NoProgram


@dataclass(eq=False)
class Stage:
    """The program after pass `number`, counted from 1. Stage 0 is the input."""

    number: int
    name: str
    """The pass as it was typed, without dashes or options; or a file."""
    make: Callable[[], Made]
    """Gives a module only if it is `verified`."""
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
        return self.make()


def verified(
    made: Made, ignore: Collection[str] = (), counts: Callable[[Diagnostic], bool] = is_evidence
) -> Made:
    """The module if it has no static error. It is called malformed only for one that `counts`."""
    if isinstance(made, NoProgram):
        return made
    errors = verify(made, allow_unregistered=True, ignore=ignore)
    if not errors:
        return made
    if certain := list(filter(counts, errors)):
        return NoProgram("malformed", certain)
    doubt = "our verifier rejects what may be valid"
    return NoProgram("unreadable", [replace(e, message=f"{doubt}: {e.message}") for e in errors])


def of_module(module: ModuleOp, ignore: Collection[str] = ()) -> Made:
    """A module in memory. The classes of its ops are the user's own, so their verifiers count."""
    return verified(module, ignore, is_no_crash)


def syntax_error(error: ParseError, line: int = 0) -> NoProgram:
    """For a text of which `line` lines of its file come before."""
    span = cast("Span[str]", error.span)
    source = Source(span.input.name, span.input.content, line)
    position = source.position(min(span.start, len(source.text)))
    return NoProgram("unreadable", [Diagnostic("syntax", error.msg, position)])


def parsed(text: str | bytes, name: str, context: Context | None = None, line: int = 0) -> Made:
    """Not yet verified. `line` lines of its file come before the text."""
    try:
        return parse(text, name, allow_unregistered=True, context=context, line_offset=line)
    except ParseError as error:
        return syntax_error(error, line)


def read(
    text: str | bytes,
    name: str,
    context: Context | None = None,
    line: int = 0,
    ignore: Collection[str] = (),
) -> Made:
    """Parse and verify a stage's text."""
    made = verified(parsed(text, name, context, line), ignore)
    if isinstance(made, NoProgram) and made.kind == "unreadable" and context is None:
        # Ops in generic form can be read without xDSL's dialects, some of which reject valid MLIR.
        again = verified(parsed(text, name, mlir_context(), line), ignore)
        if isinstance(again, ModuleOp):
            return again
    return made


def after_pass(
    previous: Stage, module_pass: ModulePass, context: Context, ignore: Collection[str] = ()
) -> Stage:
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
            refusals = DiagnosticException | VerifyException | NotImplementedError
            if isinstance(error, refusals | MemoryError | RecursionError):
                return NoProgram("refused", [Diagnostic("pass-failed", problem)])
            return NoProgram("crashed", [Diagnostic("pass-crashed", problem)])
        return of_module(module, ignore)

    def knows_op(name: str) -> bool:
        op_class = context.get_optional_op(name)
        return op_class is not None and not issubclass(op_class, UnregisteredOp)

    return Stage(previous.number + 1, module_pass.name, make, knows_op=knows_op)
