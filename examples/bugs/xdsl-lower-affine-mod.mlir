// mod becomes remsi, which may be negative.
// command: xdsl-opt -p lower-affine
// confirmed: MLIR defines the result of an affine mod as never negative.
func.func @main(%a0: memref<8x8xi8>, %v6: i8) {
  affine.for %v0 = 0 to 3 {
    affine.for %v1 = 0 to 4 {
      affine.store %v6, %a0[(%v0 + -2) mod 6, %v1 + 2] : memref<8x8xi8>
    }
  }
  func.return
}
