// A convolution loses its stride.
// command: mlir-opt --linalg-specialize-generic-ops
// confirmed: mlir-runner prints 0, not 1, at position 3, where only the last input and the weight are 1.
func.func @main(%arg0: tensor<7xi32>, %arg1: tensor<1xi32>, %arg2: tensor<4xi32>) -> tensor<4xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0 * 2 + d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%arg0, %arg1 : tensor<7xi32>, tensor<1xi32>) outs(%arg2 : tensor<4xi32>) {
  ^bb0(%in: i32, %in_0: i32, %out: i32):
    %1 = arith.muli %in, %in_0 : i32
    %2 = arith.addi %out, %1 : i32
    linalg.yield %2 : i32
  } -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
