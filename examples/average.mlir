// The mean of two unsigned numbers, rounded down, without a sum that could overflow.
func.func @average(%a: i32, %b: i32) -> i32 {
  %one = arith.constant 1 : i32
  %shared = arith.andi %a, %b : i32
  %differing = arith.xori %a, %b : i32
  %half = arith.shrui %differing, %one : i32
  %mean = arith.addi %shared, %half : i32
  return %mean : i32
}
