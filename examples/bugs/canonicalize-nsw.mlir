// Merged constants wrap, and nsw stays.
// command: mlir-opt --canonicalize
// confirmed: ArithOps.td makes the new addition poison on -100, where neither old one overflows.
// after a report at: https://github.com/llvm/llvm-project/issues/140328
func.func @main(%x: i8) -> i8 {
  %step = arith.constant 100 : i8
  %once = arith.addi %x, %step overflow<nsw> : i8
  %twice = arith.addi %once, %step overflow<nsw> : i8
  return %twice : i8
}
