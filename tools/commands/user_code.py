"""`--load` and `--read-with`, by which every subcommand learns the user's dialects."""

import shlex
import sys
import traceback
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Generator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from ...diagnostics.errors import CommandError
from ...frontend.contexts import install_dialect
from ...frontend.reading_tool import READ_WITH, ReadingTool
from ...passes import PASSES


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    if not words:
        raise ArgumentTypeError("the command is empty")
    return words


def add_user_code(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--load",
        metavar="FILE.py",
        action="append",
        default=[],
        help="import your own rules, dialects, passes and external functions",
    )
    parser.add_argument(
        "--read-with",
        metavar="COMMAND",
        type=_words,
        help="have this tool, such as mlir-opt, print each file in generic form",
    )


@contextmanager
def with_user_code(args: Namespace) -> Generator[None]:
    """Import the files, and read through the tool while the command runs."""
    for file in args.load:
        _adopt(_import(Path(file)))
    if args.read_with is None:
        yield
        return
    # The tool has accepted the ops that we do not know.
    args.allow_unregistered_dialect = True
    reset = READ_WITH.set(ReadingTool(args.read_with))
    try:
        yield
    finally:
        READ_WITH.reset(reset)


def _import(path: Path) -> ModuleType:
    source = path.read_bytes()
    # As for a script, the modules beside it can be imported.
    sys.path.append(str(path.resolve().parent))
    name = f"_xdsl_verify_loaded_{len(sys.modules)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        raise CommandError(f"cannot load {place}: {type(error).__name__}: {error}") from error
    return module


def _adopt(module: ModuleType) -> None:
    """Rules have attached themselves. Dialects and passes are found among the file's names."""
    for value in list(vars(module).values()):
        if isinstance(value, Dialect):
            install_dialect(value)
        elif isinstance(value, type) and issubclass(value, ModulePass) and hasattr(value, "name"):
            PASSES.setdefault(value.name, lambda found=value: found)
