// minimumf of two zeros takes the wrong sign.
// command: mlir-opt --arith-expand
// confirmed: mlir-runner prints 0, not -0, for an element that is -0.0.
func.func @main(%arg0: vector<3x4xf32>) -> vector<3x4xf32> {
  %cst = arith.constant dense<0.000000e+00> : vector<3x4xf32>
  %0 = arith.minimumf %arg0, %cst : vector<3x4xf32>
  return %0 : vector<3x4xf32>
}
