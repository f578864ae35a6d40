"""What the subcommands read: MLIR files and arguments."""

import ast
import re
import sys
from collections.abc import Sequence
from math import inf, nan
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from ...diagnostics.errors import CommandError
from ...diagnostics.render import printable
from ...dialects.types import is_memref
from ...frontend import parse
from ...frontend.outputs import protect

if TYPE_CHECKING:
    from ...compare.backends.interface import Callee
    from ...executor import Function
    from ...executor.runtime.elementwise import Array

_WORDS = {"true": True, "false": False, "inf": inf, "infinity": inf, "nan": nan}
_NUMBERED = re.compile(r"(.*[^0-9]|)([0-9]{1,9})")


def warn(message: str) -> None:
    """Tell of something that does not change the exit status."""
    print(printable(f"warning: {message}"), file=sys.stderr)


def read_text(file: str) -> tuple[bytes, str]:
    """The contents of a file, or of standard input for `-`, and the name to show for it."""
    protect(file)
    return (sys.stdin.buffer.read(), "<stdin>") if file == "-" else (Path(file).read_bytes(), file)


def mlir_files_in(paths: Sequence[str]) -> list[str]:
    """Each file once, and for a folder its .mlir files, but for hidden ones and lit's `Inputs`."""
    files: list[str] = []
    for path in paths:
        if path == "-" or not Path(path).is_dir():
            files.append(path)
            continue
        found = [
            str(each)
            for each in sorted(Path(path).rglob("*.mlir"))
            if each.is_file() and not any(map(_is_no_test, each.relative_to(path).parts))
        ]
        if not found:
            raise CommandError(f"the folder {path} holds no .mlir file")
        files += found
    for file in files:
        protect(file)
    return list(dict.fromkeys(files))


def _is_no_test(name: str) -> bool:
    return name.startswith(".") or name == "Inputs"


def read_module(file: str, *, allow_unregistered: bool = False) -> ModuleOp:
    return parse(*read_text(file), allow_unregistered=allow_unregistered)


def read_named_arrays(file: str) -> "dict[str, Array]":
    """The arrays of a .npz file by name and in order, or that of a .npy file under the name ""."""
    import numpy as np

    protect(file)
    with open(file, "rb") as stream:
        try:
            loaded: Any = np.load(stream)
            members: dict[str, Any] = (
                {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
            )
        except Exception as error:
            # Damage shows as any error of NumPy, zipfile or a decompressor.
            is_pickle = "pickle" in str(error)
            cause = "it is no such file, or it holds Python objects" if is_pickle else error
            raise CommandError(f"cannot read {file} as a .npy or .npz file: {cause}") from None
    for name, member in members.items():
        if isinstance(member, bytes):
            raise CommandError(f"cannot read {file}: its member '{name}' is not an array")
    return {name: members[name] for name in _ordered(list(members))}


def _ordered(names: list[str]) -> list[str]:
    """By number if the names differ in nothing else, `argN` and `outN` aside; else as saved."""
    keys = {f[0]: (f[1], int(f[2])) for f in map(_NUMBERED.fullmatch, names) if f}
    stems = {stem for stem, _ in keys.values()}
    if len(keys) == len(names) and (len(stems) == 1 or stems <= {"arg", "out"}):
        return sorted(names, key=keys.__getitem__)
    # `savez(file, a, name=b)` saves `b` first.
    return sorted(names, key=lambda name: number_in(name, "arr_") is None)


def number_in(name: str, prefix: str) -> int | None:
    """3 for the name `arg3` and the prefix `arg`."""
    found = _NUMBERED.fullmatch(name)
    return int(found[2]) if found and found[1] == prefix else None


def as_saved_for(value: Any, type: Attribute) -> Any:
    """An array from a file, with the dtype of `type` where the file's own says nothing against it.

    NumPy's files hold bf16 and f8 as raw bytes. Its default dtypes are converted as literals are,
    with a `Mismatch` for an integer that does not fit.
    """
    import numpy as np

    from ...executor.boundary import Parameter
    from ...executor.dtypes import dtype_of, storage_name

    if not (storage_name(type) and isinstance(value, np.ndarray)):
        return value
    array, dtype = cast("Array", value), dtype_of(type)
    if array.dtype.kind == "V" and array.itemsize == dtype.itemsize and dtype.isbuiltin == 2:
        array = array.view(dtype)
    # The layout in a file is an accident, but a memref's type prescribes one.
    array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
    return Parameter(type).from_default_dtype(array)


class _Words(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        word = node.id.lower()
        return ast.Constant(_WORDS[word]) if word in _WORDS else node


def _read_word(word: str, names: Sequence[str | None]) -> list[tuple[int | None, Any]]:
    """The values that a word gives, each with the number of its argument if it states one."""
    if word.lower().endswith((".npy", ".npz")):
        arrays = read_named_arrays(word)
        results = [name for name in arrays if number_in(name, "out") is not None]
        if results and any(number_in(name, "arg") is not None for name in arrays):
            warn(f"{word}: not used as arguments: {', '.join(results)}")
            arrays = {name: array for name, array in arrays.items() if name not in results}
        if all(names.count(name) == 1 and number_in(name, "arg") is None for name in arrays):
            return [(names.index(name), array) for name, array in arrays.items()]
        return [(number_in(name, "arg"), array) for name, array in arrays.items()]
    try:
        return [(None, ast.literal_eval(_Words().visit(ast.parse(word.strip(), mode="eval"))))]
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise CommandError(
            f"'{word}' is neither a .npy or .npz file nor a literal such as 3, 0.5, true or [1, 2]"
        ) from None


def _in_order(given: Sequence[tuple[int | None, Any]]) -> list[Any]:
    """Each numbered value at its place, and the others in the gaps."""
    numbers = [number for number, _ in given if number is not None]
    if len(set(numbers)) < len(numbers):
        # Several files count from 0, so the order of the files decides.
        return [value for _, value in given]
    if (last := max(numbers, default=-1)) >= len(given):
        missing = next(number for number in range(last) if number not in numbers)
        raise CommandError(
            f"an array is named for argument {last}, but argument {missing} is missing"
        )
    placed = {number: value for number, value in given if number is not None}
    others = (value for number, value in given if number is None)
    return [placed[number] if number in placed else next(others) for number in range(len(given))]


def read_arguments(words: Sequence[str], function: "Function | Callee") -> list[Any]:
    """The values that the words of a command line give for the arguments of `function`."""
    from ...executor.boundary import Mismatch, Parameter

    names = function.argument_names
    values = _in_order([each for word in words for each in _read_word(word, names)])
    for number, (value, type) in enumerate(zip(values, function.argument_types, strict=False)):
        try:
            if is_memref(type) and not hasattr(value, "dtype"):
                value = Parameter(type).from_lists(value)
            value = as_saved_for(value, type)
        except Mismatch as mismatch:
            raise CommandError(
                f"argument {number} of @{function.name} ({type}): {mismatch}"
            ) from None
        values[number] = Parameter(type).laid_out(value) if is_memref(type) else value
    return values
