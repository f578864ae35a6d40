// Negative trip counts are multiplied.
// command: mlir-opt --affine-loop-coalescing
// confirmed: mlir-runner prints 1, not 0, on -1 and -1.
func.func @main(%n: index, %m: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %trips = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c0) -> index {
    %inner = scf.for %j = %c0 to %m step %c1 iter_args(%b = %a) -> index {
      %more = arith.addi %b, %c1 : index
      scf.yield %more : index
    }
    scf.yield %inner : index
  }
  return %trips : index
}
