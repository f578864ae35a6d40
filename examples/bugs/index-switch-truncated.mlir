// The key is cut to 32 bits.
// command: mlir-opt --convert-scf-to-cf
// confirmed: SCFOps.td compares the whole index with the cases, and 4294967299 is not 3.
// after a report at: https://github.com/llvm/llvm-project/issues/111589
func.func @main(%key: index) -> i32 {
  %r = scf.index_switch %key -> i32
  case 3 {
    %hit = arith.constant 1 : i32
    scf.yield %hit : i32
  }
  default {
    %miss = arith.constant 50 : i32
    scf.yield %miss : i32
  }
  return %r : i32
}
