// case: loop-frees-only-first-and-last
// verdict: fail leak
// why: of the 3 buffers made in the loop, only the last is freed
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %f1 = arith.constant 1.0 : f32
  %first = memref.alloc() : memref<4xf32>
  linalg.fill ins(%f1 : f32) outs(%first : memref<4xf32>)
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %first) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32> // culprit
    memref.copy %old, %new : memref<4xf32> to memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  memref.dealloc %first : memref<4xf32>
  memref.dealloc %last : memref<4xf32>
  return
}

// -----
// case: loop-frees-the-previous-buffer
// verdict: ok
// why: each iteration frees the buffer it was handed, and the last is returned
func.func @main() -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %f1 = arith.constant 1.0 : f32
  %first = memref.alloc() : memref<4xf32>
  linalg.fill ins(%f1 : f32) outs(%first : memref<4xf32>)
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %first) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    memref.copy %old, %new : memref<4xf32> to memref<4xf32>
    memref.dealloc %old : memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  return %last : memref<4xf32>
}

// -----
// case: grown-by-hand
// verdict: fail leak
// why: the contents move to a larger buffer, and the small one is forgotten
func.func @main() {
  %k1 = arith.constant 1 : i32
  %small = memref.alloc() : memref<2xi32> // culprit
  linalg.fill ins(%k1 : i32) outs(%small : memref<2xi32>)
  %big = memref.alloc() : memref<8xi32>
  %head = memref.subview %big[0] [2] [1] : memref<8xi32> to memref<2xi32, strided<[1]>>
  memref.copy %small, %head : memref<2xi32> to memref<2xi32, strided<[1]>>
  memref.dealloc %big : memref<8xi32>
  return
}

// -----
// case: grown-by-realloc
// verdict: ok
// why: realloc frees the small buffer
func.func @main() {
  %k1 = arith.constant 1 : i32
  %small = memref.alloc() : memref<2xi32>
  linalg.fill ins(%k1 : i32) outs(%small : memref<2xi32>)
  %big = memref.realloc %small : memref<2xi32> to memref<8xi32>
  memref.dealloc %big : memref<8xi32>
  return
}

// -----
// case: copy-of-a-view-returned
// verdict: fail leak
// why: a copy of the row is returned, so nothing reaches the matrix
!row = memref<4xf32, strided<[1], offset: 4>>
func.func private @matrix() -> memref<3x4xf32> {
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<3x4xf32> // culprit
  linalg.fill ins(%f1 : f32) outs(%m : memref<3x4xf32>)
  return %m : memref<3x4xf32>
}
func.func @main() -> memref<4xf32> {
  %m = func.call @matrix() : () -> memref<3x4xf32>
  %row = memref.subview %m[1, 0] [1, 4] [1, 1] : memref<3x4xf32> to !row
  %copy = memref.alloc() : memref<4xf32>
  memref.copy %row, %copy : !row to memref<4xf32>
  return %copy : memref<4xf32>
}

// -----
// case: view-returned
// verdict: ok
// why: a view of one row keeps the whole matrix reachable
!row = memref<4xf32, strided<[1], offset: 4>>
func.func private @matrix() -> memref<3x4xf32> {
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<3x4xf32>
  linalg.fill ins(%f1 : f32) outs(%m : memref<3x4xf32>)
  return %m : memref<3x4xf32>
}
func.func @main() -> !row {
  %m = func.call @matrix() : () -> memref<3x4xf32>
  %row = memref.subview %m[1, 0] [1, 4] [1, 1] : memref<3x4xf32> to !row
  return %row : !row
}

// -----
// case: clone-not-owned
// verdict: fail leak
// says: 12 bytes, in its one allocation
func.func @main() {
  %owned = arith.constant false
  %m = memref.alloca() : memref<3xf32>
  %copy = bufferization.clone %m : memref<3xf32> to memref<3xf32> // culprit
  bufferization.dealloc (%copy : memref<3xf32>) if (%owned)
  return
}

// -----
// case: clone-owned
// verdict: ok
func.func @main() {
  %owned = arith.constant true
  %m = memref.alloca() : memref<3xf32>
  %copy = bufferization.clone %m : memref<3xf32> to memref<3xf32>
  bufferization.dealloc (%copy : memref<3xf32>) if (%owned)
  return
}

// -----
// case: computed-from-a-buffer
// verdict: fail leak
func.func @main() -> tensor<3xf32> {
  %m = memref.alloc() : memref<3xf32> // culprit
  %t = bufferization.to_tensor %m : memref<3xf32> to tensor<3xf32>
  %twice = arith.addf %t, %t : tensor<3xf32>
  return %twice : tensor<3xf32>
}

// -----
// case: returned-as-a-tensor
// verdict: ok
func.func @main() -> tensor<3xf32> {
  %m = memref.alloc() : memref<3xf32>
  %t = bufferization.to_tensor %m : memref<3xf32> to tensor<3xf32>
  %twice = arith.addf %t, %t : tensor<3xf32>
  return %t : tensor<3xf32>
}
