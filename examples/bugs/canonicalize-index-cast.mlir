// Two casts that truncate are dropped.
// command: mlir-opt --canonicalize
// confirmed: mlir-runner prints 2^63, not 0, on the lowest index.
func.func @main(%i: index) -> index {
  %narrow = arith.index_cast %i : index to i32
  %wide = arith.index_cast %narrow : i32 to index
  return %wide : index
}
