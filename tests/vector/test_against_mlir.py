"""Random vector programs print what they print under mlir-runner."""

import os

import pytest
from vector.random_programs import STEPS, Program

from support import MLIR_BIN, MLIR_RUNNER, mlir_opt, needs_mlir, output_of
from xdsl_verify.executor import load
from xdsl_verify.frontend import parse
from xdsl_verify.passes.insert_checks import insert_checks
from xdsl_verify.passes.lower_checks import lower_checks

# No pass of mlir-opt lowers `vector.scan`.
LOWER_SCANS = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %all = transform.structured.match ops{["func.func"]} in %root
        : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %all { transform.apply_patterns.vector.lower_scan } : !transform.any_op
    transform.yield
  }
}"""
TO_LLVM = (
    "func.func(lower-vector-multi-reduction,lower-vector-mask),convert-vector-to-scf,lower-affine,"
    "convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts"
)


def printed_by_mlir(text, folder):
    (library := folder / "scans.mlir").write_text(LOWER_SCANS)
    scans = f"transform-preload-library{{transform-library-paths={library}}},transform-interpreter"
    lowered = mlir_opt(text, f"--pass-pipeline=builtin.module({scans},{TO_LLVM})")
    runtime = min((MLIR_BIN.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    flags = "--entry-point-result=void", f"--shared-libs={runtime}"
    return output_of(*MLIR_RUNNER, *flags, stdin=lowered)


@needs_mlir
@pytest.mark.parametrize("seed", range(max(int(os.environ.get("EXAMPLES", 0)) // 100, 3)))
def test_random_programs(seed, tmp_path, capsys):
    module = parse(Program(seed).text(STEPS * 2))
    load(module)["main"]()
    # The lowered checks go along: MLIR must compile them, and none may fire.
    assert insert_checks(module) == []
    lower_checks(module)
    assert (
        capsys.readouterr().out.splitlines() == printed_by_mlir(str(module), tmp_path).splitlines()
    )
