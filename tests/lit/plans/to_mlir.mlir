// REQUIRES: mlir
// RUN: xdsl-opt %s -p 'verify-buffer-plan,generate-runtime-verification,verify-buffer-plan{erase=true}' | mlir-opt | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | mlir-opt --allow-unregistered-dialect | xdsl-opt -p verify-buffer-plan | filecheck %s --check-prefix=KEPT

// CHECK-NOT: {{^ *}}plan.
// CHECK:     cf.assert {{.*}}value does not fit its slot
// CHECK:     cf.assert {{.*}}value does not fit its planned capacity
// CHECK-NOT: {{^ *}}plan.

// KEPT: plan.slot "s" capacity 32
// KEPT: plan.assign %{{.*}} to "s" : memref<?xf32>
// KEPT: plan.limit %{{.*}} to 24 : memref<?xf32>
func.func @f(%arena: memref<64xi8>, %n: index, %x: f32) -> f32 {
  plan.slot "s" capacity 32
  %own = memref.alloc(%n) : memref<?xf32>
  plan.assign %own to "s" : memref<?xf32>
  %c0 = arith.constant 0 : index
  %c24 = arith.constant 24 : index
  %low = memref.view %arena[%c0][%n] : memref<64xi8> to memref<?xf32>
  %high = memref.view %arena[%c24][] : memref<64xi8> to memref<4xf32>
  linalg.fill ins(%x : f32) outs(%high : memref<4xf32>)
  linalg.fill ins(%x : f32) outs(%low : memref<?xf32>)
  %v = memref.load %high[%c0] : memref<4xf32>
  return %v : f32
}
