"""`compare` with real tools: their flags, split files, syntax that we lack, and what is evidence."""

import json
import shlex
from functools import partial

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import MLIR_BIN, mlir_opt, needs_mlir, run
from xdsl_verify.compare.driver import Inquiry
from xdsl_verify.compare.functions import Options
from xdsl_verify.compare.pipeline.command import Command
from xdsl_verify.compare.pipeline.stages import Stage, read
from xdsl_verify.compare.report.main_function import main_function
from xdsl_verify.frontend import parse
from xdsl_verify.semantics import functions_in
from xdsl_verify.tools.cli import main

MLIR_OPT = MLIR_BIN / "mlir-opt"
HOIST = "affine-loop-invariant-code-motion"
JSON = "--format", "json", "--trials", "12"
SAME = "func.func @same(%x: i32) -> i32 {\n  return %x : i32\n}\n"
MARK = """\
func.func @mark(%seen: memref<1xi32>, %n: index, %mark: i32) {
  affine.for %i = 0 to %n {
    affine.store %mark, %seen[0] : memref<1xi32>
  }
  return
}
"""
SCHEDULE = """\
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.print
    transform.yield
  }
}
"""


def script(tmp_path, body):
    path = tmp_path / "opt"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return "./opt"


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("xdsl-opt ./a.mlir -pcse,dce -oout --time-passes", "xdsl-opt -p cse,dce"),
        ("xdsl-opt - -t riscv-asm --passes=cse -o -", "xdsl-opt --passes=cse"),
        ("mlir-opt -one-shot-bufferize -o=x -promote-a", "mlir-opt -one-shot-bufferize -promote-a"),
        ("mlir-opt @more --mlir-elide-elementsattrs-if-larger 2", "mlir-opt --cse '--a=b c'"),
        ("mlir-opt b.mlir --emit-bytecode --mlir-print-ir-tree-dir=t", "mlir-opt b.mlir"),
    ],
)
def test_only_flags_that_change_the_program_are_kept(tmp_path, monkeypatch, typed, plain):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mlir").touch()
    (tmp_path / "more").write_text('--cse\n"--a=b c"\n')
    assert str(Command(typed.split(), file="a.mlir")) == plain


def test_a_pass_alone_keeps_its_anchors_and_options():
    command = Command(["xdsl-opt", "-p", "m(a,f(b{x=1,2},c),d)"])
    assert [each.alone[-1] for each in command.passes] == [
        "m(a)",
        "m(f(b{x=1,2}))",
        "m(f(c))",
        "m(d)",
    ]


@needs_mlir
def test_each_part_and_each_function_is_judged(command, capsys):
    text = f"{SAME}// -----\n{MARK}{MARK.replace('@mark', '@again')}// -----\n{MARK}"
    tool = MLIR_OPT, "--split-input-file", f"--{HOIST}"
    status, report = command("a.mlir", *JSON, "--", *tool, a=text)
    assert (status, [(part["line"], part["ok"]) for part in report["parts"]]) == (
        1,
        [(1, True), (5, False), (18, False)],
    )
    assert [each["function"] for each in report["faults"]] == ["mark", "again", "mark"]
    assert report["faults"][2]["first_value"]["before"]["location"]["line"] == 20
    assert main(shlex.split(report["faults"][1]["repeat"])[1:]) == 1
    assert "@mark" not in capsys.readouterr().out
    assert command("a.mlir", *JSON, "--part", 2, "--", *tool)[0] == 0


def test_split_files_are_compared_part_by_part(command):
    two = f"{SAME}// -----\n{SAME}"
    other = f"{SAME}// -----\n{SAME.replace('return %x', '%y = arith.addi %x, %x : i32 return %y')}"
    assert command("a.mlir", "a.mlir", "--split-input-file", *JSON, a=two)[0] == 0
    assert command("a.mlir", "b.mlir", "--split-input-file", *JSON, b=other)[0] == 1
    status, said = command("a.mlir", "c.mlir", "--split-input-file", c=SAME)
    assert (status, "a.mlir has 2, c.mlir has 1" in said) == (2, True)


def test_passes_in_process_and_ignored_codes(command):
    public = SAME + "func.func @declared(i32)\n"
    assert command("a.mlir", "-p", "cse", *JSON, a=public)[1]["verdict"] == "malformed"
    assert command("a.mlir", "-p", "cse", *JSON, "--ignore", "symbol-visibility")[0] == 0
    assert command("a.mlir", "-p", "no-such-pass")[0] == 2


@needs_mlir
@pytest.mark.parametrize(("flag", "status"), [("--cse", 0), (f"--{HOIST}", 1)])
def test_the_tool_reads_what_we_cannot(command, tmp_path, flag, status):
    tool = MLIR_OPT, "--transform-interpreter", flag
    found, report = command("a.mlir", *JSON, "--", *tool, a=SCHEDULE + MARK)
    assert found == status, report
    mlir_opt(MARK, "--emit-bytecode", "-o", tmp_path / "a.bc")
    assert command("a.bc", *JSON, "--", MLIR_OPT, flag, "--emit-bytecode")[0] == status


@needs_mlir
def test_a_report_points_into_a_file_that_the_tool_has_read(command):
    tool = MLIR_OPT, f"--{HOIST}"
    report = command("a.mlir", *JSON, "--", *tool, a=SCHEDULE + MARK)[1]
    assert report["first_value"]["before"]["location"] == {"file": "a.mlir", "line": 9, "column": 5}


@needs_mlir
@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ('echo "toolchain 1.0"; exec OPT "$@"', 0, "ok: "),
        ('case "$*" in *cse*) kill -s SEGV $$;; esac; exec OPT "$@"', 1, "(cse) crashes"),
        ('case "$*" in *cse*) kill -s KILL $$;; esac; exec OPT "$@"', 2, "killed"),
        (
            'case "$*" in *cse*) echo out of memory >&2; kill -s ABRT $$;; esac; exec OPT "$@"',
            2,
            "met a limit",
        ),
    ],
)
def test_a_limit_or_chatter_is_no_evidence(command, tmp_path, body, status, said):
    tool = script(tmp_path, "ulimit -c 0; " + body.replace("OPT", str(MLIR_OPT)))
    found, printed = command("a.mlir", "--trials", 2, "--", tool, "--cse", a=SAME)
    assert (found, said in printed) == (status, True), printed


def test_the_time_budget_bounds_a_tool_that_hangs(command, tmp_path, monkeypatch):
    monkeypatch.setattr("xdsl_verify.tools.commands.compare._FEWEST_TOOL_SECONDS", 0)
    tool = script(tmp_path, 'case "$*" in *help*) exit;; esac; sleep 100')
    status, said = command("a.mlir", "--time-budget", 0.2, "--", tool, "--a", "--b", a=SAME)
    assert (status, "did not end in 0.2 s" in said) == (2, True), said


@pytest.mark.parametrize(
    ("broken", "status"),
    [
        ('%y = "arith.addi"(%x) : (i32) -> i32', 1),
        ('%y = "stencil.index"(%x) : (i32) -> i32', 2),
    ],
)
def test_only_a_verifier_that_we_own_calls_a_stage_malformed(command, broken, status):
    later = SAME.replace("return %x", f"{broken}\n return %y")
    assert command("a.mlir", "b.mlir", *JSON, a=SAME, b=later)[0] == status


@pytest.mark.parametrize(("bits", "output"), [(1, "missing/in.npz"), (100, "in.npz")])
def test_a_finding_outlives_a_file_that_cannot_be_written(command, bits, output):
    text = f"""func.func @f(%a: i128) -> i1 {{
      %c = arith.constant {1 << bits} : i128
      %r = arith.cmpi sgt, %a, %c : i128
      return %r : i1
    }}"""
    status, said = command("a.mlir", "b.mlir", "-o", output, a=text, b=text.replace("sgt", "sge"))
    assert (status, "changes what @f" in said, "is not written" in said) == (1, True, True)


def test_an_error_of_ours_hides_no_other_functions_fault(command, monkeypatch):
    examine = Inquiry._examine
    monkeypatch.setattr(
        Inquiry, "_examine", lambda s, f, *a: 1 / 0 if f.name == "same" else examine(s, f, *a)
    )
    wrong = MARK.replace("0 to", "1 to")
    assert command("a.mlir", "b.mlir", *JSON, a=SAME + MARK, b=SAME + wrong)[0] == 1
    assert command("a.mlir", "a.mlir", *JSON)[0] == 2


NESTED = f"module @host {{\n{SAME}}}\nmodule @device {{\n{SAME}{MARK}}}\n"
PASSES = f"-p=builtin.module(builtin.module(func.func(cse,{HOIST})))"


@needs_mlir
@pytest.mark.parametrize("files", [["a.mlir", "tree"], ["tree"]])
def test_a_tree_of_dumps_with_nested_modules(command, tmp_path, files):
    dumping = "--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=tree"
    run(MLIR_OPT, PASSES, *dumping, "--mlir-disable-threading", stdin=NESTED, cwd=tmp_path)
    report = command(*files, *JSON, a=NESTED)[1]
    assert report["summary"] == f"pass 2 ({HOIST}) miscompiles @device::mark"


@needs_mlir
@pytest.mark.parametrize(
    ("passes", "text", "status"),
    [
        (PASSES, NESTED, 2),  # Which @same is meant?
        (PASSES, NESTED.replace("@same", "@other", 1), 1),
        ("-p=builtin.module(builtin.module(cse))", NESTED, 0),
    ],
)
def test_a_log_with_nested_modules(command, passes, text, status):
    flags = passes, "--mlir-print-ir-after-all", "--mlir-disable-threading"
    dump = run(MLIR_OPT, *flags, stdin=text).stderr
    assert command("a.mlir", "dump.mlir", *JSON, a=text, dump=dump)[0] == status


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("", 0, "ok: "),
        ("// -----// IR Dump After Mine (mine) //----- //\n", 2, "(mine)"),
        ("// -----// IR Dump After Mine (mine) //----- //\nmodule {\n  func", 2, "(mine)"),
        ("// -----// IR Dump Af", 2, "dump ends"),
        (
            f"// -----// IR Dump Before (anonymous namespace)::M (mine) //----- //\n{SAME}Stack dump:",
            1,
            "pass 2 (mine) crashes",
        ),
    ],
)
def test_a_dump_that_is_cut_short(command, ending, status, said):
    dump = f"// -----// IR Dump After CSE (cse) //----- //\n{SAME}{ending}"
    found, printed = command("a.mlir", "dump.mlir", "--trials", 2, a=SAME, dump=dump)
    assert (found, said in printed) == (status, True), printed


@needs_mlir
def test_a_reduced_file_has_the_pass_alone_and_a_driver(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(MLIR_BIN), prepend=":")
    tool = "mlir-opt", "--cse", f"--{HOIST}", "--symbol-dce"
    text = MARK.replace("@mark", "@main").replace("1xi32>", "1xi32, strided<[2], offset: 3>>")
    assert command("a.mlir", "--reduce", "r.mlir", "--", *tool, a=SAME + text)[0] == 1
    header = (tmp_path / "r.mlir").read_text()
    assert f"// command: mlir-opt --{HOIST}\n" in header
    assert "// tool: " in header

    driver = (tmp_path / "r.main.mlir").read_text()
    first, *rest = (line[5:] for line in driver.splitlines() if line.startswith("//   "))
    printed = [run("sh", "-c", " ".join([s, *rest])) for s in (first, "cat r.main.mlir |")]
    assert [each.stderr for each in printed] == ["", ""]
    assert printed[0].stdout != printed[1].stdout


def test_no_driver_is_written_for_ops_that_nothing_can_run(command, tmp_path):
    text = """func.func @f(%x: i8) {
      %r = arith.addi %x, %x : i8
      "test.op"(%r) : (i8) -> ()
      return
    }"""
    status, printed = command("a.mlir", "--reduce", "r.mlir", "--", "sed", "s/addi/subi/", a=text)
    assert (status, (tmp_path / "r.mlir").exists()) == (1, True)
    assert "mlir-runner cannot run test.op" in printed
    assert not (tmp_path / "r.main.mlir").exists()


def test_a_driver_passes_each_type_to_the_last_bit(tmp_path, capsys):
    types = "tensor<?x2xf32>, memref<?xi8>, tensor<?xi1>, bf16, complex<f32>, i1, vector<2xindex>"
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types.split(", ")))
    values = ", ".join(f"%a{n}" for n in range(7))
    text = f"func.func @f({arguments}) -> ({types}) {{ return {values} : {types} }}\n"
    arrays = [
        np.array([[1e-5, -np.inf]], np.float32),
        np.array([-128], np.int8),
        np.zeros(0, bool),
        np.array(-0.0, bfloat16),
        np.array(1 - 2j, np.complex64),
        np.array(True),
        np.array([7, -1]),
    ]
    module = parse(text)
    module.body.block.add_ops(main_function("main", functions_in(module)["f"], arrays))
    (tmp_path / "a.mlir").write_text(str(module))
    assert main(["run", str(tmp_path / "a.mlir")]) == 0
    printed = capsys.readouterr().out.split("\n")
    assert printed[:7] == ["1e-05", "-inf", "-128", "-0", "1", "-2", "1"]


def test_the_op_that_leaves_the_original_undefined_is_named(command):
    text = SAME.replace(
        "return %x", "%c = arith.constant 40 : i32\n%y = arith.shli %x, %c : i32\nreturn %y"
    )
    said = command("a.mlir", "a.mlir", "--trials", 4, a=text)[1]
    assert "a.mlir:3:6: " in said
    assert "arith.shli" in said


CHAIN = """func.func @f(%a: i32, %b: i32, %c: i32) -> (i32, i32) {
  %k = arith.constant 1 : i32
  %idle = arith.addi %c, %k : i32
  %x = arith.addi %a, %b : i32
  %y = arith.xori %x, %c : i32
  %z = arith.addi %y, %a : i32
  return %z, %c : i32, i32
}"""


def test_the_first_value_that_differs_lies_on_the_way_to_the_result(command):
    later = CHAIN.replace("constant 1", "constant 2").replace("addi %a, %b", "subi %a, %b")
    report = command("a.mlir", "b.mlir", *JSON, a=CHAIN, b=later)[1]
    assert report["first_value"]["after"]["op"] == "%x = arith.subi %a, %b : i32"


def test_check_takes_folders(tmp_path, capsys):
    for name, text in {"a": SAME, "Inputs/b": "?", "sub/c": SAME.replace("-> i32", "")}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.mlir").write_text(text)
    assert main(["check", str(tmp_path), "--format", "json"]) == 1
    [error] = json.loads(capsys.readouterr().out)["errors"]
    assert error["location"]["file"].endswith("sub/c.mlir")


@pytest.mark.parametrize(
    ("knows", "operands", "status"),
    [(True, "%b, %a", 2), (False, "%b, %a", 1), (True, "%b, %b", 1)],
)
def test_an_op_that_the_tool_knows_may_commute(knows, operands, status):
    text = 'func.func @f(%a: i8, %b: i8) { "my.op"(%a, %b) : (i8, i8) -> () return }'
    texts = text, text.replace("%a, %b)", f"{operands})")
    stages = [
        Stage(n, "", partial(read, each, "a"), knows_op=lambda _: knows)
        for n, each in enumerate(texts)
    ]
    assert Inquiry(stages, Options(trials=20)).run().status == status


@pytest.mark.parametrize(("value", "status"), [(1, 0), (-1, 2)])
def test_a_cast_through_one_bit_keeps_only_0_and_1(command, value, status):
    casts = "%b = builtin.unrealized_conversion_cast %x : i32 to i1\n"
    casts += "%y = builtin.unrealized_conversion_cast %b : i1 to i32\nreturn %y"
    files = {"a": SAME.replace("return %x", casts), "b": SAME}
    assert command("a.mlir", "b.mlir", "--trials", 0, "--inputs", value, **files)[0] == status
