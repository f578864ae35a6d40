"""`xdsl-verify plan`, in this process."""

import json
from xml.etree import ElementTree

import pytest
from plans.examples import PROGRAM


def test_create_then_validate_then_run(command):
    status, out, _ = command("plan f.mlir --create --inputs 2 1.0 --inputs 4 1.0 -o planned.mlir")
    assert (status, " ".join(out.split())) == (
        0,
        "@f: 3 buffers in 2 slots bytes used 32 (33% saved) bytes without reuse 48 "
        "lower bound 32 (peak live bytes) the plan is valid",
    )
    assert command("plan planned.mlir --inputs 4 1.0")[0] == 0
    status, _, err = command("plan planned.mlir --inputs 5 1.0")
    assert (status, err.count("[plan-slot-too-small]")) == (1, 3)
    assert command("run planned.mlir 4 1.0")[0] == 0
    status, _, err = command("run planned.mlir 5 1.0")
    assert (status, "20 bytes, but the plan has room for 16" in err) == (1, True)


def test_unknown_sizes_are_reported(command):
    assert "3 sizes left to run-time checks" in command("plan f.mlir --create")[1]
    report = json.loads(command("plan f.mlir --create --unknown-size 1K --format json")[1])
    assert (report["ok"], report["functions"][0]["bytes_used"]) == (True, 2048)
    assert {
        (u["value"], u["capacity"], u["location"]["line"]) for u in report["unknown_sizes"]
    } == {
        ("%a", 1024, 2),
        ("%b", 1024, 3),
        ("%c", 1024, 4),
    }


def test_plot_marks_conflicts_and_keeps_names_as_text(command, tmp_path):
    pytest.importorskip("matplotlib")
    valid = command("plan f.mlir --create -o -")[1].replace('"s0"', '"<b>$x^$\\0A"')
    for text, conflicts in ((valid, 0), (valid.replace('to "s1"', 'to "<b>$x^$\\0A"'), 1)):
        (tmp_path / "g.mlir").write_text(text)
        assert command("plan g.mlir --plot g.svg")[0] == conflicts
        picture = ElementTree.parse(tmp_path / "g.svg").getroot()
        ids = [element.get("id", "") for element in picture.iter()]
        assert sum(id.startswith("conflict-") for id in ids) == conflicts
        assert {"%a", 'slot "<b>$x^$\\n", 1,048,576 bytes'} <= set(picture.itertext())


def test_invalid_plan_is_not_written(command, tmp_path):
    valid = command("plan f.mlir --create -o -")[1]
    (tmp_path / "g.mlir").write_text(valid.replace('to "s1"', 'to "s0"'))
    assert command("plan g.mlir -o out.mlir")[0] == 1
    assert not (tmp_path / "out.mlir").exists()


VIEW = """func.func @f(%m: memref<8xi8>, %n: index) {
  %v = memref.view %m[%n][] : memref<8xi8> to memref<f32>
  return
}"""


@pytest.mark.parametrize(
    ("text", "options", "status", "message"),
    [
        (PROGRAM, "", 2, "has no plan and no arena"),
        (PROGRAM, "--create --alignment 3", 2, "3 is no power of two"),
        (PROGRAM, "--create --unknown-size lots", 2, "'lots' is no size"),
        (PROGRAM, "--create --inputs 1", 2, "argument"),
        (PROGRAM, "--create --inputs -1 1.0", 1, "negative size"),
        (PROGRAM, "--create -o missing/out.mlir", 2, "cannot write missing/out.mlir"),
        (PROGRAM.replace("exp %a", "exp %c"), "--create", 1, "%c"),
        (VIEW, "", 2, "[plan-unknown-offset]"),
    ],
)
def test_what_it_cannot_do(command, tmp_path, text, options, status, message):
    (tmp_path / "g.mlir").write_text(text)
    found, _, err = command(f"plan g.mlir {options}")
    assert (found, message in err) == (status, True), err
