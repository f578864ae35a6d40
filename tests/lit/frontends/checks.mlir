// RUN: xdsl-opt --allow-unregistered-dialect -p generate-runtime-verification %s | filecheck %s
// RUN: xdsl-verify explain %s | filecheck %s --check-prefix EXPLAIN

// Under xdsl-opt the ops stay, after their checks. xDSL lacks `tosa.gather`, and all of StableHLO.
// CHECK-LABEL: func.func @lookup
// CHECK: cf.assert {{.*}}tosa.gather{{.*}}an index is out of bounds
// CHECK: tosa.gather %table, %ids
// EXPLAIN: tosa.gather
// EXPLAIN-NEXT: proved {{.*}} checks
// EXPLAIN-NEXT: run-time an index is out of bounds
func.func @lookup(%table: tensor<1x8x4xf32>, %ids: tensor<1x2xi32>) -> tensor<1x2x4xf32> {
  %rows = tosa.gather %table, %ids : (tensor<1x8x4xf32>, tensor<1x2xi32>) -> tensor<1x2x4xf32>
  return %rows : tensor<1x2x4xf32>
}

// CHECK-LABEL: func.func @less
// CHECK: cf.assert {{.*}}stablehlo.compare{{.*}}operand 1 has the wrong size
// CHECK-NOT: cf.assert
// CHECK: "stablehlo.compare"
// EXPLAIN: stablehlo.compare
// EXPLAIN: run-time operand 1 has the wrong size: {{.*}}dim(%y, 0)
func.func @less(%x: tensor<?xui8>, %y: tensor<?xui8>) -> tensor<?xi1> {
  %r = "stablehlo.compare"(%x, %y) <{comparison_direction = #stablehlo<comparison_direction LT>}>
      : (tensor<?xui8>, tensor<?xui8>) -> tensor<?xi1>
  return %r : tensor<?xi1>
}
