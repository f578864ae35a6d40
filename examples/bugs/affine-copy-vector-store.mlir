// A vector's accesses are left out of the part that is copied.
// command: mlir-opt --affine-data-copy-generate
// confirmed: the result stores three lanes at index -2 of a buffer of one element.
func.func @main(%arg0: memref<8xi8>, %arg1: memref<10xi8>, %arg2: vector<3xi8>) -> i8 {
  %0 = affine.load %arg0[1] : memref<8xi8>
  affine.vector_store %arg2, %arg1[0] : memref<10xi8>, vector<3xi8>
  %1 = affine.load %arg1[2] : memref<10xi8>
  return %1 : i8
}
