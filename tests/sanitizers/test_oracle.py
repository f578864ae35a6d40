"""On random programs, the sanitizers agree with an oracle that tracks each element in Python."""

import os
from random import Random

import numpy as np
import pytest
from sanitizers.oracle import CELLS, Program, undefined

from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.executor.sanitizers.quick import quick_form
from xdsl_verify.frontend import parse

EXAMPLES = int(os.environ.get("EXAMPLES", 80))


def verdict_of(program, **options):
    """Hold one run against the oracle, and give the kind of its end."""
    failures = []
    if options.pop("keeps_going", False):
        options["on_failure"] = failures.append
    function = load(parse(program.text, "p.mlir"), sanitize=["all"], **options)["main"]
    try:
        result, masks = function.with_masks()
    except CheckFailure as failure:
        failures.append(failure)
    if program.finding is not None:
        line, kinds = program.finding
        assert failures, f"missed {kinds} in line {line}"
        assert (failures[0].location.line, failures[0].kind in kinds) == (line, True), failures[0]
        return failures[0].kind
    assert all(each.kind == "leak" for each in failures), failures[0]
    lines = [each.location.line for each in failures]
    assert lines == sorted(program.leaks)[: None if "on_failure" in options else 1]
    if program.leaks:
        return "leak"
    mask = np.zeros((3, 3), bool) if masks.results[0] is None else masks.results[0]
    for at in CELLS:
        assert mask[at] == bool(undefined(program.result[at])), f"element {at}"
        if not mask[at]:
            np.testing.assert_allclose(result[at], program.result[at], rtol=1e-5)
    if not mask.any():
        function()
        return "ok"
    try:
        function()
    except CheckFailure as failure:
        failures.append(failure)
    assert failures[0].kind in undefined(program.result[tuple(np.argwhere(mask)[0])])
    return failures[0].kind


def verdicts(seeds, **options):
    found = set()
    for seed in seeds:
        program = Program(Random(seed))
        try:
            found.add(verdict_of(program, keeps_going=seed % 4 == 3 and not options, **options))
        except Exception as error:
            error.add_note(f"seed {seed}:\n{program.text}")
            raise
    return found


def test_in_python():
    assert verdicts(range(EXAMPLES)) == {"ok", "uninitialized", "poison", "race", "leak", "nan"}


def test_the_quick_form_of_a_model_misses_no_nan():
    ends = set()
    for seed in range(EXAMPLES // 2):
        program = Program(Random(seed), is_model=True)
        module = parse(program.text, "p.mlir")
        assert quick_form(module, ["nan"]) is not None, program.text
        try:
            load(module, sanitize=["all"])["main"]()
            finding = None
        except CheckFailure as failure:
            finding = failure.location.line, {failure.kind}
        assert finding == program.finding, program.text
        ends.add(finding is None)
    assert ends == {False, True}


def test_compiled():
    pytest.importorskip("numba")
    assert verdicts(range(max(EXAMPLES // 50, 1)), jit=True)
