// A shift is narrowed to a width that its amount reaches.
// command: mlir-opt --arith-int-range-narrowing=int-bitwidths-supported=8,16,32
// confirmed: ArithOps.td makes a shift by the width or more poison.
func.func @main(%arg0: i16) -> i64 {
  %c16_i64 = arith.constant 16 : i64
  %0 = arith.extui %arg0 : i16 to i64
  %1 = arith.shrui %0, %c16_i64 : i64
  return %1 : i64
}
