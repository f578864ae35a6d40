// RUN: xdsl-opt %s --split-input-file --verify-diagnostics \
// RUN:   -p canonicalize | filecheck %s

// CHECK-LABEL: @first
// CHECK-NOT:   arith.addi
func.func @first(%values: memref<?xi32>) -> i32 {
  %start = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %value = memref.load %values[%start] : memref<?xi32>
  %same = arith.addi %value, %zero : i32
  return %same : i32
}

// -----

// CHECK: Expected arguments to have the same types as the function output types
func.func @wrong_type(%x: i32) -> i64 {
  return %x : i32
}
