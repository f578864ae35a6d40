"""The models in examples/models match their frontend's results, and their bad inputs are caught."""

import json

import numpy as np
import pytest

from programs import after_pass, failure_of
from support import ROOT, mlir_opt, needs_mlir
from xdsl_verify.executor import load
from xdsl_verify.frontend import parse

MODELS = sorted(path.parent.name for path in (ROOT / "examples/models").glob("*/case.json"))


def read(name):
    folder = ROOT / "examples/models" / name
    case = json.loads((folder / "case.json").read_text())
    return (
        case,
        (folder / "program.mlir").read_text(),
        lambda file: list(np.load(folder / file).values()),
    )


@pytest.mark.parametrize("way", ["checked", "lowered", "keep going"])
@pytest.mark.parametrize("name", MODELS)
def test_model(name, way):
    case, text, arrays = read(name)
    skip, failures = tuple(case.get("skip", ())), []
    if way == "lowered":
        program = load(parse(str(after_pass(text, skip=skip))), checks=False)
    else:
        program = load(
            parse(text), skip=skip, on_failure=failures.append if way == "keep going" else None
        )
    function = program[case["entry"]]
    for run in case["runs"]:
        results = function(*arrays(run["inputs"]))
        results = results if isinstance(results, tuple) else (results,)
        for got, wanted in zip(results, arrays(run["expected"]), strict=True):
            np.testing.assert_allclose(got, wanted, run["rtol"], run["atol"], strict=True)
    assert not failures
    for bad in case["bad"]:
        failures.clear()
        assert failure_of(function, *arrays(bad["inputs"])) or failures, bad["why"]


@needs_mlir
@pytest.mark.parametrize("name", MODELS)
def test_mlir_accepts_the_checked_model(name):
    checked = str(after_pass(read(name)[1], optimize=False))
    assert mlir_opt(checked).count("cf.assert") == checked.count("cf.assert")
    assert "func.func" in mlir_opt(str(after_pass(read(name)[1])))
