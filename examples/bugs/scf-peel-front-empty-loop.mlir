// The first iteration of an empty loop runs.
// command: mlir-opt --scf-for-loop-peeling=peel-front
// confirmed: mlir-runner prints 1, not 0, on 0, 0 and 1.
func.func @main(%arg0: i32, %arg1: index, %arg2: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %0 = scf.for %arg3 = %c0 to %arg1 step %c3 iter_args(%arg4 = %arg0) -> (i32) {
    scf.yield %arg2 : i32
  }
  return %0 : i32
}
