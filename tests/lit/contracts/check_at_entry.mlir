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

// The argument may be @counter itself.
// CHECK-LABEL: func.func @beside_a_global
// CHECK: memref.store
// CHECK: check.require(%i: index)
memref.global @counter : memref<index> = dense<0>
func.func @beside_a_global(%a: memref<index>, %t: tensor<4xf32>, %n: index) -> f32 {
  %counter = memref.get_global @counter : memref<index>
  memref.store %n, %counter[] : memref<index>
  %i = memref.load %a[] : memref<index>
  %x = tensor.extract %t[%i] : tensor<4xf32>
  return %x : f32
}

// An external function may have another way to the argument, and the next iteration sees its write.
// CHECK-LABEL: func.func @before_a_call
// CHECK: scf.for
// CHECK: check.require(%i: index)
func.func private @external()
func.func @before_a_call(%a: memref<index>, %m: memref<4xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    %i = memref.load %a[] : memref<index>
    %x = memref.load %m[%i] : memref<4xf32>
    func.call @external() : () -> ()
  }
  return
}

// With nothing in between, the element is checked at the top.
// CHECK-LABEL: func.func @untouched
// CHECK-NEXT: check.require(%a: memref<index>)
// CHECK-NOT: check.require
func.func @untouched(%a: memref<index>, %t: tensor<4xf32>) -> f32 {
  %i = memref.load %a[] : memref<index>
  %x = tensor.extract %t[%i] : tensor<4xf32>
  return %x : f32
}

// A caller states the condition in its own terms, and only once.
// CHECK-LABEL: func.func @caller
// CHECK-NEXT: reason = "out-of-bounds access (@caller requires %b[] in 0..3)"
func.func @caller(%b: memref<index>, %t: tensor<4xf32>) -> f32 {
  %x = func.call @untouched(%b, %t) : (memref<index>, tensor<4xf32>) -> f32
  return %x : f32
}
