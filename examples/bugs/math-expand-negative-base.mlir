// A power of a negative base goes through log.
// command: mlir-opt --math-expand-ops
// confirmed: mlir-runner prints nan, not -1, on -1.
func.func @main(%arg0: f32) -> f32 {
  %cst = arith.constant -3.000000e+00 : f32
  %0 = math.powf %arg0, %cst : f32
  return %0 : f32
}
