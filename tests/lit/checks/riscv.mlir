// REQUIRES: newest-xdsl
// A checked function goes through xDSL's own passes to RISC-V assembly.
// DEFINE: %{to-riscv} = generate-runtime-verification{form=riscv},convert-func-to-riscv-func,convert-memref-to-riscv,convert-scf-to-riscv-scf,convert-arith-to-riscv,reconcile-unrealized-casts,canonicalize
// RUN: xdsl-opt %s -p '%{to-riscv},riscv-allocate-registers,riscv-lower-parallel-mov,convert-riscv-scf-to-riscv-cf,canonicalize' -t riscv-asm | filecheck %s
// RUN: xdsl-opt %s -p '%{to-riscv}' -o %t.mlir
// RUN: xdsl-run %t.mlir --index-bitwidth 32 --symbol pick --args '2 : i32, 1 : i32' --verbose | filecheck %s --check-prefix=FINE
// RUN: %exits 1 xdsl-run %t.mlir --index-bitwidth 32 --symbol pick --args '2 : i32, 2 : i32' 2>&1 | filecheck %s --check-prefix=FAILS
// RUN: %exits 1 xdsl-run %t.mlir --index-bitwidth 32 --symbol pick --args '-1 : i32, 1 : i32' 2>&1 | filecheck %s --check-prefix=FAILS

// The plain form runs on xdsl-run too.
// RUN: xdsl-opt %s -p generate-runtime-verification -o %t.mlir
// RUN: xdsl-run %t.mlir --symbol pick --args '2 : index, 1 : index' --verbose | filecheck %s --check-prefix=FINE
// RUN: %exits 1 xdsl-run %t.mlir --symbol pick --args '2 : index, 2 : index' 2>&1 | filecheck %s --check-prefix=FAILS

// CHECK: pick:
// CHECK: mv a0, zero
// CHECK-NEXT: call check_failed
// CHECK: lw

// FINE: result: 30
// FAILS: ERROR: Runtime op verification failed
// FAILS-NEXT: memref.load %table[%i]
// FAILS-NEXT: ^ out-of-bounds access
"memref.global"() <{sym_name = "table", type = memref<4xi32>, initial_value = dense<[10, 20, 30, 30]> : tensor<4xi32>, sym_visibility = "public"}> : () -> ()
func.func public @pick(%row: index, %times: index) -> i32 {
  %table = memref.get_global @table : memref<4xi32>
  %i = arith.muli %row, %times : index
  %element = memref.load %table[%i] : memref<4xi32>
  func.return %element : i32
}
