// What stock xDSL handles correctly, in ops whose syntax we replace. It must print as it did.

// case: func
func.func private @declared(i32, f32)
func.func private @two() -> (i32, i32) attributes {tag}
func.func public @defined(%x: i32 {a.b}, %y: f32) -> (i32 {a.c = 1}) {
  call @declared(%x, %y) {tag} : (i32, f32) -> ()
  cf.br ^next
^next:
  return %x : i32
}
// case: arith
%0 = arith.cmpi sge, %n, %n : i32
%1 = arith.cmpf une, %f, %f fastmath<nnan> : f32
%x = arith.select %0, %f, %f : f32
%x_1 = arith.divsi %n, %n {tag} : i32
%2 = arith.truncf %f : f32 to f16
%3 = arith.extsi %n : i32 to i192
%4 = arith.constant -170141183460469231731687303715884105729 : i192
// case: constants
%0 = arith.constant dense<[[1.5, 2.0e-3], [-0.0, 3.14159274]]> : tensor<2x2xf32>
%1 = arith.constant dense<7> : tensor<300x300xi8>
%2 = arith.constant dense<[true, false]> : vector<2xi1>
%3 = arith.constant dense<"0xFF000100"> : tensor<2xui16>
%4 = arith.constant dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>
%5 = arith.constant dense<> : tensor<0x3xindex>
// case: scf and affine
%0 = scf.for %x = %n to %n step %n iter_args(%s = %f) -> (f32) : i32 {
  scf.if %b {
  } else {
  } {tag}
  scf.yield %s : f32
} {tag}
%1 = scf.while (%s = %f) : (f32) -> f32 {
  scf.condition(%b) %s : f32
} do {
^bb0(%s: f32):
  scf.yield %s : f32
}
%2 = scf.execute_region -> (index) {
  %3 = affine.min affine_map<(d0)[s0] -> (d0 * 2, s0 mod 3)>(%i)[%i]
  scf.yield %3 : index
}
// case: ops that xDSL prints in generic form
%0 = "memref.cast"(%m) : (memref<4xf32>) -> memref<?xf32>
"memref.copy"(%m, %m) : (memref<4xf32>, memref<4xf32>) -> ()
"vector.print"(%f) : (f32) -> ()
"scf.parallel"(%i, %i, %i) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
^bb0(%x: index):
  scf.reduce
}) : (index, index, index) -> ()
// case: memref and tensor
%0 = memref.alloc(%i) {tag, alignment = 8 : i64} : memref<?xf32, affine_map<(d0) -> (d0)>>
%1 = memref.load %m[%i] {nontemporal = true} : memref<4xf32>
%2 = memref.dim %m, %i : memref<4xf32>
%3 = tensor.empty(%i) : tensor<?x1xf32>
%4 = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32>
// case: linalg
%0 = linalg.matmul {tag} ins(%tt, %tt : tensor<4x4xf32>, tensor<4x4xf32>) outs(%tt : tensor<4x4xf32>) -> tensor<4x4xf32>
%1 = linalg.transpose ins(%tt : tensor<4x4xf32>) outs(%tt : tensor<4x4xf32>) permutation = [1, 0]
%2 = linalg.broadcast ins(%t : tensor<4xf32>) outs(%tt : tensor<4x4xf32>) dimensions = [0]
%3 = linalg.reduce ins(%tt : tensor<4x4xf32>) outs(%t : tensor<4xf32>) dimensions = [0] (%x: f32, %y: f32) {
  linalg.yield %x : f32
}
linalg.fill ins(%f : f32) outs(%m : memref<4xf32>)
linalg.max ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%m : memref<4xf32>)
linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"], doc = "same"} outs(%m : memref<4xf32>) attrs = {tag} {
^bb0(%x: f32):
  linalg.yield %x : f32
}
%4 = memref.alloc() : memref<1x1x1x1xi32>
linalg.conv_2d_nchw_fchw {strides = dense<2> : vector<2xi64>, dilations = dense<1> : vector<2xi64>} ins(%4, %4 : memref<1x1x1x1xi32>, memref<1x1x1x1xi32>) outs(%4 : memref<1x1x1x1xi32>)
