"""Each rule at its boundary: the valid program, the invalid one, and what mlir-opt says of both."""

import re

import pytest

from support import MLIR_BIN, ROOT, needs_mlir, run
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

FUNCTION = (
    "func.func @f(%c: i1, %a: i32, %f: f32, %i: index, %v: tensor<8xf32>, %t: tensor<4x6xf32>, "
    "%m: memref<4x6xf32>) {{\n{}  func.return\n}}\n"
)


def program(text, side):
    text = re.sub("«(.*?)¦(.*?)»", lambda found: found[side], text)
    return text if "func.func" in text or "memref.global" in text else FUNCTION.format(text)


CASES = [
    (code, program(text, 1), program(text, 2))
    for code, text in re.findall(
        r"^([a-z-]+)\n((?:  .*\n)+)",
        (ROOT / "tests/cases/boundaries.txt").read_text(encoding="utf-8"),
        re.MULTILINE,
    )
]


@pytest.mark.parametrize(("code", "valid", "invalid"), CASES, ids=[case[0] for case in CASES])
def test_boundary(code, valid, invalid):
    assert verify(parse(valid)) == []
    errors = verify(parse(invalid))
    assert [error.code for error in errors] == [code], [str(error) for error in errors]


@needs_mlir
def test_mlir_opt_agrees():
    programs = [text for _, valid, invalid in CASES for text in (valid, invalid)]
    done = run(MLIR_BIN / "mlir-opt", "--split-input-file", stdin="// -----\n".join(programs))
    printed = done.stdout.split("// -----\n")
    verdicts = zip(programs, printed, [True, False] * len(CASES), strict=True)
    assert [text for text, output, is_valid in verdicts if bool(output.strip()) != is_valid] == []
