// A slice of an in-place update runs twice.
// command: mlir-opt --affine-loop-fusion
// confirmed: mlir-runner leaves -2 in element 1, not -1, on zeros and 1.0.
func.func @main(%arg0: memref<8xf64>, %arg1: f64) {
  affine.for %arg2 = 0 to 7 {
    %0 = affine.load %arg0[%arg2] : memref<8xf64>
    %1 = arith.subf %0, %arg1 : f64
    affine.store %1, %arg0[%arg2] : memref<8xf64>
  }
  affine.for %arg2 = 0 to 1 {
    %0 = affine.load %arg0[1] : memref<8xf64>
    affine.store %0, %arg0[1] : memref<8xf64>
  }
  return
}
