import pytest

from xdsl_verify.tools.cli import main


@pytest.fixture
def run_text(tmp_path, monkeypatch, capsys):
    """`xdsl-verify run` on a text, in an empty folder. It gives the status and all output."""
    monkeypatch.chdir(tmp_path)

    def command(text, *words):
        (tmp_path / "f.mlir").write_text(text)
        return main(["run", "f.mlir", *words]), "".join(capsys.readouterr())

    return command
