// A sum of i1 becomes an or.
// command: mlir-opt --linalg-specialize-generic-ops
// confirmed: mlir-runner prints 1, not 0, on factors that are all true.
// after a report at: https://github.com/llvm/llvm-project/issues/198235
func.func @main(%a: tensor<1x2xi1>, %b: tensor<2x1xi1>, %c: tensor<1x1xi1>) -> tensor<1x1xi1> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<1x2xi1>, tensor<2x1xi1>) outs(%c : tensor<1x1xi1>) {
  ^bb0(%x: i1, %y: i1, %acc: i1):
    %p = arith.muli %x, %y : i1
    %s = arith.addi %acc, %p : i1
    linalg.yield %s : i1
  } -> tensor<1x1xi1>
  return %r : tensor<1x1xi1>
}
