// Jamming reverses a dependence.
// command: mlir-opt '--pass-pipeline=builtin.module(func.func(affine-loop-unroll-jam{unroll-jam-factor=2}))'
// confirmed: mlir-runner leaves 2 in %g[2, 0], not 0, where only %g[1, 1] is 1.
// after a report at: https://github.com/llvm/llvm-project/pull/196554
func.func @main(%g: memref<3x3xi32>) {
  affine.for %r = 0 to 2 {
    affine.for %c = 1 to 3 {
      %here = affine.load %g[%r, %c] : memref<3x3xi32>
      %twice = arith.addi %here, %here : i32
      affine.store %twice, %g[%r + 1, %c - 1] : memref<3x3xi32>
    }
  }
  return
}
