!cube = tensor<?x4x4xf32>
module attributes {graph.inference = @predict, graph.training = @loss} {
  graph.graph @predict inputs ["x", "w"] outputs ["scores"] {
    %x = graph.parameter as "x" : !cube
    %w = graph.parameter as "w" : !cube
    %weighted = graph.mul %x, %w : (!cube, !cube) -> !cube
    %residual = graph.add %weighted, %x : (!cube, !cube) -> !cube
    graph.send %residual to "stage 2" : !cube

    %scores = graph.softmax %pooled axis(-1) as "scores" : (tensor<4xf32>) -> tensor<4xf32>
    %received = graph.receive "stage 2" : !cube
    %batch = graph.sum %received axes [0] : (!cube) -> tensor<4x4xf32>
    %pooled = graph.sum %batch axes [1] : (tensor<4x4xf32>) -> tensor<4xf32>
  }
  graph.graph @loss inputs ["x", "w", "cost"] outputs ["loss"] {
    %x = graph.parameter as "x" : !cube
    %w = graph.parameter as "w" : !cube
    %cost = graph.parameter as "cost" : tensor<4xf32>
    %scores = graph.call @predict(%x, %w) : (!cube, !cube) -> tensor<4xf32>
    %each = graph.mul %scores, %cost : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %loss = graph.sum %each axes [0] as "loss" : (tensor<4xf32>) -> tensor<f32>
  }
}
