"""The `xdsl-verify` command.

It exits with 0 when all is well, with 1 when the program is at fault, and with 2 when it could
not do its job.
"""

import atexit
import gc
import os
import re
import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from types import ModuleType
from typing import TextIO, cast

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span

from ..diagnostics import Diagnostic, Note, as_json, render_text
from ..diagnostics.errors import CommandError
from ..diagnostics.once import warning_once
from ..diagnostics.positions import Source
from ..diagnostics.render import render_report
from ..dialects import UnsupportedRelease

_COMMANDS = ("compare", "audit", "hunt", "run", "check", "explain", "requires", "plan")
_SHOW_TRACEBACK = "XDSL_VERIFY_TRACEBACK"


def _import_command(name: str) -> ModuleType:
    """This imports and patches xDSL, which may be of a release that we have never seen."""
    try:
        return import_module(f".commands.{name}", __package__)
    except (UnsupportedRelease, MemoryError, OSError):
        raise
    except Exception as cause:
        raise UnsupportedRelease.because_of(cause) from cause


def _parsers(names: Sequence[str] = _COMMANDS) -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    parser = ArgumentParser(prog="xdsl-verify", description="Check, run and explain MLIR.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('xdsl-verify')}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    commands: dict[str, ArgumentParser] = {}
    for name in names:
        module = _import_command(name)
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands[name] = subparsers.add_parser(name, help=summary, description=summary)
        # argparse takes -1e-3 and -inf for options.
        command._negative_number_matcher = re.compile(r"-(\d|\.\d|inf$)")  # pyright: ignore[reportPrivateUsage]
        module.add_arguments(command)
        _import_command("user_code").add_user_code(command)
        command.set_defaults(run=module.run)
    return parser, commands


def _explain(error: Exception) -> tuple[int, list[Diagnostic]]:
    """The exit status for an error, and what to tell the user."""
    if isinstance(error, UnsupportedRelease):
        return 2, [Diagnostic("xdsl-release", str(error))]
    if isinstance(error, ParseError):
        span = cast("Span[str]", error.span)
        source = Source(span.input.name, span.input.content, span.line_offset)
        position = source.position(min(span.start, len(source.text)))
        return 2, [Diagnostic("syntax", error.msg, position)]
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return 2, [Diagnostic("file", f"{error.filename or 'input or output'}: {cause}")]
    if isinstance(error, MemoryError):
        return 2, [Diagnostic("allocation", str(error) or "out of memory")]
    if isinstance(error, CommandError):
        return 2, [Diagnostic("usage", str(error))]
    if type(error).__module__.endswith("executor.errors"):
        return _explain_execution(error)
    return 2, [_internal_error(error)]


def _internal_error(error: Exception) -> Diagnostic:
    summary = traceback.format_exception_only(error)[0].strip()
    advice = f"this is a bug in xdsl-verify or a plugin; {_SHOW_TRACEBACK}=1 shows where"
    # xDSL's own notes hold a whole module. Ours are a line, which names the op that was running.
    lines = [note for note in getattr(error, "__notes__", ()) if "\n" not in note]
    notes = tuple(map(Note, [*lines, advice]))
    return Diagnostic("internal", f"internal error: {summary[:500]}", notes=notes)


def _explain_execution(error: Exception) -> tuple[int, list[Diagnostic]]:
    from ..executor import (
        ArgumentError,
        CheckFailure,
        ExecutionError,
        MalformedProgram,
        UnsupportedOp,
    )
    from .commands.run import status_of

    match error:
        case MalformedProgram():
            return 1, error.diagnostics
        case ArgumentError():
            return 2, [Diagnostic("argument", str(error))]
        case CheckFailure():
            return 1, [error.diagnostic]
        case ExecutionError():
            return status_of(error), [error.diagnostic]
        case UnsupportedOp():
            return 2, [error.diagnostic]
        case _:
            return 2, [_internal_error(error)]


def _escape_what_cannot_be_encoded(stream: object) -> None:
    if isinstance(stream, TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")


def _drop_unwritable(stream: TextIO) -> None:
    """Without this, Python meets the full disk or closed pipe once more as it exits."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _report(diagnostics: Sequence[Diagnostic], format: str) -> None:
    if format == "json" and sys.stdout:
        with suppress(OSError):
            print(render_report(ok=False, errors=list(map(as_json, diagnostics))), flush=True)
            return
    with suppress(OSError):
        print("\n".join(map(render_text, diagnostics)), file=sys.stderr)


def _parse(words: Sequence[str]) -> Namespace:
    # Only the command that was asked for is imported.
    parser, commands = _parsers(words[:1] if words and words[0] in _COMMANDS else _COMMANDS)
    if words and words[0] in ("compare", "hunt") and "--" in words:
        # All that follows is another tool's command line.
        end = words.index("--")
        args = commands[words[0]].parse_intermixed_args(words[1:end])
        args.tool = list(words[end + 1 :])
        return args
    if words and words[0] in commands:
        # Only a command's own parser lets options stand between its positional arguments.
        return commands[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    args = Namespace()
    if argv is None:
        # The process is ours. Most objects last until it ends, so looking for cycles among them
        # at Python's usual pace, and once more on exit, takes a fifth of a short run.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        if cast("TextIO | None", sys.stdout) is None:
            raise CommandError("standard output is closed")
        _escape_what_cannot_be_encoded(sys.stdout)
        from .commands.named_files import guarding_files
        from .commands.user_code import with_user_code

        with warning_once(set()), guarding_files(args), with_user_code(args):
            status = args.run(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 2
    except Exception as error:
        if os.environ.get(_SHOW_TRACEBACK, "0") not in ("", "0"):
            traceback.print_exc()
        status, diagnostics = _explain(error)
        _report(diagnostics, getattr(args, "format", "text"))
        return status
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            _drop_unwritable(stream)
