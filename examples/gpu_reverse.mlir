// Each thread moves one element. The barrier that should part the load from the store is missing.
func.func @main(%m: memref<4xi32>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %v = memref.load %m[%tx] : memref<4xi32>
    %other = arith.subi %c3, %tx : index
    memref.store %v, %m[%other] : memref<4xi32>
    gpu.terminator
  }
  return
}
