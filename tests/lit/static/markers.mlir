// RUN: xdsl-verify check --split-input-file %s
// RUN: %exits 2 xdsl-verify check --split-input-file --no-verify-diagnostics %s 2>&1 | filecheck %s

func.func @f(%a: i32) -> i32 {
  // expected-error @+1 {{operand 1 (%late) of 'arith.addi' is used before it is defined}}
  %sum = arith.addi %a, %late : i32
  %late = arith.constant 1 : i32  // expected-note {{result of this}}
  return %sum : i32
}
// CHECK:      markers.mlir:6:10: error: operand 1 (%late) of 'arith.addi' is used before it is defined [use-before-def]
// CHECK-NEXT:     6 |   %sum = arith.addi %a, %late : i32
// CHECK-NEXT:       |          ^
// CHECK-NEXT: markers.mlir:7:11: note: it is a result of this 'arith.constant'

// -----

func.func @f(%t: tensor<4x4xf32>) -> f32 {
  // expected-error @below {{[use-before-def]}}
  // expected-error-re @below {{needs {{[0-9]+}} indices}}
  %v = tensor.extract %t[%i] : tensor<4x4xf32>
  %i = arith.constant 0 : index
  return %i : index
  // expected-error @above {{[yield-mismatch]}}
}
// CHECK: markers.mlir:20:8: error: {{.*}} [use-before-def]
// CHECK: markers.mlir:20:8: error: {{.*}} [index-count]
// CHECK: markers.mlir:22:3: error: {{.*}} [yield-mismatch]

// -----

"no.such_op"() : () -> ()  // expected-error {{[syntax]}}
// CHECK: markers.mlir:31:{{[0-9]+}}: error: {{.*}} [syntax]

// -----

func.func @valid() {
  return
}
// CHECK-NOT: error:
