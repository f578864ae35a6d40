"""Takes from a tool's command line what says where it reads, and where and how it prints.

We feed the program on standard input, a part at a time, and need the result whole and as text.
"""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ...diagnostics.errors import CommandError

Family = Literal["mlir", "xdsl"] | None
"""What a tool is built on, if its `--help` tells."""

SPLIT_MARKER = "// -----"

_OPTION = re.compile(r"--?(?P<name>\w[\w.-]*)(?:=(?P<value>.*))?", re.DOTALL)
_ATTACHED_VALUE = re.compile(r"-([opt])([^=].*)", re.DOTALL)
_DEEPEST_RESPONSE_FILE = 16
_SWITCHES = re.compile(
    r"emit-bytecode|elide-resource-data-from-bytecode|mlir-pretty-debuginfo|mlir-print-skip-regions"
    r"|mlir-print-ir-(\w+-all|after-change|after-failure|module-scope)|mlir-timing"
    r"|mlir-pass-statistics|mlir-pass-pipeline-local-reproducer|(verify|parsing)-diagnostics"
    r"|print-between-passes|time-passes|syntax-highlight|print-no-properties"
)
_WITH_VALUE = re.compile(
    r"emit-bytecode-version|mlir-elide-.*|mlir-print-ir-(before|after|tree-dir)|output-split-marker"
    r"|mlir-generate-reproducer|mlir-pass-pipeline-crash-reproducer|(log|profile)-actions-to"
    r"|remarks-output-file"
)


@dataclass
class PlainCommand:
    """The words that are left, and what the others meant."""

    words: list[str] = field(default_factory=list[str])
    split_marker: str | None = None
    expects_errors: bool = False
    target: str | None = None
    """What an xDSL tool was to print in place of IR, such as assembly."""


def with_response_files(words: Sequence[str], folder: Path, depth: int = 0) -> list[str]:
    """With each `@FILE` replaced by the words in that file, as LLVM's tools read it."""
    expanded: list[str] = []
    for word in words:
        path = folder / word[1:]
        if not (word.startswith("@") and os.path.isfile(path)):
            expanded.append(word)
            continue
        if depth == _DEEPEST_RESPONSE_FILE:
            raise CommandError(f"the response file {word[1:]} includes itself")
        try:
            inner = shlex.split(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise CommandError(f"cannot read the response file {word[1:]}: {error}") from None
        expanded += with_response_files(inner, folder, depth + 1)
    return expanded


def plain_command(
    words: Sequence[str], file: str | None, family: Callable[[], Family]
) -> PlainCommand:
    """`family` is asked only about short options, which mean other things to other programs."""
    plain = PlainCommand([words[0]])
    pending = list(reversed(words[1:]))
    while pending:
        word = pending.pop()
        if _names_file(word, file) or (word == "-" and family() == "xdsl"):
            continue
        # argparse takes `-pcse` for `-p cse`. To LLVM it is the option `pcse`.
        if (attached := _ATTACHED_VALUE.fullmatch(word)) and family() == "xdsl":
            word = f"-{attached[1]}"
            pending.append(attached[2])
        option = _OPTION.fullmatch(word)
        name, value = (option["name"], option["value"]) if option else ("", None)

        if name == "split-input-file":
            plain.split_marker = value or SPLIT_MARKER
        elif _SWITCHES.fullmatch(name):
            plain.expects_errors |= name.endswith("-diagnostics")
        elif _WITH_VALUE.fullmatch(name) or (name in ("o", "output-file") and family()):
            if value is None and pending:
                pending.pop()
        elif name in ("t", "target") and family() == "xdsl":
            if value is None and pending:
                value = pending.pop()
            plain.target = None if value == "mlir" else value
        else:
            plain.words.append(word)
    return plain


def _names_file(word: str, file: str | None) -> bool:
    """Whether the word is the program's file, however it is spelled."""
    if file is None or file == "-":
        return False
    with suppress(OSError, ValueError):
        return word == file or os.path.samefile(word, file)
    return False
