"""Has the user's own tool read a file, for syntax that we lack and for bytecode."""

from collections.abc import Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ..diagnostics.errors import CommandError
from .printed import mlir_context, parse_printed

if TYPE_CHECKING:
    from .processes import Done

_SECONDS = 600.0
_QUOTED_LINES = 8
_MLIR_FLAGS = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--allow-unregistered-dialect")
_XDSL_FLAGS = ("--print-op-generic", "--allow-unregistered-dialect")


class ReadingTool:
    """A command that takes a program on standard input, and can print it in generic form."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = list(words)

    @cached_property
    def _flags(self) -> Sequence[str]:
        """Its `--help` tells which kind of tool it is. Any other script is run as it is."""
        offered = self._run(["--help"], b"").stdout.decode("latin-1")
        if "--print-between-passes" in offered:
            return _XDSL_FLAGS
        if "--pass-pipeline" in offered:
            return _MLIR_FLAGS
        return ()

    def _run(self, flags: Sequence[str], text: bytes) -> "Done":
        from .processes import run_tool  # Most commands start no tool, and are spared its imports.

        return run_tool([*self._words, *flags], text, timeout=_SECONDS)

    def read(self, text: bytes, name: str, context: Context, line_offset: int) -> ModuleOp:
        """The module in `text`, with positions in the file `name` if the tool prints them."""
        given = {word.lstrip("-").partition("=")[0] for word in self._words}
        flags = [flag for flag in self._flags if flag.lstrip("-") not in given]
        done = self._run(flags, text)
        if done.returncode:
            said = done.stderr.decode(errors="replace").replace("<stdin>", name).splitlines()
            shown = " | ".join(line.strip() for line in said[:_QUOTED_LINES])
            raise CommandError(f"{self._words[0]} cannot read {name}: {shown}")
        if self._flags == _XDSL_FLAGS:
            context = context.clone()
            context.allow_unregistered = True
        else:
            context = mlir_context(context)
        printed_name = f"<{name} as {self._words[0]} prints it>"
        return parse_printed(
            done.stdout,
            printed_name,
            context,
            source=text,
            source_name=name,
            line_offset=line_offset,
        )


READ_WITH = ContextVar[ReadingTool | None]("read_with", default=None)
"""The tool through which `parse` reads, while a command with `--read-with` runs."""
