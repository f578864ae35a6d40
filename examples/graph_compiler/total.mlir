module attributes {graph.inference = @total} {
  graph.graph @total inputs ["x"] outputs ["total"] {
    %x = graph.parameter as "x" : tensor<2x3xf32>
    %columns = graph.sum %x axes [0] : (tensor<2x3xf32>) -> tensor<3xf32>
    %total = graph.sum %columns axes [0] as "total" : (tensor<3xf32>) -> tensor<f32>
  }
}
