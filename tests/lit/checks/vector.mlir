// RUN: xdsl-opt -p insert-checks %s | filecheck %s
// RUN: xdsl-opt -p generate-runtime-verification %s | filecheck %s --check-prefix=LOWERED

// A mask from sizes gives checks without a loop. They stand before the vector.mask.
// CHECK-LABEL: @from_sizes
// CHECK:      check.require({{.*}}) 0 <= %i or %n <= 0 else
// CHECK-NEXT: check.require({{.*}}) %i + %n <= dim(%m, 0) or %i + 3 < dim(%m, 0) or %n <= 0 else
// CHECK-NEXT: vector.mask %mask { vector.transfer_write
// LOWERED-LABEL: @from_sizes
// LOWERED-NOT: scf.for
// LOWERED:     cf.assert {{.*}}vector.transfer_write %v, %m[%i]{{.*}}^ out-of-bounds access
// LOWERED-NEXT: vector.mask
func.func @from_sizes(%m: memref<?xf32>, %v: vector<4xf32>, %i: index, %n: index) {
  %mask = vector.create_mask %n : vector<4xi1>
  vector.mask %mask { vector.transfer_write %v, %m[%i] {in_bounds = [true]} : vector<4xf32>, memref<?xf32> } : vector<4xi1>
  return
}

// Any other mask is read lane by lane, if the whole vector does not fit.
// LOWERED-LABEL: @any_mask
// LOWERED: vector.vscale
// LOWERED: scf.if
// LOWERED: scf.for
// LOWERED: vector.extract %mask[%{{.*}}] : i1 from vector<[4]xi1>
// LOWERED: cf.assert
func.func @any_mask(%m: memref<?xf32>, %v: vector<[4]xf32>, %i: index, %mask: vector<[4]xi1>) {
  vector.maskedstore %m[%i], %mask, %v : memref<?xf32>, vector<[4]xi1>, vector<[4]xf32>
  return
}
