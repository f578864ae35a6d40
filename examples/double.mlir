// Both functions double a tensor, four lanes at a time. The second forgets to mask the last step.
func.func @masked(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %result = scf.for %i = %c0 to %n step %c4 iter_args(%y = %x) -> tensor<?xi32> {
    %rest = arith.subi %n, %i : index
    %mask = vector.create_mask %rest : vector<4xi1>
    %v = vector.transfer_read %x[%i], %zero, %mask {in_bounds = [true]} : tensor<?xi32>, vector<4xi32>
    %twice = arith.addi %v, %v : vector<4xi32>
    %next = vector.transfer_write %twice, %y[%i], %mask {in_bounds = [true]} : vector<4xi32>, tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  return %result : tensor<?xi32>
}

func.func @unmasked(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %result = scf.for %i = %c0 to %n step %c4 iter_args(%y = %x) -> tensor<?xi32> {
    %v = vector.transfer_read %x[%i], %zero {in_bounds = [true]} : tensor<?xi32>, vector<4xi32>
    %twice = arith.addi %v, %v : vector<4xi32>
    %next = vector.transfer_write %twice, %y[%i] : vector<4xi32>, tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  return %result : tensor<?xi32>
}
