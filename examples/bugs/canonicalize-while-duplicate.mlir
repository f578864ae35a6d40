// A loop that passes one value on twice gives another result.
// command: mlir-opt --canonicalize
// confirmed: mlir-runner prints 1, not 2, on 12.
// after a report at: https://github.com/llvm/llvm-project/issues/219456
func.func @main(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %five = arith.constant 5 : i32
  %r:3 = scf.while (%v = %x, %steps = %zero) : (i32, i32) -> (i32, i32, i32) {
    %big = arith.cmpi sgt, %v, %five : i32
    %next = scf.if %big -> i32 {
      %half = arith.shrsi %v, %one : i32
      scf.yield %half : i32
    } else {
      scf.yield %zero : i32
    }
    scf.condition(%big) %steps, %next, %next : i32, i32, i32
  } do {
  ^bb0(%n: i32, %unused: i32, %v: i32):
    %more = arith.addi %n, %one : i32
    scf.yield %v, %more : i32, i32
  }
  return %r#0 : i32
}
