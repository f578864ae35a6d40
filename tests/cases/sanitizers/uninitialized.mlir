// case: matmul-without-fill
// verdict: fail uninitialized
// why: matmul adds to its outs, which nothing has written
func.func @main() -> tensor<2x2xf32> {
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %b = arith.constant dense<[[1.0, 0.0], [0.0, 1.0], [2.0, 2.0]]> : tensor<3x2xf32>
  %empty = tensor.empty() : tensor<2x2xf32> // culprit
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// -----
// case: matmul-with-fill
// verdict: ok
// why: the fill defines every element that matmul adds to
func.func @main() -> tensor<2x2xf32> {
  %f0 = arith.constant 0.0 : f32
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %b = arith.constant dense<[[1.0, 0.0], [0.0, 1.0], [2.0, 2.0]]> : tensor<3x2xf32>
  %empty = tensor.empty() : tensor<2x2xf32>
  %zeros = linalg.fill ins(%f0 : f32) outs(%empty : tensor<2x2xf32>) -> tensor<2x2xf32>
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>) outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// -----
// case: padding-leaks-into-slice
// verdict: fail uninitialized
// why: the slice takes 4 columns and only 3 were written; the result buffer is not to blame
func.func private @square(%a: tensor<2x3xf32>, %cols: index) -> tensor<2x?xf32> {
  %out = tensor.empty() : tensor<4x4xf32>
  %wide = tensor.empty() : tensor<4x4xf32> // culprit
  %padded = tensor.insert_slice %a into %wide[0, 0] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<4x4xf32>
  %squares = linalg.mul ins(%padded, %padded : tensor<4x4xf32>, tensor<4x4xf32>) outs(%out : tensor<4x4xf32>) -> tensor<4x4xf32>
  %valid = tensor.extract_slice %squares[0, 0] [2, %cols] [1, 1] : tensor<4x4xf32> to tensor<2x?xf32>
  return %valid : tensor<2x?xf32>
}
func.func @main() -> tensor<2x?xf32> {
  %c4 = arith.constant 4 : index
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %r = func.call @square(%a, %c4) : (tensor<2x3xf32>, index) -> tensor<2x?xf32>
  return %r : tensor<2x?xf32>
}

// -----
// case: padding-sliced-away
// verdict: ok
// why: the padding is squared with the rest, then dropped
func.func private @square(%a: tensor<2x3xf32>, %cols: index) -> tensor<2x?xf32> {
  %out = tensor.empty() : tensor<4x4xf32>
  %wide = tensor.empty() : tensor<4x4xf32>
  %padded = tensor.insert_slice %a into %wide[0, 0] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<4x4xf32>
  %squares = linalg.mul ins(%padded, %padded : tensor<4x4xf32>, tensor<4x4xf32>) outs(%out : tensor<4x4xf32>) -> tensor<4x4xf32>
  %valid = tensor.extract_slice %squares[0, 0] [2, %cols] [1, 1] : tensor<4x4xf32> to tensor<2x?xf32>
  return %valid : tensor<2x?xf32>
}
func.func @main() -> tensor<2x?xf32> {
  %c3 = arith.constant 3 : index
  %a = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %r = func.call @square(%a, %c3) : (tensor<2x3xf32>, index) -> tensor<2x?xf32>
  return %r : tensor<2x?xf32>
}

// -----
// case: padded-reduction-dimension
// verdict: fail uninitialized
// why: the unwritten column of the left operand is summed into every result, though times 0
func.func @main() -> tensor<2x2xf32> {
  %f0 = arith.constant 0.0 : f32
  %a = arith.constant dense<2.0> : tensor<3x2xf32>
  %b = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [0.0, 0.0]]> : tensor<3x2xf32>
  %wide = tensor.empty() : tensor<3x3xf32> // culprit
  %padded = tensor.insert_slice %a into %wide[0, 0] [3, 2] [1, 1] : tensor<3x2xf32> into tensor<3x3xf32>
  %empty = tensor.empty() : tensor<3x2xf32>
  %zeros = linalg.fill ins(%f0 : f32) outs(%empty : tensor<3x2xf32>) -> tensor<3x2xf32>
  %product = linalg.matmul ins(%padded, %b : tensor<3x3xf32>, tensor<3x2xf32>) outs(%zeros : tensor<3x2xf32>) -> tensor<3x2xf32>
  %r = tensor.extract_slice %product[0, 0] [2, 2] [1, 1] : tensor<3x2xf32> to tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// -----
// case: padded-parallel-dimension
// verdict: ok
// why: the unwritten row of the left operand reaches only the result row that is dropped
func.func @main() -> tensor<2x2xf32> {
  %f0 = arith.constant 0.0 : f32
  %a = arith.constant dense<2.0> : tensor<2x3xf32>
  %b = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [0.0, 0.0]]> : tensor<3x2xf32>
  %wide = tensor.empty() : tensor<3x3xf32>
  %padded = tensor.insert_slice %a into %wide[0, 0] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<3x3xf32>
  %empty = tensor.empty() : tensor<3x2xf32>
  %zeros = linalg.fill ins(%f0 : f32) outs(%empty : tensor<3x2xf32>) -> tensor<3x2xf32>
  %product = linalg.matmul ins(%padded, %b : tensor<3x3xf32>, tensor<3x2xf32>) outs(%zeros : tensor<3x2xf32>) -> tensor<3x2xf32>
  %r = tensor.extract_slice %product[0, 0] [2, 2] [1, 1] : tensor<3x2xf32> to tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// -----
// case: body-reads-one-of-two-outs
// verdict: fail uninitialized
// why: the second result, which is returned, adds to its empty outs
#id = affine_map<(i) -> (i)>
func.func @main() -> tensor<3xf32> {
  %a = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %unread = tensor.empty() : tensor<3xf32>
  %read = tensor.empty() : tensor<3xf32> // culprit
  %r:2 = linalg.generic {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}
      ins(%a : tensor<3xf32>) outs(%unread, %read : tensor<3xf32>, tensor<3xf32>) {
  ^bb0(%x: f32, %p: f32, %q: f32):
    %double = arith.addf %x, %x : f32
    %sum = arith.addf %x, %q : f32
    linalg.yield %double, %sum : f32, f32
  } -> (tensor<3xf32>, tensor<3xf32>)
  return %r#1 : tensor<3xf32>
}

// -----
// case: body-reads-only-the-dropped-outs
// verdict: ok
// why: the first result never reads its outs, and the second is dropped
#id = affine_map<(i) -> (i)>
func.func @main() -> tensor<3xf32> {
  %a = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %unread = tensor.empty() : tensor<3xf32>
  %read = tensor.empty() : tensor<3xf32>
  %r:2 = linalg.generic {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}
      ins(%a : tensor<3xf32>) outs(%unread, %read : tensor<3xf32>, tensor<3xf32>) {
  ^bb0(%x: f32, %p: f32, %q: f32):
    %double = arith.addf %x, %x : f32
    %sum = arith.addf %x, %q : f32
    linalg.yield %double, %sum : f32, f32
  } -> (tensor<3xf32>, tensor<3xf32>)
  return %r#0 : tensor<3xf32>
}

// -----
// case: select-skips-the-wrong-step
// verdict: fail uninitialized
// why: the accumulator is dropped at step 4, which never comes, instead of step 0
func.func private @sums(%a: tensor<2x4xi32>, %start: index) -> tensor<2xi32> {
  %empty = tensor.empty() : tensor<2xi32> // culprit
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<2x4xi32>) outs(%empty : tensor<2xi32>) {
  ^bb0(%x: i32, %acc: i32):
    %j = linalg.index 1 : index
    %first = arith.cmpi eq, %j, %start : index
    %sum = arith.addi %acc, %x : i32
    %next = arith.select %first, %x, %sum : i32
    linalg.yield %next : i32
  } -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @main() -> tensor<2xi32> {
  %c4 = arith.constant 4 : index
  %a = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
  %r = func.call @sums(%a, %c4) : (tensor<2x4xi32>, index) -> tensor<2xi32>
  return %r : tensor<2xi32>
}

// -----
// case: select-starts-the-reduction
// verdict: ok
// why: at step 0 select takes the input alone, so the empty accumulator is read but not used
func.func private @sums(%a: tensor<2x4xi32>, %start: index) -> tensor<2xi32> {
  %empty = tensor.empty() : tensor<2xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<2x4xi32>) outs(%empty : tensor<2xi32>) {
  ^bb0(%x: i32, %acc: i32):
    %j = linalg.index 1 : index
    %first = arith.cmpi eq, %j, %start : index
    %sum = arith.addi %acc, %x : i32
    %next = arith.select %first, %x, %sum : i32
    linalg.yield %next : i32
  } -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @main() -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %a = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
  %r = func.call @sums(%a, %c0) : (tensor<2x4xi32>, index) -> tensor<2xi32>
  return %r : tensor<2xi32>
}

// -----
// case: condition-of-a-returned-select
// verdict: fail uninitialized
// why: the result of a select depends on its condition
func.func private @pick(%a: i32, %b: i32) -> i32 {
  %cell = memref.alloca() : memref<i32> // culprit
  %flag = memref.load %cell[] : memref<i32>
  %set = arith.cmpi sgt, %flag, %a : i32
  %r = arith.select %set, %a, %b : i32
  return %r : i32
}
func.func @main() -> i32 {
  %k1 = arith.constant 1 : i32
  %k2 = arith.constant 2 : i32
  %r = func.call @pick(%k1, %k2) : (i32, i32) -> i32
  return %r : i32
}

// -----
// case: cleared-by-multiplying-with-zero
// verdict: fail uninitialized
// why: beta * c stays undefined when beta is 0
func.func private @scale(%c: memref<i32>, %beta: i32) {
  %old = memref.load %c[] : memref<i32>
  %new = arith.muli %old, %beta : i32
  memref.store %new, %c[] : memref<i32>
  return
}
func.func @main() -> i32 {
  %k0 = arith.constant 0 : i32
  %c = memref.alloca() : memref<i32> // culprit
  func.call @scale(%c, %k0) : (memref<i32>, i32) -> ()
  %r = memref.load %c[] : memref<i32>
  return %r : i32
}

// -----
// case: product-with-zero-overwritten
// verdict: ok
// why: the undefined product is stored, then replaced before anyone looks
func.func private @scale(%c: memref<i32>, %beta: i32) {
  %old = memref.load %c[] : memref<i32>
  %new = arith.muli %old, %beta : i32
  memref.store %new, %c[] : memref<i32>
  return
}
func.func @main() -> i32 {
  %k0 = arith.constant 0 : i32
  %c = memref.alloca() : memref<i32>
  func.call @scale(%c, %k0) : (memref<i32>, i32) -> ()
  memref.store %k0, %c[] : memref<i32>
  %r = memref.load %c[] : memref<i32>
  return %r : i32
}

// -----
// case: loop-bound-from-grown-part
// verdict: fail uninitialized
// why: element 2 is the first that realloc added
func.func private @count(%at: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %small = memref.alloc() : memref<2xindex>
  linalg.fill ins(%c3 : index) outs(%small : memref<2xindex>)
  %big = memref.realloc %small : memref<2xindex> to memref<4xindex> // culprit
  %n = memref.load %big[%at] : memref<4xindex>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> index {
    %next = arith.addi %s, %c1 : index
    scf.yield %next : index
  }
  memref.dealloc %big : memref<4xindex>
  return %r : index
}
func.func @main() {
  %c2 = arith.constant 2 : index
  %r = func.call @count(%c2) : (index) -> index
  return
}

// -----
// case: index-from-alloc-tensor-copy
// verdict: ok
// why: with copy, alloc_tensor has the elements of its operand
func.func private @lookup(%ids: tensor<2xindex>, %table: tensor<4xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %id = tensor.extract %ids[%c1] : tensor<2xindex>
  %at = arith.remui %id, %c4 : index
  %r = tensor.extract %table[%at] : tensor<4xf32>
  return %r : f32
}
func.func @main() {
  %table = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %known = arith.constant dense<[3, 6]> : tensor<2xindex>
  %ids = bufferization.alloc_tensor() copy(%known) : tensor<2xindex>
  %r = func.call @lookup(%ids, %table) : (tensor<2xindex>, tensor<4xf32>) -> f32
  return
}

// -----
// case: global-as-divisor
// verdict: fail uninitialized
// why: element 1 of the global was never set, and (with its low bit set) it divides
memref.global "private" @state : memref<2xi32> = uninitialized // culprit
func.func private @set_first(%v: i32) {
  %c0 = arith.constant 0 : index
  %state = memref.get_global @state : memref<2xi32>
  memref.store %v, %state[%c0] : memref<2xi32>
  return
}
func.func private @divide(%a: i32, %b: i32) -> i32 {
  %k1 = arith.constant 1 : i32
  %odd = arith.ori %b, %k1 : i32
  %r = arith.divui %a, %odd : i32
  return %r : i32
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k7 = arith.constant 7 : i32
  func.call @set_first(%k7) : (i32) -> ()
  %state = memref.get_global @state : memref<2xi32>
  %set = memref.load %state[%c0] : memref<2xi32>
  %unset = memref.load %state[%c1] : memref<2xi32>
  %r = func.call @divide(%set, %unset) : (i32, i32) -> i32
  return
}

// -----
// case: global-as-dividend
// verdict: ok
// why: element 0 was set through another get_global; an undefined dividend is no fault
memref.global "private" @state : memref<2xi32> = uninitialized
func.func private @set_first(%v: i32) {
  %c0 = arith.constant 0 : index
  %state = memref.get_global @state : memref<2xi32>
  memref.store %v, %state[%c0] : memref<2xi32>
  return
}
func.func private @divide(%a: i32, %b: i32) -> i32 {
  %k1 = arith.constant 1 : i32
  %odd = arith.ori %b, %k1 : i32
  %r = arith.divui %a, %odd : i32
  return %r : i32
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k7 = arith.constant 7 : i32
  func.call @set_first(%k7) : (i32) -> ()
  %state = memref.get_global @state : memref<2xi32>
  %set = memref.load %state[%c0] : memref<2xi32>
  %unset = memref.load %state[%c1] : memref<2xi32>
  %r = func.call @divide(%unset, %set) : (i32, i32) -> i32
  return
}

// -----
// case: copy-undefines-its-target
// verdict: fail uninitialized
// why: the copy replaces a filled element with one that was never written
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %f0 = arith.constant 0.0 : f32
  %f1 = arith.constant 1.0 : f32
  %from = memref.alloc() : memref<2xf32> // culprit
  %to = memref.alloc() : memref<2xf32>
  linalg.fill ins(%f0 : f32) outs(%to : memref<2xf32>)
  memref.store %f1, %from[%c0] : memref<2xf32>
  memref.copy %from, %to : memref<2xf32> to memref<2xf32>
  memref.dealloc %from : memref<2xf32>
  %x = memref.load %to[%c1] : memref<2xf32>
  vector.print %x : f32
  memref.dealloc %to : memref<2xf32>
  return
}

// -----
// case: swapped-an-even-number-of-times
// verdict: ok
// why: after 4 swaps the undefined value is back in the unused slot
func.func private @swap(%a: i32, %b: i32, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> (i32, i32) {
    scf.yield %y, %x : i32, i32
  }
  return %r#0 : i32
}
func.func @main() {
  %c4 = arith.constant 4 : index
  %k5 = arith.constant 5 : i32
  %k12345 = arith.constant 12345 : i32
  %cell = memref.alloca() : memref<i32>
  %junk = memref.load %cell[] : memref<i32>
  %r = func.call @swap(%k5, %junk, %c4) : (i32, i32, index) -> i32
  %fine = arith.cmpi ne, %r, %k12345 : i32
  cf.assert %fine, "unlucky"
  return
}

// -----
// case: strided-fills-hit-the-same-half
// verdict: fail uninitialized
// why: both calls fill the even elements, and the whole buffer is printed
func.func private @printMemrefF32(memref<*xf32>)
func.func private @fill_every_other(%m: memref<2x3xf32>, %from: index) {
  %f1 = arith.constant 1.0 : f32
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x3xf32> into memref<6xf32>
  %half = memref.subview %flat[%from] [3] [2] : memref<6xf32> to memref<3xf32, strided<[2], offset: ?>>
  linalg.fill ins(%f1 : f32) outs(%half : memref<3xf32, strided<[2], offset: ?>>)
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<2x3xf32> // culprit
  func.call @fill_every_other(%m, %c0) : (memref<2x3xf32>, index) -> ()
  func.call @fill_every_other(%m, %c0) : (memref<2x3xf32>, index) -> ()
  %any = memref.cast %m : memref<2x3xf32> to memref<*xf32>
  func.call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  memref.dealloc %m : memref<2x3xf32>
  return
}

// -----
// case: strided-fills-interleave
// verdict: ok
// why: one call fills the even elements and the other the odd, through a flattened view
func.func private @printMemrefF32(memref<*xf32>)
func.func private @fill_every_other(%m: memref<2x3xf32>, %from: index) {
  %f1 = arith.constant 1.0 : f32
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x3xf32> into memref<6xf32>
  %half = memref.subview %flat[%from] [3] [2] : memref<6xf32> to memref<3xf32, strided<[2], offset: ?>>
  linalg.fill ins(%f1 : f32) outs(%half : memref<3xf32, strided<[2], offset: ?>>)
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc() : memref<2x3xf32>
  func.call @fill_every_other(%m, %c0) : (memref<2x3xf32>, index) -> ()
  func.call @fill_every_other(%m, %c1) : (memref<2x3xf32>, index) -> ()
  %any = memref.cast %m : memref<2x3xf32> to memref<*xf32>
  func.call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  memref.dealloc %m : memref<2x3xf32>
  return
}

// -----
// case: size-from-an-element
// verdict: fail uninitialized
// why: the size of an allocation comes from an unwritten element
func.func private @scratch(%n: index) {
  %c0 = arith.constant 0 : index
  %c7 = arith.constant 7 : index
  %sizes = memref.alloc(%n) : memref<?xindex> // culprit
  %raw = memref.load %sizes[%c0] : memref<?xindex>
  %size = arith.andi %raw, %c7 : index
  %buffer = memref.alloc(%size) : memref<?xf32>
  memref.dealloc %buffer : memref<?xf32>
  memref.dealloc %sizes : memref<?xindex>
  return
}
func.func @main() {
  %c3 = arith.constant 3 : index
  func.call @scratch(%c3) : (index) -> ()
  return
}

// -----
// case: gather-avoids-unwritten-entries
// verdict: ok
// why: the ids pick only entries that come from the written row
#id = affine_map<(i) -> (i)>
func.func @main() -> tensor<3xf32> {
  %row = arith.constant dense<[[1.0, 2.0, 3.0]]> : tensor<1x3xf32>
  %ids = arith.constant dense<[5, 3, 1]> : tensor<3xindex>
  %blank = tensor.empty() : tensor<1x3xf32>
  %rows = tensor.concat dim(0) %blank, %row : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  %init = tensor.empty() : tensor<3x2xf32>
  %columns = linalg.transpose ins(%rows : tensor<2x3xf32>) outs(%init : tensor<3x2xf32>) permutation = [1, 0]
  %table = tensor.collapse_shape %columns [[0, 1]] : tensor<3x2xf32> into tensor<6xf32>
  %out = tensor.empty() : tensor<3xf32>
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%ids : tensor<3xindex>) outs(%out : tensor<3xf32>) {
  ^bb0(%at: index, %unused: f32):
    %x = tensor.extract %table[%at] : tensor<6xf32>
    linalg.yield %x : f32
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----
// case: allocation-sunk-into-loop
// verdict: fail uninitialized
// why: each iteration gets a new buffer, and only the first writes it
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %f1 = arith.constant 1.0 : f32
  scf.for %i = %c0 to %c2 step %c1 {
    %cell = memref.alloc() : memref<f32> // culprit
    %first = arith.cmpi eq, %i, %c0 : index
    scf.if %first {
      memref.store %f1, %cell[] : memref<f32>
    }
    %x = memref.load %cell[] : memref<f32>
    vector.print %x : f32
    memref.dealloc %cell : memref<f32>
  }
  return
}

// -----
// case: allocation-outside-loop
// verdict: ok
// why: the write of the first iteration is still there in the second
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %f1 = arith.constant 1.0 : f32
  %cell = memref.alloc() : memref<f32>
  scf.for %i = %c0 to %c2 step %c1 {
    %first = arith.cmpi eq, %i, %c0 : index
    scf.if %first {
      memref.store %f1, %cell[] : memref<f32>
    }
    %x = memref.load %cell[] : memref<f32>
    vector.print %x : f32
  }
  memref.dealloc %cell : memref<f32>
  return
}

// -----
// case: returned-view-one-too-far
// verdict: fail uninitialized
// why: the returned view covers elements 2 to 4, and 1 to 3 were written
!view = memref<3xf32, strided<[1], offset: ?>>
func.func @main() -> !view {
  %c2 = arith.constant 2 : index
  %f1 = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<6xf32> // culprit
  affine.for %i = 1 to 4 {
    affine.store %f1, %m[%i] : memref<6xf32>
  }
  %view = memref.subview %m[%c2] [3] [1] : memref<6xf32> to !view
  return %view : !view
}

// -----
// case: bytes-of-a-half-written-word
// verdict: fail uninitialized
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i16
  %arena = memref.alloca() : memref<8xi8> // culprit
  %halves = memref.view %arena[%c0][] : memref<8xi8> to memref<4xi16>
  memref.store %one, %halves[%c0] : memref<4xi16>
  memref.store %one, %halves[%c2] : memref<4xi16>
  %words = memref.view %arena[%c0][] : memref<8xi8> to memref<2xi32>
  %r = memref.load %words[%c0] : memref<2xi32>
  return %r : i32
}

// -----
// case: bytes-of-a-written-word
// verdict: ok
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i16
  %arena = memref.alloca() : memref<8xi8>
  %halves = memref.view %arena[%c0][] : memref<8xi8> to memref<4xi16>
  memref.store %one, %halves[%c0] : memref<4xi16>
  memref.store %one, %halves[%c1] : memref<4xi16>
  %words = memref.view %arena[%c0][] : memref<8xi8> to memref<2xi32>
  %r = memref.load %words[%c0] : memref<2xi32>
  return %r : i32
}

// -----
// case: bytes-past-a-filled-view
// verdict: fail uninitialized
// says: element [3] of result 0
func.func @main() -> memref<4xi8> {
  %c0 = arith.constant 0 : index
  %at = arith.constant 5 : index
  %one = arith.constant 1.0 : f32
  %arena = memref.alloc() : memref<16xi8> // culprit
  %floats = memref.view %arena[%c0][] : memref<16xi8> to memref<2xf32>
  linalg.fill ins(%one : f32) outs(%floats : memref<2xf32>)
  %bytes = memref.view %arena[%at][] : memref<16xi8> to memref<4xi8>
  return %bytes : memref<4xi8>
}

// -----
// case: bytes-of-a-filled-view
// verdict: ok
func.func @main() -> memref<4xi8> {
  %c0 = arith.constant 0 : index
  %at = arith.constant 4 : index
  %one = arith.constant 1.0 : f32
  %arena = memref.alloc() : memref<16xi8>
  %floats = memref.view %arena[%c0][] : memref<16xi8> to memref<2xf32>
  linalg.fill ins(%one : f32) outs(%floats : memref<2xf32>)
  %bytes = memref.view %arena[%at][] : memref<16xi8> to memref<4xi8>
  return %bytes : memref<4xi8>
}

// -----
// case: tensor-whose-buffer-is-partly-stored
// verdict: fail uninitialized
func.func @main() -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %t = bufferization.alloc_tensor() : tensor<2xf32> // culprit
  %m = bufferization.to_buffer %t : tensor<2xf32> to memref<2xf32>
  memref.store %one, %m[%c0] : memref<2xf32>
  memref.store %one, %m[%c0] : memref<2xf32>
  return %t : tensor<2xf32>
}

// -----
// case: tensor-whose-buffer-is-stored
// verdict: ok
func.func @main() -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %t = bufferization.alloc_tensor() : tensor<2xf32>
  %m = bufferization.to_buffer %t : tensor<2xf32> to memref<2xf32>
  memref.store %one, %m[%c0] : memref<2xf32>
  memref.store %one, %m[%c1] : memref<2xf32>
  return %t : tensor<2xf32>
}

// -----
// case: materialized-into-another-buffer
// verdict: fail uninitialized
func.func @main() -> memref<2xf32> {
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  %m = memref.alloc() : memref<2xf32> // culprit
  %other = memref.alloca() : memref<2xf32>
  %t = bufferization.to_tensor %other restrict writable : memref<2xf32> to tensor<2xf32>
  %r = bufferization.materialize_in_destination %ones in %t : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %m : memref<2xf32>
}

// -----
// case: materialized-into-the-returned-buffer
// verdict: ok
func.func @main() -> memref<2xf32> {
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  %m = memref.alloc() : memref<2xf32>
  %other = memref.alloca() : memref<2xf32>
  %t = bufferization.to_tensor %m restrict writable : memref<2xf32> to tensor<2xf32>
  %r = bufferization.materialize_in_destination %ones in %t : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %m : memref<2xf32>
}

// -----
// case: divisor-that-happens-to-be-zero
// verdict: fail uninitialized
// says: is a divisor
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %e = tensor.empty() : tensor<2xi32> // culprit
  %t = tensor.insert %seven into %e[%c0] : tensor<2xi32>
  %x = tensor.extract %t[%c1] : tensor<2xi32>
  %r = arith.divsi %seven, %x : i32
  return
}

// -----
// case: divisor-that-was-written
// verdict: ok
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %e = tensor.empty() : tensor<2xi32>
  %t = tensor.insert %seven into %e[%c0] : tensor<2xi32>
  %x = tensor.extract %t[%c0] : tensor<2xi32>
  %r = arith.divsi %seven, %x : i32
  return
}

// -----
// case: hoisted-check-of-a-divisor
// verdict: fail uninitialized
func.func private @divide(%n: index, %by: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  scf.for %i = %c0 to %n step %c1 {
    %r = arith.divui %seven, %by : i32
  }
  return
}
func.func @main() {
  %n = arith.constant 1 : index
  %cell = memref.alloca() : memref<i32> // culprit
  %x = memref.load %cell[] : memref<i32>
  func.call @divide(%n, %x) : (index, i32) -> ()
  return
}

// -----
// case: hoisted-check-in-a-loop-that-never-runs
// verdict: ok
func.func private @divide(%n: index, %by: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  scf.for %i = %c0 to %n step %c1 {
    %r = arith.divui %seven, %by : i32
  }
  return
}
func.func @main() {
  %n = arith.constant 0 : index
  %cell = memref.alloca() : memref<i32>
  %x = memref.load %cell[] : memref<i32>
  func.call @divide(%n, %x) : (index, i32) -> ()
  return
}

// -----
// case: index-in-a-body
// verdict: fail uninitialized
// says: at d0 = 2
#id = affine_map<(i) -> (i)>
func.func @main() -> tensor<3xf32> {
  %limit = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %table = arith.constant dense<1.0> : tensor<4xf32>
  %known = arith.constant dense<[3, 1]> : tensor<2xindex>
  %blank = tensor.empty() : tensor<3xindex> // culprit
  %ids = tensor.insert_slice %known into %blank[0] [2] [1] : tensor<2xindex> into tensor<3xindex>
  %out = tensor.empty() : tensor<3xf32>
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%ids : tensor<3xindex>) outs(%out : tensor<3xf32>) {
  ^bb0(%at: index, %unused: f32):
    %i = linalg.index 0 : index
    %inside = arith.cmpi ult, %i, %limit : index
    %y = scf.if %inside -> f32 {
      %x = tensor.extract %table[%at] : tensor<4xf32>
      scf.yield %x : f32
    } else {
      scf.yield %zero : f32
    }
    linalg.yield %y : f32
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----
// case: index-in-a-branch-not-taken
// verdict: ok
#id = affine_map<(i) -> (i)>
func.func @main() -> tensor<3xf32> {
  %limit = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %table = arith.constant dense<1.0> : tensor<4xf32>
  %known = arith.constant dense<[3, 1]> : tensor<2xindex>
  %blank = tensor.empty() : tensor<3xindex>
  %ids = tensor.insert_slice %known into %blank[0] [2] [1] : tensor<2xindex> into tensor<3xindex>
  %out = tensor.empty() : tensor<3xf32>
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%ids : tensor<3xindex>) outs(%out : tensor<3xf32>) {
  ^bb0(%at: index, %unused: f32):
    %i = linalg.index 0 : index
    %inside = arith.cmpi ult, %i, %limit : index
    %y = scf.if %inside -> f32 {
      %x = tensor.extract %table[%at] : tensor<4xf32>
      scf.yield %x : f32
    } else {
      scf.yield %zero : f32
    }
    linalg.yield %y : f32
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----
// case: window-reaches-the-padding
// verdict: fail uninitialized
func.func @main() -> f32 {
  %at = arith.constant 3 : index
  %known = arith.constant dense<1.0> : tensor<5xf32>
  %weights = arith.constant dense<2.0> : tensor<3xf32>
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %blank = tensor.empty() : tensor<6xf32> // culprit
  %x = tensor.insert_slice %known into %blank[0] [5] [1] : tensor<5xf32> into tensor<6xf32>
  %y = linalg.conv_1d ins(%x, %weights : tensor<6xf32>, tensor<3xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.extract %y[%at] : tensor<4xf32>
  return %r : f32
}

// -----
// case: window-stops-short-of-the-padding
// verdict: ok
func.func @main() -> f32 {
  %at = arith.constant 2 : index
  %known = arith.constant dense<1.0> : tensor<5xf32>
  %weights = arith.constant dense<2.0> : tensor<3xf32>
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %blank = tensor.empty() : tensor<6xf32>
  %x = tensor.insert_slice %known into %blank[0] [5] [1] : tensor<5xf32> into tensor<6xf32>
  %y = linalg.conv_1d ins(%x, %weights : tensor<6xf32>, tensor<3xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.extract %y[%at] : tensor<4xf32>
  return %r : f32
}

// -----
// case: argmax-of-the-row-with-a-hole
// verdict: fail uninitialized
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main() -> index {
  %at = arith.constant 1 : index
  %known = arith.constant dense<[[1.0, 5.0, 2.0], [3.0, 1.0, 9.0]]> : tensor<2x3xf32>
  %hole = tensor.empty() : tensor<1x1xf32> // culprit
  %x = tensor.insert_slice %hole into %known[1, 0] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<2x3xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %none = tensor.empty() : tensor<2xindex>
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<2x3xf32>) outs(%lowest, %none : tensor<2xf32>, tensor<2xindex>) {
  ^bb0(%a: f32, %best: f32, %where: index):
    %j = linalg.index 1 : index
    %max = arith.maximumf %a, %best : f32
    %better = arith.cmpf ogt, %a, %best : f32
    %next = arith.select %better, %j, %where : index
    linalg.yield %max, %next : f32, index
  } -> (tensor<2xf32>, tensor<2xindex>)
  %index = tensor.extract %r#1[%at] : tensor<2xindex>
  return %index : index
}

// -----
// case: argmax-of-the-full-row
// verdict: ok
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main() -> index {
  %at = arith.constant 0 : index
  %known = arith.constant dense<[[1.0, 5.0, 2.0], [3.0, 1.0, 9.0]]> : tensor<2x3xf32>
  %hole = tensor.empty() : tensor<1x1xf32>
  %x = tensor.insert_slice %hole into %known[1, 0] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<2x3xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %none = tensor.empty() : tensor<2xindex>
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<2x3xf32>) outs(%lowest, %none : tensor<2xf32>, tensor<2xindex>) {
  ^bb0(%a: f32, %best: f32, %where: index):
    %j = linalg.index 1 : index
    %max = arith.maximumf %a, %best : f32
    %better = arith.cmpf ogt, %a, %best : f32
    %next = arith.select %better, %j, %where : index
    linalg.yield %max, %next : f32, index
  } -> (tensor<2xf32>, tensor<2xindex>)
  %index = tensor.extract %r#1[%at] : tensor<2xindex>
  return %index : index
}

// -----
// case: swept-reduction-of-a-hole
// verdict: fail uninitialized
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main() -> f32 {
  %at = arith.constant 7 : index
  %known = arith.constant dense<1.0> : tensor<80x3xf32>
  %hole = tensor.empty() : tensor<1x1xf32> // culprit
  %x = tensor.insert_slice %hole into %known[7, 1] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<80x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<80xf32>
  %y = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<80x3xf32>) outs(%zeros : tensor<80xf32>) {
  ^bb0(%a: f32, %acc: f32):
    %scaled = arith.mulf %acc, %a : f32
    %next = arith.subf %scaled, %a : f32
    linalg.yield %next : f32
  } -> tensor<80xf32>
  %r = tensor.extract %y[%at] : tensor<80xf32>
  return %r : f32
}

// -----
// case: swept-reduction-beside-a-hole
// verdict: ok
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main() -> f32 {
  %at = arith.constant 8 : index
  %known = arith.constant dense<1.0> : tensor<80x3xf32>
  %hole = tensor.empty() : tensor<1x1xf32>
  %x = tensor.insert_slice %hole into %known[7, 1] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<80x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<80xf32>
  %y = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<80x3xf32>) outs(%zeros : tensor<80xf32>) {
  ^bb0(%a: f32, %acc: f32):
    %scaled = arith.mulf %acc, %a : f32
    %next = arith.subf %scaled, %a : f32
    linalg.yield %next : f32
  } -> tensor<80xf32>
  %r = tensor.extract %y[%at] : tensor<80xf32>
  return %r : f32
}

// -----
// case: fused-reduction-of-a-hole
// verdict: fail uninitialized
func.func @main() -> f32 {
  %c1 = arith.constant 1 : index
  %at = arith.constant 1 : index
  %a = arith.constant dense<1.0> : tensor<2x3xf32>
  %hole = tensor.empty() : tensor<1x1xf32> // culprit
  %x = tensor.insert_slice %hole into %a[1, 2] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%x, %a : tensor<2x3xf32>, tensor<2x3xf32>) outs(%zeros : tensor<2x2xf32>) {
  ^bb0(%p: f32, %q: f32, %acc: f32):
    %gap = arith.subf %p, %q : f32
    %next = arith.maximumf %acc, %gap : f32
    linalg.yield %next : f32
  } -> tensor<2x2xf32>
  %r = tensor.extract %y[%at, %c1] : tensor<2x2xf32>
  return %r : f32
}

// -----
// case: fused-reduction-beside-a-hole
// verdict: ok
func.func @main() -> f32 {
  %c1 = arith.constant 1 : index
  %at = arith.constant 0 : index
  %a = arith.constant dense<1.0> : tensor<2x3xf32>
  %hole = tensor.empty() : tensor<1x1xf32>
  %x = tensor.insert_slice %hole into %a[1, 2] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%x, %a : tensor<2x3xf32>, tensor<2x3xf32>) outs(%zeros : tensor<2x2xf32>) {
  ^bb0(%p: f32, %q: f32, %acc: f32):
    %gap = arith.subf %p, %q : f32
    %next = arith.maximumf %acc, %gap : f32
    linalg.yield %next : f32
  } -> tensor<2x2xf32>
  %r = tensor.extract %y[%at, %c1] : tensor<2x2xf32>
  return %r : f32
}

// -----
// case: packed-with-undefined-padding
// verdict: fail uninitialized
func.func @main() -> tensor<?xf32> {
  %n = arith.constant 4 : index
  %x = arith.constant dense<1.0> : tensor<3xf32>
  %cell = memref.alloca() : memref<f32> // culprit
  %junk = memref.load %cell[] : memref<f32>
  %tiles = tensor.empty() : tensor<2x2xf32>
  %packed = linalg.pack %x padding_value(%junk : f32) inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<3xf32> -> tensor<2x2xf32>
  %out = tensor.empty(%n) : tensor<?xf32>
  %r = linalg.unpack %packed inner_dims_pos = [0] inner_tiles = [2] into %out : tensor<2x2xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----
// case: packed-and-unpacked
// verdict: ok
func.func @main() -> tensor<?xf32> {
  %n = arith.constant 3 : index
  %x = arith.constant dense<1.0> : tensor<3xf32>
  %cell = memref.alloca() : memref<f32>
  %junk = memref.load %cell[] : memref<f32>
  %tiles = tensor.empty() : tensor<2x2xf32>
  %packed = linalg.pack %x padding_value(%junk : f32) inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<3xf32> -> tensor<2x2xf32>
  %out = tensor.empty(%n) : tensor<?xf32>
  %r = linalg.unpack %packed inner_dims_pos = [0] inner_tiles = [2] into %out : tensor<2x2xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----
// case: softmax-along-a-hole
// verdict: fail uninitialized
func.func @main() -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = arith.constant dense<1.0> : tensor<2x2xf32>
  %hole = tensor.empty() : tensor<1x1xf32> // culprit
  %x = tensor.insert_slice %hole into %a[0, 0] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<2x2xf32>
  %out = tensor.empty() : tensor<2x2xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x2xf32>) outs(%out : tensor<2x2xf32>) -> tensor<2x2xf32>
  %r = tensor.extract %y[%c0, %c1] : tensor<2x2xf32>
  return %r : f32
}

// -----
// case: softmax-across-a-hole
// verdict: ok
func.func @main() -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = arith.constant dense<1.0> : tensor<2x2xf32>
  %hole = tensor.empty() : tensor<1x1xf32>
  %x = tensor.insert_slice %hole into %a[0, 0] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<2x2xf32>
  %out = tensor.empty() : tensor<2x2xf32>
  %y = linalg.softmax dimension(0) ins(%x : tensor<2x2xf32>) outs(%out : tensor<2x2xf32>) -> tensor<2x2xf32>
  %r = tensor.extract %y[%c0, %c1] : tensor<2x2xf32>
  return %r : f32
}

// -----
// case: while-loop-tests-it
// verdict: fail uninitialized
// says: decides the control flow
func.func @main() -> i32 {
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %k3 = arith.constant 3 : i32
  %cell = memref.alloca() : memref<i32> // culprit
  %junk = memref.load %cell[] : memref<i32>
  %r:2 = scf.while (%i = %k0, %j = %junk) : (i32, i32) -> (i32, i32) {
    %go = arith.cmpi slt, %i, %k3 : i32
    scf.condition(%go) %i, %j : i32, i32
  } do {
  ^bb0(%a: i32, %b: i32):
    %step = arith.maxsi %b, %k1 : i32
    %next = arith.addi %a, %step : i32
    scf.yield %next, %b : i32, i32
  }
  return %r#0 : i32
}

// -----
// case: while-loop-only-carries-it
// verdict: ok
func.func @main() -> i32 {
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %k3 = arith.constant 3 : i32
  %cell = memref.alloca() : memref<i32>
  %junk = memref.load %cell[] : memref<i32>
  %r:2 = scf.while (%i = %k0, %j = %junk) : (i32, i32) -> (i32, i32) {
    %go = arith.cmpi slt, %i, %k3 : i32
    scf.condition(%go) %i, %j : i32, i32
  } do {
  ^bb0(%a: i32, %b: i32):
    %next = arith.addi %a, %k1 : i32
    scf.yield %next, %b : i32, i32
  }
  return %r#0 : i32
}

// -----
// case: block-argument-from-the-unwritten-side
// verdict: fail uninitialized
func.func private @pick(%first: i1) -> tensor<2xf32> {
  %e = tensor.empty() : tensor<2xf32> // culprit
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  cf.cond_br %first, ^end(%e : tensor<2xf32>), ^end(%ones : tensor<2xf32>)
^end(%r: tensor<2xf32>):
  return %r : tensor<2xf32>
}
func.func @main() -> tensor<2xf32> {
  %first = arith.constant true
  %f = func.constant @pick : (i1) -> tensor<2xf32>
  %r = func.call_indirect %f(%first) : (i1) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: block-argument-from-the-written-side
// verdict: ok
func.func private @pick(%first: i1) -> tensor<2xf32> {
  %e = tensor.empty() : tensor<2xf32>
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  cf.cond_br %first, ^end(%e : tensor<2xf32>), ^end(%ones : tensor<2xf32>)
^end(%r: tensor<2xf32>):
  return %r : tensor<2xf32>
}
func.func @main() -> tensor<2xf32> {
  %first = arith.constant false
  %f = func.constant @pick : (i1) -> tensor<2xf32>
  %r = func.call_indirect %f(%first) : (i1) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: older-version-of-an-updated-tensor
// verdict: fail uninitialized
func.func private @set(%t: tensor<1xf32>) -> tensor<1xf32> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %r = tensor.insert %one into %t[%c0] : tensor<1xf32>
  return %r : tensor<1xf32>
}
func.func @main() -> tensor<1xf32> {
  %e = tensor.empty() : tensor<1xf32> // culprit
  %old = arith.addf %e, %e : tensor<1xf32>
  %new = func.call @set(%old) : (tensor<1xf32>) -> tensor<1xf32>
  return %old : tensor<1xf32>
}

// -----
// case: newer-version-of-an-updated-tensor
// verdict: ok
func.func private @set(%t: tensor<1xf32>) -> tensor<1xf32> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %r = tensor.insert %one into %t[%c0] : tensor<1xf32>
  return %r : tensor<1xf32>
}
func.func @main() -> tensor<1xf32> {
  %e = tensor.empty() : tensor<1xf32>
  %old = arith.addf %e, %e : tensor<1xf32>
  %new = func.call @set(%old) : (tensor<1xf32>) -> tensor<1xf32>
  return %new : tensor<1xf32>
}

// -----
// case: through-the-c-library
// verdict: fail uninitialized
func.func private @tanhf(f32) -> f32
func.func @main() -> f32 {
  %one = arith.constant 1.0 : f32
  %cell = memref.alloca() : memref<f32> // culprit
  %junk = memref.load %cell[] : memref<f32>
  %r = func.call @tanhf(%junk) : (f32) -> f32
  return %r : f32
}

// -----
// case: past-the-c-library
// verdict: ok
func.func private @tanhf(f32) -> f32
func.func @main() -> f32 {
  %one = arith.constant 1.0 : f32
  %cell = memref.alloca() : memref<f32>
  %junk = memref.load %cell[] : memref<f32>
  %r = func.call @tanhf(%one) : (f32) -> f32
  return %r : f32
}

// -----
// case: parallel-reduction-over-a-hole
// verdict: fail uninitialized
func.func @main() -> f32 {
  %one = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<4xf32> // culprit
  affine.for %i = 0 to 3 {
    affine.store %one, %m[%i] : memref<4xf32>
  }
  %r = affine.parallel (%i) = (0) to (4) reduce ("addf") -> f32 {
    %x = affine.load %m[%i] : memref<4xf32>
    affine.yield %x : f32
  }
  return %r : f32
}

// -----
// case: parallel-reduction-short-of-a-hole
// verdict: ok
func.func @main() -> f32 {
  %one = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<4xf32>
  affine.for %i = 0 to 3 {
    affine.store %one, %m[%i] : memref<4xf32>
  }
  %r = affine.parallel (%i) = (0) to (3) reduce ("addf") -> f32 {
    %x = affine.load %m[%i] : memref<4xf32>
    affine.yield %x : f32
  }
  return %r : f32
}

// -----
// case: scatter-leaves-a-hole
// verdict: fail uninitialized
// says: element [0] of result 0
func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<1.0> : tensor<1x1xf32>
  %at = arith.constant dense<[[1]]> : tensor<1x1xindex>
  %e = tensor.empty() : tensor<2xf32> // culprit
  %r = tensor.scatter %x into %e[%at] scatter_dims([0]) unique : (tensor<1x1xf32>, tensor<2xf32>, tensor<1x1xindex>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: scatter-fills-all
// verdict: ok
func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<1.0> : tensor<2x1xf32>
  %at = arith.constant dense<[[1], [0]]> : tensor<2x1xindex>
  %e = tensor.empty() : tensor<2xf32>
  %r = tensor.scatter %x into %e[%at] scatter_dims([0]) unique : (tensor<2x1xf32>, tensor<2xf32>, tensor<2x1xindex>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: chooses-the-buffer-of-a-store
// verdict: fail uninitialized
// says: is an address: %view
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %flag = memref.alloca() : memref<i1> // culprit
  %a = memref.alloca() : memref<2xf32>
  %b = memref.alloca() : memref<2xf32>
  %junk = memref.load %flag[] : memref<i1>
  %chosen = arith.select %junk, %a, %b : memref<2xf32>
  %view = memref.subview %chosen[0] [1] [1] : memref<2xf32> to memref<1xf32, strided<[1]>>
  scf.for %i = %c0 to %c1 step %c1 {
    memref.store %f1, %view[%i] : memref<1xf32, strided<[1]>>
  }
  return
}

// -----
// case: chooses-a-buffer-that-is-not-used
// verdict: ok
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %f1 = arith.constant 1.0 : f32
  %flag = memref.alloca() : memref<i1>
  %a = memref.alloca() : memref<2xf32>
  %b = memref.alloca() : memref<2xf32>
  %junk = memref.load %flag[] : memref<i1>
  %chosen = arith.select %junk, %a, %b : memref<2xf32>
  %view = memref.subview %chosen[0] [1] [1] : memref<2xf32> to memref<1xf32, strided<[1]>>
  scf.for %i = %c0 to %c0 step %c1 {
    memref.store %f1, %view[%i] : memref<1xf32, strided<[1]>>
  }
  return
}

// -----
// case: divisor-of-a-named-op
// verdict: fail uninitialized
// says: is a divisor
func.func @main() {
  %ones = arith.constant dense<1> : tensor<2xi32>
  %junk = tensor.empty() : tensor<2xi32> // culprit
  %r = linalg.div ins(%ones, %junk : tensor<2xi32>, tensor<2xi32>) outs(%junk : tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----
// case: dividend-of-a-named-op
// verdict: ok
func.func @main() {
  %ones = arith.constant dense<1> : tensor<2xi32>
  %junk = tensor.empty() : tensor<2xi32>
  %r = linalg.div ins(%junk, %ones : tensor<2xi32>, tensor<2xi32>) outs(%junk : tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----
// case: index-in-a-body-whose-result-is-unused
// verdict: fail uninitialized
// says: is an index
func.func @main() {
  %c1 = arith.constant 1 : index
  %known = arith.constant dense<1> : tensor<2xindex>
  %junk = tensor.empty() : tensor<2xindex> // culprit
  %r = linalg.map ins(%junk : tensor<2xindex>) outs(%junk : tensor<2xindex>) (%id: index, %old: index) {
    %at = arith.andi %id, %c1 : index
    %x = tensor.extract %junk[%at] : tensor<2xindex>
    linalg.yield %x : index
  }
  return
}

// -----
// case: value-in-a-body-whose-result-is-unused
// verdict: ok
func.func @main() {
  %c1 = arith.constant 1 : index
  %known = arith.constant dense<1> : tensor<2xindex>
  %junk = tensor.empty() : tensor<2xindex>
  %r = linalg.map ins(%known : tensor<2xindex>) outs(%junk : tensor<2xindex>) (%id: index, %old: index) {
    %at = arith.andi %id, %c1 : index
    %x = tensor.extract %junk[%at] : tensor<2xindex>
    linalg.yield %x : index
  }
  return
}
