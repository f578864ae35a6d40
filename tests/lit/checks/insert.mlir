// RUN: xdsl-opt -p insert-checks --split-input-file %s | filecheck %s
// RUN: xdsl-opt -p insert-checks,insert-checks --split-input-file %s | filecheck %s
// RUN: xdsl-opt -p 'insert-checks{skip=bounds,shape}' --split-input-file %s | filecheck %s --check-prefix SKIP
// RUN: not xdsl-opt -p 'insert-checks{skip=bound}' %s 2>&1 | filecheck %s --check-prefix TYPO

// SKIP-NOT: kind = "{{bounds|shape}}"
// SKIP:     kind = "empty-slice"
// SKIP-NOT: kind = "{{bounds|shape}}"
// TYPO: 'bound' is no kind of check

// CHECK-LABEL: @extract
// CHECK-NEXT: 0 <= %i and %i < dim(%t, 0) else [index = %i, dimension = 0, size = dim(%t, 0)] {op = "tensor.extract", kind = "bounds", reason = "out-of-bounds access", {{.*}}insert.mlir":16:8)}
// CHECK-NEXT: check.require(%j: index) 0 <= %j and %j <= 3 else
// CHECK-NEXT: tensor.extract
func.func @extract(%t: tensor<?x4xf32>, %i: index, %j: index) {
  %x = tensor.extract %t[%i, %j] : tensor<?x4xf32>
  return
}

// -----

// CHECK-LABEL: @settled_by_types
// CHECK-NOT: check.require
// CHECK: func.return
func.func @settled_by_types(%s: tensor<f32>, %t: tensor<4x6xf32>) {
  %x = tensor.extract %s[] : tensor<f32>
  %u = tensor.cast %t : tensor<4x6xf32> to tensor<?x6xf32>
  %v = tensor.extract_slice %t[3, 5] [4, 3] [-1, -2] : tensor<4x6xf32> to tensor<4x3xf32>
  %w = tensor.collapse_shape %u [[0, 1]] : tensor<?x6xf32> into tensor<?xf32>
  %y = linalg.add ins(%t, %t : tensor<4x6xf32>, tensor<4x6xf32>) outs(%t : tensor<4x6xf32>) -> tensor<4x6xf32>
  return
}

// -----

// CHECK-LABEL: @one_check_for_each_dynamic_size
// CHECK-NEXT: dim(%b, 0) == dim(%a, 1) else
// CHECK-NEXT: dim(%c, 0) == dim(%a, 0) else
// CHECK-NEXT: linalg.matmul
func.func @one_check_for_each_dynamic_size(%a: tensor<?x?xf32>, %b: tensor<?x8xf32>, %c: tensor<?x8xf32>) {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x8xf32>) outs(%c : tensor<?x8xf32>) -> tensor<?x8xf32>
  return
}

// -----

// CHECK-LABEL: @inside_a_terminator
// CHECK: kind = "empty-slice"
// CHECK-NEXT: {op = "tensor.parallel_insert_slice", nested = 0 : i64, kind = "bounds"
// CHECK-NEXT: reason = "source size does not match slice size along dimension 0"
// CHECK-NEXT: scf.forall.in_parallel
func.func @inside_a_terminator(%t: tensor<?xf32>, %s: tensor<?xf32>, %n: index) {
  %r = scf.forall (%i) in (2) shared_outs(%o = %t) -> tensor<?xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %s into %o[%i] [%n] [1] : tensor<?xf32> into tensor<?xf32>
    }
  }
  return
}
