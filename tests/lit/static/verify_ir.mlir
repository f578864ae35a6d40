// RUN: xdsl-opt --split-input-file --verify-diagnostics -p 'verify-ir{require-function=true}' %s | filecheck %s

func.func @valid(%t: tensor<4xf32>, %i: index) -> f32 {
  %v = tensor.extract %t[%i] : tensor<4xf32>
  return %v : f32
}
// CHECK: func.func @valid

// -----

func.func @two_errors(%t: tensor<4x4xf32>) -> f32 {
  %v = tensor.extract %t[%i] : tensor<4x4xf32>
  %i = arith.constant 0 : index
  return %v : f32
}
// CHECK: verify_ir.mlir:12:8: error: {{.*}} [use-before-def]
// CHECK: verify_ir.mlir:12:8: error: {{.*}} [index-count]

// -----

func.func private @declared()
// CHECK: error: 'builtin.module' defines no function [no-function]
