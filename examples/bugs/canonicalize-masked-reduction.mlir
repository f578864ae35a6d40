// A masked reduction over no dimension loses its mask or its start.
// command: mlir-opt --canonicalize
// confirmed: mlir-runner prints 1 at [1, 0], not 0, where only %acc[1, 0] is 1.
// after a report at: https://github.com/llvm/llvm-project/issues/129415
func.func @main(%v: vector<2x2xi32>, %acc: vector<2x2xi32>) -> vector<2x2xi32> {
  %left = vector.constant_mask [2, 1] : vector<2x2xi1>
  %r = vector.mask %left { vector.multi_reduction <add>, %v, %acc [] : vector<2x2xi32> to vector<2x2xi32> } : vector<2x2xi1> -> vector<2x2xi32>
  return %r : vector<2x2xi32>
}
