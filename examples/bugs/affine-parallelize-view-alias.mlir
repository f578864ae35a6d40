// A dependence through a view is missed.
// command: mlir-opt --affine-parallelize
// confirmed: each iteration reads what the one before wrote, and affine.parallel gives its iterations no order.
func.func @main(%arg0: memref<8xi64>, %arg1: i64) -> i64 {
  %subview = memref.subview %arg0[1] [7] [1] : memref<8xi64> to memref<7xi64, strided<[1], offset: 1>>
  affine.for %arg2 = 0 to 4 {
    %0 = affine.load %arg0[%arg2] : memref<8xi64>
    affine.store %0, %subview[%arg2] : memref<7xi64, strided<[1], offset: 1>>
  }
  return %arg1 : i64
}
