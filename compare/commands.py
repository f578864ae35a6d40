"""An `opt` tool's command line: the passes in it as they were typed, and how to run the first few.

Tools built on MLIR name passes by flags, or in one nested `--pass-pipeline`. Tools built on xDSL
list them after `-p`. Only the tool knows which of its flags are passes, so its `--help` is read.
"""

import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_PIPELINE_OPTION = re.compile(r"--?(?:p|passes|pass-pipeline)(=|$)")
_FLAG = re.compile(r"--?(\w[\w.-]*)")
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|[\w.-]+|\S""")
_PASS_SECTION = re.compile(r"^ {4}Pass(?:es| Pipelines):\n((?: {5}.*\n|\S.*\n|\n(?= {5}))*)", re.M)

_GENERIC_FORM = ("--mlir-print-op-generic", "--print-op-generic")
_NO_VERIFIER = {"--verify-each": "--verify-each=false", "--disable-verify": "--disable-verify"}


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

    def __str__(self) -> str:
        return shlex.join(self.words)

    def run(self, words: Sequence[str], text: bytes) -> "subprocess.CompletedProcess[bytes]":
        """Run these words, never through a shell."""
        return subprocess.run(words, input=text, capture_output=True, timeout=self.timeout)

    @cached_property
    def _help(self) -> str:
        return self.run([*self.words, "--help"], b"").stdout.decode(errors="replace")

    def _offers(self, flag: str) -> bool:
        """Whether the tool has this flag, and the command does not set it already."""
        is_set = any(word.lstrip("-").startswith(flag.lstrip("-")) for word in self.words)
        return not is_set and re.search(rf"(?<![\w-]){flag}(?![\w-])", self._help) is not None

    @property
    def generic_form(self) -> list[str]:
        """The flags that make the tool print ops in generic form."""
        return list(filter(self._offers, _GENERIC_FORM))

    @property
    def no_verifier(self) -> list[str]:
        """The flags that make the tool print what a pass has made, even if it is malformed."""
        return [word for flag, word in _NO_VERIFIER.items() if self._offers(flag)]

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
        listed = "".join(_PASS_SECTION.findall(self._help))
        known = set(re.findall(r"^ {6}--([\w.-]+)", listed, re.MULTILINE))
        flags = {at: found[1] for at, word in enumerate(self.words) if (found := _FLAG.match(word))}
        if known:
            flags = {at: name for at, name in flags.items() if name in known}
        else:
            # A script that lists no passes: each of its long flags may be one.
            flags = {at: name for at, name in flags.items() if self.words[at].startswith("--")}

        def up_to(last: int) -> tuple[str, ...]:
            return tuple(w for at, w in enumerate(self.words) if at <= last or at not in flags)

        return up_to(0), [TypedPass(name, up_to(at)) for at, name in flags.items()]
