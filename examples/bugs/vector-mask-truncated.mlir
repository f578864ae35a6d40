// The bound of a mask is cut to 32 bits.
// command: mlir-opt --convert-vector-to-llvm
// confirmed: VectorOps.td sets every lane below the bound, and on 2^62 none is set.
func.func @main(%arg0: index) -> vector<2xi1> {
  %0 = vector.create_mask %arg0 : vector<2xi1>
  return %0 : vector<2xi1>
}
