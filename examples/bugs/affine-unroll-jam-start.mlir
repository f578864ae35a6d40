// The start of a sum is added once for each copy.
// command: mlir-opt '--pass-pipeline=builtin.module(func.func(affine-loop-unroll-jam{unroll-jam-factor=2}))'
// confirmed: mlir-runner prints 2, not 1, on 1 and 0.
func.func @main(%arg0: i8, %arg1: i8) -> i8 {
  %0 = affine.for %arg2 = 0 to 2 iter_args(%arg3 = %arg0) -> (i8) {
    %1 = arith.addi %arg3, %arg1 : i8
    affine.yield %1 : i8
  }
  return %0 : i8
}
