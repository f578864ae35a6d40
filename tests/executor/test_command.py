"""`xdsl-verify run` with files: arguments as people save them, results, and the terminal."""

import io
import json
import os
import pty
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

from programs import function
from xdsl_verify.tools.cli import main


@pytest.fixture
def run(run_text):
    def command(*words, type="tensor<?x?xf32>"):
        text = function(
            f"%a: {type}, %i: index",
            f"%d = tensor.dim %a, %i : {type}\n%r = arith.addf %a, %a : {type}",
            type,
        )
        return run_text(text, *words)

    return command


ARRAY = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize("saved", [ARRAY, np.asfortranarray(ARRAY), ARRAY.astype(">f4")])
def test_arrays_however_they_were_saved(run, saved):
    np.save("a.npy", saved)
    np.savez_compressed("both.npz", z=saved, a=1)
    for arguments in (["a.npy", "1"], ["both.npz"]):
        assert run(*arguments, "-o", "out.npz") == (0, "")
        np.testing.assert_array_equal(np.load("out.npz")["out0"], 2 * ARRAY, strict=True)


def test_bf16_goes_in_and_out(run):
    np.save("a.npy", ARRAY.astype(ml_dtypes.bfloat16))
    assert run("a.npy", "0", "-o", "out.npz", type="tensor<?x?xbf16>")[0] == 0
    assert np.load("out.npz")["out0"].view(ml_dtypes.bfloat16)[1, 2] == 10
    assert run("a.npy", "0", "--expect", "out.npz", type="tensor<?x?xbf16>")[0] == 0


def test_expect_and_its_tolerances(run):
    np.savez("near.npz", np.array([[2.001]], np.float32))
    status, printed = run("[[1]]", "0", "--expect", "near.npz")
    assert (status, "differs in 1 of 1 elements" in printed, "at [0, 0] it is 2.0" in printed) == (
        1,
        True,
        True,
    )
    assert run("--rtol", "1e-3", "[[1]]", "--expect", "near.npz", "0")[0] == 0
    assert "has shape (1, 2), expected (1, 1)" in run("[[1, 1]]", "0", "--expect", "near.npz")[1]


def test_a_failed_run_leaves_the_output_file_alone(run, tmp_path):
    (tmp_path / "out.npz").write_text("old")
    assert run("[[1]]", "2", "-o", "out.npz")[0] == 1
    assert run("[[1]]", "2", "-o", "out.npz", "--keep-going")[0] == 1
    assert run("[[1]]", "0", "-o", "no/out.npz") == (
        2,
        "error: cannot write no/out.npz: No such file or directory [usage]\n",
    )
    assert (sorted(os.listdir()), (tmp_path / "out.npz").read_text()) == (
        ["f.mlir", "out.npz"],
        "old",
    )


@pytest.mark.parametrize(
    "contents", [b"", b"text", b"PK\x03\x04cut", b"\x93NUMPY\x01\x00\x76\x00{'descr'"]
)
def test_a_broken_array_file(run, tmp_path, contents):
    (tmp_path / "a.npz").write_bytes(contents)
    status, printed = run("a.npz", "0")
    assert (status, printed.startswith("error: cannot read a.npz")) == (2, True)


def test_json(run):
    status, printed = run("[[-1e-3, inf]]", "-1", "--format", "json")
    report = json.loads(printed)
    [failure] = report["failures"]
    assert (status, report["version"], report["ok"], report["results"]) == (1, 1, False, None)
    assert (failure["op"], failure["kind"], failure["values"]) == (
        "tensor.dim",
        "bounds",
        {"index": -1, "rank": 2},
    )
    assert failure["location"] == {"file": "f.mlir", "line": 2, "column": 6}
    report = json.loads(run("[[1.5]]", "1", "--format", "json")[1])
    assert (report["ok"], report["results"]) == (
        True,
        [{"dtype": "float32", "shape": [1, 1], "values": [[3.0]]}],
    )
    status, printed = run("--format", "json")
    assert (status, json.loads(printed)["errors"][0]["code"]) == (2, "argument")


def test_a_file_with_a_byte_order_mark_and_crlf(monkeypatch, capsys):
    text = function("%c: i1", 'cf.assert %c, "größe"')
    printed = []
    for saved in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig")):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved)))
        assert main(["run", "-", "false"]) == 1
        printed.append(capsys.readouterr().err)
    assert printed[0] == printed[1]
    assert printed[0].startswith("<stdin>:2:1: error: cf.assert: größe [assert]")


@pytest.mark.parametrize(("patience", "shown"), [(0, True), (60, False)])
def test_progress_shows_on_a_terminal_once_the_work_is_long(patience, shown):
    script = (
        "import time; from xdsl_verify.tools.commands import progress\n"
        f"progress._PATIENCE_SECONDS = {patience}\n"
        "with progress.progress('loading [x]'): time.sleep(0.3)\n"
        "import sys; sys.stderr.write('done')"
    )
    terminal, child = pty.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=child, check=True, env={"TERM": "xterm"})
    assert (b"loading [x]" in os.read(terminal, 1 << 16)) == shown


def test_the_spinner_makes_way_for_what_the_program_prints():
    script = (
        "import time; from xdsl_verify.tools.commands import progress\n"
        "progress._PATIENCE_SECONDS = 0\n"
        "with progress.progress('running'):\n"
        "    time.sleep(0.2); print('( 1, ', end='', flush=True); time.sleep(0.2); print('2 )')"
    )
    terminal, child = pty.openpty()
    command = [sys.executable, "-c", script]
    subprocess.run(command, stdout=child, stderr=child, check=True, env={"TERM": "xterm"})
    assert os.read(terminal, 1 << 16).endswith(b"( 1, 2 )\r\n")


def test_json_keeps_what_happened_before_a_limit(run_text):
    body = """vector.print %i : index
      %x = tensor.extract %t[%i] : tensor<?xf32>
      %m = memref.alloc(%i) : memref<?xf32>"""
    text = function("%t: tensor<?xf32>, %i: index", body)
    options = "--keep-going", "--format=json", "--max-allocation=16"
    for size, status, errors in (("4", 1, []), ("5", 2, ["allocation"])):
        found, printed = run_text(text, "[1]", size, *options)
        report = json.loads(printed)
        assert (found, [error["code"] for error in report["errors"]]) == (status, errors)
        assert (len(report["failures"]), report["output"]) == (1, f"{size}\n")


@pytest.mark.parametrize("type", ["memref<?xi8>", "memref<2xi8, strided<[3], offset: 1>>"])
def test_a_function_without_results_shows_its_memrefs(run_text, type):
    text = function(f"%m: {type}, %x: i8", f"linalg.fill ins(%x : i8) outs(%m : {type})")
    assert run_text(text, "--entry", "@main", "[1, 2]", "7") == (
        0,
        f"argument 0: {type} of shape (2,) = [7, 7]\n",
    )


def test_results_for_which_numpy_has_no_name(run_text):
    small = function("%r: tensor<1xf8E5M2>", "", "tensor<1xf8E5M2>")
    assert run_text(small, "[1.5]", "-o", "out.npz") == (0, "")
    assert run_text(small, "out.npz", "--expect", "out.npz")[0] == 0
    assert run_text(small, "[2]", "--expect", "out.npz")[0] == 1
    wide = function("%r: i128", "", "i128")
    assert (
        json.loads(run_text(wide, str(2**100), "--format=json")[1])["results"][0]["values"]
        == 2**100
    )
    assert run_text(wide, "1", "-o", "out.npz") == (
        2,
        "error: a .npz file cannot hold result 0 of @main (i128) [usage]\n",
    )


def test_arrays_that_are_named_after_arguments_go_to_those(run_text):
    text = function("%x: f32, %w: f32", "%r = arith.subf %x, %w : f32", "f32")
    np.savez("named.npz", w=1.0, x=5.0)
    np.savez("w.npz", w=1.0)
    np.savez("other.npz", w=1.0, y=5.0)
    assert "= 4." in run_text(text, "named.npz")[1]
    assert "= 4." in run_text(text, "w.npz", "5")[1]
    assert "= -4." in run_text(text, "other.npz")[1]
    assert run_text(text, "w.npz")[0] == 2
