func.func @main(%x: tensor<1x?x2xi8>, %weights: tensor<1x?x3xi8>) -> tensor<1x?x3xi32> {
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %sums = tosa.matmul %x, %weights, %zero, %zero
      : (tensor<1x?x2xi8>, tensor<1x?x3xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x?x3xi32>
  %y = tosa.clamp %sums {min_val = 0 : i32, max_val = 6 : i32} : (tensor<1x?x3xi32>) -> tensor<1x?x3xi32>
  return %y : tensor<1x?x3xi32>
}
