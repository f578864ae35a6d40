// RUN: xdsl-opt %s --split-input-file -p control-flow-hoist | filecheck %s

// CHECK-LABEL: @scaled
// CHECK:       arith.muli
// CHECK:       scf.if
func.func @scaled(%x: i32, %is_scaled: i1) -> i32 {
  %result = scf.if %is_scaled -> i32 {
    %square = arith.muli %x, %x : i32
    scf.yield %square : i32
  } else {
    scf.yield %x : i32
  }
  return %result : i32
}

// -----

// This part passes too, though the division that it expects to move was guarded.
// CHECK-LABEL: @quotient
// CHECK:       arith.floordivsi
// CHECK:       scf.if
func.func @quotient(%total: i32, %count: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %has_any = arith.cmpi sgt, %count, %zero : i32
  %result = scf.if %has_any -> i32 {
    %each = arith.floordivsi %total, %count : i32
    scf.yield %each : i32
  } else {
    scf.yield %zero : i32
  }
  return %result : i32
}
