"""A model, after MLIR's vectorizer: it is proved, runs as before, and planted faults are found."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from support import ROOT, mlir_opt, needs_mlir
from xdsl_verify.analysis.bounds.check_outcomes import CheckOutcome, judge_checks
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import parse
from xdsl_verify.passes.insert_checks import insert_checks
from xdsl_verify.passes.lower_checks import lower_checks

pytestmark = needs_mlir

MODEL = ROOT / "examples/models/mlp"
SCHEDULE = Path(__file__).parent / "schedule.mlir"
VECTORIZE = (
    f"--transform-preload-library=transform-library-paths={SCHEDULE}",
    "--transform-interpreter=entry-point=vectorize",
    "--canonicalize",
    "--cse",
)
TO_ROWS = (
    "--transform-interpreter=entry-point=unmask",
    "--canonicalize",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-vector-to-scf",
    "--canonicalize",
)


@cache
def vectorized(*later_passes):
    return mlir_opt((MODEL / "program.mlir").read_text(), *VECTORIZE, *later_passes)


def run(text):
    function = load(parse(text), sanitize=["uninitialized", "poison", "race"])["mlp"]
    return function(*np.load(MODEL / "a.in.npz").values())


@pytest.mark.parametrize("later_passes", [(), TO_ROWS])
def test_gives_the_models_outputs_without_an_alarm(later_passes):
    text, [expected] = vectorized(*later_passes), np.load(MODEL / "a.out.npz").values()
    assert ("vector.type_cast" if later_passes else "vector.mask") in text
    np.testing.assert_allclose(run(text), expected, rtol=1e-4, atol=1e-5)
    module = parse(text)
    assert insert_checks(module) == []
    lower_checks(module)
    mlir_opt(str(module))


def test_the_checks_of_a_correct_tiling_are_proved():
    insert_checks(module := parse(vectorized()))
    outcomes = judge_checks(module).of.items()
    found = {outcome for check, outcome in outcomes if check.op_name.data.startswith("vector.")}
    assert found == {CheckOutcome.PROVED}


@pytest.mark.parametrize(
    ("pattern", "replacement", "kind"),
    [
        # A mask ignores how many rows are left.
        (r"create_mask %\d+(, %\w+ :)", r"create_mask %c4\1", "bounds"),
        # A read leaves out lanes that are then used, so they hold its padding.
        (
            r"(%\w+ = vector.mask) %\w+ (\{ vector.transfer_read .* : vector<4x4xi1>)",
            r"%few = vector.constant_mask [1, 3] : vector<4x4xi1>\n\1 %few \2",
            "poison",
        ),
    ],
)
def test_planted_faults(pattern, replacement, kind):
    with pytest.raises(CheckFailure) as caught:
        run(re.sub(pattern, replacement, vectorized(), count=1))
    assert caught.value.kind == kind
