// The clean-up loop runs though the loop is empty.
// command: mlir-opt '--pass-pipeline=builtin.module(func.func(affine-loop-unroll{unroll-factor=2}))'
// confirmed: mlir-runner leaves 1 in %m[5], not 0, on zeros.
func.func @main(%m: memref<8xi32>) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 6 {
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to 4 {
      affine.store %one, %m[%i] : memref<8xi32>
    }
  }
  return
}
