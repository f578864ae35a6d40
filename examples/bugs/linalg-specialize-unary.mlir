// An op on a factor is dropped.
// command: mlir-opt --linalg-specialize-generic-ops
// confirmed: mlir-runner prints -1, not 1, on [[0, -1]] and [[0], [1]].
// after a report at: https://github.com/llvm/llvm-project/issues/197178
func.func @main(%a: tensor<1x2xf32>, %b: tensor<2x1xf32>, %c: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<1x2xf32>, tensor<2x1xf32>) outs(%c : tensor<1x1xf32>) {
  ^bb0(%x: f32, %y: f32, %acc: f32):
    %m = math.absf %x : f32
    %p = arith.mulf %m, %y : f32
    %s = arith.addf %acc, %p : f32
    linalg.yield %s : f32
  } -> tensor<1x1xf32>
  return %r : tensor<1x1xf32>
}
