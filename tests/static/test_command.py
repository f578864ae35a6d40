"""`xdsl-verify check`: its exit status, its JSON, markers and pipelines."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from support import ROOT
from xdsl_verify.passes import PASSES
from xdsl_verify.tools.cli import main

VALID = """\
func.func @f(%t: tensor<?xi32>, %i: index, %a: i32) -> i32 {
  %x = tensor.extract %t[%i] : tensor<?xi32>
  %d = arith.subi %x, %a : i32
  return %d : i32
}
"""
INVALID = VALID.replace("[%i]", "[]")


@dataclass(frozen=True)
class Sabotage(ModulePass):
    name = "sabotage"
    how: str

    def apply(self, ctx, op):
        print("a pass may print")
        [found] = [each for each in op.walk() if isinstance(each, arith.SubiOp)]
        replacement = {"swap": arith.SubiOp, "float": arith.SubfOp}[self.how]
        Rewriter.replace_op(found, replacement(found.rhs, found.lhs))


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(PASSES, "sabotage", lambda: Sabotage)

    def check(text, *words):
        (tmp_path / "in.mlir").write_text(text)
        status = main(["check", "in.mlir", *words])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "json" in words else printed.err

    return check


def test_exit_status(check):
    assert check(VALID) == (0, "")
    status, printed = check(INVALID)
    assert (status, printed.startswith("in.mlir:2:8: error: 'tensor.extract' needs")) == (1, True)
    assert check("func.func @f(")[0] == 2
    assert check("", "--require-function")[0] == 1
    assert check('"my.op"() : () -> ()', "--allow-unregistered-dialect")[0] == 0


def test_a_file_that_cannot_be_read_does_not_hide_the_others(check):
    Path("other.mlir").write_text(INVALID)
    status, report = check(INVALID, "absent.mlir", "other.mlir", "--format", "json")
    assert (status, report["ok"]) == (2, False)
    assert [error["code"] for error in report["errors"]] == ["index-count", "file", "index-count"]


def test_json_of_a_split_file(check):
    text = "// -----\n".join([VALID, INVALID])
    status, report = check(text, "--split-input-file", "--format", "json")
    [error] = report["errors"]
    assert (status, error["op"], error["function"]) == (1, "tensor.extract", "f")
    assert error["location"] == {"file": "in.mlir", "line": 8, "column": 8}


def test_markers_must_be_met_and_must_cover_every_error(check):
    assert check("// expected-error @+2 {{needs 1 index}}\n" + INVALID) == (0, "")
    for marker in ("@+1 {{needs 1 index}}", "@+2 {{needs 2}}"):
        status, printed = check(f"// expected-error {marker}\n{INVALID}")
        assert status == 1
        assert "unexpected error: 'tensor.extract'" in printed
        assert "in.mlir:1:4: error: expected error" in printed
    assert check("// expected-note @+1 {{nothing}}\n" + VALID)[0] == 1
    assert check("// expected-error-re {{a {{(}} b}}\n")[0] == 2


def test_the_manuals_markers(check):
    manual = (ROOT / "docs/static-verifiers.md").read_text()
    [text] = re.findall("```mlir\n(.*?)```", manual, re.DOTALL)
    assert check(text, "--split-input-file") == (0, "")
    assert check(text, "--no-verify-diagnostics")[0] == 1


def test_a_pass_that_breaks_the_ir(check):
    status, printed = check(VALID, "-p", "cse,sabotage{how=float},cse")
    assert status == 1
    assert "in.mlir: pass 2 (sabotage) broke the IR" in printed
    assert re.search(r'before:\n +%d = "arith.subi".*\n +after:\n +%d = "arith.subf"', printed)


def test_a_pass_that_changes_a_result(check):
    np.save("t.npy", np.array([7, 9], np.int32))
    inputs = "--inputs", "t.npy", "1", "4"
    assert check(VALID, "-p", "canonicalize,cse", *inputs) == (0, "")
    assert check(VALID, "-p", "sabotage{how=swap}")[0] == 0
    status, report = check(VALID, "-p", "cse,sabotage{how=swap}", "--format", "json", *inputs)
    [pipeline], [error] = report["pipelines"], report["errors"]
    assert (status, error["message"]) == (1, "@f: result 0 is -5, and was 5")
    assert pipeline["fault"]["suspects"] == [{"number": 2, "pass": "sabotage"}]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["-p", "no-such-pass"], 2, "bad pipeline"),
        (["-p", "cse{"], 2, "bad pipeline"),
        (["-p", "sabotage{how=crash}"], 1, "pass 1 (sabotage) raised KeyError"),
        (["-p", "cse", "--inputs", "1"], 2, "[not-run]"),
        (["-p", "cse", "--inputs", "[1]", "1", "0"], 1, "out-of-bounds access"),
    ],
)
def test_what_else_can_go_wrong(check, words, status, said):
    found, printed = check(VALID, *words)
    assert (found, said in printed) == (status, True), printed
