"""`xdsl-verify requires`, with and without `--assume`, and the asserts in `explain`."""

import json

import numpy as np
import pytest

from support import ROOT
from xdsl_verify.tools.cli import main

EMBEDDING = str(ROOT / "examples/models/embedding/program.mlir")
SHORT, KNOWN = "arg0.shape[1] <= 16", "np.all((0 <= arg0) & (arg0 < 50))"
AVERAGE = """func.func @main(%t: tensor<?xi32>, %x: f32, %checks: i1) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %share = arith.divui %c0, %n : index
  scf.if %checks {
    %is_number = arith.cmpf oeq, %x, %x : f32
    cf.assert %is_number, "NaN"
  }
  return %share : index
}"""


@pytest.fixture
def command(capsys):
    def run(*words, assume=()):
        status = main([*map(str, words), *(f"--assume={each}" for each in assume)])
        return status, "".join(capsys.readouterr())

    return run


def test_the_conditions_as_assumptions_give_a_proof(command):
    status, printed = command("requires", EMBEDDING, "--format", "json")
    report = json.loads(printed)
    assert (status, report["open"]) == (0, [])
    assert report["conditions"][1]["sources"][0]["reason"] == "mismatched size for broadcast"
    conditions = [each["python"] for each in report["conditions"]]
    assert command("requires", EMBEDDING, assume=conditions)[0] == 0
    assert command("requires", EMBEDDING, assume=conditions[1:])[0] == 1


@pytest.mark.parametrize(
    ("safe", "unsafe"),
    [
        ([KNOWN, "arg0.shape[-1] in range(17)"], [KNOWN, "arg0.shape[-1] in range(18)"]),
        ([KNOWN, "0 < arg0.size <= 2**4"], [KNOWN, "arg0.size <= 2**4"]),
        (
            [SHORT, "arg0.min() >= -50 and arg0.max() < 50"],
            [SHORT, "arg0.min() >= -51 and arg0.max() < 50"],
        ),
        ([SHORT, "not np.any(abs(arg0) > 49)"], [SHORT, "not (abs(arg0) > 50).any()"]),
        (
            [SHORT, "0 <= arg0.min() <= arg0.max() < 50"],
            [SHORT, "0 <= arg0.min() <= arg0.max() <= 50"],
        ),
        (["arg0.shape == (1, 1)", "arg0[0, 0] == 7"], ["arg0.shape == (1, 2)", "arg0[0, 0] == 7"]),
    ],
)
def test_a_proof_or_an_input_that_fails(command, tmp_path, safe, unsafe):
    saved = tmp_path / "input.npz"
    assert command("requires", EMBEDDING, "-o", saved, assume=safe)[0] == 0
    assert not saved.exists()
    assert command("requires", EMBEDDING, "-o", saved, assume=unsafe)[0] == 1
    assert all(eval(each, {"np": np, **np.load(saved)}) for each in unsafe)
    assert command("run", EMBEDDING, saved)[0] == 1


LOOKUP = """func.func @main(%rows: tensor<?xindex>, %i: index, %t: tensor<4xf32>) -> f32 {
  %row = tensor.extract %rows[%i] : tensor<?xindex>
  %x = tensor.extract %t[%row] : tensor<4xf32>
  return %x : f32
}"""


@pytest.mark.parametrize(
    ("assumptions", "status"),
    [
        (["arg0[arg1] == 0", "arg1 >= 0"], 0),
        (["arg0[arg1] == 0"], 1),
        (["arg0[arg1 - len(arg0)] == 0", "0 <= arg1 < len(arg0) <= 8"], 0),
        (["0 <= arg1 < len(arg0)", "all(0 <= x < 4 for x in arg0)"], 0),
        (["0 <= arg1 < len(arg0)", "all(0 <= x <= 4 for x in arg0)"], 1),
    ],
)
def test_elements_are_read_as_python_reads_them(command, tmp_path, assumptions, status):
    (path := tmp_path / "lookup.mlir").write_text(LOOKUP)
    saved = tmp_path / "input.npz"
    assert command("requires", path, "-o", saved, assume=assumptions)[0] == status
    assert not status or all(eval(each, {**np.load(saved)}) for each in assumptions)


def test_empty_inputs_and_open_checks(command, tmp_path):
    (path := tmp_path / "average.mlir").write_text(AVERAGE)
    status, printed = command("requires", path)
    assert (status, "open" in printed, "average.mlir:7: NaN" in printed) == (0, True, True)
    assert command("requires", path, assume=["len(arg0) > 0", "not arg2"])[0] == 0
    status, printed = command("requires", path, assume=["not arg2"])
    assert (status, "--assume 'arg0.size > 0'" in printed) == (1, True)
    status, printed = command("requires", path, assume=["len(arg0) > 0"])
    assert (status, "average.mlir:7: NaN" in printed) == (2, True)


@pytest.mark.parametrize(
    ("assumption", "words"),
    [
        ("arg0.shape[0] <=", "invalid syntax"),
        ("arg1.shape[0] <= 8", "'arg1' is no argument"),
        ("arg0.shape[2] <= 8", "has rank 2"),
        ("arg0 < 50", "use it alone in np.all"),
        ("np.any(arg0 < 50)", "some element exists"),
        ("arg0.max() > 3", "does not bound all elements"),
        ("open('x', 'w')", "is no integer"),
        ("np.all(arg0.max(1) >= 1)", "works along an axis"),
        ("all(x > 0 for x in arg0)", "does not have rank 1"),
        ("len(arg0) > 2 and len(arg0) < 3", "no input meets"),
        ("arg0.min() >= 50 and arg0.max() < 10", "no input meets"),
        ("np.all((arg0 >= 50) & (arg0 < 10))", "only empty inputs meet"),
    ],
)
def test_assumptions_that_are_refused(command, assumption, words):
    status, printed = command("requires", EMBEDDING, assume=[assumption])
    assert (status, words in printed) == (2, True), printed


def test_explain_lists_asserts_and_can_be_cut_down(command):
    assert "mismatched size for broadcast: dim(%arg0, 1) == %6" in command("explain", EMBEDDING)[1]
    report = json.loads(command("explain", EMBEDDING, "--only", "run-time", "--format", "json")[1])
    outcomes = [check["outcome"] for op in report["ops"] for check in op["checks"]]
    assert outcomes == ["run-time"] * report["totals"]["run-time"]
    assert report["totals"]["proved"] > 0


GROWING = """func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %grown = scf.for %i = %c0 to %n step %c1 iter_args(%cache = %x) -> tensor<?xf32> {
    %longer = tensor.concat dim(0) %cache, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %longer : tensor<?xf32>
  }
  %r = arith.addf %grown, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}"""


def test_an_input_that_runs_for_long_is_put_off(command, tmp_path, monkeypatch):
    (path := tmp_path / "growing.mlir").write_text(GROWING)
    status, printed = command("requires", path, assume=["len(arg0) == len(arg1)"])
    assert (status, "%n = 1\n" in printed) == (1, True)
    monkeypatch.setattr("xdsl_verify.executor.contracts._SECONDS", 0.3)
    status, printed = command("requires", path, assume=["len(arg0) > 0", "arg2 > 2**40"])
    assert (status, "still running" in printed) == (2, True)


@pytest.mark.parametrize(("write", "status"), [("", 1), ("memref.store %x, %m[] : memref<f32>", 0)])
def test_what_a_plain_run_refuses_is_not_proved(command, tmp_path, write, status):
    (path := tmp_path / "f.mlir").write_text(f"""func.func @f(%n: index, %x: f32) -> f32 {{
      %m = memref.alloca() : memref<f32>
      {write}
      %y = memref.load %m[] : memref<f32>
      return %y : f32 }}""")
    assert command("requires", path, assume=["arg0 > 0"])[0] == status


@pytest.mark.parametrize(("callee", "conditions"), [("exit", 0), ("log", 1)])
def test_a_check_after_exit_is_no_condition(command, tmp_path, callee, conditions):
    (path := tmp_path / "f.mlir").write_text(f"""func.func private @{callee}(i32)
    func.func @f(%n: i32, %stops: i1) -> i32 {{
      scf.if %stops {{ func.call @{callee}(%n) : (i32) -> () }}
      %q = arith.divui %n, %n : i32
      return %q : i32 }}""")
    report = json.loads(command("requires", path, "--format", "json")[1])
    assert len(report["conditions"]) == conditions
    assert len(report["open"]) == 2 - conditions


def test_an_assumption_may_use_the_names_of_the_arguments(command, tmp_path):
    (file := tmp_path / "f.mlir").write_text(AVERAGE)
    assert command("requires", file, assume=["len(t) > 0", "not checks"])[0] == 0
    assert command("requires", file, assume=["len(t) >= 0", "not checks"])[0] == 1
    assert "'u' is no argument" in command("requires", file, assume=["len(u) > 0"])[1]
