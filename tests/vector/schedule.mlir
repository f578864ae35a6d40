// Tiles each matmul and vectorizes it with masks; then, apart, lowers that to rows of lanes.
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @vectorize(%root: !op {transform.readonly}) {
    %matmuls = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tiled, %loops:3 = transform.structured.tile_using_for %matmuls tile_sizes [4, 4, 4] : (!op) -> (!op, !op, !op, !op)
    transform.structured.vectorize %tiled vector_sizes [4, 4, 4] : !op
    transform.yield
  }
  transform.named_sequence @unmask(%root: !op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.lower_masked_transfers
      transform.apply_patterns.vector.transfer_permutation_patterns
      transform.apply_patterns.vector.reduction_to_contract
    } : !op
    transform.yield
  }
}
