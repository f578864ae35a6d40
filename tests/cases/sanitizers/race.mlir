// case: same-value-to-one-flag
// verdict: fail race
// why: two iterations find a match and both set the flag, to the same value
func.func private @contains(%a: tensor<4xi32>, %key: i32, %flag: memref<i1>) {
  %true = arith.constant true
  scf.forall (%i) in (4) {
    %x = tensor.extract %a[%i] : tensor<4xi32>
    %match = arith.cmpi eq, %x, %key : i32
    scf.if %match {
      memref.store %true, %flag[] : memref<i1> // culprit
    }
  }
  return
}
func.func @main() {
  %k7 = arith.constant 7 : i32
  %true = arith.constant true
  %a = arith.constant dense<[7, 3, 9, 7]> : tensor<4xi32>
  %flag = memref.alloca() : memref<i1>
  memref.store %true, %flag[] : memref<i1>
  func.call @contains(%a, %k7, %flag) : (tensor<4xi32>, i32, memref<i1>) -> ()
  return
}

// -----
// case: one-iteration-sets-the-flag
// verdict: ok
// why: every iteration could write the flag, and only one does
func.func private @contains(%a: tensor<4xi32>, %key: i32, %flag: memref<i1>) {
  %true = arith.constant true
  scf.forall (%i) in (4) {
    %x = tensor.extract %a[%i] : tensor<4xi32>
    %match = arith.cmpi eq, %x, %key : i32
    scf.if %match {
      memref.store %true, %flag[] : memref<i1>
    }
  }
  return
}
func.func @main() {
  %k9 = arith.constant 9 : i32
  %true = arith.constant true
  %a = arith.constant dense<[7, 3, 9, 7]> : tensor<4xi32>
  %flag = memref.alloca() : memref<i1>
  memref.store %true, %flag[] : memref<i1>
  func.call @contains(%a, %k9, %flag) : (tensor<4xi32>, i32, memref<i1>) -> ()
  return
}

// -----
// case: inserted-tiles-overlap
// verdict: fail race
// why: elements 0, 2, 4 and 2, 4, 6 meet
func.func private @spread(%tile: tensor<3xi32>, %dest: tensor<8xi32>, %gap: index) -> tensor<8xi32> {
  %r = scf.forall (%i) in (2) shared_outs(%out = %dest) -> tensor<8xi32> {
    %at = arith.muli %i, %gap : index
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[%at] [3] [2] : tensor<3xi32> into tensor<8xi32> // culprit
    }
  }
  return %r : tensor<8xi32>
}
func.func @main() -> tensor<8xi32> {
  %c2 = arith.constant 2 : index
  %tile = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %dest = arith.constant dense<0> : tensor<8xi32>
  %r = func.call @spread(%tile, %dest, %c2) : (tensor<3xi32>, tensor<8xi32>, index) -> tensor<8xi32>
  return %r : tensor<8xi32>
}

// -----
// case: inserted-tiles-interleave
// verdict: ok
// why: elements 0, 2, 4 and 1, 3, 5 overlap as ranges but never meet
func.func private @spread(%tile: tensor<3xi32>, %dest: tensor<8xi32>, %gap: index) -> tensor<8xi32> {
  %r = scf.forall (%i) in (2) shared_outs(%out = %dest) -> tensor<8xi32> {
    %at = arith.muli %i, %gap : index
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[%at] [3] [2] : tensor<3xi32> into tensor<8xi32>
    }
  }
  return %r : tensor<8xi32>
}
func.func @main() -> tensor<8xi32> {
  %c1 = arith.constant 1 : index
  %tile = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %dest = arith.constant dense<0> : tensor<8xi32>
  %r = func.call @spread(%tile, %dest, %c1) : (tensor<3xi32>, tensor<8xi32>, index) -> tensor<8xi32>
  return %r : tensor<8xi32>
}

// -----
// case: split-sum-inserted-in-one-place
// verdict: fail race
// why: the reduction dimension is tiled, and both partial sums go to element 0
func.func @main() -> tensor<2xf32> {
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %r = scf.forall (%k) in (2) shared_outs(%out = %zeros) -> tensor<2xf32> {
    %part = tensor.extract_slice %a[%k, 0] [1, 3] [1, 1] : tensor<2x3xf32> to tensor<1x3xf32>
    %init = tensor.extract_slice %out[0] [1] [1] : tensor<2xf32> to tensor<1xf32>
    %sum = linalg.reduce { arith.addf } ins(%part : tensor<1x3xf32>) outs(%init : tensor<1xf32>) dimensions = [1]
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %sum into %out[0] [1] [1] : tensor<1xf32> into tensor<2xf32> // culprit
    }
  }
  return %r : tensor<2xf32>
}

// -----
// case: split-sum-inserted-side-by-side
// verdict: ok
// why: each partial sum has its own element of the shared output
func.func @main() -> tensor<2xf32> {
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %r = scf.forall (%k) in (2) shared_outs(%out = %zeros) -> tensor<2xf32> {
    %part = tensor.extract_slice %a[%k, 0] [1, 3] [1, 1] : tensor<2x3xf32> to tensor<1x3xf32>
    %init = tensor.extract_slice %out[%k] [1] [1] : tensor<2xf32> to tensor<1xf32>
    %sum = linalg.reduce { arith.addf } ins(%part : tensor<1x3xf32>) outs(%init : tensor<1xf32>) dimensions = [1]
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %sum into %out[%k] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  }
  return %r : tensor<2xf32>
}

// -----
// case: histogram-with-repeated-bin
// verdict: fail race
// why: the first and last iterations both update bin 2
func.func private @count(%ids: tensor<4xindex>, %bins: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %k1 = arith.constant 1 : i32
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %bin = tensor.extract %ids[%i] : tensor<4xindex>
    %old = memref.load %bins[%bin] : memref<4xi32>
    %new = arith.addi %old, %k1 : i32
    memref.store %new, %bins[%bin] : memref<4xi32> // culprit
  }
  return
}
func.func @main() {
  %k0 = arith.constant 0 : i32
  %ids = arith.constant dense<[2, 0, 3, 2]> : tensor<4xindex>
  %bins = memref.alloca() : memref<4xi32>
  linalg.fill ins(%k0 : i32) outs(%bins : memref<4xi32>)
  func.call @count(%ids, %bins) : (tensor<4xindex>, memref<4xi32>) -> ()
  return
}

// -----
// case: histogram-of-a-permutation
// verdict: ok
// why: the bins come from data, and are all different
func.func private @count(%ids: tensor<4xindex>, %bins: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %k1 = arith.constant 1 : i32
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %bin = tensor.extract %ids[%i] : tensor<4xindex>
    %old = memref.load %bins[%bin] : memref<4xi32>
    %new = arith.addi %old, %k1 : i32
    memref.store %new, %bins[%bin] : memref<4xi32>
  }
  return
}
func.func @main() {
  %k0 = arith.constant 0 : i32
  %ids = arith.constant dense<[2, 0, 3, 1]> : tensor<4xindex>
  %bins = memref.alloca() : memref<4xi32>
  linalg.fill ins(%k0 : i32) outs(%bins : memref<4xi32>)
  func.call @count(%ids, %bins) : (tensor<4xindex>, memref<4xi32>) -> ()
  return
}

// -----
// case: histogram-with-atomics
// verdict: ok
// why: bin 2 is updated twice, both times atomically
func.func private @count(%ids: tensor<4xindex>, %bins: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %k1 = arith.constant 1 : i32
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %bin = tensor.extract %ids[%i] : tensor<4xindex>
    %old = memref.atomic_rmw addi %k1, %bins[%bin] : (i32, memref<4xi32>) -> i32
  }
  return
}
func.func @main() {
  %k0 = arith.constant 0 : i32
  %ids = arith.constant dense<[2, 0, 3, 2]> : tensor<4xindex>
  %bins = memref.alloca() : memref<4xi32>
  linalg.fill ins(%k0 : i32) outs(%bins : memref<4xi32>)
  func.call @count(%ids, %bins) : (tensor<4xindex>, memref<4xi32>) -> ()
  return
}

// -----
// case: atomic-write-and-plain-read
// verdict: fail race
// why: the last iteration reads, not atomically, what the others updated
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %counter = memref.alloca() : memref<1xi32>
  memref.store %k0, %counter[%c0] : memref<1xi32>
  scf.forall (%i) in (3) {
    %old = memref.atomic_rmw addi %k1, %counter[%c0] : (i32, memref<1xi32>) -> i32 // culprit
    %last = arith.cmpi eq, %i, %c2 : index
    scf.if %last {
      %seen = memref.load %counter[%c0] : memref<1xi32>
    }
  }
  return
}

// -----
// case: scratch-allocated-per-iteration
// verdict: ok
// why: each iteration has its own cell, even if the allocator reuses the address
func.func @main() -> memref<4xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %out = memref.alloc() : memref<4xindex>
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %scratch = memref.alloc() : memref<index>
    memref.store %i, %scratch[] : memref<index>
    %x = memref.load %scratch[] : memref<index>
    memref.store %x, %out[%i] : memref<4xindex>
    memref.dealloc %scratch : memref<index>
  }
  return %out : memref<4xindex>
}

// -----
// case: views-alias-with-an-offset
// verdict: fail race
// why: in the callee, iteration 0 writes the element that iteration 1 reads through the other view
!view = memref<4xf32, strided<[1], offset: ?>>
func.func private @negate_one(%from: !view, %to: !view, %i: index) {
  %x = memref.load %from[%i] : !view
  %y = arith.negf %x : f32
  memref.store %y, %to[%i] : !view // culprit
  return
}
func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<2x4xf32>
  linalg.fill ins(%f1 : f32) outs(%m : memref<2x4xf32>)
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x4xf32> into memref<8xf32>
  %from = memref.subview %flat[%c3] [4] [1] : memref<8xf32> to !view
  %to = memref.subview %m[%c1, 0] [1, 4] [1, 1] : memref<2x4xf32> to !view
  scf.forall (%i) in (4) {
    func.call @negate_one(%from, %to, %i) : (!view, !view, index) -> ()
  }
  return
}

// -----
// case: views-alias-exactly
// verdict: ok
// why: the two views are the same elements, so each iteration reads only what it writes
!view = memref<4xf32, strided<[1], offset: ?>>
func.func private @negate_one(%from: !view, %to: !view, %i: index) {
  %x = memref.load %from[%i] : !view
  %y = arith.negf %x : f32
  memref.store %y, %to[%i] : !view
  return
}
func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<2x4xf32>
  linalg.fill ins(%f1 : f32) outs(%m : memref<2x4xf32>)
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x4xf32> into memref<8xf32>
  %from = memref.subview %flat[%c4] [4] [1] : memref<8xf32> to !view
  %to = memref.subview %m[%c1, 0] [1, 4] [1, 1] : memref<2x4xf32> to !view
  scf.forall (%i) in (4) {
    func.call @negate_one(%from, %to, %i) : (!view, !view, index) -> ()
  }
  return
}

// -----
// case: private-to-outer-shared-by-inner
// verdict: fail race
// why: the cell is private to the outer iteration, but the inner parallel loop shares it
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.forall (%i) in (2) {
    %cell = memref.alloca() : memref<index>
    scf.parallel (%j) = (%c0) to (%c3) step (%c1) {
      memref.store %j, %cell[] : memref<index> // culprit
    }
  }
  return
}

// -----
// case: outer-loop-is-sequential
// verdict: ok
// why: the same rows overlap, but one parallel loop ends before the next starts
func.func @main() {
  %m = memref.alloca() : memref<5xindex>
  affine.for %i = 0 to 2 {
    affine.parallel (%j) = (0) to (3) {
      affine.store %i, %m[%i * 2 + %j] : memref<5xindex>
    }
  }
  return
}

// -----
// case: sum-through-memory
// verdict: fail race
// why: every iteration reads and writes the total
func.func @main() -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %total = memref.alloca() : memref<index>
  memref.store %c0, %total[] : memref<index>
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %old = memref.load %total[] : memref<index>
    %new = arith.addi %old, %i : index
    memref.store %new, %total[] : memref<index> // culprit
  }
  %r = memref.load %total[] : memref<index>
  return %r : index
}

// -----
// case: sum-through-reduce
// verdict: ok
// why: scf.reduce combines the values, and the total is only read inside the loop
func.func @main() -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %total = memref.alloca() : memref<index>
  memref.store %c0, %total[] : memref<index>
  %sum = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%c0) -> index {
    %old = memref.load %total[] : memref<index>
    %new = arith.addi %old, %i : index
    scf.reduce(%new : index) {
    ^bb0(%a: index, %b: index):
      %both = arith.addi %a, %b : index
      scf.reduce.return %both : index
    }
  }
  memref.store %sum, %total[] : memref<index>
  %r = memref.load %total[] : memref<index>
  return %r : index
}

// -----
// case: two-stores-meet
// verdict: fail race
// why: the second store of iteration 0 and the first store of iteration 1 both write element 2
func.func private @pairs(%m: memref<8xi32>, %gap: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %k1 = arith.constant 1 : i32
  %k2 = arith.constant 2 : i32
  scf.parallel (%i) = (%c0) to (%c6) step (%c2) {
    memref.store %k1, %m[%i] : memref<8xi32> // culprit
    %j = arith.addi %i, %gap : index
    memref.store %k2, %m[%j] : memref<8xi32>
  }
  return
}
func.func @main() {
  %c2 = arith.constant 2 : index
  %m = memref.alloca() : memref<8xi32>
  func.call @pairs(%m, %c2) : (memref<8xi32>, index) -> ()
  return
}

// -----
// case: generic-reduces-along-reduction-loop
// verdict: ok
// why: the loop that revisits an element is marked as a reduction
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func private @sums(%a: tensor<2x?xf32>, %init: tensor<2xf32>) -> tensor<2xf32> {
  %r = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]} ins(%a : tensor<2x?xf32>) outs(%init : tensor<2xf32>) {
  ^bb0(%x: f32, %acc: f32):
    %sum = arith.addf %acc, %x : f32
    linalg.yield %sum : f32
  } -> tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @main() -> tensor<2xf32> {
  %c3 = arith.constant 3 : index
  %f1 = arith.constant 1.0 : f32
  %a = tensor.splat %f1[%c3] : tensor<2x?xf32>
  %init = arith.constant dense<0.0> : tensor<2xf32>
  %r = func.call @sums(%a, %init) : (tensor<2x?xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: generic-parallel-loop-of-one-step
// verdict: ok
// why: the output ignores the parallel loop over j, but that has one step
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func private @sums(%a: tensor<2x?xf32>, %init: tensor<2xf32>) -> tensor<2xf32> {
  %r = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "parallel"]} ins(%a : tensor<2x?xf32>) outs(%init : tensor<2xf32>) {
  ^bb0(%x: f32, %acc: f32):
    %sum = arith.addf %acc, %x : f32
    linalg.yield %sum : f32
  } -> tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @main() -> tensor<2xf32> {
  %c1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %a = tensor.splat %f1[%c1] : tensor<2x?xf32>
  %init = arith.constant dense<0.0> : tensor<2xf32>
  %r = func.call @sums(%a, %init) : (tensor<2x?xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: generic-output-map-collides
// verdict: fail race
// why: (0, 2) and (1, 0) both write element 2
#all = affine_map<(i, j) -> (i, j)>
#flat = affine_map<(i, j) -> (i * 2 + j)>
memref.global "private" constant @a : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>
func.func @main() {
  %a = memref.get_global @a : memref<2x3xi32>
  %out = memref.alloca() : memref<6xi32>
  linalg.generic {indexing_maps = [#all, #flat], iterator_types = ["parallel", "parallel"]} ins(%a : memref<2x3xi32>) outs(%out : memref<6xi32>) { // culprit
  ^bb0(%x: i32, %unused: i32):
    linalg.yield %x : i32
  }
  return
}

// -----
// case: generic-output-map-is-one-to-one
// verdict: ok
// why: 3 * i + j is no permutation, but it never repeats for j below 3
#all = affine_map<(i, j) -> (i, j)>
#flat = affine_map<(i, j) -> (i * 3 + j)>
memref.global "private" constant @a : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>
func.func @main() {
  %a = memref.get_global @a : memref<2x3xi32>
  %out = memref.alloca() : memref<6xi32>
  linalg.generic {indexing_maps = [#all, #flat], iterator_types = ["parallel", "parallel"]} ins(%a : memref<2x3xi32>) outs(%out : memref<6xi32>) {
  ^bb0(%x: i32, %unused: i32):
    linalg.yield %x : i32
  }
  return
}

// -----
// case: filled-tiles-overlap
// verdict: fail race
// says: at %i = 4
// says: the iteration %i = 0
!tile = memref<?xf32, strided<[1], offset: ?>>
func.func @main() {
  %one = arith.constant 1.0 : f32
  %size = arith.constant 5 : index
  %m = memref.alloca() : memref<13xf32>
  scf.forall (%i) = (0) to (12) step (4) {
    %tile = memref.subview %m[%i] [%size] [1] : memref<13xf32> to !tile
    linalg.fill ins(%one : f32) outs(%tile : !tile) // culprit
  }
  return
}

// -----
// case: filled-tiles-abut
// verdict: ok
!tile = memref<?xf32, strided<[1], offset: ?>>
func.func @main() {
  %one = arith.constant 1.0 : f32
  %size = arith.constant 4 : index
  %m = memref.alloca() : memref<13xf32>
  scf.forall (%i) = (0) to (12) step (4) {
    %tile = memref.subview %m[%i] [%size] [1] : memref<13xf32> to !tile
    linalg.fill ins(%one : f32) outs(%tile : !tile)
  }
  return
}

// -----
// case: neighbours-tile-of-a-shared-out
// verdict: fail race
func.func @main() -> tensor<4xf32> {
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) in (2) shared_outs(%out = %ones) -> tensor<4xf32> {
    %own = affine.apply affine_map<(i) -> (i * 2)>(%i)
    %other = affine.apply affine_map<(i) -> (2 - i * 2)>(%i)
    %tile = tensor.extract_slice %out[%other] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %twice = arith.addf %tile, %tile : tensor<2xf32> // culprit
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %twice into %out[%own] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: own-tile-of-a-shared-out
// verdict: ok
func.func @main() -> tensor<4xf32> {
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) in (2) shared_outs(%out = %ones) -> tensor<4xf32> {
    %own = affine.apply affine_map<(i) -> (i * 2)>(%i)
    %other = affine.apply affine_map<(i) -> (2 - i * 2)>(%i)
    %tile = tensor.extract_slice %out[%own] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %twice = arith.addf %tile, %tile : tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %twice into %out[%own] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: reduction-marked-parallel
// verdict: fail race
func.func @main() {
  %a = arith.constant dense<1.0> : tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "parallel"]} ins(%a : tensor<2x3xf32>) outs(%zeros : tensor<2xf32>) { // culprit
  ^bb0(%x: f32, %acc: f32):
    %sum = arith.addf %acc, %x : f32
    linalg.yield %sum : f32
  } -> tensor<2xf32>
  return
}

// -----
// case: reduction-marked-so
// verdict: ok
func.func @main() {
  %a = arith.constant dense<1.0> : tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} ins(%a : tensor<2x3xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%x: f32, %acc: f32):
    %sum = arith.addf %acc, %x : f32
    linalg.yield %sum : f32
  } -> tensor<2xf32>
  return
}

// -----
// case: output-view-repeats-an-element
// verdict: fail race
!view = memref<2x2xf32, strided<[1, 1]>>
func.func @main() {
  %one = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<4xf32>
  %view = memref.reinterpret_cast %m to offset: [0], sizes: [2, 2], strides: [1, 1] : memref<4xf32> to !view
  linalg.fill ins(%one : f32) outs(%view : !view) // culprit
  return
}

// -----
// case: output-view-is-dense
// verdict: ok
!view = memref<2x2xf32, strided<[2, 1]>>
func.func @main() {
  %one = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<4xf32>
  %view = memref.reinterpret_cast %m to offset: [0], sizes: [2, 2], strides: [2, 1] : memref<4xf32> to !view
  linalg.fill ins(%one : f32) outs(%view : !view)
  return
}

// -----
// case: byte-inside-another-iterations-word
// verdict: fail race
func.func @main() {
  %c0 = arith.constant 0 : index
  %at = arith.constant 3 : index
  %word = arith.constant 1 : i32
  %byte = arith.constant 1 : i8
  %arena = memref.alloca() : memref<8xi8>
  %words = memref.view %arena[%c0][] : memref<8xi8> to memref<2xi32>
  scf.forall (%i) in (2) {
    %first = arith.cmpi eq, %i, %c0 : index
    scf.if %first {
      memref.store %word, %words[%c0] : memref<2xi32> // culprit
    } else {
      memref.store %byte, %arena[%at] : memref<8xi8>
    }
  }
  return
}

// -----
// case: byte-past-another-iterations-word
// verdict: ok
func.func @main() {
  %c0 = arith.constant 0 : index
  %at = arith.constant 4 : index
  %word = arith.constant 1 : i32
  %byte = arith.constant 1 : i8
  %arena = memref.alloca() : memref<8xi8>
  %words = memref.view %arena[%c0][] : memref<8xi8> to memref<2xi32>
  scf.forall (%i) in (2) {
    %first = arith.cmpi eq, %i, %c0 : index
    scf.if %first {
      memref.store %word, %words[%c0] : memref<2xi32>
    } else {
      memref.store %byte, %arena[%at] : memref<8xi8>
    }
  }
  return
}

// -----
// case: last-iteration-writes-what-all-read
// verdict: fail race
// says: at %i = 1, %j = 2
// says: reads it in the iteration %i = 0, %j = 0
func.func @main() {
  %c0 = arith.constant 0 : index
  %last = arith.constant 3 : index
  %m = memref.alloca() : memref<index>
  memref.store %c0, %m[] : memref<index>
  scf.forall (%i, %j) in (2, 3) {
    %x = memref.load %m[] : memref<index> // culprit
    %sum = arith.addi %i, %j : index
    %is_last = arith.cmpi eq, %sum, %last : index
    scf.if %is_last {
      memref.store %i, %m[] : memref<index>
    }
  }
  return
}

// -----
// case: all-only-read
// verdict: ok
func.func @main() {
  %c0 = arith.constant 0 : index
  %last = arith.constant 4 : index
  %m = memref.alloca() : memref<index>
  memref.store %c0, %m[] : memref<index>
  scf.forall (%i, %j) in (2, 3) {
    %x = memref.load %m[] : memref<index>
    %sum = arith.addi %i, %j : index
    %is_last = arith.cmpi eq, %sum, %last : index
    scf.if %is_last {
      memref.store %i, %m[] : memref<index>
    }
  }
  return
}

// -----
// case: tiles-of-a-matrix-overlap
// verdict: fail race
// says: element [1, 1]
// says: the iteration %j = 0
func.func @main() -> tensor<3x4xi32> {
  %tile = arith.constant dense<1> : tensor<2x2xi32>
  %dest = arith.constant dense<0> : tensor<3x4xi32>
  %r = scf.forall (%j) = (0) to (3) step (1) shared_outs(%out = %dest) -> tensor<3x4xi32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[1, %j] [2, 2] [1, 1] : tensor<2x2xi32> into tensor<3x4xi32> // culprit
    }
  }
  return %r : tensor<3x4xi32>
}

// -----
// case: tiles-of-a-matrix-abut
// verdict: ok
func.func @main() -> tensor<3x4xi32> {
  %tile = arith.constant dense<1> : tensor<2x2xi32>
  %dest = arith.constant dense<0> : tensor<3x4xi32>
  %r = scf.forall (%j) = (0) to (3) step (2) shared_outs(%out = %dest) -> tensor<3x4xi32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[1, %j] [2, 2] [1, 1] : tensor<2x2xi32> into tensor<3x4xi32>
    }
  }
  return %r : tensor<3x4xi32>
}

// -----
// case: inner-loop-accumulates-in-the-wrong-tile
// verdict: fail race
func.func @main() -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %f1 = arith.constant 1.0 : f32
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %new = scf.for %k = %c0 to %c2 step %c1 iter_args(%sum = %tile) -> tensor<2xf32> {
      %old = tensor.extract %sum[%k] : tensor<2xf32> // culprit
      %more = arith.addf %old, %f1 : f32
      %next = tensor.insert %more into %sum[%k] : tensor<2xf32>
      scf.yield %next : tensor<2xf32>
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: inner-loop-accumulates-in-its-own-tile
// verdict: ok
func.func @main() -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %f1 = arith.constant 1.0 : f32
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %new = scf.for %k = %c0 to %c2 step %c1 iter_args(%sum = %tile) -> tensor<2xf32> {
      %old = tensor.extract %sum[%k] : tensor<2xf32>
      %more = arith.addf %old, %f1 : f32
      %next = tensor.insert %more into %sum[%k] : tensor<2xf32>
      scf.yield %next : tensor<2xf32>
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: borrowed-tile-is-partly-overwritten
// verdict: fail race
// says: reads element [1]
func.func @main() -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %own = scf.for %k = %c0 to %c1 step %c1 iter_args(%part = %tile) -> tensor<2xf32> {
      %next = tensor.insert %f1 into %part[%k] : tensor<2xf32>
      scf.yield %next : tensor<2xf32>
    }
    %new = arith.addf %own, %own : tensor<2xf32> // culprit
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: borrowed-tile-is-wholly-overwritten
// verdict: ok
func.func @main() -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %f1 = arith.constant 1.0 : f32
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %own = scf.for %k = %c0 to %c2 step %c1 iter_args(%part = %tile) -> tensor<2xf32> {
      %next = tensor.insert %f1 into %part[%k] : tensor<2xf32>
      scf.yield %next : tensor<2xf32>
    }
    %new = arith.addf %own, %own : tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: wrong-tile-is-padded
// verdict: fail race
func.func @main() -> tensor<4xf32> {
  %f0 = arith.constant 0.0 : f32
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %wide = tensor.pad %tile low[0] high[1] {
    ^bb0(%k: index):
      tensor.yield %f0 : f32
    } : tensor<2xf32> to tensor<3xf32>
    %exp = linalg.exp ins(%wide : tensor<3xf32>) outs(%wide : tensor<3xf32>) -> tensor<3xf32> // culprit
    %new = tensor.extract_slice %exp[0] [2] [1] : tensor<3xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: own-tile-is-padded
// verdict: ok
func.func @main() -> tensor<4xf32> {
  %f0 = arith.constant 0.0 : f32
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %wide = tensor.pad %tile low[0] high[1] {
    ^bb0(%k: index):
      tensor.yield %f0 : f32
    } : tensor<2xf32> to tensor<3xf32>
    %exp = linalg.exp ins(%wide : tensor<3xf32>) outs(%wide : tensor<3xf32>) -> tensor<3xf32>
    %new = tensor.extract_slice %exp[0] [2] [1] : tensor<3xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: inner-forall-reads-the-wrong-tile
// verdict: fail race
func.func @main() -> tensor<4xf32> {
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %new = scf.forall (%k) in (2) shared_outs(%inner = %tile) -> tensor<2xf32> {
      %old = tensor.extract_slice %inner[%k] [1] [1] : tensor<2xf32> to tensor<1xf32>
      %twice = arith.addf %old, %old : tensor<1xf32> // culprit
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %twice into %inner[%k] [1] [1] : tensor<1xf32> into tensor<2xf32>
      }
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: inner-forall-reads-its-own-tile
// verdict: ok
func.func @main() -> tensor<4xf32> {
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %tile = tensor.extract_slice %out[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>
    %new = scf.forall (%k) in (2) shared_outs(%inner = %tile) -> tensor<2xf32> {
      %old = tensor.extract_slice %inner[%k] [1] [1] : tensor<2xf32> to tensor<1xf32>
      %twice = arith.addf %old, %old : tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %twice into %inner[%k] [1] [1] : tensor<1xf32> into tensor<2xf32>
      }
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: branches-choose-the-shared-output
// verdict: fail race
func.func @main() -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %first = arith.select %true, %out, %t : tensor<4xf32>
    %second = scf.if %true -> tensor<4xf32> {
      scf.yield %first : tensor<4xf32>
    } else {
      scf.yield %t : tensor<4xf32>
    }
    %x = tensor.extract %second[%c0] : tensor<4xf32> // culprit
    %new = tensor.splat %x : tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: branches-choose-another-tensor
// verdict: ok
func.func @main() -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %false = arith.constant false
  %t = arith.constant dense<1.0> : tensor<4xf32>
  %r = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %t) -> tensor<4xf32> {
    %first = arith.select %false, %out, %t : tensor<4xf32>
    %second = scf.if %true -> tensor<4xf32> {
      scf.yield %first : tensor<4xf32>
    } else {
      scf.yield %t : tensor<4xf32>
    }
    %x = tensor.extract %second[%c0] : tensor<4xf32>
    %new = tensor.splat %x : tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----
// case: neighbour-is-read-through-to-tensor
// verdict: fail race
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.alloca() : memref<4xf32>
  %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  scf.forall (%i) in (4) {
    %x = tensor.extract %t[%c0] : tensor<4xf32> // culprit
    memref.store %x, %m[%i] : memref<4xf32>
  }
  return
}

// -----
// case: own-element-is-read-through-to-tensor
// verdict: ok
func.func @main() {
  %m = memref.alloca() : memref<4xf32>
  %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  scf.forall (%i) in (4) {
    %x = tensor.extract %t[%i] : tensor<4xf32>
    memref.store %x, %m[%i] : memref<4xf32>
  }
  return
}

// -----
// case: neighbour-is-copied-by-concat
// verdict: fail race
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.alloca() : memref<4xf32>
  %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  scf.forall (%i) in (4) {
    %first = tensor.extract_slice %t[%i] [1] [1] : tensor<4xf32> to tensor<1xf32>
    %second = tensor.extract_slice %t[%c0] [1] [1] : tensor<4xf32> to tensor<1xf32>
    %both = tensor.concat dim(0) %first, %second : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32> // culprit
    %x = tensor.extract %both[%c0] : tensor<2xf32>
    memref.store %x, %m[%i] : memref<4xf32>
  }
  return
}

// -----
// case: own-element-is-copied-by-concat
// verdict: ok
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.alloca() : memref<4xf32>
  %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  scf.forall (%i) in (4) {
    %first = tensor.extract_slice %t[%i] [1] [1] : tensor<4xf32> to tensor<1xf32>
    %second = tensor.extract_slice %t[%i] [1] [1] : tensor<4xf32> to tensor<1xf32>
    %both = tensor.concat dim(0) %first, %second : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
    %x = tensor.extract %both[%c0] : tensor<2xf32>
    memref.store %x, %m[%i] : memref<4xf32>
  }
  return
}

// -----
// case: last-iteration-frees-what-another-wrote
// verdict: fail race
// says: it frees the buffer, which another iteration writes
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<f32>
  scf.forall (%i) in (2) {
    %writes = arith.cmpi eq, %i, %c0 : index
    scf.if %writes {
      memref.store %f1, %m[] : memref<f32>
    }
    %frees = arith.cmpi eq, %i, %c1 : index
    scf.if %frees {
      memref.dealloc %m : memref<f32> // culprit
    }
  }
  return
}

// -----
// case: last-iteration-frees-what-only-it-wrote
// verdict: ok
func.func @main() {
  %c1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<f32>
  scf.forall (%i) in (2) {
    %writes = arith.cmpi eq, %i, %c1 : index
    scf.if %writes {
      memref.store %f1, %m[] : memref<f32>
    }
    %frees = arith.cmpi eq, %i, %c1 : index
    scf.if %frees {
      memref.dealloc %m : memref<f32>
    }
  }
  return
}

// -----
// case: independent-loop-is-called-on-one-row
// verdict: fail race
func.func private @clear(%m: memref<2x2xf32>, %row: index) {
  %zero = arith.constant 0.0 : f32
  scf.forall (%j) in (2) {
    memref.store %zero, %m[%row, %j] : memref<2x2xf32> // culprit
  }
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.alloca() : memref<2x2xf32>
  scf.forall (%i) in (2) {
    func.call @clear(%m, %c0) : (memref<2x2xf32>, index) -> ()
  }
  return
}

// -----
// case: independent-loop-is-called-on-each-row
// verdict: ok
func.func private @clear(%m: memref<2x2xf32>, %row: index) {
  %zero = arith.constant 0.0 : f32
  scf.forall (%j) in (2) {
    memref.store %zero, %m[%row, %j] : memref<2x2xf32>
  }
  return
}
func.func @main() {
  %m = memref.alloca() : memref<2x2xf32>
  scf.forall (%i) in (2) {
    func.call @clear(%m, %i) : (memref<2x2xf32>, index) -> ()
  }
  return
}

// -----
// case: own-index-in-a-view-with-stride-zero
// verdict: fail race
func.func @main() {
  %c0 = arith.constant 0 : index
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<2xf32>
  %view = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [%c0] : memref<2xf32> to memref<2xf32, strided<[?]>>
  scf.forall (%i) in (2) {
    memref.store %f1, %view[%i] : memref<2xf32, strided<[?]>> // culprit
  }
  return
}

// -----
// case: own-index-in-a-view-with-stride-one
// verdict: ok
func.func @main() {
  %c1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<2xf32>
  %view = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [%c1] : memref<2xf32> to memref<2xf32, strided<[?]>>
  scf.forall (%i) in (2) {
    memref.store %f1, %view[%i] : memref<2xf32, strided<[?]>>
  }
  return
}

// -----
// case: own-indices-in-two-orders
// verdict: fail race
func.func @main() {
  %m = memref.alloca() : memref<2x2xf32>
  affine.parallel (%i, %j) = (0, 0) to (2, 2) {
    %x = affine.load %m[%j, %i] : memref<2x2xf32>
    affine.store %x, %m[%i, %j] : memref<2x2xf32> // culprit
  }
  return
}

// -----
// case: own-indices-in-one-order
// verdict: ok
func.func @main() {
  %m = memref.alloca() : memref<2x2xf32>
  affine.parallel (%i, %j) = (0, 0) to (2, 2) {
    %x = affine.load %m[%i, %j] : memref<2x2xf32>
    affine.store %x, %m[%i, %j] : memref<2x2xf32>
  }
  return
}
