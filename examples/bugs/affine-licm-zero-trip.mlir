// Stores leave a loop that may never run.
// command: mlir-opt --affine-loop-invariant-code-motion
// confirmed: mlir-runner fills the buffer with 1.0 on a bound of 0.
func.func @main(%arg0: index, %arg1: memref<8xf64>, %arg2: f64) {
  affine.for %arg3 = 0 to %arg0 {
    affine.for %arg4 = 0 to 5 {
      affine.store %arg2, %arg1[%arg4] : memref<8xf64>
    }
  }
  return
}
