"""We read both forms of the llvm dialect as MLIR does, and print what it reads back."""

from pathlib import Path

import pytest
from xdsl.utils.exceptions import ParseError

from support import mlir_opt, needs_mlir
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

FORMS = Path(__file__).with_name("forms.mlir").read_text()


@needs_mlir
@pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic",)])
def test_printing_keeps_the_program(flags):
    module = parse(mlir_opt(FORMS, *flags))
    assert verify(module) == []
    assert mlir_opt(str(module)) == mlir_opt(FORMS)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("llvm.return %x : i32", None),
        ("llvm.return", "yield-mismatch"),
        ('%y = "llvm.add"(%x, %x) : (i32, i32) -> i64\nllvm.return %x : i32', "type-mismatch"),
        ("llvm.br ^a(%x : i32)\n^a(%y: i64):\nllvm.return %x : i32", "branch-arguments"),
        ("%y = llvm.add %x, %x : i32", "missing-terminator"),
    ],
)
def test_malformed_bodies_are_rejected(body, code):
    errors = verify(parse(f"llvm.func @f(%x: i32) -> i32 {{\n{body}\n}}"))
    assert [error.code for error in errors] == ([code] if code else [])


def test_a_position_outside_a_struct_is_named():
    with pytest.raises(ParseError, match=r"has no position \[1\]"):
        parse(
            "%s = llvm.mlir.poison : !llvm.struct<(i8)>\n%x = llvm.extractvalue %s[1] : !llvm.struct<(i8)>"
        )
