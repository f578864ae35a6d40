// RUN: xdsl-opt --split-input-file --parsing-diagnostics %s | filecheck %s

// CHECK: errors.mlir:5:6
// CHECK: Operation tensor.rnak is not registered
%0 = tensor.rnak

// -----

// CHECK: errors.mlir:11:24
// CHECK: expected one of addf, addi
%0 = memref.atomic_rmw plus %v, %m[] : (f32, memref<f32>) -> f32
