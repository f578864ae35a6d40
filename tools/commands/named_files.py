"""The files that a command line names, so that a clash is refused before any work is done."""

import os
from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import cast

from ...diagnostics.errors import CommandError
from ...frontend.outputs import protecting, require_writable

_READ = ("file", "files", "arguments", "inputs", "expect", "offsets", "baseline", "load", "tool")
"""The options whose words may name a file that is read, by their names in the `Namespace`."""
_WRITTEN = ("output", "reduce", "plot", "ranges", "junit", "write_baseline")


def _words(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in cast("list[object]", value):
            yield from _words(each)
    elif isinstance(value, str | os.PathLike):
        yield str(cast("object", value))


@contextmanager
def guarding_files(args: Namespace) -> Generator[None]:
    """While the command runs, no output replaces one of its inputs, or another output."""
    inputs = [word for name in _READ for word in _words(getattr(args, name, None))]
    outputs = [word for name in _WRITTEN for word in _words(getattr(args, name, None))]
    with protecting(inputs):
        taken: set[str] = set()
        for output in outputs:
            if output == "-":
                continue
            require_writable(output)
            path = os.path.realpath(output)
            is_device = os.path.exists(output) and not os.path.isfile(output)
            if path in taken and not is_device:
                raise CommandError(f"{output} is named for two outputs")
            taken.add(path)
        yield
