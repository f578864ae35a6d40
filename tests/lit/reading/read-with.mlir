// REQUIRES: mlir
// The user's tool reads the syntax that we lack, and reports still point into this file.
// RUN: %exits 2 xdsl-verify run %s '[1, 2]' 1
// RUN: xdsl-verify run %s --read-with mlir-opt '[1, 2]' 1 | filecheck %s --check-prefix=FINE
// RUN: %exits 1 xdsl-verify run %s --read-with mlir-opt '[1, 2]' 2 2>&1 | filecheck %s
// RUN: xdsl-verify requires %s --read-with mlir-opt | filecheck %s --check-prefix=NAMES
// RUN: xdsl-verify check %s --read-with mlir-opt
// RUN: mlir-opt %s --emit-bytecode -o %t.mlirbc
// RUN: %exits 1 xdsl-verify run %t.mlirbc --read-with mlir-opt '[1, 2]' 2 2>&1 | filecheck %s --check-prefix=BYTECODE
// RUN: xdsl-verify check %t.mlirbc --read-with mlir-opt
// RUN: echo nonsense | %exits 2 xdsl-verify check - --read-with mlir-opt 2>&1 | filecheck %s --check-prefix=REFUSED

// FINE: 2
// NAMES: %position in 0..dim(%table, 0) - 1
// BYTECODE: tensor.extract: out-of-bounds access
// REFUSED: mlir-opt cannot read <stdin>: <stdin>:1:1: error:
module attributes {transform.with_named_sequence} {
  func.func @pick(%table: tensor<?xi32>, %position: index) -> i32 {
    // CHECK: read-with.mlir:20:16: error: tensor.extract: out-of-bounds access
    %element = tensor.extract %table[%position] : tensor<?xi32>
    return %element : i32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["tensor.extract"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.vectorize %op : !transform.any_op
    transform.yield
  }
}
