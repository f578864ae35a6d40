// A masked write of what was just read becomes a whole copy.
// command: mlir-opt --canonicalize
// confirmed: VectorOps.td says that elements whose mask is 0 are not written.
// after a report at: https://github.com/llvm/llvm-project/pull/192966
func.func @main(%src: tensor<4xi32>, %dst: tensor<4xi32>, %n: index) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0 : i32
  %first = vector.create_mask %n : vector<4xi1>
  %v = vector.transfer_read %src[%c0], %pad {in_bounds = [true]} : tensor<4xi32>, vector<4xi32>
  %r = vector.transfer_write %v, %dst[%c0], %first {in_bounds = [true]} : vector<4xi32>, tensor<4xi32>
  return %r : tensor<4xi32>
}
