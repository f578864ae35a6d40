// A buffer is copied out though it was never copied in.
// command: mlir-opt '--affine-data-copy-generate=generate-dma=false fast-mem-space=0'
// confirmed: mlir-runner prints garbage for %flags[0] on [0, 0] and 0.
// after a report at: https://github.com/llvm/llvm-project/issues/217538
func.func @main(%flags: memref<2xi32>, %v: i32) {
  %c0 = arith.constant 0 : index
  affine.for %k = 0 to 3 {
    affine.store %v, %flags[0] : memref<2xi32>
    memref.store %v, %flags[%c0] : memref<2xi32>
  }
  return
}
