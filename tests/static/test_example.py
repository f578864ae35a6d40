"""The graph compiler in `examples/`, and the two pages of the manual that show the interfaces."""

import re
import shlex
from doctest import ELLIPSIS, OutputChecker
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from support import ROOT
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes import PASSES
from xdsl_verify.verifiers import verify

EXAMPLE = ROOT / "examples/graph_compiler"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def compiler(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    monkeypatch.chdir(EXAMPLE.parent)
    return import_module("graph_compiler.__main__")


def read(compiler, text):
    context = new_context()
    context.load_dialect(compiler.Graph)
    return parse(text, context=context)


def test_each_marked_fault_gives_its_error_and_no_other(compiler):
    text = (EXAMPLE / "broken.mlir").read_text()
    marked = [
        (number, found[1])
        for number, line in enumerate(text.splitlines(), 1)
        if (found := re.search(r" // ([a-z-]+)$", line))
    ]
    errors = verify(read(compiler, text), rules=compiler.MODULE_RULES)
    assert [(error.position.line, error.code) for error in errors] == marked
    assert "unknown-port" in dict(marked).values()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("training = @loss", "training = @predict", ["symbol-type"]),
        ('inputs ["x", "w"]', 'inputs ["x", "v"]', ["unknown-port"]),
        ("axes [0] : (!cube)", 'axes [0] as "w" : (!cube)', ["duplicate-symbol"]),
    ],
)
def test_the_model_and_single_faults_in_it(compiler, old, new, expected):
    module = read(compiler, (EXAMPLE / "model.mlir").read_text().replace(old, new))
    assert [error.code for error in verify(module, rules=compiler.MODULE_RULES)] == expected


def test_the_lowered_model_runs_with_its_check(compiler):
    module = read(compiler, (EXAMPLE / "model.mlir").read_text())
    compiler.GraphToFuncPass().apply(new_context(), module)
    x, w = np.random.default_rng(0).random((2, 3, 4, 4), np.float32)
    cost = np.arange(4, dtype=np.float32)
    loss = load(module)["loss"]
    expected = softmax((x * w + x).sum(axis=(0, 2))) @ cost
    np.testing.assert_allclose(loss(x, w, cost), expected, rtol=1e-5)
    with pytest.raises(CheckFailure, match="operand sizes differ"):
        loss(x, w[:1], cost)

    counts = []
    for name in ("insert-checks", "optimize-checks"):
        PASSES[name]()().apply(new_context(), module)
        counts.append(sum(op.name == "check.require" for op in module.walk()))
    assert counts == [2, 1]


def test_a_sound_pipeline_passes(compiler, capsys):
    arguments = "graph_compiler/model.mlir -p graph-to-func,dce --shapes 2x4x4 2x4x4"
    assert compiler.main(arguments.split()) == 0
    printed = capsys.readouterr()
    assert "func.func @predict" in printed.out
    assert printed.err.startswith("not run at the input")


@pytest.mark.parametrize("session", blocks("your-own-dialect.md", "console"))
def test_the_walkthrough_shows_what_the_compiler_prints(compiler, capsys, session):
    command, expected = session.split("\n", 1)
    assert compiler.main(shlex.split(command.removeprefix("$ python -m graph_compiler"))) == 1
    printed = capsys.readouterr().err
    assert OutputChecker().check_output(expected, printed, ELLIPSIS), printed


def test_the_watcher_finds_the_bug_in_fusing_sums(compiler, capsys):
    passes = "graph-to-func,graph-fuse-sums,dce"
    assert compiler.main(f"graph_compiler/model.mlir -p {passes} --shapes 2x4x4 2x4x4".split()) == 1
    printed = capsys.readouterr().err
    assert printed.startswith("pass 2 (graph-fuse-sums) changed a result")
    assert "@predict: result 0 differs in 4 of 4 elements" in printed
    assert "+    %pooled = graph.sum %residual axes [0 : i64, 1 : i64]" in printed


def test_the_walkthrough_quotes_the_example():
    source = "".join(map(Path.read_text, [*EXAMPLE.parent.rglob("*.py"), *EXAMPLE.glob("*.mlir")]))
    quotes = blocks("your-own-dialect.md", "(?:python|mlir)")
    assert quotes
    assert [quote for quote in quotes if quote not in source] == []


@pytest.mark.parametrize("code", blocks("static-verifiers.md", "python"), ids=["verify", "watch"])
def test_the_manuals_python_runs(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(code, {"__name__": "__main__"})


def test_a_check_on_a_value_and_one_in_a_region(compiler):
    text = """func.func @main(%t: tensor<?xi8>, %n: index) -> tensor<?xi8> {
      %h = graph.head %t, %n : (tensor<?xi8>, index) -> tensor<?xi8>
      %r = graph.map %h : (tensor<?xi8>) -> tensor<?xi8> {
      ^bb0(%x: i8):
        %c = arith.constant 12 : i8
        %q = arith.divsi %c, %x : i8
        graph.yield %q : i8
      }
      return %r : tensor<?xi8>
    }"""
    run = load(read(compiler, text))["main"]
    assert run([3, 4, 0], 2).tolist() == [4, 3]
    with pytest.raises(CheckFailure, match=r"arith\.divsi"):
        run([3, 4, 0], 3)
    with pytest.raises(CheckFailure, match="too few rows: 4 of 3"):
        run([3, 4, 0], 4)
