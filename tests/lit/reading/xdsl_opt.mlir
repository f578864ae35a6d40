// RUN: xdsl-opt --split-input-file %s | xdsl-opt --split-input-file | filecheck %s

// Stock xdsl-opt reads ops, syntax and attributes that xDSL lacks, and reads back what it prints.

// CHECK-LABEL: @tiles
// CHECK:      %count = index.ceildivs %size, %four
// CHECK-NEXT: %out = scf.forall (%i) in (%count) shared_outs(%o = %t) -> (tensor<?xf32>) {
// CHECK-NEXT:   %at = affine.apply affine_map<()[s0, s1] -> ((s0 * s1))> ()[%i, %four]
// CHECK-NEXT:   %low = arith.constant dense<0xff800000> : tensor<4xf32>
// CHECK-NEXT:   scf.forall.in_parallel {
// CHECK-NEXT:     tensor.parallel_insert_slice %low into %o[%at] [4] [1]
func.func @tiles(%t: tensor<?xf32>, %size: index) -> tensor<?xf32> {
  %four = index.constant 4
  %count = index.ceildivs %size, %four loc(#line)
  %out = scf.forall (%i) in (%count) shared_outs(%o = %t) -> tensor<?xf32> {
    %at = affine.apply affine_map<()[s0, s1] -> (s0 * s1)>()[%i, %four]
    %low = arith.constant dense<0xFF800000> : tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %low into %o[%at] [4] [1] : tensor<4xf32> into tensor<?xf32>
    }
  }
  return %out : tensor<?xf32>
}
#line = loc("model.py":3:5 to :9)

// -----

// Two chunks use one key for different data.

// CHECK: dense_resource<w>
// CHECK: w: "0x0100000007"
%0 = arith.constant dense_resource<w> : tensor<1xi8>
{-# dialect_resources: {builtin: {w: "0x0100000007"}} #-}

// -----

// CHECK: dense_resource<w>
// CHECK: w: "0x0100000009"
%0 = arith.constant dense_resource<w> : tensor<1xi8>
{-# dialect_resources: {builtin: {w: "0x0100000009"}} #-}
