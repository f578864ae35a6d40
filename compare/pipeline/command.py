"""An `opt` tool's command line: the passes in it as they were typed, and how to run the first few.

Tools built on MLIR name passes by flags, or in one nested `--pass-pipeline`. Tools built on xDSL
list them after `-p`. Only the tool knows which of its flags are passes, so its `--help` is read.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from xdsl.dialects.builtin import StringAttr

from ...frontend.processes import Done, StartedTool, ToolStopped, run_tool
from .flags import Family, plain_command, with_response_files

_PIPELINE_OPTION = re.compile(r"--?(?:p|passes|pass-pipeline)(=|$)")
_FLAG = re.compile(r"--?(\w[\w.-]*)")
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|[\w.-]+|\S""")
_LISTED_PASS = re.compile(r"^ {6}--([\w.-]+)", re.MULTILINE)
_NO_VERIFIER = re.compile(r"--?(verify-each=(false|0)|disable-verify)", re.IGNORECASE)
_UNREGISTERED = re.compile(rb"unregistered (dialect|operation)|is not registered")
_STOCK_TOOLS: dict[str, Family] = {"mlir-opt": "mlir", "xdsl-opt": "xdsl"}

_HELP: dict[tuple[str, ...], str] = {}
"""What each tool has said to `--help`. A test suite has hundreds of commands, and few tools."""


@dataclass(frozen=True)
class TypedPass:
    """One pass of a command."""

    name: str
    """Without dashes or options."""
    words: tuple[str, ...]
    """The command that stops after this pass."""
    alone: tuple[str, ...]
    """The command with no other pass."""


def _passes_in(pipeline: str) -> Iterator[tuple[str, str, str]]:
    """Each pass of a textual pipeline, with the pipeline that ends after it, and with it alone."""
    name: re.Match[str] | None = None
    anchors: list[str] = []
    open_options = 0
    for token in _TOKEN.finditer(pipeline + ","):
        text = token[0]
        if text in ("{", "["):
            open_options += 1
        elif text in ("}", "]"):
            open_options -= 1
        elif open_options:
            continue
        elif text == "(":
            anchors.append(f"{name[0] if name else ''}(")
            name = None
        elif text in (",", ")"):
            if name is not None:
                prefix = pipeline[: token.start()].rstrip() + ")" * len(anchors)
                yield name[0], prefix, "".join(anchors) + prefix[name.start() :]
            name = None
            if text == ")" and anchors:
                anchors.pop()
        elif name is None:
            name = token


class Command:
    """A command that reads a program on standard input and prints the result."""

    def __init__(
        self,
        words: Sequence[str],
        timeout: float | None = None,
        *,
        file: str | None = None,
        folder: Path | None = None,
    ) -> None:
        """`file` is the program, which the words may name. The tool runs in `folder`."""
        self.timeout = timeout
        self._folder = folder
        self._started: dict[tuple[tuple[str, ...], bytes], StartedTool] = {}
        self._known_ops: dict[str, bool] = {}
        self._given = (words[0], *with_response_files(words[1:], folder or Path()))
        plain = plain_command(self._given, file, lambda: self.family)
        self.words = tuple(plain.words)
        self.split_marker = plain.split_marker
        """Where the tool was asked to split its input. We give it one part at a time."""
        self.expects_errors = plain.expects_errors
        self.target = plain.target

    def __str__(self) -> str:
        return shlex.join(self.words)

    def start(self, text: bytes, words: Sequence[str] | None = None) -> None:
        """Begin a run on another core, whose result `run` is going to be asked for."""
        words = tuple(words or self.words)
        if self._folder is None:
            # If the tool cannot start, `run` says so.
            with suppress(OSError):
                self._started[words, text] = StartedTool(words, text, timeout=self.timeout)

    def run(self, words: Sequence[str], text: bytes) -> Done:
        """Run these words, never through a shell."""
        started = self._started.pop((tuple(words), text), None)
        if started is None:
            return run_tool(words, text, timeout=self.timeout, cwd=self._folder)
        return started.result()

    @property
    def _tool(self) -> tuple[str, ...]:
        """The words that start the tool. Behind a wrapper, any of them may be needed."""
        if not self._given[0].endswith("-opt"):
            return self._given
        plugins = (word for word in self._given if re.match(r"--?load-\w+-plugin=", word))
        return (self._given[0], *plugins)

    def _answer_to(self, question: str) -> str:
        try:
            return self.run([*self._tool, question], b"").stdout.decode(errors="replace")
        except ToolStopped:
            return ""

    @cached_property
    def _help(self) -> str:
        if not (self._given[0] in _STOCK_TOOLS or Path(self._given[0]).is_absolute()):
            # What a relative path names may change.
            return self._answer_to("--help")
        if not _HELP.get(self._tool):
            _HELP[self._tool] = self._answer_to("--help")
        return _HELP[self._tool]

    @cached_property
    def family(self) -> Family:
        """What the tool is built on, which decides its flags and what its verifier is worth."""
        if (name := Path(self._given[0]).name) in _STOCK_TOOLS:
            return _STOCK_TOOLS[name]
        if "--print-between-passes" in self._help:
            return "xdsl"
        return "mlir" if "--pass-pipeline" in self._help else None

    @property
    def version(self) -> str | None:
        """The line in which the tool gives its version."""
        lines = self._answer_to("--version").splitlines() if self.family else ()
        return next((line.strip() for line in lines if "version" in line), None)

    def knows_op(self, name: str) -> bool | None:
        """Whether the tool has such an op registered. None for a mere filter, such as `sed`."""
        if self.family is None:
            return None
        if name not in self._known_ops:
            words = [word for word in self.verifier if "allow-unregistered-dialect" not in word]
            done = self.run(words, f"{StringAttr(name)}() : () -> ()".encode())
            self._known_ops[name] = _UNREGISTERED.search(done.stderr) is None
        return self._known_ops[name]

    def _flag(self, of_mlir: str, of_xdsl: str | None) -> list[str]:
        """The flag that this kind of tool takes, unless the command sets it already."""
        flag = {"mlir": of_mlir, "xdsl": of_xdsl, None: None}[self.family]
        if flag is None:
            return []
        name = flag.lstrip("-").partition("=")[0]
        return [] if any(word.lstrip("-").startswith(name) for word in self.words) else [flag]

    @property
    def generic_form(self) -> list[str]:
        """The flags that make the tool print ops in generic form."""
        return self._flag("--mlir-print-op-generic", "--print-op-generic")

    @property
    def locations(self) -> list[str]:
        """The flags that make the tool print where each op stood in its input."""
        return self._flag("--mlir-print-debuginfo", None)

    @property
    def no_verifier(self) -> list[str]:
        """The flags that make the tool print what a pass has made, even if it is malformed."""
        return self._flag("--verify-each=false", "--disable-verify")

    @property
    def without_passes(self) -> tuple[str, ...]:
        """The command that only reads and prints."""
        return self._split[0]

    @property
    def verifier(self) -> tuple[str, ...]:
        """The command that only reads, verifies and prints."""
        return tuple(word for word in self.without_passes if not _NO_VERIFIER.fullmatch(word))

    @property
    def has_passes(self) -> bool:
        """Whether it does more than read and print, as far as we can tell."""
        return bool(self._split[1])

    @property
    def passes(self) -> list[TypedPass]:
        """The passes in order. A command in which none can be told apart counts as one."""
        return self._split[1] or [TypedPass(Path(self.words[0]).name, self.words, self.words)]

    def with_only(self, number: int) -> "Command":
        """The command with one of its passes, counted from 1, and no other."""
        return Command(self.passes[number - 1].alone, self.timeout, folder=self._folder)

    @cached_property
    def _split(self) -> tuple[tuple[str, ...], list[TypedPass]]:
        return self._split_pipeline() or self._split_flags()

    def _split_pipeline(self) -> tuple[tuple[str, ...], list[TypedPass]] | None:
        words = self.words
        for at in reversed(range(1, len(words))):
            if (option := _PIPELINE_OPTION.match(words[at])) is None:
                continue
            if option[1]:
                pipeline, opening = words[at][option.end() :], option[0]
                before, after = words[:at], words[at + 1 :]
            else:
                pipeline, opening = "".join(words[at + 1 : at + 2]), ""
                before, after = words[: at + 1], words[at + 2 :]
            passes = [
                TypedPass(
                    name, (*before, opening + prefix, *after), (*before, opening + alone, *after)
                )
                for name, prefix, alone in _passes_in(pipeline)
            ]
            # The last stage is the command as typed, so that the tool reports any error in it.
            if passes:
                passes[-1] = replace(passes[-1], words=words)
            return (*words[:at], *after), passes
        return None

    def _split_flags(self) -> tuple[tuple[str, ...], list[TypedPass]]:
        if self.family == "xdsl":
            return self.words, []
        known = set(_LISTED_PASS.findall(self._help.partition("  Passes:\n")[2]))
        flags = {at: found[1] for at, word in enumerate(self.words) if (found := _FLAG.match(word))}
        if known:
            flags = {at: name for at, name in flags.items() if name in known}
        else:
            # A script that lists no passes: each of its long flags may be one.
            flags = {at: name for at, name in flags.items() if self.words[at].startswith("--")}

        def with_passes(first: int, last: int) -> tuple[str, ...]:
            numbered = enumerate(self.words)
            return tuple(word for at, word in numbered if at not in flags or first <= at <= last)

        passes = [
            TypedPass(name, with_passes(0, at), with_passes(at, at)) for at, name in flags.items()
        ]
        return with_passes(0, 0), passes
