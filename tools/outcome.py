"""All that one run of a function gives, and how two such runs differ."""

import re
from collections.abc import Sequence
from contextlib import redirect_stdout
from copy import deepcopy
from io import StringIO
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..executor import Function

Outcome = dict[str, NDArray[Any]]

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)(?![\w.])")
_ADDRESS = re.compile(r"base@ = \w+")


def outcome_of(function: Function, inputs: Sequence[object]) -> Outcome:
    """The results, the array arguments after the call, and the numbers that it printed."""
    arguments = [deepcopy(value) for value in inputs]
    with redirect_stdout(StringIO()) as printed:
        returned = function(*arguments)
    if isinstance(returned, tuple):
        results = cast(tuple[object, ...], returned)
    else:
        results = () if returned is None else (returned,)
    outcome = {f"result {number}": np.array(result) for number, result in enumerate(results)}
    for number, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            outcome[f"argument {number}"] = argument
    numbers = _NUMBER.findall(_ADDRESS.sub("", printed.getvalue()))
    outcome["what is printed"] = np.array(numbers, float)
    return outcome


def difference(expected: Outcome, found: Outcome, rtol: float, atol: float) -> str | None:
    """The first way in which `found` differs, if it does. Integers must be equal."""
    if unpaired := sorted(expected.keys() ^ found.keys()):
        return f"{unpaired[0]} is {'gone' if unpaired[0] in expected else 'new'}"
    for name, old in expected.items():
        new = found[name]
        if new.shape != old.shape:
            return f"{name} has shape {new.shape}, and had {old.shape}"
        if old.dtype.kind in "biu" and new.dtype.kind in "biu":
            same = new == old
        else:
            wide = np.complex128 if "c" in (old.dtype.kind, new.dtype.kind) else np.float64
            same = np.isclose(new.astype(wide), old.astype(wide), rtol, atol, equal_nan=True)
        if (wrong := np.flatnonzero(~same)).size:
            index = np.argwhere(~same)[0].tolist()
            change = f"is {new.flat[wrong[0]]!s}, and was {old.flat[wrong[0]]!s}"
            if not index:
                return f"{name} {change}"
            return f"{name} differs in {wrong.size} of {old.size} elements: {index} {change}"
    return None
