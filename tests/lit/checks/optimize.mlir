// RUN: xdsl-verify explain %s | filecheck %s

// Each proved check stands beside one that differs by a little, and must stay.

func.func @loop_over_its_own_size(%t: tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %t, %c0 : tensor<?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%u = %t) -> tensor<?xf32> {
    %next = arith.addi %i, %c1 : index
    %inside = arith.cmpi slt, %next, %n : index
    // CHECK: %own = tensor.extract
    // CHECK-NEXT: proved
    %own = tensor.extract %u[%i] : tensor<?xf32>
    scf.if %inside {
      // CHECK: %guarded = tensor.extract
      // CHECK-NEXT: proved
      %guarded = tensor.extract %t[%next] : tensor<?xf32>
    } else {
      // CHECK: %beyond = tensor.extract
      // CHECK-NEXT: fails
      %beyond = tensor.extract %t[%next] : tensor<?xf32>
    }
    %v = tensor.insert %own into %u[%i] : tensor<?xf32>
    scf.yield %v : tensor<?xf32>
  }
  return
}

func.func @tiles(%t: tensor<?xf32>, %other: tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %n = tensor.dim %t, %c0 : tensor<?xf32>
  scf.for %i = %c0 to %n step %c8 {
    %size = affine.min affine_map<(d0)[s0] -> (8, s0 - d0)>(%i)[%n]
    // CHECK: %clamped = tensor.extract_slice
    // CHECK-COUNT-4: proved
    %clamped = tensor.extract_slice %t[%i] [%size] [1] : tensor<?xf32> to tensor<?xf32>
    // CHECK-NEXT: %whole = tensor.extract_slice
    // CHECK-NEXT: proved offset 0
    // CHECK-NEXT: hoisted extract_slice runs out-of-bounds
    %whole = tensor.extract_slice %t[%i] [8] [1] : tensor<?xf32> to tensor<8xf32>
  }
  return
}

func.func @asserts_and_earlier_checks(%t: tensor<?xf32>, %u: tensor<?xf32>, %i: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // CHECK: %first = tensor.extract
  // CHECK-NEXT: run-time
  %first = tensor.extract %t[%i] : tensor<?xf32>
  %m = tensor.dim %t, %c0 : tensor<?xf32>
  %n = tensor.dim %u, %c0 : tensor<?xf32>
  %longer = arith.cmpi sle, %m, %n : index
  cf.assert %longer, "too short"
  // CHECK: %second = tensor.extract
  // CHECK-NEXT: proved
  %second = tensor.extract %u[%i] : tensor<?xf32>
  %next = arith.addi %i, %c1 : index
  // CHECK: %third = tensor.extract
  // CHECK-NEXT: run-time
  %third = tensor.extract %u[%next] : tensor<?xf32>
  return
}

func.func @wraparound(%t: tensor<256xf32>, %byte: i8) {
  %unsigned = arith.index_castui %byte : i8 to index
  %signed = arith.index_cast %byte : i8 to index
  // CHECK: %a = tensor.extract
  // CHECK-NEXT: proved
  %a = tensor.extract %t[%unsigned] : tensor<256xf32>
  // CHECK: %b = tensor.extract
  // CHECK-NEXT: run-time
  %b = tensor.extract %t[%signed] : tensor<256xf32>
  return
}

// The rows' bounds come from data, so the inner loop is the one to version.
func.func @sparse_rows(%starts: memref<?xindex>, %values: memref<?xf32>, %rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %row = %c0 to %rows step %c1 {
    // CHECK: %end = memref.load
    // CHECK-NEXT: run-time
    %end = memref.load %starts[%row] : memref<?xindex>
    scf.for %k = %c0 to %end step %c1 {
      // CHECK: %value = memref.load
      // CHECK-NEXT: hoisted
      %value = memref.load %values[%k] : memref<?xf32>
    }
  }
  // CHECK: not covered by a rule:
  // CHECK-NEXT: optimize.mlir:96:3: mine.op (no rule)
  // CHECK-NEXT: 26 checks: 18 proved, 2 hoisted, 5 left to run time, 1 certain to fail if reached
  "mine.op"() : () -> ()
  return
}
