// RUN: xdsl-opt -p check-at-entry %s | filecheck %s

// Only @main calls it, so the contract of @main covers its check.
// CHECK-LABEL: func.func private @read
// CHECK-NOT: check.require
func.func private @read(%t: tensor<?xf32>, %i: index) -> f32 {
  %x = tensor.extract %t[%i] : tensor<?xf32>
  return %x : f32
}

// The element at 0 exists unless the tensor is empty, and the assert on it is open.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: check.require(%t: tensor<?xf32>) 1 <= dim(%t, 0)
// CHECK-NOT: check.require
// CHECK: cf.assert %is_number
func.func @main(%t: tensor<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %x = func.call @read(%t, %c0) : (tensor<?xf32>, index) -> f32
  %is_number = arith.cmpf oeq, %x, %x : f32
  cf.assert %is_number, "NaN"
  return %x : f32
}

// The arguments may overlap, so the store may change the index, whose check stays.
// CHECK-LABEL: func.func @overlap
// CHECK: memref.store
// CHECK: check.require(%i: index)
func.func @overlap(%a: memref<index>, %b: memref<index>, %t: tensor<4xf32>, %n: index) -> f32 {
  memref.store %n, %a[] : memref<index>
  %i = memref.load %b[] : memref<index>
  %x = tensor.extract %t[%i] : tensor<4xf32>
  return %x : f32
}
