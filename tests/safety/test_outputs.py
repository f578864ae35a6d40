"""No output destroys an input, and none is left half written."""

import io
import os
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import BIN
from xdsl_verify.diagnostics.errors import CommandError
from xdsl_verify.frontend.outputs import replacing
from xdsl_verify.tools.cli import main

PROGRAM = """
func.func @main(%x: memref<4xf32>, %i: index) -> f32 {
  %a = memref.alloc() : memref<4xf32>
  memref.copy %x, %a : memref<4xf32> to memref<4xf32>
  %e = memref.load %a[%i] : memref<4xf32>
  return %e : f32
}
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.mlir").write_text(PROGRAM)
    Path("link.mlir").symlink_to("p.mlir")
    Path("hard.mlir").hardlink_to("p.mlir")
    np.savez("in.npz", np.ones(4, "f4"), 1)
    np.savez("out.npz", np.float32(1))
    Path("offsets.csv").write_text("id,lower,upper,size,offset\n")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        "plan p.mlir --ranges p.mlir",
        "plan p.mlir --create -o ./link.mlir",
        "plan link.mlir --create -o hard.mlir",
        "plan p.mlir --offsets offsets.csv -o offsets.csv",
        "plan p.mlir --offsets offsets.csv --ranges offsets.csv",
        "plan p.mlir --create --inputs in.npz -o in.npz",
        "requires p.mlir --assume arg1>0 -o p.mlir",
        "run p.mlir in.npz -o in.npz",
        "run p.mlir in.npz --expect out.npz -o out.npz",
        "compare p.mlir p.mlir --inputs in.npz -o in.npz",
    ],
)
def test_an_input_is_not_overwritten(command, capsys):
    before = contents()
    assert main(command.split()) == 2
    assert "is an input, and would be overwritten" in capsys.readouterr().err
    assert contents() == before


def test_two_outputs_do_not_share_a_file(capsys):
    assert main(["plan", "p.mlir", "--create", "--ranges", "x", "-o", "./x"]) == 2
    assert "named for two outputs" in capsys.readouterr().err
    assert main(["plan", "p.mlir", "--create", "--ranges", "x", "-o", "y"]) == 0


def test_the_file_on_standard_input_is_an_input():
    with open("p.mlir") as program:
        command = [BIN / "xdsl-verify", "plan", "-", "--ranges", "p.mlir"]
        assert subprocess.run(command, stdin=program, capture_output=True).returncode == 2
    assert Path("p.mlir").read_text() == PROGRAM


def test_a_link_is_followed_and_the_mode_is_kept():
    Path("p.mlir").chmod(0o640)
    with replacing("link.mlir") as file:
        file.write(b"new")
    assert Path("link.mlir").is_symlink()
    assert Path("p.mlir").read_text() == "new"
    assert stat.S_IMODE(os.stat("p.mlir").st_mode) == 0o640


def test_a_failed_write_changes_nothing():
    def fail():
        with replacing("p.mlir") as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    before = contents()
    with pytest.raises(CommandError, match=r"cannot write p\.mlir: No space left"):
        fail()
    assert contents() == before


def test_standard_output_keeps_what_was_printed(capfd):
    print("before")
    with replacing("/dev/stdout") as file:
        file.write(b"after")
    assert capfd.readouterr().out == "before\nafter"


def test_an_array_goes_into_a_pipe():
    reading, writing = os.pipe()
    with replacing(f"/dev/fd/{writing}") as file:
        np.save(file, np.arange(3))
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert np.load(io.BytesIO(pipe.read())).tolist() == [0, 1, 2]


def test_a_closed_standard_output_is_no_internal_error(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdout", None)
    assert main(["run", "p.mlir", "in.npz"]) == 2
    assert "standard output is closed" in capsys.readouterr().err
