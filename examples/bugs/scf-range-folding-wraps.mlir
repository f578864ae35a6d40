// Scaled bounds wrap.
// command: mlir-opt --scf-for-loop-range-folding
// confirmed: mlir-runner prints 1, not 4611686018427387904.
func.func @main() -> i64 {
  %c1_i64 = arith.constant 1 : i64
  %c0_i64 = arith.constant 0 : i64
  %c8_i64 = arith.constant 8 : i64
  %c3_i64 = arith.constant 3 : i64
  %c6917529027641081856_i64 = arith.constant 6917529027641081856 : i64
  %0 = scf.for unsigned %arg0 = %c0_i64 to %c8_i64 step %c3_i64 iter_args(%arg1 = %c1_i64) -> (i64)  : i64 {
    %1 = arith.muli %arg0, %c6917529027641081856_i64 : i64
    scf.yield %1 : i64
  }
  return %0 : i64
}
