// The mask of a permuted transfer is made for the wrong dimension.
// command: mlir-opt --convert-vector-to-llvm
// confirmed: VectorOps.td pads only lanes outside the source, which has rows 2 to 5, and the new mask keeps two.
func.func @main(%arg0: tensor<6x4xf32>) -> vector<6xf32> {
  %c2 = arith.constant 2 : index
  %cst = arith.constant 1.000000e+00 : f32
  %0 = vector.transfer_read %arg0[%c2, %c2], %cst {permutation_map = affine_map<(d0, d1) -> (d0)>} : tensor<6x4xf32>, vector<6xf32>
  return %0 : vector<6xf32>
}
