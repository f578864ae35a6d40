// Tiling reverses a dependence.
// command: mlir-opt '--pass-pipeline=builtin.module(func.func(affine-loop-tile{tile-size=3}))'
// confirmed: mlir-runner leaves 0 in element [4, 1], not 1.
func.func @main(%arg0: memref<8x8xi8>) {
  affine.for %arg1 = 0 to 5 {
    affine.for %arg2 = 0 to 4 {
      %0 = affine.load %arg0[-%arg1 + 7, %arg2] : memref<8x8xi8>
      affine.store %0, %arg0[%arg1, %arg2 ceildiv 2] : memref<8x8xi8>
    }
  }
  return
}
