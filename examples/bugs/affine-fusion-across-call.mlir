// A producer moves past a call that writes its buffer.
// command: mlir-opt '--pass-pipeline=builtin.module(func.func(affine-loop-fusion{mode=producer maximal}))'
// confirmed: mlir-runner leaves 1 in %sq[2], not 0, on %x = [0, 0, 1].
// after a report at: https://github.com/llvm/llvm-project/issues/211599
func.func private @clear_last(%m: memref<?xi32>) {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  memref.store %zero, %m[%c2] : memref<?xi32>
  return
}
func.func @main(%x: memref<3xi32>, %sq: memref<3xi32>, %y: memref<3xi32>) {
  %any = memref.cast %sq : memref<3xi32> to memref<?xi32>
  affine.for %i = 0 to 3 {
    %v = affine.load %x[%i] : memref<3xi32>
    %p = arith.muli %v, %v : i32
    affine.store %p, %sq[%i] : memref<3xi32>
  }
  func.call @clear_last(%any) : (memref<?xi32>) -> ()
  affine.for %i = 0 to 3 {
    %v = affine.load %sq[%i] : memref<3xi32>
    affine.store %v, %y[%i] : memref<3xi32>
  }
  return
}
