// RUN: xdsl-opt -p linalg-generalize-named-ops %s | filecheck %s

// xDSL's own passes work on the named ops that we add.

// CHECK:      linalg.generic {{.*}} iterator_types = ["parallel", "reduction"]
// CHECK:      arith.sitofp
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
func.func @f(%a: memref<2x3xi8>, %x: memref<3xf32>, %y: memref<2xf32>) {
  linalg.matvec ins(%a, %x : memref<2x3xi8>, memref<3xf32>) outs(%y : memref<2xf32>)
  return
}
