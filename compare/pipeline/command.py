"""An `opt` tool's command line: the passes in it as they were typed, and how to run the first few.

Tools built on MLIR name passes by flags, or in one nested `--pass-pipeline`. Tools built on xDSL
list them after `-p`. Only the tool knows which of its flags are passes, so its `--help` is read.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...frontend.processes import Done, StartedTool, run_tool

_PIPELINE_OPTION = re.compile(r"--?(?:p|passes|pass-pipeline)(=|$)")
_FLAG = re.compile(r"--?(\w[\w.-]*)")
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|[\w.-]+|\S""")
_LISTED_PASS = re.compile(r"^ {6}--([\w.-]+)", re.MULTILINE)


@dataclass(frozen=True)
class TypedPass:
    """One pass of a command."""

    name: str
    """Without dashes or options."""
    words: tuple[str, ...]
    """The command that stops after this pass."""


def _passes_in(pipeline: str) -> Iterator[tuple[str, str]]:
    """Each pass of a textual pipeline, with the pipeline that ends after it."""
    name, open_anchors, open_options = None, 0, 0
    for token in _TOKEN.finditer(pipeline + ","):
        text = token[0]
        if text in ("{", "["):
            open_options += 1
        elif text in ("}", "]"):
            open_options -= 1
        elif open_options:
            continue
        elif text == "(":
            name, open_anchors = None, open_anchors + 1
        elif text in (",", ")"):
            if name is not None:
                yield name, pipeline[: token.start()].rstrip() + ")" * open_anchors
            name = None
            if text == ")":
                open_anchors -= 1
        elif name is None:
            name = text


class Command:
    """A command that reads a program on standard input and prints the result."""

    def __init__(self, words: Sequence[str], timeout: float | None = None) -> None:
        self.words = tuple(words)
        self.timeout = timeout
        self._started: dict[tuple[tuple[str, ...], bytes], StartedTool] = {}

    def __str__(self) -> str:
        return shlex.join(self.words)

    def start(self, text: bytes, words: Sequence[str] | None = None) -> None:
        """Begin a run on another core, whose result `run` is going to be asked for."""
        words = tuple(words or self.words)
        # If the tool cannot start, `run` says so.
        with suppress(OSError):
            self._started[words, text] = StartedTool(words, text, timeout=self.timeout)

    def run(self, words: Sequence[str], text: bytes) -> Done:
        """Run these words, never through a shell."""
        started = self._started.pop((tuple(words), text), None)
        if started is None:
            return run_tool(words, text, timeout=self.timeout)
        return started.result()

    @cached_property
    def _help(self) -> str:
        return self.run([*self.words, "--help"], b"").stdout.decode(errors="replace")

    def _flag(self, of_mlir: str, of_xdsl: str) -> list[str]:
        """The flag that this kind of tool takes, unless the command sets it already."""
        if "--print-between-passes" in self._help:
            flag = of_xdsl
        elif "--pass-pipeline" in self._help:
            flag = of_mlir
        else:
            return []
        name = flag.lstrip("-").partition("=")[0]
        return [] if any(word.lstrip("-").startswith(name) for word in self.words) else [flag]

    @property
    def generic_form(self) -> list[str]:
        """The flags that make the tool print ops in generic form."""
        return self._flag("--mlir-print-op-generic", "--print-op-generic")

    @property
    def no_verifier(self) -> list[str]:
        """The flags that make the tool print what a pass has made, even if it is malformed."""
        return self._flag("--verify-each=false", "--disable-verify")

    @property
    def without_passes(self) -> tuple[str, ...]:
        """The command that only reads and prints."""
        return self._split[0]

    @property
    def passes(self) -> list[TypedPass]:
        """The passes in order. A command in which none can be told apart counts as one."""
        return self._split[1] or [TypedPass(Path(self.words[0]).name, self.words)]

    @cached_property
    def _split(self) -> tuple[tuple[str, ...], list[TypedPass]]:
        return self._split_pipeline() or self._split_flags()

    def _split_pipeline(self) -> tuple[tuple[str, ...], list[TypedPass]] | None:
        words = self.words
        for at in reversed(range(1, len(words))):
            if (option := _PIPELINE_OPTION.match(words[at])) is None:
                continue
            if option[1]:
                pipeline, before, after = words[at][option.end() :], words[:at], words[at + 1 :]
                opening = option[0]
            else:
                pipeline, before = "".join(words[at + 1 : at + 2]), words[: at + 1]
                after, opening = words[at + 2 :], ""
            passes = [
                TypedPass(name, (*before, opening + prefix, *after))
                for name, prefix in _passes_in(pipeline)
            ]
            # The last stage is the command as typed, so that the tool reports any error in it.
            passes[-1:] = [TypedPass(each.name, words) for each in passes[-1:]]
            return (*words[:at], *after), passes
        return None

    def _split_flags(self) -> tuple[tuple[str, ...], list[TypedPass]]:
        known = set(_LISTED_PASS.findall(self._help.partition("  Passes:\n")[2]))
        flags = {at: found[1] for at, word in enumerate(self.words) if (found := _FLAG.match(word))}
        if known:
            flags = {at: name for at, name in flags.items() if name in known}
        else:
            # A script that lists no passes: each of its long flags may be one.
            flags = {at: name for at, name in flags.items() if self.words[at].startswith("--")}

        def up_to(last: int) -> tuple[str, ...]:
            return tuple(w for at, w in enumerate(self.words) if at <= last or at not in flags)

        return up_to(0), [TypedPass(name, up_to(at)) for at, name in flags.items()]
