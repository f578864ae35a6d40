// A reduction starts from the largest finite float.
// command: mlir-opt --pass-pipeline='builtin.module(func.func(tosa-to-linalg))'
// confirmed: the minimum of two infinities is infinity, and the new linalg.fill starts at 3.4e38.
// after a report at: https://github.com/llvm/llvm-project/pull/222140
func.func @main(%cost: tensor<2x2xf32>) -> tensor<2x1xf32> {
  %cheapest = tosa.reduce_min %cost {axis = 1 : i32} : (tensor<2x2xf32>) -> tensor<2x1xf32>
  return %cheapest : tensor<2x1xf32>
}
