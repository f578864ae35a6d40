// RUN: xdsl-opt -p insert-checks,lower-checks %s | filecheck %s
// RUN: xdsl-opt -p insert-checks %s | xdsl-opt -p lower-checks | filecheck %s --check-prefix PLACE
// RUN: xdsl-opt -p 'generate-runtime-verification{verbose-level=0}' %s | filecheck %s --check-prefix TERSE
// RUN: not xdsl-opt -p 'lower-checks{verbose-level=3}' %s 2>&1 | filecheck %s --check-prefix LEVEL

// LEVEL: verbose-level must be 0, 1 or 2

// One unsigned compare for each index, one assert for the op, and nothing computed twice.
// CHECK-LABEL: @accesses
// CHECK:      %[[SIZE:.*]] = tensor.dim %t
// CHECK-NEXT: %[[ROW:.*]] = arith.cmpi ult, %i, %[[SIZE]] : index
// CHECK-NEXT: %[[FOUR:.*]] = arith.constant 4 : index
// CHECK-NEXT: %[[COLUMN:.*]] = arith.cmpi ult, %j, %[[FOUR]] : index
// CHECK-NEXT: %[[BOTH:.*]] = arith.andi %[[ROW]], %[[COLUMN]] : i1
// CHECK-NEXT: cf.assert %[[BOTH]], "ERROR: Runtime op verification failed\0A%0 = tensor.extract %t[%i, %j] : tensor<?x4xf32>\0A^ out-of-bounds access\0ALocation: loc(\22{{.*}}lower.mlir\22:21:8)"
// CHECK-NEXT: tensor.extract
// CHECK-NEXT: cf.assert %[[BOTH]], "{{.*}}loc(callsite(\22{{.*}}lower.mlir\22:22:8 at \22model.py\22:3:7))"
// PLACE: lower.mlir\22:21:8)"
// TERSE: "ERROR: Runtime op verification failed\0A^ out-of-bounds access\0ALocation:
func.func @accesses(%t: tensor<?x4xf32>, %i: index, %j: index) {
  %0 = tensor.extract %t[%i, %j] : tensor<?x4xf32>
  %1 = tensor.insert %0 into %t[%i, %j] : tensor<?x4xf32> loc("model.py":3:7)
  return
}

// The size is read only once the rank is known to be right.
// CHECK-LABEL: @unranked
// CHECK: cf.assert {{.*}}rank mismatch
// CHECK: } else {
// CHECK: tensor.dim %t
// CHECK: }
// CHECK-NEXT: cf.assert {{.*}}size mismatch of dim 1
// CHECK-NOT: check.
func.func @unranked(%t: tensor<*xf32>) {
  %0 = tensor.cast %t : tensor<*xf32> to tensor<?x4xf32>
  return
}
