// case: softmax-of-fully-masked-row
// verdict: fail nan
// why: the maximum of the row is -inf, and -inf - -inf is NaN; exp and the division only pass it on
func.func private @softmax(%x: tensor<3xf32>) -> tensor<3xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<f32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %empty = tensor.empty() : tensor<3xf32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<3xf32>) outs(%lowest : tensor<f32>) dimensions = [0]
  %maxes = linalg.broadcast ins(%max : tensor<f32>) outs(%empty : tensor<3xf32>) dimensions = [0]
  %shifted = arith.subf %x, %maxes : tensor<3xf32> // culprit
  %exps = math.exp %shifted : tensor<3xf32>
  %sum = linalg.reduce { arith.addf } ins(%exps : tensor<3xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %sums = linalg.broadcast ins(%sum : tensor<f32>) outs(%empty : tensor<3xf32>) dimensions = [0]
  %r = arith.divf %exps, %sums : tensor<3xf32>
  return %r : tensor<3xf32>
}
func.func @main() -> tensor<3xf32> {
  %x = arith.constant dense<[0xFF800000, 0xFF800000, 0xFF800000]> : tensor<3xf32>
  %r = func.call @softmax(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----
// case: softmax-of-partly-masked-row
// verdict: ok
// why: one finite score makes the maximum finite, and exp(-inf) is 0
func.func private @softmax(%x: tensor<3xf32>) -> tensor<3xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<f32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %empty = tensor.empty() : tensor<3xf32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<3xf32>) outs(%lowest : tensor<f32>) dimensions = [0]
  %maxes = linalg.broadcast ins(%max : tensor<f32>) outs(%empty : tensor<3xf32>) dimensions = [0]
  %shifted = arith.subf %x, %maxes : tensor<3xf32>
  %exps = math.exp %shifted : tensor<3xf32>
  %sum = linalg.reduce { arith.addf } ins(%exps : tensor<3xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %sums = linalg.broadcast ins(%sum : tensor<f32>) outs(%empty : tensor<3xf32>) dimensions = [0]
  %r = arith.divf %exps, %sums : tensor<3xf32>
  return %r : tensor<3xf32>
}
func.func @main() -> tensor<3xf32> {
  %x = arith.constant dense<[0xFF800000, 2.0, 0xFF800000]> : tensor<3xf32>
  %r = func.call @softmax(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// -----
// case: root-of-a-negative-variance
// verdict: fail nan
// why: rounding left the variance just below 0
func.func private @scale(%variance: f32) -> f32 {
  %f1 = arith.constant 1.0 : f32
  %deviation = math.sqrt %variance : f32 // culprit
  %r = arith.divf %f1, %deviation : f32
  return %r : f32
}
func.func @main() -> f32 {
  %variance = arith.constant -1.0e-9 : f32
  %r = func.call @scale(%variance) : (f32) -> f32
  return %r : f32
}

// -----
// case: root-of-negative-zero
// verdict: ok
// why: sqrt(-0) is -0, and 1 / -0 is -inf, not NaN
func.func private @scale(%variance: f32) -> f32 {
  %f1 = arith.constant 1.0 : f32
  %deviation = math.sqrt %variance : f32
  %r = arith.divf %f1, %deviation : f32
  return %r : f32
}
func.func @main() -> f32 {
  %variance = arith.constant -0.0 : f32
  %r = func.call @scale(%variance) : (f32) -> f32
  return %r : f32
}

// -----
// case: new-nan-beside-an-old-one
// verdict: fail nan
// why: element 0 only passes a NaN on, but element 1 is 0 / 0
func.func private @means(%sums: tensor<2xf32>, %counts: tensor<2xf32>) -> tensor<2xf32> {
  %r = arith.divf %sums, %counts : tensor<2xf32> // culprit
  return %r : tensor<2xf32>
}
func.func @main() -> tensor<2xf32> {
  %sums = arith.constant dense<[0x7FC00000, 0.0]> : tensor<2xf32>
  %counts = arith.constant dense<[3.0, 0.0]> : tensor<2xf32>
  %r = func.call @means(%sums, %counts) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: old-nan-passed-on
// verdict: ok
// why: the only NaN was given as a constant, and 1 / 0 is inf
func.func private @means(%sums: tensor<2xf32>, %counts: tensor<2xf32>) -> tensor<2xf32> {
  %r = arith.divf %sums, %counts : tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @main() -> tensor<2xf32> {
  %sums = arith.constant dense<[0x7FC00000, 1.0]> : tensor<2xf32>
  %counts = arith.constant dense<[3.0, 0.0]> : tensor<2xf32>
  %r = func.call @means(%sums, %counts) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: made-late-in-a-loop-in-place
// verdict: fail nan
// says: from -1
// says: %turn = 3
func.func @main() {
  %one = arith.constant 1.0 : f32
  %three = arith.constant 3.0 : f32
  %m = memref.alloca() : memref<40xf32>
  linalg.fill ins(%three : f32) outs(%m : memref<40xf32>)
  affine.for %turn = 0 to 9 {
    affine.for %i = 0 to 40 {
      %x = affine.load %m[%i] : memref<40xf32>
      %less = arith.subf %x, %one : f32
      %root = math.sqrt %less : f32 // culprit
      affine.store %less, %m[%i] : memref<40xf32>
    }
  }
  return
}

// -----
// case: avoided-in-a-loop-in-place
// verdict: ok
func.func @main() {
  %one = arith.constant 1.0 : f32
  %three = arith.constant 3.0 : f32
  %m = memref.alloca() : memref<40xf32>
  linalg.fill ins(%three : f32) outs(%m : memref<40xf32>)
  affine.for %turn = 0 to 3 {
    affine.for %i = 0 to 40 {
      %x = affine.load %m[%i] : memref<40xf32>
      %less = arith.subf %x, %one : f32
      %root = math.sqrt %less : f32
      affine.store %less, %m[%i] : memref<40xf32>
    }
  }
  return
}

// -----
// case: infinities-cancel-in-a-matmul
// verdict: fail nan
// says: from -inf and inf
// says: d0 = 1, d1 = 0, d2 = 1
func.func @main() {
  %a = arith.constant dense<[[0x7FC00000, 1.0], [0x7F800000, 0xFF800000]]> : tensor<2x2xf32>
  %b = arith.constant dense<1.0> : tensor<2x2xf32>
  %r = linalg.matmul ins(%a, %b : tensor<2x2xf32>, tensor<2x2xf32>) outs(%b : tensor<2x2xf32>) -> tensor<2x2xf32> // culprit
  return
}

// -----
// case: infinities-agree-in-a-matmul
// verdict: ok
func.func @main() {
  %a = arith.constant dense<[[0x7FC00000, 1.0], [0x7F800000, 0x7F800000]]> : tensor<2x2xf32>
  %b = arith.constant dense<1.0> : tensor<2x2xf32>
  %r = linalg.matmul ins(%a, %b : tensor<2x2xf32>, tensor<2x2xf32>) outs(%b : tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----
// case: zero-by-zero-in-the-data
// verdict: fail nan
// says: from 0 and 0
// says: d0 = 1
func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<[1.0, 0.0]> : tensor<2xf32>
  %blank = tensor.empty() : tensor<4xf32>
  %wide = tensor.insert_slice %x into %blank[0] [2] [1] : tensor<2xf32> into tensor<4xf32>
  %y = linalg.div ins(%wide, %wide : tensor<4xf32>, tensor<4xf32>) outs(%blank : tensor<4xf32>) -> tensor<4xf32> // culprit
  %r = tensor.extract_slice %y[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: zero-by-zero-in-undefined-padding
// verdict: ok
func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %blank = tensor.empty() : tensor<4xf32>
  %wide = tensor.insert_slice %x into %blank[0] [2] [1] : tensor<2xf32> into tensor<4xf32>
  %y = linalg.div ins(%wide, %wide : tensor<4xf32>, tensor<4xf32>) outs(%blank : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.extract_slice %y[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: swallowed-by-a-maximum
// verdict: fail nan
func.func @main() -> tensor<2xf32> {
  %zero = arith.constant 0.0 : f32
  %x = arith.constant dense<[1.0, -1.0]> : tensor<2xf32>
  %r = linalg.map ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) (%a: f32, %unused: f32) {
    %log = math.log %a : f32 // culprit
    %y = arith.maxnumf %log, %zero : f32
    linalg.yield %y : f32
  }
  return %r : tensor<2xf32>
}

// -----
// case: nothing-to-swallow
// verdict: ok
func.func @main() -> tensor<2xf32> {
  %zero = arith.constant 0.0 : f32
  %x = arith.constant dense<[1.0, 0.0]> : tensor<2xf32>
  %r = linalg.map ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) (%a: f32, %unused: f32) {
    %log = math.log %a : f32
    %y = arith.maxnumf %log, %zero : f32
    linalg.yield %y : f32
  }
  return %r : tensor<2xf32>
}

// -----
// case: softmax-op-of-a-masked-row
// verdict: fail nan
func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<[0xFF800000, 0xFF800000]> : tensor<2xf32>
  %r = linalg.softmax dimension(0) ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32> // culprit
  return %r : tensor<2xf32>
}

// -----
// case: softmax-op-of-a-row-with-a-nan
// verdict: ok
func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<[0xFF800000, 0x7FC00000]> : tensor<2xf32>
  %r = linalg.softmax dimension(0) ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----
// case: atomic-sum-of-opposite-infinities
// verdict: fail nan
func.func @main() {
  %inf = arith.constant 0x7F800000 : f32
  %other = arith.constant 0xFF800000 : f32
  %m = memref.alloca() : memref<f32>
  memref.store %inf, %m[] : memref<f32>
  %old = memref.atomic_rmw addf %other, %m[] : (f32, memref<f32>) -> f32 // culprit
  return
}

// -----
// case: atomic-sum-of-equal-infinities
// verdict: ok
func.func @main() {
  %inf = arith.constant 0x7F800000 : f32
  %other = arith.constant 0x7F800000 : f32
  %m = memref.alloca() : memref<f32>
  memref.store %inf, %m[] : memref<f32>
  %old = memref.atomic_rmw addf %other, %m[] : (f32, memref<f32>) -> f32
  return
}

// -----
// case: lost-by-an-empty-broadcast
// verdict: fail nan
func.func @main() -> tensor<2x?xf32> {
  %c0 = arith.constant 0 : index
  %x = arith.constant dense<[1.0, 0.0]> : tensor<2xf32>
  %y = arith.divf %x, %x : tensor<2xf32> // culprit
  %none = tensor.empty(%c0) : tensor<2x?xf32>
  %r = linalg.broadcast ins(%y : tensor<2xf32>) outs(%none : tensor<2x?xf32>) dimensions = [1]
  return %r : tensor<2x?xf32>
}

// -----
// case: none-before-an-empty-broadcast
// verdict: ok
func.func @main() -> tensor<2x?xf32> {
  %c0 = arith.constant 0 : index
  %x = arith.constant dense<[1.0, 1.0]> : tensor<2xf32>
  %y = arith.divf %x, %x : tensor<2xf32>
  %none = tensor.empty(%c0) : tensor<2x?xf32>
  %r = linalg.broadcast ins(%y : tensor<2xf32>) outs(%none : tensor<2x?xf32>) dimensions = [1]
  return %r : tensor<2x?xf32>
}

// -----
// case: lost-in-a-format-without-nan
// verdict: fail nan
func.func @main() -> tensor<2xf4E2M1FN> {
  %x = arith.constant dense<[4.0, -1.0]> : tensor<2xf32>
  %roots = linalg.sqrt ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32> // culprit
  %small = arith.truncf %roots : tensor<2xf32> to tensor<2xf4E2M1FN>
  return %small : tensor<2xf4E2M1FN>
}

// -----
// case: number-in-a-format-without-nan
// verdict: ok
func.func @main() -> tensor<2xf4E2M1FN> {
  %x = arith.constant dense<[4.0, 1.0]> : tensor<2xf32>
  %roots = linalg.sqrt ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  %small = arith.truncf %roots : tensor<2xf32> to tensor<2xf4E2M1FN>
  return %small : tensor<2xf4E2M1FN>
}
