// A tile's length ignores the step.
// command: xdsl-opt -p 'scf-parallel-loop-tiling{parallel-loop-tile-sizes=3}'
// confirmed: mlir-runner leaves %m[4] unwritten.
func.func @main(%m: memref<8xindex>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %step = arith.constant 2 : index
  "scf.parallel"(%c0, %c8, %step) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
  ^bb0(%i: index):
    memref.store %c8, %m[%i] : memref<8xindex>
    scf.reduce
  }) : (index, index, index) -> ()
  return
}
