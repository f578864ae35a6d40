// The quotient, or 0 where there is none.
func.func @quotient(%total: i32, %count: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %has_any = arith.cmpi sgt, %count, %zero : i32
  %result = scf.if %has_any -> i32 {
    %each = arith.floordivsi %total, %count : i32
    scf.yield %each : i32
  } else {
    scf.yield %zero : i32
  }
  return %result : i32
}
