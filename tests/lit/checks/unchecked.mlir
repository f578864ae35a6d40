// RUN: xdsl-opt --allow-unregistered-dialect -p generate-runtime-verification %s -o %t 2>&1 | filecheck %s

// CHECK: warning: not checked: mine.op (no rule, 2 times), arith.divsi (the divisors in an unranked tensor)
func.func @f(%t: tensor<*xi32>) {
  "mine.op"() : () -> ()
  "mine.op"() : () -> ()
  %q = arith.divsi %t, %t : tensor<*xi32>
  return
}
