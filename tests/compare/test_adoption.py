"""The pytest fixtures, and `check` and the watcher where they rest on `compare`."""

import sys
from dataclasses import dataclass

import numpy as np
import pytest
from xdsl.dialects import test
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline

from support import ROOT, run
from xdsl_verify.compare import RunFailed
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes import PASSES
from xdsl_verify.tools.cli import main
from xdsl_verify.tools.watch import PipelineFault, PipelineWatcher

PLUGIN = "xdsl_verify.tools.pytest_plugin"
ADD = "func.func @f(%x: f32) -> f32 {\n%k = arith.constant 0.0 : f32\n%r = arith.addf %x, %k : f32\nreturn %r : f32\n}"


def test_the_example_compilers_own_tests_pass():
    done = run(
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        PLUGIN,
        "-p",
        "no:cacheprovider",
        "examples/graph_compiler",
        cwd=ROOT,
    )
    assert "3 passed" in done.stdout, done.stdout


def test_the_plugin_imports_nothing_heavy():
    code = f"import sys, {PLUGIN}; print(sorted({{'xdsl', 'numpy'}} & set(sys.modules)))"
    assert run(sys.executable, "-c", code).stdout == "[]\n"


@dataclass(frozen=True)
class Becomes(ModulePass):
    """Puts another program in the module's place; with no text, one that cannot run."""

    name = "becomes"
    text: str = ""

    def apply(self, ctx, op):
        other = parse(self.text) if self.text else ModuleOp([test.TestOp()])
        op.body.detach_block(0)
        other.body.move_blocks(op.body)


def watch(text, *texts, **options):
    watcher = PipelineWatcher(**options)
    PassPipeline(tuple(map(Becomes, texts)), watcher).apply(new_context(), parse(text))
    return watcher


def test_the_watcher_tells_the_zeros_apart():
    other = ADD.replace("0.0", "-0.0")
    assert len(watch(ADD, other, inputs=[0.0]).ran) == 2
    with pytest.raises(PipelineFault, match=r"is -0\.0, and was 0\.0"):
        watch(ADD, other, inputs=[-0.0])


def test_the_watcher_lets_cancellation_pass_but_not_a_lost_term():
    text = "func.func @f(%a: f32, %b: f32, %c: f32) -> f32 {\n%s = arith.addf %a, %b : f32\n%r = arith.addf %s, %c : f32\nreturn %r : f32\n}"
    other = text.replace("%a, %b :", "%c, %b :").replace("%s, %c", "%s, %a")
    assert len(watch(text, other, inputs=[1e8, -1e8, 1]).ran) == 2
    with pytest.raises(PipelineFault):
        watch(text, other.replace("%s, %a", "%s, %s"), inputs=[3, 0.1, 1])


def test_the_watcher_and_undefined_elements():
    filled = "func.func @f() -> tensor<1xi32> {\n%r = arith.constant dense<0> : tensor<1xi32>\nreturn %r : tensor<1xi32>\n}"
    empty = filled.replace("arith.constant dense<0>", "tensor.empty()")
    assert len(watch(empty, filled.replace("<0>", "<7>"), inputs=[]).ran) == 2
    assert len(watch(filled, empty, inputs=[], sanitize=()).ran) == 2
    with pytest.raises(PipelineFault, match="is uninitialized or poison, and was 0"):
        watch(filled, empty, inputs=[])


def test_the_watcher_hands_a_seam_to_the_runner():
    def trap(module, name, arguments):
        raise RunFailed("bus error")

    assert len(watch(ADD, "", inputs=[2], runner=lambda module, name, xs: xs[0]).ran) == 2
    with pytest.raises(PipelineFault, match=r"pass 1 \(becomes\) changed a result"):
        watch(ADD, "", inputs=[2], runner=lambda module, name, xs: np.float32(3))
    with pytest.raises(PipelineFault, match="bus error"):
        watch(ADD, "", inputs=[2], runner=trap)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("a.mlir -p becomes --inputs 1", 2, "nothing was compared"),
        ("a.mlir -p cse,becomes --inputs 1", 2, "all is well up to pass 1 (cse)"),
        ("a.mlir -p cse,becomes", 0, ""),
        ("a.mlir a.mlir --inputs 1", 0, ""),
        (
            "a.mlir b.mlir --inputs 1",
            1,
            "b.mlir differs from a.mlir: @f: result 0 is 2.0, and was 1.0",
        ),
        ("a.mlir b.mlir --inputs 1 --atol 1", 0, ""),
        ("a.mlir c.mlir --inputs 1", 2, "c.mlir was not compared with a.mlir"),
        ("a.mlir -p cse --rtol 1", 0, "--rtol has no effect without --inputs"),
        ("a.mlir --inputs 1 --atol 1", 0, "--atol has no effect without -p or a second file"),
        ("a.mlir -p cse --sanitize all", 2, "it needs --inputs"),
        ("a.mlir -p cse --sanitize all --inputs 1", 0, ""),
        ("a.mlir --skip bounds", 0, "--skip has no effect"),
    ],
)
def test_check_needs_evidence(tmp_path, monkeypatch, capsys, words, status, said):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(PASSES, "becomes", lambda: Becomes)
    for name, text in {
        "a": ADD,
        "b": ADD.replace("0.0", "1.0"),
        "c": ADD.replace("@f", "@g"),
    }.items():
        (tmp_path / f"{name}.mlir").write_text(text)
    assert main(["check", *words.split()]) == status
    printed = capsys.readouterr().err
    assert (said in printed, bool(printed)) == (True, bool(said)), printed
