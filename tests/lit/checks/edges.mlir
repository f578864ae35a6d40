// RUN: xdsl-verify explain %s | filecheck %s
// RUN: xdsl-opt -p generate-runtime-verification %s 2>%t | xdsl-verify check -
// RUN: filecheck %s --check-prefix WARNING < %t
// RUN: xdsl-opt -p generate-runtime-verification %s | filecheck %s --check-prefix LOWERED

// A select by one bit may pick between different sizes.
func.func @select(%c: i1, %small: memref<?xf32>, %i: index) {
  %c8 = arith.constant 8 : index
  %c5 = arith.constant 5 : index
  %big = memref.alloc(%c8) : memref<?xf32>
  %same = memref.alloc(%c8) : memref<?xf32>
  %known = arith.select %c, %big, %same : memref<?xf32>
  %either = arith.select %c, %big, %small : memref<?xf32>
  // CHECK: %a = memref.load
  // CHECK-NEXT: proved
  %a = memref.load %known[%c5] : memref<?xf32>
  // CHECK: %b = memref.load
  // CHECK-NEXT: run-time
  %b = memref.load %either[%c5] : memref<?xf32>
  return
}

// In native code 100 + 100 wraps to -56, which is below the bound again.
func.func @steps_that_wrap(%t: tensor<120xf32>) {
  %c0 = arith.constant 0 : i8
  %c8 = arith.constant 8 : i8
  %c100 = arith.constant 100 : i8
  %c120 = arith.constant 120 : i8
  scf.for %i = %c0 to %c120 step %c8 : i8 {
    %at = arith.index_cast %i : i8 to index
    // CHECK: %stops = tensor.extract
    // CHECK-NEXT: proved
    %stops = tensor.extract %t[%at] : tensor<120xf32>
  }
  scf.for %i = %c0 to %c120 step %c100 : i8 {
    %at = arith.index_cast %i : i8 to index
    // CHECK: %wraps = tensor.extract
    // CHECK-NEXT: run-time
    %wraps = tensor.extract %t[%at] : tensor<120xf32>
  }
  return
}

// The size is read from %shape only after the loop, so no test before the loop can use that read.
func.func @read_later(%t: tensor<?xf32>, %u: tensor<?xf32>, %shape: tensor<1xindex>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = tensor.reshape %t(%shape) : (tensor<?xf32>, tensor<1xindex>) -> tensor<?xf32>
  %n = tensor.dim %u, %c0 : tensor<?xf32>
  scf.for %i = %c0 to %n step %c1 {
    %x = tensor.extract %r[%i] : tensor<?xf32>
  }
  %size = tensor.extract %shape[%c0] : tensor<1xindex>
  return %size : index
}

// LOWERED-LABEL: @atomic
// LOWERED: cf.assert {{.*}}%d = arith.divui %old, %x{{.*}}division by zero
// LOWERED-NEXT: memref.generic_atomic_rmw
// LOWERED-NOT: cf.assert
// WARNING: warning: not checked: arith.divui (inside memref.generic_atomic_rmw)
func.func @atomic(%m: memref<i32>, %x: i32) {
  %r = memref.generic_atomic_rmw %m[] : memref<i32> {
  ^bb0(%old: i32):
    %d = arith.divui %old, %x : i32
    %e = arith.divui %x, %d : i32
    memref.atomic_yield %e : i32
  }
  return
}
