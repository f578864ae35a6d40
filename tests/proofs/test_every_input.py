"""The verdicts of proofs, held against trying every input of narrow types."""

import os
from collections import Counter
from random import Random

import numpy as np
import pytest
from proofs import narrow_programs as narrow

from xdsl_verify.compare.proof import question
from xdsl_verify.compare.proof.question import Pair, decide
from xdsl_verify.compare.proof.solver import Solver
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse

EXAMPLES = int(os.environ.get("EXAMPLES", "400"))


def check_pairs(seeds):
    statuses, proved_kinds = Counter(), set()
    for seed in seeds:
        width, first, second = narrow.random_pair(Random(seed))
        texts = [narrow.text_of(width, lines) for lines in (first, second)]
        decision = decide(Pair(*map(parse, texts), "f"))
        context = f"seed {seed}: {decision}\n" + "\n".join(texts)
        statuses[decision.status] += 1
        if decision.status == "refuted":
            found = [int(each) % 2**width for each in decision.arguments]
            assert narrow.is_refined_on(width, first, second, found) is not True, context
            continue
        for arguments in narrow.every_input(width):
            assert narrow.is_refined_on(width, first, second, arguments) is not False, context
        if decision.status == "open":
            assert "no input is known" in decision.obstacle.reason, context
        elif first != second:
            proved_kinds |= {line.kind for line in first}
    return statuses, proved_kinds


def test_no_proof_is_false_and_each_counterexample_is_real():
    statuses, proved_kinds = check_pairs(range(EXAMPLES))
    print(statuses)
    assert min(statuses["proved"], statuses["refuted"]) > EXAMPLES / 5
    assert proved_kinds == set(narrow.KINDS)


def test_z3_serves_as_well(monkeypatch):
    monkeypatch.setattr(question, "Solver", lambda work: Solver(work, "z3"))
    statuses, _ = check_pairs(range(-40, 0))
    assert min(statuses["proved"], statuses["refuted"]) > 5


@pytest.mark.parametrize("width", [1, 3])
def test_the_executor_computes_what_the_oracle_does(width):
    """It has shortcuts for operators that proofs take by their definitions."""
    for kind in dict.fromkeys(narrow.KINDS):
        for flags in dict.fromkeys(narrow.FLAGS.get(kind, [""])):
            lines = [narrow.Line(kind, 0, 1, flags, "ult", 3)]
            function = load(parse(narrow.text_of(width, lines)), jit=False)["f"]
            for arguments in narrow.every_input(width):
                try:
                    expected = narrow.result_of(width, lines, arguments)
                except narrow.Undefined:
                    expected = "undefined"
                held = [np.bool_(a) if width == 1 else narrow.signed(a, width) for a in arguments]
                try:
                    value, masks = function.with_masks(*held)
                    found = narrow.POISON if np.any(masks.results[0]) else int(value) % 2**width
                except CheckFailure:
                    found = "undefined"
                assert found == expected, (kind, flags, arguments)
