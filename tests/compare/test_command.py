"""`xdsl-verify compare`: tools, dumps, reports and reduction."""

import shlex
import sys

import numpy as np
import pytest

from support import MLIR_BIN, ROOT, mlir_opt, needs_mlir, run
from xdsl_verify.compare.pipeline.command import Command
from xdsl_verify.tools.cli import main

MLIR_OPT = MLIR_BIN / "mlir-opt"
HOIST = "affine-loop-invariant-code-motion"
# MLIR 22 hoists the store out of a loop that may not run.
MARK = """\
func.func @other(%x: i1) -> i1 {
  return %x : i1
}
func.func @mark(%seen: memref<1xi32>, %n: index, %mark: i32) {
  affine.for %i = 0 to %n {
    affine.store %mark, %seen[0] : memref<1xi32>
  }
  return
}
"""
FLAGS = "--symbol-dce", "--affine-simplify-structures", f"--{HOIST}", "--cse"
JSON = "--format", "json"


@pytest.mark.parametrize(
    ("words", "names", "first"),
    [
        (["opt", "-p", 'a,b{x=1,2 y="},"},c[d,e]'], ["a", "b", "c"], ["opt", "-p", "a"]),
        (["opt", "--passes=a, b", "-q"], ["a", "b"], ["opt", "--passes=a", "-q"]),
        (
            ["opt", "--pass-pipeline", "m(f(g(a{p=x(y)}),b),c)"],
            ["a", "b", "c"],
            ["opt", "--pass-pipeline", "m(f(g(a{p=x(y)})))"],
        ),
    ],
)
def test_a_textual_pipeline_is_split_as_typed(words, names, first):
    passes = Command(words).passes
    assert ([each.name for each in passes], list(passes[0].words)) == (names, first)


@needs_mlir
@pytest.mark.parametrize(
    "flags",
    [
        [
            "--mlir-print-op-generic",
            "-symbol-dce",
            "--canonicalize=max-iterations=2",
            "--verify-each=false",
            f"--{HOIST}",
            "--cse",
        ],
        [
            f"--pass-pipeline=builtin.module(symbol-dce,func.func(canonicalize{{max-iterations=2}},{HOIST}),cse)"
        ],
    ],
)
def test_the_pass_is_named_as_typed(command, flags):
    status, report = command("a.mlir", *JSON, "--", MLIR_OPT, *flags, a=MARK)
    assert (status, report["blamed"]) == (1, {"number": 3, "name": HOIST})
    assert [each["literal"] for each in report["input"]] in (["[0]", "0", "1"], ["[1]", "0", "0"])


@needs_mlir
def test_the_input_is_saved_and_the_command_repeats_the_report(command, capsys):
    status, report = command("a.mlir", "-o", "in.npz", *JSON, "--", MLIR_OPT, f"--{HOIST}", a=MARK)
    assert (status, np.load("in.npz")["arg1"]) == (1, 0)
    assert main(shlex.split(report["repeat"])[1:]) == 1
    assert report["difference"]["message"] in capsys.readouterr().err


@needs_mlir
def test_it_says_how_far_all_was_well(command):
    lowering = "--cse", "--lower-affine", "--convert-scf-to-cf", "--convert-arith-to-spirv"
    status, said = command("a.mlir", "--trials", 4, "--", MLIR_OPT, *lowering, a=MARK)
    assert (status, "up to pass 3 (convert-scf-to-cf)" in said) == (2, True), said


@needs_mlir
@pytest.mark.parametrize("flag", ["--no-such-pass", "--cse=no-such-option"])
def test_a_wrong_command_blames_no_pass(command, flag):
    status, report = command(
        "a.mlir", "--trials", 2, *JSON, "--", MLIR_OPT, "--symbol-dce", flag, a=MARK
    )
    assert (status, report["blamed"]) == (2, None)


TOOL = """
import os, signal, sys
text = sys.stdin.read()
if "--crash" in sys.argv:
    os.kill(os.getpid(), signal.SIGTERM)
if "--refuse" in sys.argv:
    sys.exit("cannot legalize")
print(text.replace("return %x : i1", "return") if "--break" in sys.argv else text)
"""


@pytest.mark.parametrize(
    ("flag", "status", "said"),
    [
        ("--crash", 1, "pass 2 (crash) crashes"),
        ("--break", 1, "pass 2 (break) makes malformed IR"),
        ("--refuse", 2, "cannot legalize"),
    ],
)
def test_a_tool_that_gives_no_program(command, flag, status, said):
    found, printed = command(
        "a.mlir",
        "--trials",
        2,
        "--",
        sys.executable,
        "-IS",
        "tool.mlir",
        "--fine",
        flag,
        "--later",
        a=MARK,
        tool=TOOL,
    )
    assert (found, said in printed) == (status, True), printed


@needs_mlir
@pytest.mark.parametrize(
    "flags",
    [
        ["--mlir-print-ir-after-all"],
        ["--mlir-print-ir-after-all", "--mlir-print-ir-module-scope"],
        ["--mlir-print-ir-after-all", "--mlir-print-op-generic", "--mlir-print-debuginfo"],
        ["--mlir-print-ir-before-all"],
        ["--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=dump.mlir"],
    ],
)
def test_mlirs_dumps(command, tmp_path, flags):
    done = run(MLIR_OPT, *FLAGS, "--mlir-disable-threading", *flags, stdin=MARK, cwd=tmp_path)
    files = {"dump": done.stderr + done.stdout} if done.stderr else {}
    status, report = command("dump.mlir", *JSON, **files)
    assert (status, report["blamed"]) == (1, {"number": 3, "name": HOIST})


def test_xdsls_dumps_and_the_program_before_them(command):
    right, wrong = (
        f"builtin.module {{\n{text}}}\n\n\n" for text in (MARK, MARK.replace("0 to", "1 to"))
    )
    right, wrong = (
        text.replace("\n}\nf", "\n  }\nf").replace("\n}\n}", "\n  }\n}") for text in (right, wrong)
    )
    status, report = command("d.mlir", *JSON, d=f"IR after a:\n{right}IR after b:\n{wrong}{wrong}")
    assert (status, report["blamed"]["name"]) == (1, "b")
    status, said = command("d.mlir", "--trials", 3, d=f"IR after a:\n{wrong}{wrong}")
    assert (status, "pass 1 (a) is not checked" in said) == (0, True)
    assert command("a.mlir", "d.mlir", *JSON, a=MARK)[1]["blamed"] == {"number": 1, "name": "a"}


def test_each_named_file_is_compared(command):
    status, said = command(
        "a.mlir", "b.mlir", "a.mlir", "--trials", 4, a=MARK, b=MARK.replace("0 to", "1 to")
    )
    assert (status, said.startswith("b.mlir changes what @mark does")) == (1, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["a.mlir"], "nothing to compare with"),
        (["a.mlir", "--"], "a command after it"),
        (["a.mlir", "a.mlir", "--reduce", "r.mlir"], "--reduce needs the command"),
        (["a.mlir", "--reduce", "a.mlir", "--", "opt"], "would be overwritten"),
        (["a.mlir", "--", "./no-such-tool"], "no-such-tool: No such file"),
        (["a.mlir", "a.mlir", "--inputs", "1"], "which function the inputs are for"),
        (["a.mlir", "a.mlir", "--entry", "mark", "--inputs", "[1]"], "takes 3 arguments"),
        (["a.mlir", "a.mlir", "--trials", "0"], "compared on no input"),
        (["a.mlir", "b.mlir"], "b.mlir:1:"),
    ],
)
def test_what_cannot_be_done_exits_with_2(command, words, said):
    status, printed = command(*words, a=MARK, b="func.func @f(")
    assert (status, said in printed) == (2, True), printed


def test_several_processes_give_the_same_report(command):
    model = ROOT / "examples/models/mlp_affine_loops/program.mlir"
    reports = [command(model, model, "--trials", 6, "-j", jobs, *JSON) for jobs in (1, 2)]
    assert reports[0] == reports[1]
    assert reports[0][1]["functions"][0]["compared"] >= 5


@needs_mlir
def test_reduce(command, tmp_path):
    padded = MARK.replace(
        "  affine.for",
        "  %twice = arith.addi %mark, %mark : i32\n  %odd = arith.xori %twice, %mark : i32\n  vector.print %twice : i32\n  affine.for",
    ).replace("store %mark", "store %odd")
    assert (
        command("a.mlir", "--reduce", "small.mlir", "--", MLIR_OPT, f"--{HOIST}", a=padded)[0] == 1
    )
    small = (tmp_path / "small.mlir").read_text()
    header = small.partition("builtin.module")[0]
    assert f"// command: {MLIR_OPT} --{HOIST}\n// input: %seen = [" in header
    assert [word in mlir_opt(small) for word in ("affine.store", "arith.", "print", "@other")] == [
        True,
        False,
        False,
        False,
    ]
    assert command("small.mlir", *JSON, "--", MLIR_OPT, f"--{HOIST}")[1]["blamed"]["name"] == HOIST


SAME = "module {\n  func.func @f(%a: i1) -> i1 {\n    return %a : i1\n  }\n}\n"


@pytest.mark.parametrize(
    ("title", "text", "status", "said"),
    [
        ("After Inliner (inline)", SAME, 0, "ok: the result of 2 passes"),
        ("After Inliner Failed (inline)", SAME, 2, "pass 2 (inline) failed"),
        ("After Inliner Failed (inline)", SAME.replace("-> i1", "-> i8"), 1, "makes malformed IR"),
        ("Before Inliner (inline)", SAME, 0, "the last pass (inline) is not checked"),
    ],
)
def test_how_a_dump_ends(command, title, text, status, said):
    dump = f"// -----// IR Dump After CSE (cse) //----- //\n{SAME}"
    dump += f"// -----// IR Dump {title} //----- //\n{text}"
    found, printed = command("a.mlir", "dump.mlir", a=SAME, dump=dump)
    assert (found, said in printed) == (status, True), printed
