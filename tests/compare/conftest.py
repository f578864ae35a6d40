import json

import pytest

from xdsl_verify.tools.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `xdsl-verify compare` in a folder that holds the given files."""
    monkeypatch.chdir(tmp_path)

    def command(*words, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.mlir").write_text(text)
        status = main(["compare", "-j1", *map(str, words)])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "json" in words else printed.out + printed.err

    return command
