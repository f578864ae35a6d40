"""The examples on the pages about buffer plans do what those say."""

import re
import subprocess

import pytest

from support import BIN, MLIR_BIN, ROOT, needs_mlir
from xdsl_verify.tools.cli import main

MANUAL = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("buffer-plan*.md")))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Each program starts with its name."""
    monkeypatch.chdir(tmp_path)
    for block in blocks("mlir"):
        (tmp_path / block.split()[1]).write_text(block)


def test_python():
    assert len(blocks("python")) == 1
    for block in blocks("python"):
        exec(block, {"__name__": "manual"})


def test_console(capsys):
    for session in "".join(blocks("console")).split("$ xdsl-verify ")[1:]:
        command, _, shown = session.partition("\n")
        main(command.split())
        out, err = capsys.readouterr()
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern, err + out, re.DOTALL), err + out


@needs_mlir
def test_ways_to_mlir_opt(tmp_path):
    (tmp_path / "dynamic.mlir").write_text("""
func.func @f(%n: index) -> memref<?xf32> {
  %a = memref.alloc(%n) : memref<?xf32>
  return %a : memref<?xf32>
}""")
    assert main(["plan", "dynamic.mlir", "--create", "--arena", "-o", "arena.mlir"]) == 0
    erased, kept = (
        subprocess.check_output(line, shell=True, text=True, env={"PATH": f"{BIN}:{MLIR_BIN}"})
        for line in blocks("sh")[0].splitlines()
    )
    assert "cf.assert" in erased
    assert not re.search(r'^\s*"?plan\.', erased, re.MULTILINE)
    assert '"plan.limit"' in kept


def test_every_code_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "verifiers" / "plans").rglob("*.py"))
    codes = set(re.findall(r'"(plan-[a-z-]+)"', source))
    assert codes == set(re.findall(r"`(plan-[a-z-]+)`", MANUAL)) - {"plan-buffers"}
