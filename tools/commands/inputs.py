"""What the subcommands read and write: MLIR files, arguments, and output files."""

import ast
import os
import sys
import zipfile
import zlib
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from tokenize import TokenError
from typing import IO, TYPE_CHECKING, Any, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ...dialects.types import is_memref
from ...frontend import parse

if TYPE_CHECKING:
    from ...executor import Function
    from ...executor.runtime.elementwise import Array

_WORDS = {"true": True, "false": False, "inf": float("inf"), "nan": float("nan")}


class CommandError(Exception):
    """The command cannot do its job: exit status 2."""


def read_text(file: str) -> tuple[bytes, str]:
    """The contents of a file, or of standard input for `-`, and the name to show for it."""
    return (sys.stdin.buffer.read(), "<stdin>") if file == "-" else (Path(file).read_bytes(), file)


def read_module(file: str, *, allow_unregistered: bool = False) -> ModuleOp:
    return parse(*read_text(file), allow_unregistered=allow_unregistered)


def read_arrays(file: str) -> "list[Array]":
    """The array of a .npy file, or those of a .npz file in the order in which they were saved."""
    import numpy as np

    try:
        loaded = np.load(file)
        if isinstance(loaded, np.ndarray):
            return [loaded]
        with loaded:
            members = dict(loaded)
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        cause = (
            "it is no such file, or it holds Python objects" if "pickle" in str(error) else error
        )
        raise CommandError(f"cannot read {file} as a .npy or .npz file: {cause}") from None
    for name, member in members.items():
        if isinstance(member, bytes):
            raise CommandError(f"cannot read {file}: its member '{name}' is not an array")
    return list(members.values())


def as_saved_for(value: Any, type: Attribute) -> Any:
    """NumPy's files have no name for bf16 and f8, and hold them as raw bytes."""
    import numpy as np

    from ...executor.dtypes import dtype_of, storage_name

    if storage_name(type) and isinstance(value, np.ndarray):
        array = cast("Array", value)
        dtype = dtype_of(type)
        if array.dtype.kind == "V" and array.itemsize == dtype.itemsize and dtype.isbuiltin == 2:
            return array.view(dtype)
        # The layout in a file is an accident, but a memref's type prescribes one.
        return np.asarray(array, array.dtype.newbyteorder("="), order="C")
    return value


class _Words(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_WORDS[node.id]) if node.id in _WORDS else node


def _read_word(word: str) -> list[Any]:
    if word.lower().endswith((".npy", ".npz")):
        return read_arrays(word)
    try:
        return [ast.literal_eval(_Words().visit(ast.parse(word.strip(), mode="eval")))]
    except (SyntaxError, ValueError, TypeError):
        raise CommandError(
            f"'{word}' is neither a .npy or .npz file nor a literal such as 3, 0.5, true or [1, 2]"
        ) from None


def read_arguments(words: Sequence[str], function: "Function") -> list[Any]:
    from ...executor.boundary import Mismatch, Parameter

    values = [value for word in words for value in _read_word(word)]
    for number, (value, type) in enumerate(zip(values, function.argument_types, strict=False)):
        if is_memref(type) and not hasattr(value, "dtype"):
            try:
                value = Parameter(type).from_lists(value)
            except Mismatch as mismatch:
                raise CommandError(
                    f"argument {number} of @{function.name} ({type}): {mismatch}"
                ) from None
        value = as_saved_for(value, type)
        values[number] = Parameter(type).laid_out(value) if is_memref(type) else value
    return values


@contextmanager
def replacing(path: str | Path) -> Generator[IO[bytes]]:
    """A file that takes the place of `path` only once it is written in full."""
    target = Path(path).resolve()
    try:
        if target.exists() and not target.is_file():
            with target.open("wb") as device:
                yield device
            return
        with TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
            with open(Path(folder, target.name), "wb") as file:
                yield file
            os.replace(file.name, target)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
