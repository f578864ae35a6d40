builtin.module {
  func.func @sum(%table: tensor<?xi64>, %n: index) -> i64 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i64
    %0 = check.holds(%table: tensor<?xi64>, %n: index) %n <= dim(%table, 0)
    %sum = scf.if %0 -> (i64) {
      %sum_1 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (i64) {
        %entry = tensor.extract %table[%i] : tensor<?xi64>
        %next = arith.addi %s, %entry : i64
        scf.yield %next : i64
      }
      scf.yield %sum_1 : i64
    } else {
      %sum_2 = scf.for %i_1 = %c0 to %n step %c1 iter_args(%s_1 = %zero) -> (i64) {
        check.require(%table: tensor<?xi64>, %i_1: index) 0 <= %i_1 and %i_1 < dim(%table, 0) else [index = %i_1, dimension = 0, size = dim(%table, 0)] {op = "tensor.extract", kind = "bounds", reason = "out-of-bounds access", detail = "index {index} in dimension {dimension} of size {size}", at = loc("examples/sum.mlir":7:14)}
        %entry_1 = tensor.extract %table[%i_1] : tensor<?xi64>
        %next_1 = arith.addi %s_1, %entry_1 : i64
        scf.yield %next_1 : i64
      }
      scf.yield %sum_2 : i64
    }
    func.return %sum : i64
  }
  func.func @main(%table: tensor<?xi64>, %n: index) -> i64 {
    %sum = func.call @sum(%table, %n) : (tensor<?xi64>, index) -> i64
    func.return %sum : i64
  }
}

