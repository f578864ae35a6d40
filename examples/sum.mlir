// The sum of the first n entries of a table.
func.func @sum(%table: tensor<?xi64>, %n: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> i64 {
    %entry = tensor.extract %table[%i] : tensor<?xi64>
    %next = arith.addi %s, %entry : i64
    scf.yield %next : i64
  }
  return %sum : i64
}

func.func @main(%table: tensor<?xi64>, %n: index) -> i64 {
  %sum = func.call @sum(%table, %n) : (tensor<?xi64>, index) -> i64
  return %sum : i64
}
