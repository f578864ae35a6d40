// RUN: xdsl-opt -p 'generate-runtime-verification{optimize=false},licm' %s | filecheck %s
// RUN: xdsl-opt -p insert-checks,licm %s | filecheck %s
// RUN: xdsl-opt -p generate-runtime-verification %s | xdsl-opt -p licm | filecheck %s
// RUN: xdsl-opt -p licm %s | filecheck %s --check-prefix UNCHECKED

// Once an access has checks, it stays in its loop. What cannot fail still moves.
func.func @sum(%t: tensor<?xi32>, %i: index, %n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %x) -> i32 {
    %square = arith.muli %x, %x : i32
    %entry = tensor.extract %t[%i] : tensor<?xi32>
    %both = arith.addi %square, %entry : i32
    %next = arith.addi %sum, %both : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// CHECK: %square = arith.muli
// CHECK: scf.for
// CHECK: {{^ *}}%entry = tensor.extract

// UNCHECKED: %entry = tensor.extract
// UNCHECKED: scf.for
