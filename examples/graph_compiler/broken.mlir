// Each fault is marked with the code of the error that it gives.
!row = tensor<4xf32>
module attributes {graph.inference = @predict, graph.training = @absent} { // unresolved-symbol
  graph.graph @predict inputs ["x"] outputs ["y"] {
    %x = graph.parameter as "x" : !row
    %scalar = graph.parameter : f32 // not-a-tensor
    %half = graph.parameter : tensor<4xf16>
    %lonely = graph.add %x : (!row) -> !row // operand-count
    %mixed = graph.mul %x, %half : (!row, tensor<4xf16>) -> !row // element-type
    %y = graph.softmax %x axis(-2) as "y" : (!row) -> !row // axis-range
    %sum = graph.sum %x axes [0] : (!row) -> !row // graph-rank
    %hen = graph.add %x, %egg : (!row, !row) -> !row // cycle
    %egg = graph.mul %x, %hen : (!row, !row) -> !row
    graph.send %x to "out" : !row // unmatched-send
  }
  graph.graph @helper inputs ["z"] outputs ["y"] { // unknown-port
    %in = graph.receive "out" : !row // unmatched-receive
    %y = graph.softmax %in axis(0) as "y" : (!row) -> !row
    %wrong = graph.call @predict(%y, %y) : (!row, !row) -> !row // symbol-type
  }
  graph.graph @helper inputs [] outputs ["x"] { // duplicate-symbol
    %x = graph.parameter as "x" : !row
  }
  graph.graph @mute inputs ["x"] outputs [] { // no-outputs
    %x = graph.parameter as "x" : !row
  }
}
