// The outer loop's carried value becomes the inner one's.
// command: mlir-opt --affine-loop-coalescing
// confirmed: mlir-runner prints 65536, not 512, on 2.
// after a report at: https://github.com/llvm/llvm-project/issues/216289
func.func @main(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %cubed_twice = scf.for %round = %c0 to %c2 step %c1 iter_args(%base = %x) -> i64 {
    %cube = scf.for %k = %c0 to %c2 step %c1 iter_args(%p = %base) -> i64 {
      %q = arith.muli %p, %base : i64
      scf.yield %q : i64
    }
    scf.yield %cube : i64
  }
  return %cubed_twice : i64
}
