// RUN: xdsl-opt %s -p cse | filecheck %s

// CHECK:     arith.addi
// CHECK-NOT: arith.addi
%a, %b = "test.op"() : () -> (i32, i32)
%first = arith.addi %a, %b : i32
%second = arith.addi %a, %b : i32
"test.op"(%first, %second) : (i32, i32) -> ()
