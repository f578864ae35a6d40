"""The sanitizers as Python code and the command see them, and the ub dialect."""

import json

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def

from support import ROOT, mlir_opt, needs_mlir
from xdsl_verify.executor import CheckFailure, ExecutionError, executes, load
from xdsl_verify.executor.sanitizers.race import Races
from xdsl_verify.frontend import parse
from xdsl_verify.semantics.buffer_effects import Access, Accesses, ViewOf
from xdsl_verify.tools.cli import main

MLP = ROOT / "examples/models/mlp"
DROPPED = ROOT / "examples/dropped_fill.mlir"
HALF_WRITTEN = """
func.func private @fill(memref<2xf32>)
func.func @main(%out: memref<2xf32>, %calls: i1) -> (f32, memref<2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<2xf32>
  memref.store %one, %m[%c0] : memref<2xf32>
  scf.if %calls {
    func.call @fill(%m) : (memref<2xf32>) -> ()
  }
  memref.copy %m, %out : memref<2xf32> to memref<2xf32>
  scf.for %i = %c0 to %c1 step %c1 {
    %x = memref.load %m[%c1] : memref<2xf32>
    vector.print %x : f32
  }
  return %one, %m : f32, memref<2xf32>
}"""
SHIFT = """
func.func @main(%from: memref<4xf32>, %to: memref<4xf32>) {
  affine.parallel (%i) = (0) to (4) {
    %x = affine.load %from[%i] : memref<4xf32>
    affine.store %x, %to[%i] : memref<4xf32>
  }
  return
}"""
UB = """
func.func @main(%stops: i1) -> i32 {
  %unused = ub.poison : vector<2xf32>
  %long = ub.poison <#ub.poison> : tensor<2xi8>
  cf.cond_br %stops, ^never, ^end
^never:
  ub.unreachable
^end:
  %one = arith.constant 1 : i32
  return %one : i32
}"""


def half_written(**options):
    return load(parse(HALF_WRITTEN), externals={"fill": lambda m: None}, **options)["main"]


def test_they_are_on_by_default_and_add_nothing_when_turned_off(capsys):
    with pytest.raises(CheckFailure, match="uninitialized"):
        half_written()(np.zeros(2, np.float32), False)
    half_written(sanitize=())(np.zeros(2, np.float32), False)
    assert "state" not in load(DROPPED, sanitize=()).source
    words = ["run", str(DROPPED), str(MLP / "a.in.npz")]
    assert (main(words), main([*words, "--sanitize", "none"])) == (1, 0)
    with pytest.raises(ValueError, match="'none' cannot go with other"):
        load(DROPPED, sanitize="none,race")


def test_a_model_that_fills_what_it_allocates_runs_the_same_code_as_without_them():
    assert "state" not in load(MLP / "program.mlir").source
    assert "clock" not in load(MLP / "program.mlir").source.lower()


def test_an_external_function_may_call_back():
    def fill(memref):
        with pytest.raises(CheckFailure, match="uninitialized"):
            program["main"](np.zeros(2, np.float32), False)

    program = load(parse(HALF_WRITTEN), externals={"fill": fill})
    assert program["main"](np.zeros(2, np.float32), True)[0] == 1


def test_an_unknown_kind_is_named(capsys):
    with pytest.raises(ValueError, match="'races' is no sanitizer; there are uninitialized"):
        load(DROPPED, sanitize=["races"])
    with pytest.raises(SystemExit, match="2"):
        raise SystemExit(main(["run", str(DROPPED), "--sanitize", "nan,races"]))
    assert "'races' is no sanitizer" in capsys.readouterr().err


def test_only_the_chosen_kinds_are_reported():
    half_written(sanitize=["poison", "nan", "race", "leak"])(np.zeros(2, np.float32), False)


def test_an_external_function_counts_as_having_written():
    half_written(sanitize=["all"])(np.zeros(2, np.float32), True)


def test_a_run_that_keeps_going_reports_each_finding_in_each_call():
    failures = []
    function = half_written(sanitize=["uninitialized"], on_failure=failures.append)
    for _ in range(2):
        function(np.zeros(2, np.float32), False)
    assert [each.op_name for each in failures] == ["vector.print", "func.return"] * 2
    assert failures[1].values == {"count": 1, "size": 2, "index0": 1}


def test_masks():
    (one, _), masks = half_written(sanitize="uninitialized").with_masks(np.zeros(2, "f4"), False)
    assert one == 1
    assert masks.results[0] is None
    assert masks.results[1].tolist() == masks.arguments[0].tolist() == [False, True]
    assert [mask.tolist() for _, mask in masks.printed] == [True]


def test_arguments_that_overlap_can_race():
    function, memory = load(parse(SHIFT), sanitize=["race"])["main"], np.zeros(8, np.float32)
    function(memory[:4], memory[4:])
    function(memory[:4], memory[:4])
    with pytest.raises(CheckFailure, match="data race"):
        function(memory[:4], memory[3:7])
    function(memory[:4], memory[4:])


def test_the_command_reports_in_json(capsys):
    words = [str(MLP / "a.in.npz"), "--sanitize", "uninitialized,nan", "--format", "json"]
    assert main(["run", str(MLP / "program.mlir"), *words]) == 0
    capsys.readouterr()
    assert main(["run", str(DROPPED), *words, "--keep-going"]) == 1
    [failure] = json.loads(capsys.readouterr().out)["failures"]
    assert failure["kind"] == "uninitialized"
    assert "tensor.empty" in failure["notes"][0]["message"]


@pytest.mark.parametrize("model", ["attention_tiled_forall", "cnn_pad_pool_memref"])
def test_a_correct_model_raises_no_alarm(model):
    folder = ROOT / "examples/models" / model
    kinds = ["uninitialized", "poison", "race", "nan"]
    function = load(folder / "program.mlir", skip=["empty-slice"], sanitize=kinds).entry()
    [expected] = np.load(folder / "a.out.npz").values()
    result = function(*np.load(folder / "a.in.npz").values())
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


def test_unreachable_fails_only_when_it_is_reached():
    assert load(parse(UB))["main"](False) == 1
    with pytest.raises(CheckFailure) as caught:
        load(parse(UB))["main"](True)
    assert (caught.value.kind, caught.value.op_name) == ("unreachable", "ub.unreachable")
    with pytest.raises(ExecutionError, match="unreachable"):
        load(parse(UB), checks=False)["main"](True)


@needs_mlir
def test_ub_survives_printing():
    assert parse(mlir_opt(str(parse(UB)))).is_structurally_equivalent(parse(UB))


def test_a_loop_that_cannot_race_runs_without_stamps(monkeypatch):
    stamped, stamps = [], Races.stamps
    monkeypatch.setattr(Races, "stamps", lambda *given: stamped.append(given) or stamps(*given))
    function, memory = load(parse(SHIFT), sanitize=["race"])["main"], np.zeros(8, np.float32)
    function(memory[:4], memory[4:])
    assert not stamped
    function(memory[:4], memory[:4])
    assert stamped


@pytest.mark.parametrize(("filled", "warns"), [("%out", True), ("%m", False)])
def test_the_command_warns_of_an_argument_that_is_left_undefined(filled, warns, tmp_path, capsys):
    (path := tmp_path / "program.mlir").write_text(f"""
        func.func @main(%out: memref<2xf32>, %x: f32) {{
          %m = memref.alloca() : memref<2xf32>
          linalg.fill ins(%x : f32) outs({filled} : memref<2xf32>)
          memref.copy %m, %out : memref<2xf32> to memref<2xf32>
          return
        }}""")
    assert main(["run", str(path), "[0, 0]", "1", "--sanitize", "all"]) == 0
    warning = "warning: argument 0 is left uninitialized or poison in 2 of its elements\n"
    assert capsys.readouterr().err == warning * warns


@pytest.mark.parametrize(
    ("declared", "kinds"),
    [
        (ViewOf(), ["uninitialized"]),
        (Accesses(0, Access.READ), ["uninitialized"]),
        (Accesses(0, Access.WRITE), []),
    ],
)
def test_a_foreign_op_has_written_unless_its_traits_deny_it(declared, kinds):
    @irdl_op_definition
    class TouchOp(IRDLOperation):
        name = "own.touch"
        source = operand_def()
        result = result_def()
        traits = traits_def(declared)

    executes(TouchOp)(lambda op, source: source)
    (context := Context()).load_op(TouchOp)
    text = """
        func.func @main() -> f32 {
          %m = memref.alloca() : memref<f32>
          %same = "own.touch"(%m) : (memref<f32>) -> memref<f32>
          %x = memref.load %same[] : memref<f32>
          return %x : f32
        }"""
    failures = []
    load(parse(text, context=context), sanitize="all", on_failure=failures.append)["main"]()
    assert [each.kind for each in failures] == kinds
