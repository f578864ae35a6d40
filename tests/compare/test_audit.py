"""`xdsl-verify audit`, mostly with a stand-in for a tool, whose passes are `sed` scripts."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import BIN, MLIR_BIN, needs_mlir, run
from xdsl_verify.tools.audit.run_lines import chains_in, run_lines, substituted
from xdsl_verify.tools.cli import main

TOOL = """#!/bin/sh
case "$*" in
  *--help*) ;;
  *--hang*) sleep 100;;
  *--kill-us*) kill -s KILL $PPID;;
  *--wrong*) touch litter; sed s/arith.addi/arith.subi/;;
  *) cat;;
esac
"""
ADD = "func.func @f(%a: i8) -> i8 {\n  %r = arith.addi %a, %a : i8\n  return %r : i8\n}\n"
MUL = ADD.replace("addi", "muli")
SPLIT = "// RUN: my-opt %s --split-input-file --fine --wrong | FileCheck %s\n"


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    Path("t").mkdir()
    Path("my-opt").write_text(TOOL)
    Path("my-opt").chmod(0o755)

    def audit(*words, **files):
        for name, text in files.items():
            Path(f"t/{name}.mlir").write_bytes(text.encode())
        status = main(["audit", "t", "--tool", "./my-opt", "--trials", "8", *words])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "json" in words else printed.out + printed.err

    return audit


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("// RUN: opt %s \\\r\n// RUN:  -a 'b c' | FileCheck %s\r\n", [["opt -a b c"]]),
        ("// RUN: opt -a < %s 2>&1 | opt -b | other | opt -c", [["opt -a", "opt -b"]]),
        ("// RUN: cat %s | opt -a && opt %s -b; opt %t -c", [["opt -a"], ["opt -b"]]),
        ("// DEFINE: %{p} = -a \\\n// DEFINE: -b\n// RUN: opt %{p} %s", [["opt -a -b"]]),
        ("// RUN: opt %s -l=%S/x -p=%p -n=5%%", [["opt -l=/my tests/x -p=/my tests -n=5%"]]),
        ("// RUN: opt %s -a=$(touch) `b` *", [["opt -a=$(touch) `b` *"]]),
        ("// RUN: %if a && b %{ opt %s -a | b %s %}", [["opt -a"]]),
        ("// RUN: opt %s %if a %{ -a %} %else %{ -b %} -c", [["opt -a -c"]]),
        ("// RUN: ./opt %s\n// RUN: sh -c 'opt %s'\n// END.\n// RUN: opt %s", []),
    ],
)
def test_run_lines(text, commands):
    chains = [chain for _, line in run_lines(text) for chain in chains_in(line, ["opt"])]
    file = Path("/my tests/a.mlir")
    found = [[" ".join(substituted(words, file)) for words in each.commands] for each in chains]
    assert found == commands


def test_a_tool_behind_another_program_is_counted(audit):
    line = "// RUN: env MODE=1 my-opt %s --fine | FileCheck %s\n"
    status, printed = audit("-v", a=line + ADD)
    assert status == 2
    assert "its tool stands behind env" in printed


def test_every_part_gets_a_verdict_and_nothing_is_written(audit):
    files = {
        "split": f"\ufeff{SPLIT}{MUL}// -----\n// A comment.\n{ADD}".replace("\n", "\r\n"),
        "errors": f"// RUN: my-opt %s --verify-diagnostics\n// expected-error {{{{x}}}}\n{ADD}",
        "negated": f"// RUN: not my-opt %s --wrong\n{ADD}",
        "other": f"// RUN: touch t/ran %s\n{ADD}",
        "syntax": "// RUN: my-opt %s --fine\nfunc.func @f(",
        "own": f"// RUN: my-opt %s %flags\n{ADD}",
        "killer": f"// RUN: my-opt %s --kill-us\n{ADD}{'// long ' * 50}",
    }
    status, report = audit("--format", "json", "-j1", **files)
    assert {(Path(p["file"]).stem, p["line"], p["status"]) for p in report["parts"]} == {
        ("split", 2, "cleared"),
        ("split", 8, "blamed"),
        ("errors", 3, "passed over"),
        ("negated", 2, "passed over"),
        ("syntax", 2, "not compared"),
        ("own", 1, "not compared"),
        ("killer", 2, "not compared"),
    }
    assert (status, report["files_without_pipeline"], len(report["causes"])) == (1, 1, 3)
    assert (len(os.listdir("t")), sorted(os.listdir())) == (len(files), ["my-opt", "t"])


def test_a_tool_that_hangs_costs_one_part(audit):
    status, said = audit("--time-budget", "0.3", a=f"// RUN: my-opt %s --hang\n{ADD}")
    assert (status, "1    time ran out" in said) == (2, True), said


@pytest.mark.parametrize("line", [SPLIT, SPLIT.replace("--wrong", "| my-opt --wrong")])
def test_the_command_repeats_a_blame(audit, monkeypatch, line):
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    status, said = audit(**{"a b": f"{line}{MUL}// -----\n{ADD}// -----\n{MUL}"})
    assert (status, "t/a b.mlir:7: pass " in said) == (1, True), said
    again = run("sh", "-c", said.partition("to repeat: ")[2])
    assert (again.returncode, "(wrong) miscompiles @f" in again.stdout) == (1, True), again.stderr


def test_a_baseline_survives_edits_and_excuses_no_new_blame(audit):
    assert audit("--write-baseline", "known.json", a=SPLIT + ADD)[0] == 1
    edited = f"{SPLIT}{MUL}// -----\n{ADD.replace('%r', '%sum')}"
    assert audit("--baseline", "known.json", a=edited)[0] == 0

    more = f"{SPLIT}{ADD.replace('i8', 'i16')}// -----\n{ADD}"
    status, report = audit("--baseline", "known.json", "--format", "json", a=more)
    assert (status, [p["blames"][0]["is_known"] for p in report["parts"]]) == (1, [False, True])
    status, said = audit("--baseline", "known.json", a=SPLIT + MUL)
    assert (status, "1 blame of the baseline did not recur" in said) == (0, True)


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1}', '{"version": 1, "known": [1]}'])
def test_a_damaged_baseline_is_refused(audit, text):
    Path("known.json").write_text(text)
    status, said = audit("--baseline", "known.json", a=SPLIT + MUL)
    assert (status, "known.json is no baseline" in said) == (2, True)


def test_junit_and_annotations_keep_a_name_as_text(audit):
    files = {"a,<b>&\x01%": f"{SPLIT}{ADD}// -----\n{MUL}// -----\n?"}
    said = audit("--junit", "out.xml", "--format", "github", **files)[1]
    assert said.startswith("::error file=t/a%2C<b>&\\x01%25.mlir,line=2,title=pass 2 (wrong)")
    suite = ElementTree.parse("out.xml").getroot()[0]
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert [[each.tag for each in case] for case in suite] == [["failure"], [], ["skipped"]]


@needs_mlir
def test_mlir_opt(audit, monkeypatch):
    monkeypatch.setenv("PATH", str(MLIR_BIN), prepend=os.pathsep)
    line = "// RUN: mlir-opt %s -canonicalize -split-input-file -verify-diagnostics -o %t\n"
    wrong = "// expected-error @+1 {{expected}}\nfunc.func @f(\n"
    status, report = audit("--format", "json", a=f"{line}{ADD}// -----\n{wrong}")
    assert (status, report["cleared"], report["passed_over"]) == (0, 1, 1)
