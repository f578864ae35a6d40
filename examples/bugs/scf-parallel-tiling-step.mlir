// The guard of a tile scales by the step twice.
// command: mlir-opt '--scf-parallel-loop-tiling=parallel-loop-tile-sizes=2 no-min-max-bounds=true'
// confirmed: mlir-runner leaves element 2 unwritten with a step of 2.
func.func @main(%arg0: memref<8xi64>, %arg1: index, %arg2: i64) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%arg3) = (%c0) to (%c4) step (%arg1) {
    memref.store %arg2, %arg0[%arg3] : memref<8xi64>
    scf.reduce 
  }
  return
}
