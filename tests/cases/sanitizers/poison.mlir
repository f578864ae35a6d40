// case: placeholder-survives-empty-loop
// verdict: fail poison
// why: the loop does not run, so its poison initial value is returned
func.func private @last(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = ub.poison : index // culprit
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%last = %none) -> index {
    scf.yield %i : index
  }
  return %r : index
}
func.func @main() -> index {
  %c0 = arith.constant 0 : index
  %r = func.call @last(%c0) : (index) -> index
  return %r : index
}

// -----
// case: placeholder-replaced-by-loop
// verdict: ok
// why: the only iteration replaces the poison initial value
func.func private @last(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = ub.poison : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%last = %none) -> index {
    scf.yield %i : index
  }
  return %r : index
}
func.func @main() -> index {
  %c1 = arith.constant 1 : index
  %r = func.call @last(%c1) : (index) -> index
  return %r : index
}

// -----
// case: shift-lane-by-the-width
// verdict: fail poison
// why: lane 1 is shifted by 8 of 8 bits, and is printed
func.func private @shift(%x: vector<3xi8>, %n: vector<3xi8>) -> vector<3xi8> {
  %r = arith.shrsi %x, %n : vector<3xi8> // culprit
  return %r : vector<3xi8>
}
func.func @main() {
  %x = arith.constant dense<-128> : vector<3xi8>
  %n = arith.constant dense<[0, 8, 7]> : vector<3xi8>
  %r = func.call @shift(%x, %n) : (vector<3xi8>, vector<3xi8>) -> vector<3xi8>
  %lane = vector.extract %r[1] : i8 from vector<3xi8>
  vector.print %lane : i8
  return
}

// -----
// case: shift-other-lane-by-the-width
// verdict: ok
// why: only lane 1 is poison; lane 2, shifted by 7, is printed
func.func private @shift(%x: vector<3xi8>, %n: vector<3xi8>) -> vector<3xi8> {
  %r = arith.shrsi %x, %n : vector<3xi8>
  return %r : vector<3xi8>
}
func.func @main() {
  %x = arith.constant dense<-128> : vector<3xi8>
  %n = arith.constant dense<[0, 8, 7]> : vector<3xi8>
  %r = func.call @shift(%x, %n) : (vector<3xi8>, vector<3xi8>) -> vector<3xi8>
  %lane = vector.extract %r[2] : i8 from vector<3xi8>
  vector.print %lane : i8
  return
}

// -----
// case: signed-overflow-decides-branch
// verdict: fail poison
// why: the largest i32 plus 1 overflows under nsw, and the test for it branches
func.func private @wraps(%x: i32) -> i32 {
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %next = arith.addi %x, %k1 overflow<nsw> : i32 // culprit
  %wrapped = arith.cmpi slt, %next, %x : i32
  cf.cond_br %wrapped, ^yes, ^no
^yes:
  return %k1 : i32
^no:
  return %k0 : i32
}
func.func @main() {
  %k2147483647 = arith.constant 2147483647 : i32
  %r = func.call @wraps(%k2147483647) : (i32) -> i32
  return
}

// -----
// case: signed-overflow-under-nuw
// verdict: ok
// why: the same sum fits as an unsigned number
func.func private @wraps(%x: i32) -> i32 {
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %next = arith.addi %x, %k1 overflow<nuw> : i32
  %wrapped = arith.cmpi slt, %next, %x : i32
  cf.cond_br %wrapped, ^yes, ^no
^yes:
  return %k1 : i32
^no:
  return %k0 : i32
}
func.func @main() {
  %k2147483647 = arith.constant 2147483647 : i32
  %r = func.call @wraps(%k2147483647) : (i32) -> i32
  return
}

// -----
// case: inexact-trip-count
// verdict: fail poison
// why: -10 / -4 is not exact, and bounds a loop
func.func private @walk(%distance: i32, %stride: i32) {
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %trips = arith.divsi %distance, %stride exact : i32 // culprit
  scf.for %i = %k0 to %trips step %k1 : i32 {
    vector.print %k1 : i32
  }
  return
}
func.func @main() {
  %km4 = arith.constant -4 : i32
  %km10 = arith.constant -10 : i32
  func.call @walk(%km10, %km4) : (i32, i32) -> ()
  return
}

// -----
// case: exact-trip-count
// verdict: ok
// why: -12 / -4 is exact, although the unsigned remainder is not 0
func.func private @walk(%distance: i32, %stride: i32) {
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %trips = arith.divsi %distance, %stride exact : i32
  scf.for %i = %k0 to %trips step %k1 : i32 {
    vector.print %k1 : i32
  }
  return
}
func.func @main() {
  %km4 = arith.constant -4 : i32
  %km12 = arith.constant -12 : i32
  func.call @walk(%km12, %km4) : (i32, i32) -> ()
  return
}

// -----
// case: quantize-past-the-range
// verdict: fail poison
// why: 128.0 does not fit in i8
#id = affine_map<(i) -> (i)>
func.func private @quantize(%a: tensor<3xf32>) -> tensor<3xi8> {
  %empty = tensor.empty() : tensor<3xi8>
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%a : tensor<3xf32>) outs(%empty : tensor<3xi8>) {
  ^bb0(%x: f32, %unused: i8):
    %q = arith.fptosi %x : f32 to i8 // culprit
    linalg.yield %q : i8
  } -> tensor<3xi8>
  return %r : tensor<3xi8>
}
func.func @main() -> tensor<3xi8> {
  %a = arith.constant dense<[-128.9, 0.5, 128.0]> : tensor<3xf32>
  %r = func.call @quantize(%a) : (tensor<3xf32>) -> tensor<3xi8>
  return %r : tensor<3xi8>
}

// -----
// case: quantize-to-the-edges
// verdict: ok
// why: -128.9 and 127.9 round towards zero into i8
#id = affine_map<(i) -> (i)>
func.func private @quantize(%a: tensor<3xf32>) -> tensor<3xi8> {
  %empty = tensor.empty() : tensor<3xi8>
  %r = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%a : tensor<3xf32>) outs(%empty : tensor<3xi8>) {
  ^bb0(%x: f32, %unused: i8):
    %q = arith.fptosi %x : f32 to i8
    linalg.yield %q : i8
  } -> tensor<3xi8>
  return %r : tensor<3xi8>
}
func.func @main() -> tensor<3xi8> {
  %a = arith.constant dense<[-128.9, 0.5, 127.9]> : tensor<3xf32>
  %r = func.call @quantize(%a) : (tensor<3xf32>) -> tensor<3xi8>
  return %r : tensor<3xi8>
}

// -----
// case: infinite-operand-under-ninf
// verdict: fail poison
// why: a maximum that starts from -inf may not be marked ninf, though its result is finite
func.func private @larger(%a: f32, %b: f32) -> f32 {
  %r = arith.maximumf %a, %b fastmath<ninf> : f32 // culprit
  return %r : f32
}
func.func @main() {
  %f2 = arith.constant 2.0 : f32
  %ninf = arith.constant 0xFF800000 : f32
  %r = func.call @larger(%ninf, %f2) : (f32, f32) -> f32
  vector.print %r : f32
  return
}

// -----
// case: infinite-operand-under-nnan
// verdict: ok
// why: nnan says nothing of infinities
func.func private @larger(%a: f32, %b: f32) -> f32 {
  %r = arith.maximumf %a, %b fastmath<nnan> : f32
  return %r : f32
}
func.func @main() {
  %f2 = arith.constant 2.0 : f32
  %ninf = arith.constant 0xFF800000 : f32
  %r = func.call @larger(%ninf, %f2) : (f32, f32) -> f32
  vector.print %r : f32
  return
}

// -----
// case: nan-result-under-nnan
// verdict: fail poison
// why: inf - inf is NaN although neither operand is
func.func private @difference(%a: f32, %b: f32) -> f32 {
  %r = arith.subf %a, %b fastmath<nnan> : f32 // culprit
  return %r : f32
}
func.func @main() -> f32 {
  %inf = arith.constant 0x7F800000 : f32
  %r = func.call @difference(%inf, %inf) : (f32, f32) -> f32
  return %r : f32
}

// -----
// case: nan-result-under-other-flags
// verdict: ok
// why: without nnan or ninf a NaN is an ordinary value
func.func private @difference(%a: f32, %b: f32) -> f32 {
  %r = arith.subf %a, %b fastmath<reassoc,nsz,arcp,contract,afn> : f32
  return %r : f32
}
func.func @main() -> f32 {
  %inf = arith.constant 0x7F800000 : f32
  %r = func.call @difference(%inf, %inf) : (f32, f32) -> f32
  return %r : f32
}

// -----
// case: overflow-in-a-long-loop
// verdict: fail poison
// says: from 4611686018427387904 and 2: it overflows under nsw
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 70 : index
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %one) -> i64 {
    %next = arith.muli %x, %two overflow<nsw, nuw> : i64 // culprit
    scf.yield %next : i64
  }
  return %r : i64
}

// -----
// case: no-overflow-in-a-long-loop
// verdict: ok
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 62 : index
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %one) -> i64 {
    %next = arith.muli %x, %two overflow<nsw, nuw> : i64
    scf.yield %next : i64
  }
  return %r : i64
}

// -----
// case: sum-overflows-on-its-way
// verdict: fail poison
// says: from 100 and 28
func.func @main() -> tensor<i8> {
  %x = arith.constant dense<[100, 28, -100]> : tensor<3xi8>
  %zero = arith.constant dense<0> : tensor<i8>
  %r = linalg.reduce ins(%x : tensor<3xi8>) outs(%zero : tensor<i8>) dimensions = [0] (%a: i8, %acc: i8) {
    %sum = arith.addi %acc, %a overflow<nsw> : i8 // culprit
    linalg.yield %sum : i8
  }
  return %r : tensor<i8>
}

// -----
// case: sum-stays-in-range
// verdict: ok
func.func @main() -> tensor<i8> {
  %x = arith.constant dense<[100, 27, -100]> : tensor<3xi8>
  %zero = arith.constant dense<0> : tensor<i8>
  %r = linalg.reduce ins(%x : tensor<3xi8>) outs(%zero : tensor<i8>) dimensions = [0] (%a: i8, %acc: i8) {
    %sum = arith.addi %acc, %a overflow<nsw> : i8
    linalg.yield %sum : i8
  }
  return %r : tensor<i8>
}

// -----
// case: operands-of-the-element-that-is-seen
// verdict: fail poison
// says: from -1: it overflows under nuw
func.func @main() -> i16 {
  %at = arith.constant 2 : index
  %x = arith.constant dense<[70000, 65535, -1]> : tensor<3xi32>
  %y = arith.trunci %x overflow<nuw> : tensor<3xi32> to tensor<3xi16> // culprit
  %r = tensor.extract %y[%at] : tensor<3xi16>
  return %r : i16
}

// -----
// case: element-beside-two-overflows
// verdict: ok
func.func @main() -> i16 {
  %at = arith.constant 1 : index
  %x = arith.constant dense<[70000, 65535, -1]> : tensor<3xi32>
  %y = arith.trunci %x overflow<nuw> : tensor<3xi32> to tensor<3xi16>
  %r = tensor.extract %y[%at] : tensor<3xi16>
  return %r : i16
}

// -----
// case: negative-to-unsigned
// verdict: fail poison
func.func @main() -> i8 {
  %x = arith.constant -1.0 : f32
  %r = arith.fptoui %x : f32 to i8 // culprit
  return %r : i8
}

// -----
// case: fraction-to-unsigned
// verdict: ok
func.func @main() -> i8 {
  %x = arith.constant -0.9 : f32
  %r = arith.fptoui %x : f32 to i8
  return %r : i8
}

// -----
// case: exact-shift-drops-a-bit
// verdict: fail poison
// says: element [1] of result 0
func.func @main() -> tensor<2xi4> {
  %x = arith.constant dense<[-8, -3]> : tensor<2xi4>
  %n = arith.constant dense<1> : tensor<2xi4>
  %r = arith.shrui %x, %n exact : tensor<2xi4> // culprit
  return %r : tensor<2xi4>
}

// -----
// case: exact-shift-drops-zeros
// verdict: ok
func.func @main() -> tensor<2xi4> {
  %x = arith.constant dense<[-8, -2]> : tensor<2xi4>
  %n = arith.constant dense<1> : tensor<2xi4>
  %r = arith.shrui %x, %n exact : tensor<2xi4>
  return %r : tensor<2xi4>
}

// -----
// case: index-shifted-by-64
// verdict: fail poison
func.func @main() -> index {
  %one = index.constant 1
  %n = index.constant 64
  %r = index.shl %one, %n // culprit
  return %r : index
}

// -----
// case: index-shifted-by-63
// verdict: ok
func.func @main() -> index {
  %one = index.constant 1
  %n = index.constant 63
  %r = index.shl %one, %n
  return %r : index
}

// -----
// case: poison-switch
// verdict: fail poison
func.func @main() {
  %c0 = arith.constant 0 : index
  %p = ub.poison : index // culprit
  scf.index_switch %p
  default {
    scf.yield
  }
  return
}

// -----
// case: poison-beside-a-switch
// verdict: ok
func.func @main() {
  %c0 = arith.constant 0 : index
  %p = ub.poison : index
  scf.index_switch %c0
  default {
    scf.yield
  }
  return
}

// -----
// case: memref-is-filled
// verdict: fail poison
// says: is an address
func.func private @clear(%m: memref<?xf32>, %does: i1) {
  %zero = arith.constant 0.0 : f32
  scf.if %does {
    linalg.fill ins(%zero : f32) outs(%m : memref<?xf32>)
  }
  return
}
func.func @main() {
  %true = arith.constant true
  %none = ub.poison : memref<?xf32> // culprit
  func.call @clear(%none, %true) : (memref<?xf32>, i1) -> ()
  return
}

// -----
// case: memref-is-only-handed-on
// verdict: ok
func.func private @clear(%m: memref<?xf32>, %does: i1) {
  %zero = arith.constant 0.0 : f32
  scf.if %does {
    linalg.fill ins(%zero : f32) outs(%m : memref<?xf32>)
  }
  return
}
func.func @main() {
  %false = arith.constant false
  %none = ub.poison : memref<?xf32>
  func.call @clear(%none, %false) : (memref<?xf32>, i1) -> ()
  return
}

// -----
// case: mask-without-a-name
// verdict: fail poison
// says: elements of the mask
func.func @main() {
  %c0 = arith.constant 0 : index
  %f0 = arith.constant 0.0 : f32
  %m = memref.alloca() : memref<2xf32>
  %0 = ub.poison : vector<2xi1> // culprit
  %v = vector.mask %0 { vector.transfer_read %m[%c0], %f0 : memref<2xf32>, vector<2xf32> } : vector<2xi1> -> vector<2xf32>
  return
}

// -----
// case: constant-mask-without-a-name
// verdict: ok
func.func @main() {
  %c0 = arith.constant 0 : index
  %f0 = arith.constant 0.0 : f32
  %m = memref.alloca() : memref<2xf32>
  %0 = vector.constant_mask [1] : vector<2xi1>
  %v = vector.mask %0 { vector.transfer_read %m[%c0], %f0 : memref<2xf32>, vector<2xf32> } : vector<2xi1> -> vector<2xf32>
  return
}
