"""What is hunted: a command, which gets programs in batches, or xDSL passes in this process."""

import re
import shlex
import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import ParseError

from ..compare.functions import Options
from ..compare.pipeline.command import Command
from ..compare.pipeline.running import stages_of
from ..compare.pipeline.stages import Made, NoProgram, Stage, after_pass, syntax_error, verified
from ..compare.reduce.reducer import text_of
from ..diagnostics import Diagnostic
from ..diagnostics.errors import CommandError
from ..executor.runtime.limits import LimitReached, limited_to
from ..frontend import mlir_context, new_context, register
from ..frontend.processes import ToolStopped
from ..frontend.reader import read_module
from .changes import NO_CHANGE, Change, change_between

_SEPARATOR = "// -----\n"
_SEPARATOR_LINE = re.compile(r"^// -----\n", re.MULTILINE)
_BATCH_FLAGS = {
    "mlir": ["--split-input-file"],
    "xdsl": ["--split-input-file", "--parsing-diagnostics", "--verify-diagnostics"],
    None: [],
}
"""With these, a tool takes each program by itself, and goes on after one that it rejects."""
_TRIVIAL = "func.func @main() {\n  return\n}\n"
_NAME = "<program>"
_TOOL_SECONDS = 10.0
"""For one batch of small programs. A target that takes longer is taken to hang."""


@dataclass(frozen=True)
class Rewrite:
    """What became of one program."""

    fate: Literal["unread", "failed", "unchanged", "changed"]
    """The tool may not read the program at all, or may fail on it for whatever reason."""
    change: Change = NO_CHANGE
    ends: Sequence[Stage] = ()
    """The program before and after, if it has changed."""


class Target(ABC):
    """Rewrites programs."""

    context: Context
    options = Options()
    """How its results are judged."""
    start_up_seconds = 0.0
    """What each batch costs, whatever its size."""

    @abstractmethod
    def rewrite(self, texts: Sequence[str], deadline: float) -> Iterator[Rewrite]:
        """What becomes of each program, for as many as there is time."""

    @abstractmethod
    def stages(self, text: str) -> list[Stage]:
        """One program at each stage, just as `compare` gets it."""

    @abstractmethod
    def header(self) -> list[str]:
        """The lines that name it in a bug report."""

    @abstractmethod
    def repetition(self, path: str, seed: int) -> str:
        """How to see the fault in that file again."""

    def _given_options(self, seed: int) -> dict[str, object]:
        """Those that `compare` must get too, by their names in Python."""
        options = self.options
        given = {
            "seed": seed,
            "rtol": options.rtol,
            "atol": options.atol,
            "fastmath": ",".join(options.fastmath),
            "no_alias": options.no_alias,
        }
        return {name: value for name, value in given.items() if value}

    def quick_stages(self, text: str) -> list[Stage]:
        """The same, where what they show is going to be confirmed."""
        return self.stages(text)

    def printed(self, text: str) -> str:
        """The program as those who get a bug report are used to see it."""
        return text

    def original(self, text: str) -> Stage:
        """The stage before all passes."""
        return Stage(0, _NAME, lambda: verified(self._parsed(text)), is_pass=False)

    def _parsed(self, text: str) -> Made:
        # `parse` would register our dialects again each time, which takes a fifth of it.
        try:
            return read_module(self.context, text, _NAME, 0)
        except ParseError as error:
            return syntax_error(error)


class CommandTarget(Target):
    """A command that reads a program on standard input and prints the result."""

    def __init__(self, words: Sequence[str]) -> None:
        """Raises `CommandError` if it does not work on any program."""
        self._command = command = Command(words, _TOOL_SECONDS)
        is_mlir = command.family == "mlir"
        self.context = mlir_context() if is_mlir else new_context(allow_unregistered=True)
        self._flags = [flag for flag in _BATCH_FLAGS[command.family] if flag not in words]
        start = time.monotonic()
        probed, is_whole = self._run_once(command.words, [_TRIVIAL] * 2)
        self.start_up_seconds = time.monotonic() - start
        self._takes_batches = is_whole and all(probed)
        if not self._takes_batches:
            self._flags = []
            made = self.stages(_TRIVIAL)[-1].program
            if isinstance(made, NoProgram) and made.kind in ("refused", "unreadable"):
                said = "".join(f"\n  {note.message}" for note in made.errors[0].notes)
                raise CommandError(
                    f"the command fails even on an empty function: {made.errors[0].message}{said}"
                )

    def __str__(self) -> str:
        return str(self._command)

    def header(self) -> list[str]:
        version = self._command.version
        return [*([f"tool: {version}"] if version else []), f"command: {self}"]

    def repetition(self, path: str, seed: int) -> str:
        options = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in self._given_options(seed).items()
        ]
        return shlex.join(["xdsl-verify", "compare", path, *options, "--", *self._command.words])

    def stages(self, text: str) -> list[Stage]:
        return stages_of(self._command, text.encode(errors="surrogateescape"), _NAME)

    def printed(self, text: str) -> str:
        if self._command.family != "mlir":
            return text
        words = [*self._command.without_passes, "--mlir-print-local-scope"]
        return next(self._run(words, [text], 0)) or text

    def rewrite(self, texts: Sequence[str], deadline: float) -> Iterator[Rewrite]:
        command = self._command
        # A tool prints in its own way, so only its own text can tell whether a pass did anything.
        befores: list[str | None] = list(texts)
        if command.family is not None:
            befores = list(self._run(command.without_passes, texts, deadline))
        read = [text for text, before in zip(texts, befores, strict=False) if before is not None]
        afters = self._run(command.words, read, deadline)

        @cache
        def in_generic_form() -> dict[str, str | None]:
            printed = self._run([*command.words, *command.generic_form], read, deadline)
            return dict(zip(read, printed, strict=False))

        def result(text: str, after: str) -> Made:
            made = self._parsed(after)
            if isinstance(made, NoProgram) and command.generic_form:
                made = self._parsed(in_generic_form().get(text) or after)
            return verified(made)

        for text, before in zip(texts, befores, strict=False):
            if before is None:
                yield Rewrite("unread")
            elif (after := next(afters, "")) is None:
                yield Rewrite("failed")
            elif not after:
                return
            elif after.strip() == before.strip():
                yield Rewrite("unchanged")
            else:
                last = Stage(1, command.passes[-1].name, partial(result, text, after))
                last.knows_op = command.knows_op
                yield Rewrite("changed", change_between(before, after), [self.original(text), last])

    def _run(
        self, words: Sequence[str], texts: Sequence[str], deadline: float
    ) -> Iterator[str | None]:
        """The output for each program, or None. One that kills the tool is found by halving."""
        most = len(texts) if self._takes_batches else 1
        size, at = most, 0
        while at < len(texts) and (at == 0 or time.monotonic() < deadline):
            batch = texts[at : at + size]
            outputs, is_whole = self._run_once(words, batch)
            if not is_whole and (len(batch) == 1 or self._command.family == "xdsl"):
                # Python prints all that it has before it dies, so the next program is the cause.
                outputs.append(None)
            yield from outputs
            at += len(outputs)
            size = min(2 * size, most) if outputs else len(batch) // 2

    def _run_once(
        self, words: Sequence[str], texts: Sequence[str]
    ) -> tuple[list[str | None], bool]:
        """The outputs that are complete, and whether that is all of them."""
        batch = _SEPARATOR.join(texts).encode(errors="surrogateescape")
        try:
            done = self._command.run([*words, *self._flags], batch)
        except ToolStopped:
            return [], False
        chunks = _SEPARATOR_LINE.split(done.stdout.decode(errors="surrogateescape"))
        # MLIR's tools go through the whole batch, and then exit with 1 if they rejected any of it.
        has_ended = done.returncode == 0 or (done.returncode, self._command.family) == (1, "mlir")
        is_whole = has_ended and len(chunks) == len(texts)
        if not is_whole:
            chunks = [] if has_ended else chunks[:-1][: len(texts) - 1]
        # xDSL prints a rejection in place of the program, with a line of carets.
        return [each if each.strip() and "^^^" not in each else None for each in chunks], is_whole


def _unless_endless(make: Callable[[], Made]) -> Made:
    try:
        with limited_to(time.monotonic() + _TOOL_SECONDS):
            return make()
    except LimitReached:
        message = f"it did not end in {_TOOL_SECONDS:g} s"
        return NoProgram("refused", [Diagnostic("timeout", message)])


class PassTarget(Target):
    """xDSL passes."""

    def __init__(self, passes: Sequence[ModulePass], context: Context | None) -> None:
        self._passes = passes
        self.context = context or new_context()
        register(self.context)

    def __str__(self) -> str:
        return ",".join(each.name for each in self._passes)

    def header(self) -> list[str]:
        return [f"passes: {self}"]

    def repetition(self, path: str, seed: int) -> str:
        options = (f"{name}={value!r}" for name, value in self._given_options(seed).items())
        return f"compare({', '.join([repr(path), *map(repr, self._passes), *options])})"

    def stages(self, text: str) -> list[Stage]:
        stages = [self.original(text)]
        for each in self._passes:
            stage = after_pass(stages[-1], each, self.context)
            stage.make = partial(_unless_endless, stage.make)
            stages.append(stage)
        return stages

    def rewrite(self, texts: Sequence[str], deadline: float) -> Iterator[Rewrite]:
        for text in texts:
            yield self._rewrite(text)
            if time.monotonic() > deadline:
                return

    def _rewrite(self, text: str) -> Rewrite:
        first, *_, last = self.stages(text)
        if not isinstance(first.program, ModuleOp):
            return Rewrite("unread")
        if not isinstance(last.program, ModuleOp):
            return Rewrite("failed")
        # Printing costs more than most passes do.
        if first.program.is_structurally_equivalent(last.program):
            return Rewrite("unchanged")
        try:
            change = change_between(text_of(first.program), text_of(last.program))
        except Exception:
            # An op's own printer may fail in any way, and the op can still be judged.
            change = NO_CHANGE
        return Rewrite("changed", change, [first, last])


class XdslOptTarget(CommandTarget):
    """Our own `xdsl-opt`, which takes as long to start as to rewrite a hundred programs.

    So its passes run in this process, and only a finding goes through the command itself.
    """

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__(words)
        from xdsl.xdsl_opt_main import xDSLOptMain

        tool = xDSLOptMain(args=words[1:])
        self._here = PassTarget(tool.pipeline.passes, tool.ctx)
        self.start_up_seconds = 0.0

    @staticmethod
    def fits(words: Sequence[str]) -> bool:
        """Whether the command is that of this environment, with passes and no other option."""
        found = shutil.which(words[0])
        is_ours = found is not None and Path(found) == Path(sys.executable).with_name("xdsl-opt")
        return is_ours and len(words) == 3 and words[1] in ("-p", "--passes") and bool(words[2])

    def rewrite(self, texts: Sequence[str], deadline: float) -> Iterator[Rewrite]:
        return self._here.rewrite(texts, deadline)

    def quick_stages(self, text: str) -> list[Stage]:
        return self._here.stages(text)
