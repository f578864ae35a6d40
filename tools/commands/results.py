"""The results and failures of a run: shown, saved, compared and put into JSON."""

import math
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from xdsl.ir import Attribute

from ...diagnostics import as_json
from ...diagnostics.render import position_as_json
from ...dialects.types import is_memref
from ...executor import CheckFailure, Function
from ...executor.dtypes import storage_name
from ...executor.runtime.elementwise import Array
from .inputs import CommandError, as_saved_for, read_arrays

_LISTED_AT_MOST = 64


def as_arrays(returned: Any, function: Function) -> list[Array]:
    count = len(function.result_types)
    return [np.asarray(each) for each in ([returned] if count == 1 else returned or ())]


def show(results: Sequence[Array], arguments: Sequence[Array], function: Function) -> None:
    """The results; for a function without any, the memrefs into which it may have written."""
    for number, (result, type) in enumerate(zip(results, function.result_types, strict=True)):
        _show(f"result {number}", result, type)
    for number, type in enumerate(() if results else function.argument_types):
        if is_memref(type):
            _show(f"argument {number}", arguments[number], type)


def _show(label: str, array: Array, type: Attribute) -> None:
    shape = f" of shape {array.shape}" * (array.ndim > 0)
    text = np.array2string(array, threshold=_LISTED_AT_MOST, edgeitems=2, separator=", ")
    print(f"{label}: {type}{shape} =" + ("\n" if array.ndim > 1 else " ") + text)


def save(results: Sequence[Array], file: IO[bytes]) -> None:
    # NumPy's files have no name for bf16 and f8.
    plain = (
        each.view(f"V{each.itemsize}") if each.dtype.isbuiltin == 2 else each for each in results
    )
    np.savez(file, allow_pickle=False, **{f"out{n}": result for n, result in enumerate(plain)})


def require_storable(function: Function) -> None:
    for number, type in enumerate(function.result_types):
        if storage_name(type) is None:
            raise CommandError(
                f"a .npz file cannot hold result {number} of @{function.name} ({type})"
            )


def read_expected(file: str, function: Function) -> list[Array]:
    arrays = read_arrays(file)
    typed = [as_saved_for(*pair) for pair in zip(arrays, function.result_types, strict=False)]
    return typed + arrays[len(typed) :]


def differences(
    results: Sequence[Array], expected: Sequence[Array], rtol: float, atol: float
) -> list[str]:
    if len(results) != len(expected):
        return [f"the function gives {len(results)} results, but the file holds {len(expected)}"]
    found = (_difference(*pair, rtol, atol) for pair in zip(results, expected, strict=True))
    return [f"result {number} {text}" for number, text in enumerate(found) if text]


def _difference(got: Array, wanted: Array, rtol: float, atol: float) -> str | None:
    if got.shape != wanted.shape:
        return f"has shape {got.shape}, expected {wanted.shape}"
    if got.dtype != wanted.dtype:
        return f"has dtype {got.dtype}, expected {wanted.dtype}"
    if got.dtype.kind in "biu":
        wrong, bound = got != wanted, ""
    else:
        wrong = ~np.isclose(got.astype(float), wanted.astype(float), rtol, atol, equal_nan=True)
        bound = f" (rtol {rtol:g}, atol {atol:g})"
    if not wrong.any():
        return None
    first = tuple(map(int, np.argwhere(wrong)[0]))
    return (
        f"differs in {wrong.sum()} of {wrong.size} elements{bound}; "
        f"at {list(first)} it is {got[first]}, expected {wanted[first]}"
    )


def result_as_json(result: Array) -> dict[str, Any]:
    """The values are left out where they are many, or where JSON has no word for one."""
    plain = result if result.dtype.kind in "biuO" else result.astype(float)
    is_listed = result.size <= _LISTED_AT_MOST and all(
        isinstance(each, int) or (isinstance(each, float) and math.isfinite(each))
        for each in plain.ravel().tolist()
    )
    return {
        "dtype": str(result.dtype),
        "shape": result.shape,
        "values": plain.tolist() if is_listed else None,
    }


def failure_as_json(failure: CheckFailure) -> dict[str, Any]:
    return {
        **as_json(failure.diagnostic),
        "kind": failure.kind,
        "reason": failure.reason,
        "values": failure.values,
        "stack": [
            {
                "function": frame.function,
                "location": position_as_json(frame.location),
                "loops": [{"variable": name, "value": value} for name, value in frame.loops],
            }
            for frame in failure.stack
        ],
    }
