"""Each case in tests/cases/conformance gets its verdict on every way to run it."""

import re

import pytest

from programs import after_pass, compiled, failure_of, lowered
from support import MLIR_BIN, MLIR_RUNNER, ROOT, needs_mlir, run

CASES = {
    f"{path.stem}/{re.search('// case: (.+)', text)[1]}": text
    for path in sorted((ROOT / "tests/cases/conformance").glob("*.mlir"))
    for text in path.read_text().split("// -----\n")
}
# No assert can see that a buffer is freed.
LOWERABLE = [name for name in CASES if not name.startswith("memref.dealloc")]
TO_LLVM = (
    "--pass-pipeline=builtin.module(convert-elementwise-to-linalg,one-shot-bufferize{"
    "bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=fully-dynamic-layout-map},convert-linalg-to-loops,"
    "memref-expand,expand-strided-metadata,lower-affine,convert-scf-to-cf,arith-expand,"
    "convert-to-llvm,reconcile-unrealized-casts)"
)


def expected(name):
    return re.search("// verdict: (.+)", CASES[name])[1]


def verdict(failure):
    return "ok" if failure is None else f"fail {failure.op_name}"


@pytest.mark.parametrize("name", CASES)
def test_executor(name):
    text, failures = CASES[name], []
    assert verdict(failure_of(compiled(text))) == expected(name)
    assert verdict(failure_of(compiled(text, optimize=False))) == expected(name)
    compiled(text, on_failure=failures.append)()
    assert verdict(next(iter(failures), None)) == expected(name)


@pytest.mark.parametrize("name", LOWERABLE)
def test_printed_checks(name):
    text = CASES[name]
    inserted = str(after_pass(text, "insert-checks"))
    assert str(after_pass(inserted, "insert-checks")) == inserted
    assert verdict(failure_of(compiled(inserted, checks=False))) == expected(name)
    assert verdict(failure_of(lowered(text, optimize=False))) == expected(name)


@needs_mlir
@pytest.mark.parametrize("name", LOWERABLE)
def test_native_code(name):
    checked = str(after_pass(CASES[name]))
    assert run(MLIR_BIN / "mlir-opt", stdin=checked).returncode == 0
    llvm = run(MLIR_BIN / "mlir-opt", TO_LLVM, stdin=checked)
    if llvm.returncode or re.search(r"= (tensor|linalg|affine)\.", llvm.stdout):
        plain = run(MLIR_BIN / "mlir-opt", TO_LLVM, stdin=CASES[name])
        assert plain.returncode or re.search(r"= (tensor|linalg|affine)\.", plain.stdout)
        pytest.skip("MLIR cannot lower this op, with or without checks")
    library = min((MLIR_BIN.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    # A failed assert aborts without flushing a pipe, hence stdbuf.
    runner = "stdbuf", "-oL", *MLIR_RUNNER, "--entry-point-result=void"
    ran = run(*runner, f"--shared-libs={library}", stdin=llvm.stdout)
    if expected(name) == "ok":
        assert ran.returncode == 0, ran.stdout + ran.stderr
    else:
        assert "Runtime op verification failed" in ran.stdout, ran.stderr
        assert expected(name).removeprefix("fail ") in ran.stdout
