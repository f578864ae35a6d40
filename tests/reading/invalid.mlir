// What mlir-opt rejects, and so do we. Each case gives a part of our message, and is one edit
// away from valid IR: `[[wrong|right]]` holds both sides of that edit.

// case: are cast incompatible
%0 = arith.index_castui %n : i32 to [[i64|index]]
// case: shapes differ
%0 = arith.fptosi %t : tensor<4xf32> to tensor<[[5|4]]xi32>
// case: must be larger
%0 = arith.scaling_extf %f, %f : f32, f32 to [[f32|f64]]
// case: have the shape of the result
%0 = arith.cmpf olt, %t, %t : tensor<4xf32>
%1 = arith.select %0, [[%tt, %tt : tensor<4xi1>, tensor<4x4xf32>|%t, %t : tensor<4xi1>, tensor<4xf32>]]
// case: expected one of eq, ne
%0 = arith.cmpi [[lt|slt]], %i, %i : index
// case: exactly one of operand and result
%0 = index.casts %i : index to [[index|i64]]
// case: is no function of type
func.func @f() {
  %0 = func.constant @f : ([[i32|]]) -> ()
  return
}
// case: one bit width
%0 = tensor.bitcast %t : tensor<4xf32> to tensor<4x[[i16|i32]]>
// case: expected 1 dynamic extents
%0 = tensor.generate [[|%i]] { ^bb0(%x: index): tensor.yield %f : f32 } : tensor<?xf32>
// case: one index per dimension
%0 = tensor.generate { ^bb0(%x: [[i32|index]]): tensor.yield %f : f32 } : tensor<2xf32>
// case: one value of the result's element type
%0 = tensor.generate { ^bb0(%x: index): tensor.yield %f : f32 } : tensor<2x[[f64|f32]]>
// case: gather_dims must be strictly increasing
%at = tensor.empty() : tensor<3x2xi32>
%0 = tensor.gather %tt[%at] gather_dims([ [[1, 0|0, 1]] ]) : (tensor<4x4xf32>, tensor<3x2xi32>) -> tensor<3xf32>
// case: gather_dims must be in [0, 1)
%at = tensor.empty() : tensor<3x1xi32>
%0 = tensor.gather %t[%at] gather_dims([ [[1|0]] ]) : (tensor<4xf32>, tensor<3x1xi32>) -> tensor<3xf32>
// case: expected tensor<3x1xf32> or tensor<3xf32>
%at = tensor.empty() : tensor<3x1xi32>
%0 = tensor.gather %t[%at] gather_dims([0]) : (tensor<4xf32>, tensor<3x1xi32>) -> tensor<3x[[4|1]]xf32>
// case: requires the 'unique' attribute
%at = tensor.empty() : tensor<4x1xi32>
%0 = tensor.scatter %t into %t[%at] scatter_dims([0]) [[|unique]] : (tensor<4xf32>, tensor<4xf32>, tensor<4x1xi32>) -> tensor<4xf32>
// case: same number of elements
%shape = tensor.empty() : tensor<2xindex>
%0 = tensor.reshape %t(%shape) : (tensor<4xf32>, tensor<2xindex>) -> tensor<[[3|?]]x2xf32>
// case: must have size 7
%0 = tensor.pad %t low[1] high[2] { ^bb0(%x: index): tensor.yield %f : f32 } : tensor<4xf32> to tensor<[[?|7]]xf32>
// case: runs out of bounds in dimension 0
%0 = scf.forall (%x) in (1) shared_outs(%o = %t) -> tensor<4xf32> {
  scf.forall.in_parallel { tensor.parallel_insert_slice %t into %o[ [[1|0]] ] [4] [1] : tensor<4xf32> into tensor<4xf32> }
}
// case: must be the slice's sizes
%0 = scf.forall (%x) in (1) shared_outs(%o = %t) -> tensor<4xf32> {
  scf.forall.in_parallel { tensor.parallel_insert_slice %t into %o[0] [ [[3|4]] ] [1] : tensor<4xf32> into tensor<4xf32> }
}
// case: only into an argument of shared_outs
%0 = scf.forall (%x) in (1) shared_outs(%o = %t) -> tensor<4xf32> {
  scf.forall.in_parallel { tensor.parallel_insert_slice %t into [[%t|%o]][0] [4] [1] : tensor<4xf32> into tensor<4xf32> }
}
// case: as many lower bounds
scf.forall (%x) in (1[[, 2|]]) {}
// case: loop-carried values
%0 = scf.for %x = %i to %i step %i iter_args(%s = %f) -> (f32[[, f32|]]) { scf.yield %s : f32 }
// case: must be constant or symbolic
%0 = affine.apply affine_map<(d0)[s0] -> (d0 * [[d0|s0]])>(%i)[%i]
// case: the right operand of 'mod'
%0 = affine.apply affine_map<(d0)[s0] -> (s0 mod [[d0|s0]])>(%i)[%i]
// case: expected 1 dimension and 0 symbol operands
%0 = affine.max affine_map<(d0) -> (d0, 0)>(%i[[, %i|]])
// case: an index for each basis element
%0 = affine.linearize_index [%i, %i[[, %i|]]] by (2) : index
// case: the basis must be positive
%0:2 = affine.delinearize_index %i into ([[0|1]], 2) : index, index
// case: a step for each induction variable
affine.parallel (%x[[, %y|]]) = (0) to (4) {}
// case: expected 2 subscripts
affine.prefetch %mm[%i[[|, 0]]], read, locality<0>, data : memref<4x4xf32>
// case: the locality hint
memref.prefetch %m[%i], read, locality<[[4|3]]>, data : memref<4xf32>
// case: to have the same shape
%0 = memref.alloc() : memref<[[5|4]]xf32>
memref.copy %m, %0 : memref<4xf32> to memref<[[5|4]]xf32>
// case: length of shape operand
%shape = memref.alloc() : memref<2xindex>
%0 = memref.reshape %m(%shape) : (memref<4xf32>, memref<2xindex>) -> memref<[[|?x]]?xf32>
// case: expected 0 dynamic sizes
%0 = memref.realloc %m[[(%i)|]] : memref<4xf32> to memref<8xf32>
// case: its strides permuted
%0 = memref.transpose %mm (a, b) -> (b, a) : memref<4x4xf32> to memref<4x4xf32[[|, strided<[1, 4]>]]>
// case: take and yield one value
%0 = memref.generic_atomic_rmw %m[%i] : memref<4xf32> { ^bb0(%old: f32): memref.atomic_yield [[%n : i32|%f : f32]] }
// case: a memref of static shape
memref.global @g : memref<[[?|1]]xf32>
func.func private @f()
// case: one condition per memref
bufferization.dealloc (%m : memref<4xf32>) if (%b[[, %b|]])
// case: must have the same shape
%0 = bufferization.to_buffer %t : tensor<4xf32> to memref<[[5|4]]xf32>
// case: must have the output's shape
%0 = linalg.map { math.exp } ins([[%d : tensor<?xf32>|%t : tensor<4xf32>]]) outs(%t : tensor<4xf32>)
// case: an element of each input, then of each output
%0 = linalg.map ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) (%x: f32, %y: [[f64|f32]]) { linalg.yield %x : f32 }
// case: dimensions must be strictly increasing
%0 = tensor.empty() : tensor<f32>
%1 = linalg.reduce { arith.addf } ins(%tt : tensor<4x4xf32>) outs(%0 : tensor<f32>) dimensions = [ [[1, 0|0, 1]] ]
// case: expected 2 input(s) and 1 output
%0 = linalg.div ins(%t[[|, %t]] : tensor<4xf32>[[|, tensor<4xf32>]]) outs(%t : tensor<4xf32>) -> tensor<4xf32>
// case: a result of each tensor output's type
linalg.tanh ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) [[|-> tensor<4xf32>]]
// case: must have the output's element type
%0 = tensor.empty() : tensor<4x[[f64|f32]]>
%1 = linalg.tanh ins(%t : tensor<4xf32>) outs(%0 : tensor<4x[[f64|f32]]>) -> tensor<4x[[f64|f32]]>
// case: dimension #0 to be 4, but found 5
%0 = tensor.empty() : tensor<[[5|4]]xf32>
%1 = linalg.matvec ins(%tt, %0 : tensor<4x4xf32>, tensor<[[5|4]]xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
// case: strides must be 1 integer(s) of type i64
%0 = memref.alloc() : memref<1x1x1xf32>
linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<[[2|1]]xi64>} ins(%0, %0 : memref<1x1x1xf32>, memref<1x1x1xf32>) outs(%0 : memref<1x1x1xf32>)
// case: at least one loop to contract over
linalg.contract indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i[[, j|]])>] ins(%mm, %m : memref<4x4xf32>, memref<4xf32>) outs([[%mm : memref<4x4xf32>|%m : memref<4xf32>]])
// case: may only transpose or broadcast
%0 = memref.alloc() : memref<2x2x2xf32>
linalg.batch_matmul indexing_maps = [affine_map<(b, m, n, k) -> (b, k, [[n|m]])>, affine_map<(b, m, n, k) -> (b, k, n)>, affine_map<(b, m, n, k) -> (b, m, n)>] ins(%0, %0 : memref<2x2x2xf32>, memref<2x2x2xf32>) outs(%0 : memref<2x2x2xf32>)
// case: the dimension is out of range
linalg.softmax dimension([[1|0]]) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
// case: the tile must divide dimension 0
%0 = tensor.empty() : tensor<2x3xf32>
%1 = linalg.pack %t [[|padding_value(%f : f32)]] inner_dims_pos = [0] inner_tiles = [3] into %0 : tensor<4xf32> -> tensor<2x3xf32>
// case: expected the packed type tensor<2x2xf32>
%0 = tensor.empty() : tensor<[[1|2]]x2xf32>
%1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [2] into %t : tensor<[[1|2]]x2xf32> -> tensor<4xf32>
// case: must be the tile sizes
%0 = tensor.empty() : tensor<2x[[3|2]]xf32>
%1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [2] into %t : tensor<2x[[3|2]]xf32> -> tensor<4xf32>
// case: Shape mismatch in dense literal
%0 = arith.constant dense<"0x0100[[02|]]"> : tensor<2xi8>
// case: inconsistent ranks
%0 = arith.constant dense<[ [1, 2], [3[[|, 4]]] ]> : tensor<2x2xi8>
// case: is out of range for type i8
%0 = arith.constant dense<[ [[256|255]] ]> : tensor<1xi8>
// case: is no bit pattern of f16
%0 = arith.constant dense<[[0x10000|0xFFFF]]> : tensor<1xf16>
// case: is outside the shape
%0 = arith.constant sparse<[ [ [[3|2]] ] ], [1]> : tensor<3xi8>
// case: undefined symbol alias
func.func private @f() loc(#[[missing|here]])
#here = loc("a.py":1:1)
// case: an integer type has at most
func.func private @f(i[[16777216|16777215]])
// case: a size must be less than 2^63
func.func private @f(tensor<[[9223372036854775808|9223372036854775807]]xi8>)
// case: 'i' is declared twice
%0 = affine.apply affine_map<(i, [[i|j]]) -> (i)>(%i, %i)
// case: expected 1 dimension and 1 symbol operands
%0 = affine.apply affine_map<(d)[s] -> (d - s)>(%i[[, %i)|)[%i] ]]
// case: must name at least one result
%0:[[0|1]] = arith.constant 1 : i8
// case: a constant must be less than 2^63
%0 = affine.apply affine_map<() -> (922337203685477580[[8|7]])>()
