// The same mean as in average.mlir, from a sum that has room.
func.func @average(%a: i32, %b: i32) -> i32 {
  %two = arith.constant 2 : i64
  %wide_a = arith.extui %a : i32 to i64
  %wide_b = arith.extui %b : i32 to i64
  %sum = arith.addi %wide_a, %wide_b : i64
  %half = arith.divui %sum, %two : i64
  %mean = arith.trunci %half : i64 to i32
  return %mean : i32
}
