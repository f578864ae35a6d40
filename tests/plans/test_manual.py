"""The examples in docs/buffer-plans.md do what the page says."""

import re
import subprocess

from support import BIN, MLIR_BIN, ROOT, needs_mlir
from xdsl_verify.tools.cli import main

MANUAL = (ROOT / "docs" / "buffer-plans.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_python():
    assert len(blocks("python")) == 2
    for block in blocks("python"):
        exec(block, {"__name__": "manual"})


def test_console(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.mlir").write_text(blocks("mlir")[0])
    for session in blocks("console")[0].split("$ xdsl-verify ")[1:]:
        command, _, shown = session.partition("\n")
        main(command.split())
        out, err = capsys.readouterr()
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), err + out, re.DOTALL)


@needs_mlir
def test_ways_to_mlir_opt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.mlir").write_text(blocks("mlir")[0])
    assert main(["plan", "f.mlir", "--create", "-o", "planned.mlir"]) == 0
    erased, kept = (
        subprocess.check_output(line, shell=True, text=True, env={"PATH": f"{BIN}:{MLIR_BIN}"})
        for line in blocks("sh")[0].splitlines()
    )
    assert ("arith.addf" in erased, "plan." in erased, "plan.assign" in kept) == (True, False, True)


def test_every_code_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "verifiers" / "plans").glob("*.py"))
    codes = set(re.findall(r'"(plan-[a-z-]+)"', source))
    assert codes == set(re.findall(r"`(plan-[a-z-]+)`", MANUAL))
