// RUN: xdsl-opt -p insert-checks,optimize-checks %s | filecheck %s
// RUN: xdsl-opt -p insert-checks,optimize-checks,optimize-checks %s | filecheck %s
// RUN: xdsl-opt -p 'insert-checks,optimize-checks{keep-going=true}' %s | filecheck %s --check-prefix GOING
// RUN: xdsl-verify explain %s --format json | filecheck %s --check-prefix JSON

// One test and one extra copy for the whole nest, however often the pass runs.
// CHECK-LABEL: @triangle
// CHECK: check.holds({{.*}}) %n <= dim(%m, 0) and %n <= dim(%m, 1) + 1
// CHECK-NEXT: scf.if
// CHECK-NOT: check.
// CHECK: } else {
// CHECK-NOT: scf.if
// CHECK-COUNT-2: check.require
// CHECK-NOT: check.
// JSON: "totals": {
// JSON-NEXT: "proved": 3,
// JSON-NEXT: "hoisted": 2,
// JSON-NEXT: "run-time": 1,
func.func @triangle(%m: memref<?x?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %i step %c1 {
      %x = memref.load %m[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// CHECK-LABEL: @twice
// CHECK: check.require
// CHECK-NOT: check.require
// GOING-LABEL: @twice
// GOING-COUNT-2: check.require
func.func @twice(%m: memref<?xf32>, %i: index) {
  %x = memref.load %m[%i] : memref<?xf32>
  memref.store %x, %m[%i] : memref<?xf32>
  return
}
