// RUN: %exits 1 xdsl-verify plan %s 2>&1 | filecheck %s
// RUN: not xdsl-opt %s -p verify-buffer-plan 2>&1 | filecheck %s

func.func @slots(%x: f32) -> tensor<4xf32> {
  plan.slot "s" capacity 16
  plan.slot "small" capacity 15
  plan.slot "s" capacity 32
  // CHECK: errors.mlir:7:3: error: slot "s" is declared twice [plan-duplicate-slot]
  %a = tensor.splat %x : tensor<4xf32>
  plan.assign %a to "s" : tensor<4xf32>
  plan.assign %a to "small" : tensor<4xf32>
  // CHECK: errors.mlir:11:3: error: %a is placed twice [plan-duplicate-assignment]
  %0 = tensor.splat %x : tensor<4xf32>
  plan.assign %0 to "s" : tensor<4xf32>
  // CHECK: errors.mlir:13:8: error: %0 (16 bytes) is written to slot "s" while %a (16 bytes) is live there [plan-overlap]
  // CHECK: errors.mlir:9:8: note: %a is defined here
  // CHECK: errors.mlir:28:3: note: %a is still needed here
  %b_1 = tensor.splat %x : tensor<4xf32>
  plan.assign %b_1 to "small" : tensor<4xf32>
  // CHECK: errors.mlir:19:3: error: %b_1 needs 16 bytes, but slot "small" holds 15 [plan-slot-too-small]
  // CHECK: errors.mlir:6:3: note: the slot is declared here
  %c = tensor.splat %x : tensor<4xf32>
  plan.assign %c to "t" : tensor<4xf32>
  // CHECK: errors.mlir:23:3: error: %c is assigned to slot "t", which does not exist [plan-unknown-slot]
  %d = tensor.splat %x : tensor<4xf32>
  // CHECK: errors.mlir:25:8: error: %d owns 16 bytes, but has no slot [plan-missing-slot]

  return %a : tensor<4xf32>
}

func.func @released(%x: f32) -> tensor<2xf32> {
  plan.slot "s" capacity 16
  %a = tensor.splat %x : tensor<4xf32>
  plan.assign %a to "s" : tensor<4xf32>
  %half = tensor.extract_slice %a[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  plan.release %a : tensor<4xf32>
  // CHECK: errors.mlir:36:3: error: the view %half outlives its source %a, which is released here [plan-view-outlives-source]
  // CHECK: errors.mlir:35:11: note: the view is made here
  // CHECK: errors.mlir:40:3: note: %half is used here
  return %half : tensor<2xf32>
}

func.func @arena(%arena: memref<32xi8>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c14 = arith.constant 14 : index
  %a = memref.view %arena[%c0][] : memref<32xi8> to memref<4xf32>
  %b = memref.view %arena[%c14][] : memref<32xi8> to memref<4xf32>
  // CHECK: errors.mlir:47:8: error: %b must be aligned to 4 bytes, but lies at offset 14 [plan-misaligned]
  linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  // CHECK: errors.mlir:50:3: error: memref.copy cannot write %b (16 bytes, offset 14) in place over its operand %a (16 bytes, offset 0) in arena %arena [plan-not-in-place]
  return
}
