"""With `verbose-level=2`, a lowered check prints its values, compiled or in the executor."""

import pytest

from support import MLIR_RUNNER, mlir_opt, needs_mlir, run
from xdsl_verify.executor import CheckFailure, load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.generate_runtime_verification import GenerateRuntimeVerificationPass

SLICE = """func.func private @take(%m: memref<4xi32>, %count: index, %stride: index) {
  %v = memref.subview %m[1] [%count] [%stride] : memref<4xi32> to memref<?xi32, strided<[?], offset: 1>>
  return
}
func.func @main() {
  %m = memref.alloc() : memref<4xi32>
  %count = arith.constant COUNT : index
  %stride = arith.constant -9223372036854775808 : index
  func.call @take(%m, %count, %stride) : (memref<4xi32>, index, index) -> ()
  return
}"""
LINE = (
    "slice.mlir:2:8: error: memref.subview: subview runs out-of-bounds along dimension 0: last position "
    "-18446744073709551615 (offset 1, 3 elements, stride -9223372036854775808) in dimension 0 of size 4\n"
)


def lowered(text):
    module = parse(text, "slice.mlir")
    GenerateRuntimeVerificationPass(verbose_level=2).apply(new_context(), module)
    return module


@needs_mlir
@pytest.mark.parametrize(("count", "printed"), [(1, ""), (3, LINE)])
def test_native_code_prints_into_a_pipe(count, printed):
    passes = "--expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts"
    text = mlir_opt(str(lowered(SLICE.replace("COUNT", str(count)))), *passes.split())
    done = run(*MLIR_RUNNER, "--entry-point-result=void", stdin=text)
    assert (done.stdout[: len(LINE)], done.returncode != 0) == (printed, bool(printed))


def test_the_first_element_that_fails_is_printed(capsys):
    text = """func.func @main(%a: tensor<?xi32>, %b: tensor<?xi32>) {
      %r = arith.divui %a, %b : tensor<?xi32>
      return
    }"""
    with pytest.raises(CheckFailure):
        load(lowered(text), checks=False, jit=False)["main"]([5, 6, 7], [1, 0, 0])
    assert capsys.readouterr().out.endswith(
        ":12: error: arith.divui: division by zero: 6 divided by 0\n"
    )
