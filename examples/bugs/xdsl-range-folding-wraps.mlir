// Shifted bounds wrap.
// command: xdsl-opt -p scf-for-loop-range-folding
// confirmed: mlir-runner prints 0, not 122, on 125.
func.func @main(%shift: i8) -> i8 {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %c3 = arith.constant 3 : i8
  %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %c0) -> i8 : i8 {
    %term = arith.addi %i, %shift : i8
    %next = arith.addi %s, %term : i8
    scf.yield %next : i8
  }
  return %sum : i8
}
