// RUN: xdsl-verify compare %s --trials 20 -- xdsl-opt -p canonicalize,cse | filecheck %s

// CHECK:      ok: the result of 2 passes refines {{.*}}xdsl_opt.mlir
// CHECK-NEXT:   @twice: tested on {{[0-9]+}} inputs
func.func @twice(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %sum = arith.addi %same, %x : i32
  return %sum : i32
}
