// The partial iteration of an empty loop runs.
// command: mlir-opt --scf-for-loop-peeling
// confirmed: mlir-runner prints 1, not 0, on 1 and 0.
func.func @main(%lo: index, %hi: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %step = arith.constant 4 : index
  %trips = scf.for %i = %lo to %hi step %step iter_args(%n = %c0) -> index {
    %more = arith.addi %n, %c1 : index
    scf.yield %more : index
  }
  return %trips : index
}
