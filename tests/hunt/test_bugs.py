"""`compare` blames each case in examples/bugs on the pass that its table names."""

import re
import shlex

import pytest

from support import MLIR_BIN, ROOT, needs_mlir, newest_xdsl_only
from xdsl_verify.tools.cli import main

FOLDER = ROOT / "examples/bugs"
TABLE = dict(re.findall(r"\]\((.*\.mlir)\) \| `(.*?)`", (FOLDER / "README.md").read_text()))


def test_the_table_lists_every_file():
    assert sorted(TABLE) == sorted(path.name for path in FOLDER.glob("*.mlir"))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=newest_xdsl_only if name.startswith("xdsl") else needs_mlir)
        for name in TABLE
    ],
)
def test_it_is_blamed(name, capsys):
    path = FOLDER / name
    tool, *flags = shlex.split(re.search("// command: (.*)", path.read_text())[1])
    # xDSL's passes run in this process.
    passes = flags if tool == "xdsl-opt" else ["--", str(MLIR_BIN / tool), *flags]
    assert main(["compare", str(path), "-j1", *passes]) == 1
    assert capsys.readouterr().out.startswith(f"pass 1 ({TABLE[name]}) miscompiles @main")
