// RUN: xdsl-opt %s -p 'plan-buffers{unknown_size=40},plan-buffers{unknown_size=64}' | xdsl-opt -p verify-buffer-plan | filecheck %s
// RUN: xdsl-opt %s -p 'plan-buffers{include_arguments=true},verify-buffer-plan{include_arguments=true}' | filecheck %s --check-prefix=ARGUMENTS

// The empty tensor and the view own nothing, and the view keeps %a alive past %b.
// CHECK-LABEL: @straight
// CHECK-NEXT:    plan.slot "s0" capacity 16
// CHECK-NEXT:    plan.slot "s1" capacity 16
// CHECK-NEXT:    %empty = tensor.empty
// CHECK-NEXT:    %a = linalg.fill
// CHECK-NEXT:    plan.assign %a to "s0"
// CHECK-NEXT:    %view = tensor.cast
// CHECK-NEXT:    %b = math.exp
// CHECK-NEXT:    plan.assign %b to "s1"
// CHECK-NEXT:    %c = arith.addf
// CHECK-NEXT:    plan.assign %c to "s0"
func.func @straight(%x: f32) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %a = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %view = tensor.cast %a : tensor<4xf32> to tensor<4xf32>
  %b = math.exp %a : tensor<4xf32>
  %c = arith.addf %view, %b : tensor<4xf32>
  return %c : tensor<4xf32>
}

// %new is written while the last iteration's is read, so the carried value is copied.
// CHECK-LABEL: @carried
// CHECK-NEXT:    plan.slot "s0" capacity 64
// CHECK-NEXT:    plan.slot "s1" capacity 64
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      plan.assign %old to "s0"
// CHECK-NEXT:      %new = tensor.concat
// CHECK-NEXT:      plan.assign %new to "s1"
// ARGUMENTS-LABEL: @carried
// ARGUMENTS:         plan.assign %start to
func.func @carried(%start: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %start) -> tensor<?xf32> {
    %new = tensor.concat dim(0) %old, %old : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %new : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}

// Loops of `cf` blocks reuse storage as well.
// CHECK-LABEL: @blocks
// CHECK-NEXT:    plan.slot "s0" capacity 16
// CHECK-NOT:     plan.slot
func.func @blocks(%x: f32, %i: index, %go: i1) {
  %a = memref.alloc() : memref<4xf32>
  cf.br ^head
^head:
  cf.cond_br %go, ^body, ^exit
^body:
  memref.store %x, %a[%i] : memref<4xf32>
  %v = memref.load %a[%i] : memref<4xf32>
  cf.br ^head
^exit:
  %b = memref.alloc() : memref<4xf32>
  memref.store %x, %b[%i] : memref<4xf32>
  return
}
