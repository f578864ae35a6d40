// a - b > 0 becomes a > b for unsigned numbers.
// command: mlir-opt --canonicalize
// confirmed: mlir-runner prints 0, not 1, on the highest index and -1.
// after a report at: https://github.com/llvm/llvm-project/issues/216042
func.func @main(%have: index, %need: index) -> i1 {
  %zero = index.constant 0
  %spare = index.sub %have, %need
  %any = index.cmp ugt(%spare, %zero)
  return %any : i1
}
