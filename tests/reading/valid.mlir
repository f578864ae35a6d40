// Valid MLIR 22 that stock xDSL refuses, misreads or prints wrongly: a case for each patch.
// A case without `func.func` is the body of a function that has the arguments of cases.py.

// case: arith missing ops
%0 = arith.remf %f, %f fastmath<nnan> : f32
%1 = arith.index_castui %i : index to i32
// case: arith scaling casts
%0 = arith.truncf %f : f32 to f8E8M0FNU
%1 = arith.scaling_truncf %f, %0 downward : f32, f8E8M0FNU to f4E2M1FN
%2 = arith.scaling_extf %1, %0 : f4E2M1FN, f8E8M0FNU to f32
// case: arith exact
%0 = arith.divsi %n, %n exact : i32
%1 = arith.shrui %n, %n exact : i32
// case: arith cast flags
%0 = arith.truncf %f toward_zero fastmath<fast> : f32 to f16
%1 = arith.extf %f fastmath<contract> : f32 to f64
%2 = arith.trunci %n overflow<nsw, nuw> : i32 to i8
// case: arith casts of tensors
%0 = arith.fptosi %t : tensor<4xf32> to tensor<4xi32>
%1 = arith.extui %0 : tensor<4xi32> to tensor<4xi64>
%2 = arith.index_cast %1 : tensor<4xi64> to tensor<4xindex>
%3 = arith.uitofp %0 : tensor<4xi32> to tensor<4xf16>
// case: arith on unranked tensors
%0 = arith.addf %u, %u : tensor<*xf32>
%1 = math.exp %0 : tensor<*xf32>
%2 = arith.negf %1 : tensor<*xf32>
%3 = arith.cmpf olt, %0, %1 : tensor<*xf32>
%4 = arith.andi %3, %3 : tensor<*xi1>
// case: arith comparison and select of tensors
%0 = arith.cmpf "ogt", %t, %t fastmath<nnan> : tensor<4xf32>
%1 = arith.select %0, %t, %t {tag} : tensor<4xi1>, tensor<4xf32>
// case: arith comparison with attributes
%0 = arith.cmpi ult, %i, %i {tag = 1} : index
// case: arith extended addition of indices
%0:2 = arith.addui_extended %i, %i : index, i1
// case: math missing ops
%0 = math.erfc %f : f32
%1 = math.clampf %f to [%0, %f] fastmath<fast> : f32
%2:2 = math.sincos %t : tensor<4xf32>
%3 = math.isnan %t : tensor<4xf32>
%4 = math.isinf %f {fastmath = #arith.fastmath<nnan>} : f32
%5 = math.isfinite %f : f32
%6 = math.isnormal %f : f32
// case: index dialect
%0 = index.constant -3
%1 = index.ceildivs %0, %i
%2 = index.cmp ule(%0, %1)
%3 = index.castu %1 : index to i8
%4 = index.casts %n : i32 to index
%5 = index.bool.constant true
%6 = index.sizeof
// case: cf branch weights
cf.cond_br %b weights([9, 1]), ^then, ^else(%i : index)
^then:
  return
^else(%x: index):
// case: cf assertion with UTF-8
cf.assert %b, "größe \E2\89\A4 4 in \"模型.py\"\n"
// case: numbered and colliding block names, and a use before its value
cf.br ^1
^0:
  %sum = arith.addi %late, %late : i32
  cf.br ^bb1_1
^1:
  %late = arith.constant 1 : i32
  cf.br ^0
^unused:
  cf.br ^bb1_1
^bb1_1:
  cf.br ^next_1_1
^next_1_1:
  cf.br ^next
^next:
  cf.br ^next_2
^next_2:
// case: colliding value names
%x_1_1 = arith.constant 1 : i32
%x = arith.constant 2 : i32
%x_2 = arith.addi %x, %x_1_1 : i32
// case: func values
func.func private @g(i32) -> i32
func.func @pick() -> ((i32) -> i32) {
  %0 = constant @g : (i32) -> i32
  return %0 : (i32) -> i32
}
func.func @f(%n: i32) -> i32 {
  %0 = call @pick() : () -> ((i32) -> i32)
  %1 = call_indirect %0(%n) : (i32) -> i32
  return %1 : i32
}
// case: func declaration attributes
func.func private @g(memref<4xf32> {bufferization.access = "read"}, i32) -> (i32 {llvm.noundef})
// case: func no_inline
"func.func"() <{sym_name = "g", function_type = () -> (), no_inline}> ({
  "func.call"() <{callee = @g, no_inline, arg_attrs = []}> : () -> ()
  "func.return"() : () -> ()
}) : () -> ()
// case: names that are not ASCII
func.func private @"gr\C3\B6\C3\9Fe"() attributes {"note.\C3\A9" = "模型"}
// case: scf for with a bare result type
%0 = scf.for %k = %i to %i step %i iter_args(%s = %f) -> f32 {
  scf.yield %s : f32
}
// case: scf unsigned for
scf.for unsigned %k = %n to %n step %n : i32 {
}
// case: scf if with a bare result type
%0 = scf.if %b -> f32 {
  scf.yield %f : f32
} else {
  scf.yield %f : f32
}
// case: scf while without arguments
scf.while : () -> () {
  scf.condition(%b)
} do {
  scf.yield
}
// case: scf execute_region with branches and no results
scf.execute_region {
  cf.br ^done
^done:
  scf.yield
}
// case: scf execute_region no_inline
%0 = scf.execute_region -> f32 no_inline {
  scf.yield %f : f32
}
// case: scf index_switch with an implied yield
scf.index_switch %i
case 1 {
  scf.yield
}
default {
}
// case: scf parallel
%0:2 = scf.parallel (%x, %y) = (%i, %i) to (%i, %i) step (%i, %i) init (%f, %n) -> (f32, i32) {
  scf.reduce(%f, %n : f32, i32) {
  ^bb0(%p: f32, %q: f32):
    scf.reduce.return %p : f32
  }, {
  ^bb0(%p: i32, %q: i32):
    scf.reduce.return %q : i32
  }
}
scf.parallel (%x) = (%i) to (%i) step (%i) {
} {tag}
// case: scf forall
%0 = scf.forall (%x, %y) in (2, %i) shared_outs(%o = %tt) -> tensor<4x4xf32> {
  scf.forall.in_parallel {
    tensor.parallel_insert_slice %t into %o[%x, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<4x4xf32>
  }
}
scf.forall (%x) = (%i) to (8) step (2) {
}
// case: scf forall mapping
scf.forall (%x, %y) in (2, 2) {
} {mapping = [#gpu.block<y>, #gpu.block<x>]}
// case: affine max
%0 = affine.max affine_map<(d0)[s0] -> (d0, s0, 0)>(%i)[%i] {tag}
// case: affine apply with attributes
%0 = affine.apply affine_map<(d0) -> (d0 + 1)>(%i) {tag}
// case: semi-affine maps
%0 = affine.apply affine_map<(d0)[s0, s1] -> (s0 * s1 + d0 * s0 - d0 mod s1)>(%i)[%i, %i]
%1 = affine.min affine_map<(d0)[s0] -> (d0 floordiv s0, 7 ceildiv s0, s0 * d0)>(%i)[%i]
// case: affine linearization
%0:3 = affine.delinearize_index %i into (%i, 4) : index, index, index
%1 = affine.linearize_index disjoint [%0#0, %0#1] by (3, %i) : index
// case: affine accesses by loop variables
affine.for %x = 0 to 4 {
  %0 = affine.load %mm[%x floordiv 2, -%x + 3] : memref<4x4xf32>
  affine.store %0, %m[(%x + 1) mod 4] : memref<4xf32>
}
// case: affine accesses by symbols
%0:2 = affine.delinearize_index %i into (2) : index, index
%1 = affine.load %mm[%0#1 + symbol(%i), symbol(%i) * 2] {tag} : memref<4x4xf32>
%2 = affine.vector_load %m[symbol(%i)] : memref<4xf32>, vector<2xf32>
affine.vector_store %2, %m[0] {tag} : memref<4xf32>, vector<2xf32>
// case: affine if
%0 = affine.if affine_set<(d0)[s0] : (d0 >= 1, s0 - d0 == 0, 9 >= d0)>(%i)[%i] -> f32 {
  affine.yield %f : f32
} else {
  affine.yield %f : f32
}
affine.if affine_set<() : ()>() {
}
// case: affine parallel
%0 = affine.parallel (%x, %y) = (0, max(%i, 1)) to (min(4, symbol(%i)), 8) step (1, 2) reduce ("addf") -> f32 {
  affine.yield %f : f32
}
// case: affine prefetch
affine.prefetch %m[%i + 1], write, locality<2>, data : memref<4xf32>
// case: affine dma
%near = memref.alloc() : memref<4xf32, 1>
%tag = memref.alloc() : memref<1xi32>
affine.dma_start %mm[%i, %i + 1], %near[symbol(%i)], %tag[0], %i, %i, %i : memref<4x4xf32>, memref<4xf32, 1>, memref<1xi32>
affine.dma_wait %tag[%i], %i : memref<1xi32>
// case: tensor rank and bitcast
%0 = tensor.rank %u : tensor<*xf32>
%1 = tensor.bitcast %t : tensor<4xf32> to tensor<4xui32>
// case: tensor generate
%0 = tensor.generate %i {
^bb0(%x: index, %y: index):
  tensor.yield %f : f32
} : tensor<?x2xf32>
// case: tensor gather and scatter
%at = arith.constant dense<[[0], [3]]> : tensor<2x1xindex>
%0 = tensor.gather %tt[%at] gather_dims([1]) : (tensor<4x4xf32>, tensor<2x1xindex>) -> tensor<2x4x1xf32>
%1 = tensor.gather %tt[%at] gather_dims([0]) unique : (tensor<4x4xf32>, tensor<2x1xindex>) -> tensor<2x4xf32>
%2 = tensor.scatter %1 into %tt[%at] scatter_dims([0]) unique : (tensor<2x4xf32>, tensor<4x4xf32>, tensor<2x1xindex>) -> tensor<4x4xf32>
// case: tensor empty with attributes
%0 = tensor.empty(%i) {tag} : tensor<?xf32>
// case: tensor dynamic reshape
%shape = tensor.from_elements %i, %i : tensor<2xindex>
%0 = tensor.reshape %d(%shape) {tag} : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x2xf32>
%any = tensor.cast %shape : tensor<2xindex> to tensor<?xindex>
%1 = tensor.reshape %u(%any) : (tensor<*xf32>, tensor<?xindex>) -> tensor<*xf32>
// case: tensor expansion from rank 0
%0 = tensor.from_elements %f : tensor<f32>
%1 = tensor.expand_shape %0 [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
// case: tensor pad with a static result
%0 = tensor.pad %d low[%i] high[1] {
^bb0(%x: index):
  tensor.yield %f : f32
} : tensor<?xf32> to tensor<8xf32>
// case: memref globals
memref.global "private" constant @a : memref<2xf32> = dense<[1.0, 0xFF800000]> {alignment = 64 : i64}
memref.global @b : memref<i1> = uninitialized
memref.global "private" @c : memref<4xindex>
memref.global @d : memref<3xi8> = sparse<[[1]], [7]>
func.func private @f()
// case: memref casts and copies
%0 = memref.cast %m : memref<4xf32> to memref<?xf32>
%1 = memref.cast %m : memref<4xf32> to memref<*xf32>
%2 = memref.memory_space_cast %1 : memref<*xf32> to memref<*xf32, 3>
memref.copy %0, %m : memref<?xf32> to memref<4xf32>
memref.copy %m, %1 : memref<4xf32> to memref<*xf32>
%3 = memref.rank %1 : memref<*xf32>
%4 = memref.extract_aligned_pointer_as_index %1 : memref<*xf32> -> index
%5 = memref.reinterpret_cast %1 to offset: [0], sizes: [2], strides: [1] : memref<*xf32> to memref<?xf32>
// case: memref atomics
%0 = memref.atomic_rmw maximumf %f, %m[%i] : (f32, memref<4xf32>) -> f32
%1 = memref.generic_atomic_rmw %m[%i] : memref<4xf32> {
^bb0(%old: f32):
  memref.atomic_yield %old : f32
}
// case: memref missing ops
%shape = memref.alloc() : memref<2xi32>
%0 = memref.reshape %m(%shape) : (memref<4xf32>, memref<2xi32>) -> memref<?x2xf32>
%1 = memref.realloc %m(%i) {alignment = 16} : memref<4xf32> to memref<?xf32>
%2 = memref.transpose %mm (a, b) -> (b, a) : memref<4x4xf32> to memref<4x4xf32, strided<[1, 4]>>
%3:2 = memref.distinct_objects %m, %mm : memref<4xf32>, memref<4x4xf32>
memref.prefetch %m[%i], read, locality<3>, instr : memref<4xf32>
// case: memref aligned accesses
%0 = "memref.load"(%m, %i) <{alignment = 16}> : (memref<4xf32>, index) -> f32
memref.store %0, %m[%i] {alignment = 8} : memref<4xf32>
// case: memref dim with attributes
%0 = memref.dim {tag} %m, %i : memref<4xf32>
// case: memref alloc with a short attribute name
%0 = memref.alloc() {n = 1} : memref<4xf32>
// case: memref dma
%tag = memref.alloc() : memref<1xi64>
memref.dma_start %mm[%i, %i], %m[%i], %i, %tag[%i], %i, %i : memref<4x4xf32>, memref<4xf32>, memref<1xi64>
memref.dma_wait %tag[%i], %i : memref<1xi64>
// case: memref identity layout and default memory space
memref.dealloc %m : memref<4xf32, affine_map<(d0) -> (d0)>>
memref.dealloc %mm : memref<4x4xf32, 0>
// case: memref view with a written identity layout
%0 = memref.alloc() : memref<16xi8, affine_map<(d0) -> (d0)>>
%1 = memref.view %0[%i][] : memref<16xi8, affine_map<(d0) -> (d0)>> to memref<4xf32>
%2 = memref.subview %0[0] [8] [1] : memref<16xi8> to memref<8xi8, strided<[1]>>
%3 = memref.view %2[%i][] : memref<8xi8, strided<[1]>> to memref<2xf32>
// case: bufferization with layouts
%0 = bufferization.to_buffer %t read_only {tag} : tensor<4xf32> to memref<4xf32, strided<[?], offset: ?>>
%1 = bufferization.to_tensor %0 restrict : memref<4xf32, strided<[?], offset: ?>> to tensor<4xf32>
%2 = bufferization.clone %m : memref<4xf32> to memref<?xf32>
bufferization.materialize_in_destination %1 in writable %0 : (tensor<4xf32>, memref<4xf32, strided<[?], offset: ?>>) -> ()
// case: bufferization memory space
%0 = "bufferization.alloc_tensor"() <{memory_space = 1, operandSegmentSizes = array<i32: 0, 0, 0>}> : () -> tensor<4xf32>
// case: bufferization deallocation
%0 = bufferization.dealloc (%m : memref<4xf32>) if (%b) retain (%mm : memref<4x4xf32>)
bufferization.dealloc
bufferization.dealloc_tensor %t : tensor<4xf32>
// case: vector print
vector.print %f : f32
vector.print %i : index punctuation <comma>
vector.print punctuation <newline>
vector.print str "größe\n"
// case: vector transfer_read with attributes
%0 = vector.transfer_read %m[%i], %f {in_bounds = [true], tag} : memref<4xf32>, vector<4xf32>
// case: linalg generic with a trait alias and two results
#same = affine_map<(i) -> (i)>
#trait = {indexing_maps = [#same, #same], iterator_types = ["parallel"], doc = "swap", tag}
func.func @f(%t: tensor<4xf32>) {
  %0:2 = linalg.generic #trait outs(%t, %t : tensor<4xf32>, tensor<4xf32>) attrs = {more} {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %y, %x : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  return
}
// case: linalg map
%0 = linalg.map { arith.subf {fastmath = #arith.fastmath<fast>} } ins(%t, %t : tensor<4xf32>, tensor<4xf32>) outs(%t : tensor<4xf32>)
linalg.map outs(%m : memref<4xf32>) {tag} (%old: f32) {
  %x = linalg.index 0 : index
  linalg.yield %f : f32
}
// case: linalg short reduce
%0 = linalg.reduce { arith.subf } ins(%tt : tensor<4x4xf32>) outs(%t : tensor<4xf32>) dimensions = [1] {tag}
// case: linalg variadic reduce of mixed types
%at = tensor.empty() : tensor<4xindex>
%0:2 = linalg.reduce ins(%tt, %tt : tensor<4x4xf32>, tensor<4x4xf32>) outs(%t, %at : tensor<4xf32>, tensor<4xindex>) dimensions = [0]
  (%x: f32, %y: f32, %best: f32, %where: index) {
    %k = linalg.index 0 : index
    linalg.yield %x, %k : f32, index
  }
// case: linalg transpose and broadcast with attributes
%0 = linalg.transpose ins(%tt : tensor<4x4xf32>) outs(%tt : tensor<4x4xf32>) permutation = [1, 0] {tag}
%1 = linalg.broadcast {tag} ins(%t : tensor<4xf32>) outs(%tt : tensor<4x4xf32>) dimensions = [1]
// case: linalg named op with attributes
%0 = linalg.add {tag} ins(%t, %t : tensor<4xf32>, tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
// case: linalg elementwise ops on scalars
%0 = tensor.empty() : tensor<f32>
%1 = linalg.mul ins(%0, %t : tensor<f32>, tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
%2 = linalg.powf ins(%t, %f : tensor<4xf32>, f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
// case: linalg on indices and complex numbers
%0 = tensor.empty() : tensor<4xindex>
%1 = linalg.fill ins(%i : index) outs(%0 : tensor<4xindex>) -> tensor<4xindex>
%2 = tensor.empty() : tensor<4xcomplex<f32>>
%3 = linalg.mul ins(%2, %2 : tensor<4xcomplex<f32>>, tensor<4xcomplex<f32>>) outs(%2 : tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
// case: linalg mixed-type matmul
%0 = tensor.empty() : tensor<4x4xi8>
%1 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%0, %tt : tensor<4x4xi8>, tensor<4x4xf32>) outs(%tt : tensor<4x4xf32>) -> tensor<4x4xf32>
// case: linalg matmul with maps
%0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (m, n)>] ins(%tt, %t : tensor<4x4xf32>, tensor<4xf32>) outs(%tt : tensor<4x4xf32>) -> tensor<4x4xf32>
// case: linalg contract and elementwise
%0 = linalg.contract indexing_maps = [affine_map<(k, m) -> (m, k)>, affine_map<(k, m) -> (k)>, affine_map<(k, m) -> (m)>] ins(%tt, %t : tensor<4x4xf32>, tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
%1 = linalg.elementwise kind=#linalg.elementwise_kind<max_signed> indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>] ins(%t, %tt : tensor<4xf32>, tensor<4x4xf32>) outs(%tt : tensor<4x4xf32>) -> tensor<4x4xf32>
%2 = linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
// case: linalg convolution without strides
%0 = tensor.empty() : tensor<1x1x1x1xf32>
%1 = linalg.conv_2d_nhwc_hwcf ins(%0, %0 : tensor<1x1x1x1xf32>, tensor<1x1x1x1xf32>) outs(%0 : tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
// case: linalg softmax
%0 = linalg.softmax dimension(1) ins(%tt : tensor<4x4xf32>) outs(%tt : tensor<4x4xf32>) -> tensor<4x4xf32>
linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
// case: linalg pack and unpack
%0 = tensor.empty(%i, %i) : tensor<2x?x?x3xf32>
%1 = linalg.pack %tt padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%i, 3] into %0 : tensor<4x4xf32> -> tensor<2x?x?x3xf32>
%2 = linalg.unpack %1 outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%i, 3] into %tt : tensor<2x?x?x3xf32> -> tensor<4x4xf32>
// case: dense hex floats
%0 = arith.constant dense<0xFF800000> : tensor<f32>
%1 = arith.constant dense<[0x7C00, 1.5, 0x7E01]> : tensor<3xf16>
%2 = arith.constant dense<[0x7F800001, 0x4B3C614E]> : tensor<2xf32>
// case: dense signed zeros
%0 = arith.constant dense<[0.0, -0.0]> : tensor<2xf32>
// case: dense bit-packed booleans
%0 = arith.constant dense<"0x0501"> : tensor<10xi1>
%1 = arith.constant dense<"0x0123456789ABCDEF0123456789"> : tensor<104xi1>
%2 = arith.constant dense<"0xFF"> : tensor<3x7xi1>
// case: dense integers of odd widths
%0 = arith.constant dense<"0x0F0701"> : tensor<3xi4>
%1 = arith.constant dense<"0xFFFFFF010000"> : tensor<2xi24>
// case: dense complex splat in hex
%0 = arith.constant dense<(0x7F800000, -1.0)> : tensor<2xcomplex<f32>>
// case: floats out of range
%0 = arith.constant 1.0e39 : f32
%1 = arith.constant dense<[-1.0e9, 1.0]> : tensor<2xf16>
// case: floats wider than 64 bits
%0 = arith.constant 0.1 : f128
%1 = arith.constant 1.0e300 : f80
// case: shapes with spaces
%0 = tensor.cast %tt : tensor<4 x 4 x f32> to tensor<? x4x  f32>
%1 = tensor.cast %u : tensor<* x f32> to tensor<0 x f32>
%2 = memref.alloc() : memref<2x 3 x vector<4 x f32>>
// case: sparse constants
%0 = arith.constant sparse<[[0, 1], [2, 0]], [1.5, -2.0]> : tensor<3x2xf32>
%1 = arith.constant sparse<> : tensor<3xi32>
%2 = arith.constant sparse<[[1, 1]], [true]> : tensor<2x2xi1>
// case: resources
memref.global constant @w : memref<2xi16> = dense_resource<"layer-1">
func.func @f() {
  %0 = arith.constant dense_resource<bias> : tensor<2xf32>
  %1 = arith.constant dense_resource<__elided__> : tensor<9xf32>
  return
}
{-#
  dialect_resources: {builtin: {"layer-1": "0x0200000001000200", bias: "0x040000000000803F00000040"}}
#-}
// case: external resources
func.func private @f()
{-#
  external_resources: {mlir_reproducer: {pipeline: "builtin.module(cse)", verify_each: true}}
#-}
// case: location aliases after their use
func.func @f(%n: i32 loc(#outer)) {
  affine.for %x loc(#inner) = 0 to 4 {
  } loc(#call)
  return loc(#outer)
} loc(#outer)
#inner = loc("model.py":3:5)
#outer = loc("forward"(#inner))
#call = loc(callsite(#inner at #outer))
// case: location ranges
%0 = arith.addi %n, %n : i32 loc("model.py":3:5 to :9)
%1 = arith.addi %n, %n : i32 loc("model.py":3:5 to 4:1)
%2 = arith.addi %n, %n : i32 loc("model.py":3)
// case: fused locations with metadata
%0 = arith.addi %n, %n : i32 loc(fused<"cse">["modèle.py":1:2, unknown])
// case: opaque attributes of unknown dialects
func.func private @f(!acme<"box<3>">) attributes {acme.a = #acme<[1, 2]>, acme.b = #acme.number<:f64 1.0> : f64}
// case: module with its name among the attributes
module attributes {sym_name = "inner", sym_visibility = "private"} {
  func.func private @f()
}
"builtin.module"() <{sym_name = "other", sym_visibility = "private"}> ({
^bb0:
}) : () -> ()
// case: NaNs keep their bits
%0 = arith.constant 0x7F800001 : f32
%1 = arith.constant 0xFC01 : f16
%2 = arith.constant 0x7F81 : bf16
// case: a product that does not fit 64 bits
%0 = affine.apply affine_map<(d0) -> (d0 * 4611686018427387904 * 4)>(%i)
// case: a layout whose sum is written both ways
%0 = memref.alloc() : memref<4x4xf32, affine_map<(i, j) -> (i + j)>>
memref.dealloc %0 : memref<4x4xf32, affine_map<(i, j) -> (j + i)>>
// case: strings that are not UTF-8
cf.assert %b, "gr\F6\DFe" loc("gr\F6\DFe.py":1:2)
// case: integers wider than 64 bits
%0 = arith.constant dense<[-1, 18446744073709551616]> : tensor<2xi128>
%1 = arith.extsi %n : i32 to i128
cf.switch %1 : i128, [default: ^a, 1: ^a]
^a:
