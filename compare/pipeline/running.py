"""The stages that a command makes of a program.

We read the text as it is if we can. If not, the tool prints it in generic form. A stage is blamed
only on evidence: the tool dies or rejects its own output, or that breaks a rule that we own.
"""

import re
import signal
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ParseError

from ...diagnostics import Diagnostic, Note
from ...frontend import mlir_context, new_context, parse_printed
from ...frontend.processes import Done, ToolStopped
from .command import Command, TypedPass
from .evidence import is_evidence
from .stages import Made, NoProgram, Stage, parsed, syntax_error, verified

_QUOTED_LINES = 8
_FROM_OUTSIDE = (
    signal.SIGKILL,
    signal.SIGINT,
    signal.SIGHUP,
    signal.SIGPIPE,
    signal.SIGXCPU,
    signal.SIGXFSZ,
)
"""What a user or a limit of the system sends, whatever the pass does."""
_OUT_OF_MEMORY = re.compile(rb"out of memory|bad_alloc|^MemoryError|^RecursionError", re.MULTILINE)
_REFUSAL = re.compile(
    rb"^(\S*(Diagnostic|PassFailed|Verify)Exception|NotImplementedError)\b", re.MULTILINE
)
_OUTERMOST_MODULE = re.compile(rb'^"?(builtin\.)?module\b', re.MULTILINE)


def stages_of(
    command: Command, text: bytes, name: str, line: int = 0, ignore: Collection[str] = ()
) -> list[Stage]:
    """The program in `text`, and a stage for each pass. `line` lines of its file come before."""
    run = _Pipeline(command, text, name, line, ignore)
    stages = [Stage(0, name, lambda: run.original, is_pass=False)]
    for number, each in enumerate(command.passes, 1):
        make = partial(run.after, each, number)
        stages.append(Stage(number, each.name, make, knows_op=command.knows_op))
    return stages


class _Pipeline:
    """One command on one program."""

    def __init__(
        self, command: Command, text: bytes, name: str, line: int, ignore: Collection[str]
    ) -> None:
        self._command = command
        self._text = text
        self._name = name
        self._line = line
        self._ignore = ignore
        self._needs_generic_form = False

    @cached_property
    def _context(self) -> Context:
        if self._command.family == "mlir":
            return mlir_context()
        return new_context(allow_unregistered=True)

    def _verified(self, made: Made) -> Made:
        """For a program that the tool has accepted. If MLIR's own verifier did, it is valid."""
        is_mlir = self._command.family == "mlir"
        return verified(made, self._ignore, lambda error: not is_mlir and is_evidence(error))

    @cached_property
    def original(self) -> Made:
        ours = verified(parsed(self._text, self._name, self._context, self._line), self._ignore)
        if isinstance(ours, ModuleOp) or self._command.family is None:
            return ours
        try:
            done = self._in_generic_form([*self._command.verifier, *self._command.locations])
        except ToolStopped as stop:
            return _stopped(stop)
        if done.returncode:
            if ours.kind == "malformed":
                return ours
            why = self._quoted("usage", f"it cannot read {self._name}", done)
            return NoProgram("refused", [why], is_of_command=True)

        self._needs_generic_form = True
        try:
            module = parse_printed(
                done.stdout,
                f"<{self._name} in generic form>",
                self._context,
                source=self._text,
                source_name=self._name,
                line_offset=self._line,
            )
        except ParseError as error:
            return syntax_error(error)
        return self._verified(module)

    def _in_generic_form(self, words: Sequence[str]) -> Done:
        """The result goes through a file, which keeps it apart from all else that is printed."""
        with TemporaryDirectory(prefix="xdsl-verify-") as folder:
            path = Path(folder, "result.mlir")
            flags = [*self._command.generic_form, "-o", str(path)]
            done = self._command.run([*words, *flags], self._text)
            if path.exists():
                done.stdout = path.read_bytes()
        return done

    def after(self, last: TypedPass, number: int) -> Made:
        """The program after a pass."""
        try:
            return self._after(last, f"<after pass {number}>")
        except ToolStopped as stop:
            return _stopped(stop)

    def _after(self, last: TypedPass, name: str) -> Made:
        command = self._command
        done = command.run(last.words, self._text)
        if done.returncode:
            return self._failure(last, done, name)
        if not done.stdout.strip():
            return NoProgram("unreadable", [Diagnostic("usage", "the command printed no program")])

        # A pass may print IR too, and all of it together may well parse.
        is_cluttered = len(_OUTERMOST_MODULE.findall(done.stdout)) > 1
        made = None
        if command.family is None or not (self._needs_generic_form or is_cluttered):
            made = self._verified(parsed(done.stdout, name, self._context))
            if isinstance(made, ModuleOp) or command.family is None:
                return made

        generic = self._in_generic_form(last.words)
        if generic.returncode:
            why = self._quoted("usage", "the command cannot print it in generic form", generic)
            return made or NoProgram("unreadable", [why])
        made = self._verified(parsed(generic.stdout, name, self._context))
        if isinstance(made, ModuleOp) or made.kind == "malformed":
            return made
        return self._rejection_of(generic.stdout) or made

    def _rejection_of(self, printed: bytes) -> NoProgram | None:
        """If the tool cannot read what a pass has made, though it can read what it prints else."""
        command = self._command
        again = command.run(command.verifier, printed)
        if again.returncode != 1:
            return None
        unchanged = self._in_generic_form(command.without_passes)
        if unchanged.returncode or command.run(command.verifier, unchanged.stdout).returncode:
            return None
        return NoProgram("malformed", [_quoted("malformed", "it cannot be read back", again)])

    def _failure(self, last: TypedPass, done: Done, name: str) -> NoProgram:
        """Tells a crash, malformed IR and a refusal apart. A tool exits alike on the last two."""
        command = self._command
        bare = done
        if command.has_passes:
            bare = command.run(command.without_passes, self._text)
        if bare.returncode and (command.has_passes or command.family):
            why = self._quoted("usage", "it does so without any of its passes too", bare)
            return NoProgram("refused", [why], is_of_command=True)

        # A shell script passes a signal on as 128 plus its number.
        number = -done.returncode if done.returncode < 0 else done.returncode - 128
        if number in _FROM_OUTSIDE or _OUT_OF_MEMORY.search(done.stderr):
            why = self._quoted("killed", "the tool was killed, or met a limit", done)
            return NoProgram("refused", [why])
        if 0 < number < signal.NSIG:
            message = f"the tool died: {signal.strsignal(number)}"
            return NoProgram("crashed", [self._quoted("pass-crashed", message, done)])

        failed = self._quoted("pass-failed", f"the tool exited with status {done.returncode}", done)
        if flags := command.no_verifier:
            unverified = self._in_generic_form([*last.words, *flags])
            if unverified.returncode == 0:
                # Only its verifier stood in the way. Ours may say better where.
                made = verified(parsed(unverified.stdout, name, self._context))
                if isinstance(made, NoProgram) and made.kind == "malformed":
                    return made
                return NoProgram("malformed", [failed])
        is_in_pass = b"Traceback" in done.stderr and b", in apply\n" in done.stderr
        if is_in_pass and not _REFUSAL.search(done.stderr):
            why = self._quoted("pass-crashed", "the pass raised an error", done)
            return NoProgram("crashed", [why])
        return NoProgram("refused", [failed])

    def _quoted(self, code: str, message: str, done: Done) -> Diagnostic:
        """With the places in the tool's input given as places in the user's file."""

        def in_file(place: re.Match[str]) -> str:
            return f"{self._name}:{int(place[1]) + self._line}"

        error = _quoted(code, message, done)
        lines = (re.sub(r"<?stdin>?:(\d+)", in_file, note.message) for note in error.notes)
        return replace(error, notes=tuple(map(Note, lines)))


def _stopped(stop: ToolStopped) -> NoProgram:
    """Bisecting would wait as long again for each try."""
    return NoProgram("refused", [Diagnostic(stop.code, stop.message)], is_of_command=True)


def _quoted(code: str, message: str, done: Done) -> Diagnostic:
    """With the telling part of what the tool said: the start, or the end of a traceback."""
    said = done.stderr.decode(errors="replace")
    lines = [line[:200] for line in said.splitlines() if line.strip()]
    shown = lines[-_QUOTED_LINES:] if "Traceback" in said else lines[:_QUOTED_LINES]
    return Diagnostic(code, message, notes=tuple(map(Note, shown)))
