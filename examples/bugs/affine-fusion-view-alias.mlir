// A write through a view between the loops is lost.
// command: mlir-opt --affine-loop-fusion
// confirmed: mlir-runner leaves -1 in %out[1], not 0, on zeros.
// after a report at: https://github.com/llvm/llvm-project/issues/218696
func.func @main(%core: memref<2xi32>, %out: memref<4xi32>) {
  %border = arith.constant -1 : i32
  %tmp = memref.alloc() : memref<4xi32>
  affine.for %i = 0 to 4 {
    affine.store %border, %tmp[%i] : memref<4xi32>
  }
  %mid = memref.subview %tmp[1] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: 1>>
  memref.copy %core, %mid : memref<2xi32> to memref<2xi32, strided<[1], offset: 1>>
  affine.for %i = 0 to 4 {
    %v = affine.load %tmp[%i] : memref<4xi32>
    affine.store %v, %out[%i] : memref<4xi32>
  }
  return
}
