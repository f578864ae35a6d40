"""MLIR's runner library, against the real one."""

import re

import numpy as np
import pytest

from programs import compiled, failure_of, function
from support import MLIR_BIN, MLIR_RUNNER, mlir_opt, needs_mlir, output_of
from xdsl_verify.executor import ExecutionError

C = "attributes {llvm.emit_c_interface}"
DECLARATIONS = f"""
func.func private @rtsrand(i64) -> !llvm.ptr
func.func private @rtrand(!llvm.ptr, i64) -> i64
func.func private @rtdrand(!llvm.ptr)
func.func private @shuffle(memref<?xi64>, !llvm.ptr) {C}
func.func private @stdSortI64(index, memref<?xi64>) {C}
func.func private @printMemrefI64(memref<*xi64>) {C}
func.func private @printMemrefShapeI64(memref<*xi64>) {C}
func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64 {C}
memref.global "private" @a : memref<4xf32> = dense<[1.0, 1.0000005, 1.00001, 0x7F800000]>
memref.global "private" @b : memref<4xf32> = dense<[1.0, 1.0, 1.0, 0x7F800000]>
memref.global "private" @c : memref<2xf32> = dense<1.0>
"""


def program():
    lines = ["%seed = arith.constant 4294967338 : i64"]
    lines.append("%g = call @rtsrand(%seed) : (i64) -> !llvm.ptr")
    for k, greatest in enumerate([0, 5, 1000, 3 << 30, 2**32 - 1, 2**32, 2**40 + 7, -1] * 3):
        lines.append(f"""%most{k} = arith.constant {greatest} : i64
          %drawn{k} = call @rtrand(%g, %most{k}) : (!llvm.ptr, i64) -> i64
          vector.print %drawn{k} : i64""")
    for size in (1, 6, 7):
        lines.append(f"""%n{size} = arith.constant {size} : index
          %half{size} = arith.constant {size // 2 + 1} : index
          %m{size} = memref.alloc(%n{size}) : memref<?xi64>
          call @shuffle(%m{size}, %g) : (memref<?xi64>, !llvm.ptr) -> ()
          call @stdSortI64(%half{size}, %m{size}) : (index, memref<?xi64>) -> ()
          %any{size} = memref.cast %m{size} : memref<?xi64> to memref<*xi64>
          call @printMemrefShapeI64(%any{size}) : (memref<*xi64>) -> ()
          call @printMemrefI64(%any{size}) : (memref<*xi64>) -> ()""")
    for name, size in (("a", 4), ("b", 4), ("c", 2)):
        lines.append(f"""%{name}_ = memref.get_global @{name} : memref<{size}xf32>
          %{name} = memref.cast %{name}_ : memref<{size}xf32> to memref<*xf32>
          %errors_{name} = call @verifyMemRefF32(%a, %{name}) : (memref<*xf32>, memref<*xf32>) -> i64
          vector.print %errors_{name} : i64""")
    lines.append("call @rtdrand(%g) : (!llvm.ptr) -> ()")
    return DECLARATIONS + function("", "\n".join(lines))


@needs_mlir
def test_it_prints_what_the_real_one_does(capsys):
    libraries = ",".join(
        str(min((MLIR_BIN.parent / "lib").glob(f"libmlir_{name}_utils.so*")))
        for name in ("runner", "c_runner")
    )
    passes = "--convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"
    flags = "--entry-point-result=void", f"--shared-libs={libraries}"
    native = output_of(*MLIR_RUNNER, *flags, stdin=mlir_opt(program(), *passes.split()))
    compiled(program())()
    assert re.sub("0x[0-9a-f]+", "", capsys.readouterr().out) == re.sub("0x[0-9a-f]+", "", native)


def test_a_sort_observes_the_elements_that_it_sorts():
    body = """%three = arith.constant 3 : index
      %m = memref.alloc(%three) : memref<?xi64>
      affine.store %x, %m[0] : memref<?xi64>
      call @stdSortI64(%n, %m) : (index, memref<?xi64>) -> ()"""
    run = compiled(DECLARATIONS + function("%n: index, %x: i64", body))
    run(1, 5)
    assert failure_of(run, 2, 5).reason == "an uninitialized value is sorted"
    body = "call @stdSortI64(%n, %m) : (index, memref<?xi64>) -> ()"
    with pytest.raises(ExecutionError, match="it sorts 3 elements of 2"):
        compiled(DECLARATIONS + function("%n: index, %m: memref<?xi64>", body))(3, np.arange(2))
