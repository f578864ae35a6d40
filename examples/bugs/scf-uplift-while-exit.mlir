// The counter ends one step short.
// command: mlir-opt --test-scf-uplift-while-to-for
// confirmed: mlir-runner prints -3, not 0, on 0.
func.func @main(%arg0: index) -> index {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %cst = arith.constant 1.000000e+00 : f32
  %0:2 = scf.while (%arg1 = %c0, %arg2 = %cst) : (index, f32) -> (index, f32) {
    %1 = arith.cmpi slt, %arg1, %arg0 : index
    scf.condition(%1) %arg1, %arg2 : index, f32
  } do {
  ^bb0(%arg1: index, %arg2: f32):
    %1 = arith.addi %arg1, %c3 : index
    scf.yield %1, %arg2 : index, f32
  }
  return %0#0 : index
}
