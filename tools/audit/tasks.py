"""From test files to the work of an audit: each part of a file, under each of its pipelines."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

from ...compare.pipeline.command import Command
from ...compare.pipeline.dump_text import text_of
from ...compare.pipeline.flags import SPLIT_MARKER
from ...compare.pipeline.parts import Part, parts_of
from ...diagnostics.errors import CommandError
from .results import PartResult, Status
from .run_lines import CommandChain, UnreadableRunLine, Words, chains_in, run_lines, substituted

EXPECTS_ERROR = "it expects an error"
_STOCK_TOOLS = ("mlir-opt", "xdsl-opt")
_COMMENTS_AND_SPACE = re.compile(rb"//[^\n]*|\s+")
_EXPECTED_ERROR = re.compile(rb"//.*expected-error")
_EXPECTED_FAILURE = re.compile(rb"XFAIL:\s*\*")


@dataclass(frozen=True)
class Tool:
    """A program that may be run."""

    typed: str
    """As a command that repeats a finding calls it."""
    path: str | None
    """None if it is not installed."""


def tools_named(names: Sequence[str]) -> dict[str, Tool]:
    """By their names in RUN lines. Each of the user's is `NAME`, `PATH` or `NAME=PATH`."""

    def found(typed: str) -> Tool:
        path = shutil.which(typed)
        return Tool(typed, path and os.path.abspath(path))

    tools = {name: found(name) for name in _STOCK_TOOLS}
    for each in names:
        name, _, typed = each.rpartition("=")
        if (tool := found(typed)).path is None:
            raise CommandError(f"--tool {each}: there is no program {typed}")
        tools[name or Path(typed).name] = tool
    return tools


@dataclass(frozen=True)
class Task:
    """One part, and the tool that is to be judged on it."""

    file: str
    part: Part
    is_whole_file: bool
    commands: tuple[Words, ...]
    """The last is judged, on what the others make of the part."""
    typed: tuple[Words, ...]
    """The same, as the user would type them."""
    may_fail: bool
    """Whether the test lets the tool reject a part, which xDSL's tests do not mark."""
    split_flag: Words
    """For the tool in a command that repeats a finding, if it splits at a marker of its own."""

    def result(self, status: Status, **fields: Any) -> PartResult:
        """The verdict on it."""
        command = " | ".join(map(shlex.join, self.typed))
        digest = blake2b(_COMMENTS_AND_SPACE.sub(b"", self.part.text), digest_size=8).hexdigest()
        return PartResult(self.file, self.part.line, command, status, digest=digest, **fields)


@dataclass
class Suite:
    """What there is to do in some test files."""

    tools: dict[str, Tool]
    seconds: float
    """For one run of a tool."""
    tasks: list[Task] = field(default_factory=list[Task])
    settled: list[PartResult] = field(default_factory=list[PartResult])
    """The parts that need no run."""
    files_without_pipeline: int = 0

    def add(self, file: str) -> None:
        """Take in a test. What is wrong with it becomes a result, so that the others go on."""
        count = len(self.tasks) + len(self.settled)
        try:
            content = Path(file).read_bytes()
        except OSError as error:
            self._give_up(file, 1, "", "the file cannot be read", error.strerror or str(error))
            return
        seen: set[tuple[Words, ...]] = set()
        for number, line in run_lines(text_of(content)):
            try:
                for chain in chains_in(line, self.tools):
                    self._add_chain(file, content, chain, seen)
            except UnreadableRunLine as error:
                self._give_up(file, number, line, "we cannot read its RUN line", str(error))
            except (CommandError, OSError) as error:
                self._give_up(file, number, line, "its tool cannot be run", str(error))
        self.files_without_pipeline += count == len(self.tasks) + len(self.settled)

    def _give_up(self, file: str, line: int, command: str, cause: str, message: str) -> None:
        self.settled.append(PartResult(file, line, command, "not compared", cause, message))

    def _add_chain(
        self, file: str, content: bytes, chain: CommandChain, seen: set[tuple[Words, ...]]
    ) -> None:
        commands: list[Command] = []
        typed: list[Words] = []
        for name, *words in chain.commands:
            tool = self.tools[name]
            if tool.path is None:
                raise CommandError(f"{name} is not on the PATH")
            # The tools run elsewhere, so that they leave nothing beside the tests.
            absolute = substituted(tuple(words), Path(file).absolute())
            commands.append(Command([tool.path, *absolute], self.seconds))
            as_typed = Command([tool.path, *substituted(tuple(words), Path(file))], self.seconds)
            typed.append((tool.typed, *as_typed.words[1:]))

        marker = commands[0].split_marker
        parts = parts_of(content, marker)
        split_flag = () if marker in (None, SPLIT_MARKER) else (f"--split-input-file={marker}",)
        must_fail = chain.expects_failure or _EXPECTED_FAILURE.search(content)
        for length in _judged(commands):
            key = (*(each.words for each in commands[:length]), (marker or "",))
            if key in seen:
                continue
            seen.add(key)
            may_fail = any(each.expects_errors for each in commands[:length])
            shown = tuple(typed[:length])
            words = tuple(each.words for each in commands[:length])
            for part in parts:
                task = Task(file, part, len(parts) == 1, words, shown, may_fail, split_flag)
                is_marked = commands[0].expects_errors and _EXPECTED_ERROR.search(part.text)
                if must_fail or is_marked:
                    self.settled.append(task.result("passed over", cause=EXPECTS_ERROR))
                else:
                    self.tasks.append(task)


def _judged(commands: Sequence[Command]) -> Iterator[int]:
    """How many of the commands lead up to each that has passes. Without any, the first counts."""
    if not any(each.has_passes for each in commands):
        yield 1
    for length, command in enumerate(commands, 1):
        if command.has_passes:
            yield length
        if command.target is not None:
            # What follows is not given IR.
            return
