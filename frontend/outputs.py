"""How every output file is written: never over an input, and either in full or not at all."""

import os
import stat
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO
from uuid import uuid4

from ..diagnostics.errors import CommandError

__all__ = ["protect", "protecting", "replacing", "require_writable"]

_protected: list[list[str | Path]] = []
"""The inputs of each command that is running. There are several if one calls another."""


@contextmanager
def protecting(inputs: Iterable[str | Path] = ()) -> Generator[None]:
    """While this lasts, no output replaces one of these files. `-` is standard input."""
    _protected.append(list(inputs))
    try:
        yield
    finally:
        _protected.pop()


def protect(file: str | Path) -> None:
    """Add a file to the inputs of the command that is running, if one is."""
    if _protected:
        _protected[-1].append(file)


def require_writable(path: str | Path) -> None:
    """Refuse an output that would destroy an input, under whatever name or link."""
    status = _status(path)
    if status is None or not stat.S_ISREG(status.st_mode):
        return
    for inputs in _protected:
        for file in inputs:
            other = _status(0 if file == "-" else file)
            if other is not None and os.path.samestat(status, other):
                raise CommandError(f"{path} is an input, and would be overwritten")


@contextmanager
def replacing(path: str | Path) -> Generator[IO[bytes]]:
    """A file that takes the place of `path` only once it is written in full.

    A link is followed, and a file keeps its mode. A device or a pipe is written to as it is.
    """
    require_writable(path)
    status = _status(path)
    try:
        if status is not None and (descriptor := _own_stream(status)) is not None:
            # /dev/stdout may be a file that the shell opened, and that holds what we printed.
            with _stream(descriptor) as file:
                yield file
        elif status is not None and not stat.S_ISREG(status.st_mode):
            with _stream(path) as file:
                yield file
        else:
            with _draft(Path(os.path.realpath(path)), status) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror or error}") from None


def _status(file: str | Path | int) -> os.stat_result | None:
    try:
        return os.stat(file)
    except (OSError, ValueError):
        return None


def _own_stream(status: os.stat_result) -> int | None:
    """The descriptor of standard output or error, if that is this file."""
    for descriptor in (1, 2):
        stream = _status(descriptor)
        if stream is not None and os.path.samestat(status, stream):
            return descriptor
    return None


@contextmanager
def _stream(target: str | Path | int) -> Generator[IO[bytes]]:
    """Collects what is written, since NumPy seeks and a pipe cannot."""
    contents = BytesIO()
    yield contents
    sys.stdout.flush()
    with open(target, "wb", closefd=not isinstance(target, int)) as stream:
        stream.write(contents.getvalue())


@contextmanager
def _draft(target: Path, old: os.stat_result | None) -> Generator[IO[bytes]]:
    """A file beside the target, which is renamed to it in the end."""
    if os.path.lexists(target):
        # A rename would not ask whether the file is read-only, or a loop of links.
        os.close(os.open(target, os.O_WRONLY))
    draft = target.with_name(f".partial-{uuid4().hex}")
    try:
        with open(draft, "xb") as file:
            if old is not None:
                with suppress(PermissionError):
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
