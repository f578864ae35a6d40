// A division leaves the branch that guards it.
// command: xdsl-opt -p 'control-flow-hoist'
// confirmed: mlir-runner dies of SIGFPE on 0 and 0, where it printed 0.
func.func @main(%a: i32, %d: i32) -> i32 {
  %z = arith.constant 0 : i32
  %ok = arith.cmpi ne, %d, %z : i32
  %r = scf.if %ok -> (i32) {
    %q = arith.floordivsi %a, %d : i32
    scf.yield %q : i32
  } else {
    scf.yield %z : i32
  }
  return %r : i32
}
