"""The results and failures of a run: shown, saved, compared and put into JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Attribute

from ...compare.verdict.values import first_index, is_integral, unequal, widened
from ...diagnostics import as_json
from ...diagnostics.errors import CommandError
from ...diagnostics.render import position_as_json
from ...dialects.types import is_memref
from ...executor import CheckFailure, Function
from ...executor.boundary import Mismatch
from ...executor.dtypes import storage_name
from ...executor.runtime.elementwise import Array
from ...frontend.outputs import replacing
from .inputs import as_saved_for, number_in, read_named_arrays, warn

_LISTED_AT_MOST = 64


class ShownOutput(NamedTuple):
    """What a run leaves behind: a result, or the contents of a memref argument."""

    is_result: bool
    number: int
    type: Attribute

    @property
    def name(self) -> str:
        """In a .npz file."""
        return f"{'out' if self.is_result else 'arg'}{self.number}"

    def __str__(self) -> str:
        return f"{'result' if self.is_result else 'argument'} {self.number}"


def outputs_of(function: Function) -> list[ShownOutput]:
    """The results, then the memref arguments."""
    arguments = enumerate(function.argument_types)
    return [
        *(ShownOutput(True, number, type) for number, type in enumerate(function.result_types)),
        *(ShownOutput(False, number, type) for number, type in arguments if is_memref(type)),
    ]


def collect(
    returned: Any, arguments: Sequence[Any], function: Function
) -> dict[ShownOutput, Array]:
    """The outputs of a call that has returned."""
    results = [returned] if len(function.result_types) == 1 else returned
    return {
        output: np.asarray((results if output.is_result else arguments)[output.number])
        for output in outputs_of(function)
    }


def show(outputs: Mapping[ShownOutput, Array]) -> None:
    """The results; for a function without any, the memrefs into which it may have written."""
    for output in [each for each in outputs if each.is_result] or outputs:
        _show(str(output), outputs[output], output.type)


def _show(label: str, array: Array, type: Attribute) -> None:
    shape = f" of shape {array.shape}" if array.ndim else ""
    text = np.array2string(array, threshold=_LISTED_AT_MOST, edgeitems=2, separator=", ")
    print(f"{label}: {type}{shape} =" + ("\n" if array.ndim > 1 else " ") + text)


def save(outputs: Mapping[ShownOutput, Array], path: str) -> None:
    """NumPy's files have no name for bf16 and f8, and hold them as raw bytes."""
    arrays = {
        output.name: array.view(f"V{array.itemsize}") if array.dtype.isbuiltin == 2 else array
        for output, array in outputs.items()
    }
    with replacing(path) as file:
        if _is_npy(path):
            np.save(file, next(iter(arrays.values())), allow_pickle=False)
        else:
            np.savez(file, allow_pickle=False, **arrays)


def _is_npy(path: str) -> bool:
    return path.lower().endswith(".npy")


def review_output(path: str, function: Function) -> None:
    """Refuse a file that cannot hold the function's outputs, and warn if there are none."""
    count = len(outputs_of(function))
    if _is_npy(path) and count != 1:
        raise CommandError(
            f"a .npy file holds one array, but @{function.name} has {count} results and memref "
            "arguments; name a .npz file"
        )
    if not count:
        warn(f"--output saves nothing: @{function.name} has no result or memref argument")


def require_storable(function: Function) -> None:
    """Refuse a function with an output that NumPy cannot hold."""
    for output in outputs_of(function):
        if storage_name(output.type) is None:
            raise CommandError(
                f"a .npz file cannot hold {output} of @{function.name} ({output.type})"
            )


class Expected(NamedTuple):
    """The contents of a file for `--expect`."""

    arrays: dict[ShownOutput, Array]
    misfit: str | None = None
    """Why the file's arrays cannot be paired with the function's outputs."""


def read_expected(file: str, function: Function) -> Expected:
    """`argN` is for that memref argument. The other arrays are for the outputs left, in order."""
    outputs, named = outputs_of(function), read_named_arrays(file)
    if not outputs:
        raise CommandError(
            f"--expect has nothing to compare: @{function.name} has no result or memref argument"
        )
    paired = {
        each: named[each.name] for each in outputs if not each.is_result and each.name in named
    }
    others = {name: array for name, array in named.items() if number_in(name, "arg") is None}
    if named and not paired and not others:
        warn(f"{file} holds only arrays named as arguments, which are taken for the outputs")
        others = named
    unpaired = [each for each in outputs if each not in paired]
    results = len(function.result_types)
    if len(others) not in (results, len(unpaired)) or not named:
        if not results:
            raise CommandError(
                f"--expect cannot pair the {len(named)} arrays of {file} with the memref arguments "
                f"of @{function.name}; name them {', '.join(each.name for each in outputs)}"
            )
        given = f"{results} result{'s' * (results != 1)}"
        return Expected({}, f"the function gives {given}, but the file holds {len(others)}")
    for place, name in enumerate(others):
        if number_in(name, "out") not in (None, place):
            return Expected({}, f"the file holds {name} where out{place} should be")
    paired |= zip(unpaired, others.values(), strict=False)
    if missing := [each.name for each in outputs if each not in paired]:
        warn(f"{file} holds no {', '.join(missing)}, so those memrefs are not compared")
    for output, array in paired.items():
        try:
            paired[output] = as_saved_for(array, output.type)
        except Mismatch as mismatch:
            raise CommandError(f"{file}: {output} ({output.type}): {mismatch}") from None
    return Expected(paired)


def differences(
    outputs: Mapping[ShownOutput, Array], expected: Expected, rtol: float, atol: float
) -> list[str]:
    """A sentence for each output that is not as expected."""
    if expected.misfit:
        return [expected.misfit]
    return [
        f"{output} {text}"
        for output, array in outputs.items()
        if output in expected.arrays
        and (text := _difference(array, expected.arrays[output], rtol, atol))
    ]


def _difference(got: Array, wanted: Array, rtol: float, atol: float) -> str | None:
    if got.shape != wanted.shape:
        return f"has shape {got.shape}, expected {wanted.shape}"
    if got.dtype != wanted.dtype:
        return f"has dtype {got.dtype}, expected {wanted.dtype}"
    if not (wrong := unequal(wanted, got, rtol, atol)).any():
        return None
    first, bound = (
        first_index(wrong),
        "" if is_integral(got) else f" (rtol {rtol:g}, atol {atol:g})",
    )
    return (
        f"differs in {wrong.sum()} of {wrong.size} elements{bound}; "
        f"at {list(first)} it is {got[first]}, expected {wanted[first]}"
    )


def as_json_list(
    outputs: Mapping[ShownOutput, Array] | None, *, are_results: bool
) -> list[dict[str, Any]] | None:
    """The results, or the memref arguments with their numbers. None if the run did not end."""
    if outputs is None:
        return None
    return [
        _array_as_json(array) | ({} if are_results else {"argument": output.number})
        for output, array in outputs.items()
        if output.is_result == are_results
    ]


def _array_as_json(result: Array) -> dict[str, Any]:
    """The values are left out where they are many, or where JSON has no word for one."""
    plain: Array = result if is_integral(result) else widened(result)
    if plain.dtype.kind == "c":
        plain = plain.ravel().view(f"f{plain.itemsize // 2}").reshape(*plain.shape, 2)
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
