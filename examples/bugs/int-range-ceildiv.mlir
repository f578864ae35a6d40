// The range of the lowest integer's quotient has the wrong sign.
// command: mlir-opt --int-range-optimizations
// confirmed: mlir-runner prints 42, not -42.
// after a report at: https://github.com/llvm/llvm-project/pull/215696
func.func @main(%x: i8) -> i8 {
  %lowest = arith.constant -128 : i8
  %three = arith.constant 3 : i8
  %floor = arith.minsi %x, %lowest : i8
  %q = arith.ceildivsi %floor, %three : i8
  return %q : i8
}
