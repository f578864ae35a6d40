"""Runs a program in Python and compiled, and holds the two runs against each other."""

from typing import Any, NamedTuple

import numpy as np

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse


class Outcome(NamedTuple):
    results: Any
    undefined: Any
    memory: Any
    steps: Any
    failure: str | None


def _outcome(program, arguments):
    arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    try:
        results, masks = program["main"].with_masks(*arguments)
    except CheckFailure as failure:
        return Outcome((), (), (), None, str(failure))
    results = results if isinstance(results, tuple) else [results] * (results is not None)
    undefined = [*masks.results, *masks.arguments]
    return Outcome(results, undefined, arguments, (program.steps, program.array_steps), None)


def _bits(value, undefined):
    """Of the defined elements. All NaNs count as one."""
    array = np.array(value, ndmin=1)
    is_nan = array != array
    array[is_nan] = 0
    if undefined is not None:
        array[np.array(undefined, ndmin=1)] = is_nan[np.array(undefined, ndmin=1)] = 0
    return type(value), np.shape(value), array.dtype, array.tobytes(), is_nan.tolist()


def outcome_in_both_tiers(text, *arguments, is_compiled=True):
    """What `main` does. It fails unless compiled code does just the same."""
    python, compiled = (load(parse(text), jit=jit, max_steps=10**9) for jit in (False, True))
    assert (".attempt(" in compiled.source) == is_compiled, text
    expected, found = _outcome(python, arguments), _outcome(compiled, arguments)
    assert (found.failure, found.steps) == (expected.failure, expected.steps), text
    np.testing.assert_equal(found.undefined, expected.undefined, err_msg=text)
    values = [(*each.results, *each.memory) for each in (expected, found)]
    for old, new, undefined in zip(*values, expected.undefined, strict=True):
        assert _bits(new, undefined) == _bits(old, undefined), f"{new} is not {old} in {text}"
    return expected._replace(undefined=expected.undefined[: len(expected.results)])
