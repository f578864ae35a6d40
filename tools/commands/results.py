"""The results and failures of a run: shown, saved, compared and put into JSON."""

from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from ...diagnostics import as_json
from ...diagnostics.render import position_as_json
from ...executor import CheckFailure, Function
from ...executor.runtime.elementwise import Array
from .inputs import as_saved_for, read_arrays

_LISTED_AT_MOST = 64


def as_arrays(returned: Any, function: Function) -> list[Array]:
    count = len(function.result_types)
    return [np.asarray(each) for each in ([returned] if count == 1 else returned or ())]


def show(results: Sequence[Array], function: Function) -> None:
    for number, (result, type) in enumerate(zip(results, function.result_types, strict=True)):
        shape = f" of shape {result.shape}" * (result.ndim > 0)
        text = np.array2string(result, threshold=_LISTED_AT_MOST, edgeitems=2, separator=", ")
        print(f"result {number}: {type}{shape} =" + ("\n" if result.ndim > 1 else " ") + text)


def save(results: Sequence[Array], file: IO[bytes]) -> None:
    np.savez(file, allow_pickle=False, **{f"out{n}": result for n, result in enumerate(results)})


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
    is_listed = result.size <= _LISTED_AT_MOST and (
        plain.dtype.kind != "f" or np.isfinite(plain).all()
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
