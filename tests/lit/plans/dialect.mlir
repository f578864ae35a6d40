// RUN: xdsl-opt %s | xdsl-opt | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | filecheck %s --check-prefix=GENERIC
// RUN: sed 's/capacity 64/capacity -1/' %s | not xdsl-opt 2>&1 | filecheck %s --check-prefix=NEGATIVE

// This is a stored format: every later release must read these lines.
func.func @f(%t: tensor<?xf32>, %m: memref<*xi8>) {
  plan.slot "on chip" capacity 64
  plan.assign %t to "on chip" : tensor<?xf32>
  plan.release %t : tensor<?xf32>
  plan.external %m : memref<*xi8>
  plan.limit %m to 0 {note = "kept"} : memref<*xi8>
  return
}

// CHECK:      plan.slot "on chip" capacity 64
// CHECK-NEXT: plan.assign %t to "on chip" : tensor<?xf32>
// CHECK-NEXT: plan.release %t : tensor<?xf32>
// CHECK-NEXT: plan.external %m : memref<*xi8>
// CHECK-NEXT: plan.limit %m to 0 {note = "kept"} : memref<*xi8>

// GENERIC:      "plan.slot"() <{slot = "on chip", capacity = 64 : i64}> : () -> ()
// GENERIC-NEXT: "plan.assign"(%t) <{slot = "on chip"}> : (tensor<?xf32>) -> ()

// NEGATIVE: a capacity cannot be negative, but is -1
