// Every op of the vector dialect, in the forms that MLIR 22 takes. One op to a line.
func.func @every_op(
    %i: index, %f: f32, %n: i32, %z: vector<f32>, %v: vector<4xf32>, %v2: vector<2xf32>,
    %w: vector<4xi32>, %ww: vector<2x4xi32>, %vv: vector<2x4xf32>, %vt: vector<4x2xf32>,
    %sq: vector<2x2xf32>, %s: vector<[4]xf32>, %ss: vector<2x[4]xf32>, %bytes: vector<4xi8>,
    %k1: vector<1xi1>, %k: vector<4xi1>, %kk: vector<2x4xi1>, %kkk: vector<2x2x4xi1>,
    %ks: vector<[4]xi1>, %m: memref<8xf32>, %mm: memref<4x8xf32>, %m0: memref<f32>,
    %mv: memref<2xvector<4xf32>>, %ms: memref<8xf32, strided<[2]>>, %t: tensor<?x?xf32>) {
  vector.load %m[%i] : memref<8xf32>, vector<4xf32>
  vector.load %mm[%i, %i] {alignment = 16 : i64, nontemporal = true} : memref<4x8xf32>, vector<2x4xf32>
  vector.load %mv[%i] : memref<2xvector<4xf32>>, vector<4xf32>
  vector.load %ms[%i] : memref<8xf32, strided<[2]>>, vector<1xf32>
  vector.load %m0[] : memref<f32>, vector<f32>
  vector.store %v, %m[%i] {alignment = 4 : i64} : memref<8xf32>, vector<4xf32>
  vector.store %v, %mv[%i] : memref<2xvector<4xf32>>, vector<4xf32>
  vector.maskedload %m[%i], %k, %v {alignment = 8 : i64} : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedload %mm[%i, %i], %kk, %vv : memref<4x8xf32>, vector<2x4xi1>, vector<2x4xf32> into vector<2x4xf32>
  vector.maskedstore %m[%i], %ks, %s : memref<8xf32>, vector<[4]xi1>, vector<[4]xf32>
  vector.expandload %m[%i], %k, %v : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %mm[%i, %i], %k, %v {alignment = 4 : i64} : memref<4x8xf32>, vector<4xi1>, vector<4xf32>
  vector.gather %t[%i, %i] [%ww], %kk, %vv : tensor<?x?xf32>, vector<2x4xi32>, vector<2x4xi1>, vector<2x4xf32> into vector<2x4xf32>
  vector.scatter %m[%i] [%w], %k, %v : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  vector.scatter %t[%i, %i] [%w], %k, %v : tensor<?x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<?x?xf32>
  vector.type_cast %mm : memref<4x8xf32> to memref<vector<4x8xf32>>
  vector.type_cast %mv : memref<2xvector<4xf32>> to memref<vector<2x4xf32>>
  vector.transfer_read %m[%i], %f {tag} : memref<8xf32>, vector<4xf32>
  vector.transfer_read %m0[], %f : memref<f32>, vector<f32>
  vector.transfer_read %m0[], %f {permutation_map = affine_map<() -> (0)>} : memref<f32>, vector<1xf32>
  vector.transfer_read %mv[%i], %v {in_bounds = [true]} : memref<2xvector<4xf32>>, vector<2x4xf32>
  vector.transfer_read %t[%i, %i], %f, %kk {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (d1, d0)>} : tensor<?x?xf32>, vector<4x2xf32>
  vector.transfer_read %mm[%i, %i], %f, %k {permutation_map = affine_map<(d0, d1) -> (0, d0)>} : memref<4x8xf32>, vector<2x4xf32>
  vector.transfer_read %m[%i], %f, %k1 {permutation_map = affine_map<(d0) -> (0)>} : memref<8xf32>, vector<4xf32>
  vector.transfer_write %s, %m[%i], %ks {in_bounds = [true]} : vector<[4]xf32>, memref<8xf32>
  vector.transfer_write %vt, %t[%i, %i] {permutation_map = affine_map<(d0, d1) -> (d1, d0)>} : vector<4x2xf32>, tensor<?x?xf32>
  vector.create_mask %i, %i : vector<2x4xi1>
  vector.create_mask %i : vector<i1>
  vector.constant_mask [1, 3] : vector<2x4xi1>
  vector.constant_mask [4] : vector<[4]xi1>
  vector.constant_mask [1] : vector<i1>
  vector.mask %k, %v { vector.transfer_read %m[%i], %f : memref<8xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.mask %k { vector.transfer_write %v, %m[%i] : vector<4xf32>, memref<8xf32> } {tag} : vector<4xi1>
  vector.mask %kk { vector.transfer_write %vv, %t[%i, %i] : vector<2x4xf32>, tensor<?x?xf32> } : vector<2x4xi1> -> tensor<?x?xf32>
  vector.mask %k { vector.reduction <maxsi>, %w : vector<4xi32> into i32 } : vector<4xi1> -> i32
  vector.mask %kk { vector.multi_reduction <mul>, %vv, %v [0] : vector<2x4xf32> to vector<4xf32> } : vector<2x4xi1> -> vector<4xf32>
  vector.mask %kk { vector.outerproduct %v2, %v, %vv : vector<2xf32>, vector<4xf32> } : vector<2x4xi1> -> vector<2x4xf32>
  vector.mask %k { vector.gather %m[%i] [%w], %k, %v : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.mask %kkk { vector.contract {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} %vv, %vt, %sq : vector<2x4xf32>, vector<4x2xf32> into vector<2x2xf32> } : vector<2x2x4xi1> -> vector<2x2xf32>
  vector.mask %k { vector.yield %v : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  vector.mask %k { } : vector<4xi1>
  vector.contract {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<maxsi>} %bytes, %bytes, %n {tag} : vector<4xi8>, vector<4xi8> into i32
  vector.outerproduct %v2, %s : vector<2xf32>, vector<[4]xf32>
  vector.outerproduct %v, %f, %v {kind = #vector.kind<maxnumf>} : vector<4xf32>, f32
  vector.fma %z, %z, %z : vector<f32>
  vector.reduction <add>, %v, %f fastmath<reassoc> : vector<4xf32> into f32
  vector.reduction <minimumf>, %z : vector<f32> into f32
  vector.multi_reduction <add>, %vv, %f [0, 1] : vector<2x4xf32> to f32
  vector.scan <add>, %vv, %v2 {inclusive = true, reduction_dim = 1 : i64} : vector<2x4xf32>, vector<2xf32>
  vector.broadcast %v : vector<4xf32> to vector<2x4xf32>
  vector.broadcast %f : f32 to vector<[4]xf32>
  vector.shuffle %v, %v2 [5, -1, 0] : vector<4xf32>, vector<2xf32>
  vector.shuffle %z, %z [1, 0] : vector<f32>, vector<f32>
  vector.interleave %ss, %ss : vector<2x[4]xf32> -> vector<2x[8]xf32>
  vector.interleave %z, %z : vector<f32> -> vector<2xf32>
  vector.deinterleave %vv : vector<2x4xf32> -> vector<2x2xf32>
  vector.extract %vv[1, %i] : f32 from vector<2x4xf32>
  vector.extract %vv[-1] : vector<4xf32> from vector<2x4xf32>
  vector.extract %z[] : f32 from vector<f32>
  vector.insert %v, %vv [%i] : vector<4xf32> into vector<2x4xf32>
  vector.insert %f, %v [3] : f32 into vector<4xf32>
  vector.extract_strided_slice %vt {offsets = [1], sizes = [3], strides = [1]} : vector<4x2xf32> to vector<3x2xf32>
  vector.extract_strided_slice %ss {offsets = [1, 0], sizes = [1, 4], strides = [1, 1]} : vector<2x[4]xf32> to vector<1x[4]xf32>
  vector.insert_strided_slice %v2, %vv {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  vector.scalable.extract %s[2] : vector<2xf32> from vector<[4]xf32>
  vector.scalable.insert %v, %s[4] : vector<4xf32> into vector<[4]xf32>
  vector.from_elements %f, %f : vector<2x1xf32>
  vector.to_elements %v2 : vector<2xf32>
  vector.shape_cast %vv : vector<2x4xf32> to vector<8xf32>
  vector.shape_cast %ss : vector<2x[4]xf32> to vector<[8]xf32>
  vector.bitcast %ww : vector<2x4xi32> to vector<2x2xindex>
  vector.transpose %ss, [1, 0] : vector<2x[4]xf32> to vector<[4]x2xf32>
  vector.step : vector<[4]xindex>
  vector.vscale
  vector.print %vv : vector<2x4xf32> punctuation <comma>
  vector.print str "text"
  return
}
