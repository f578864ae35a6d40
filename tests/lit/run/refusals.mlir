// RUN: %exits 2 xdsl-verify run %t.absent 2>&1 | filecheck %s --check-prefix FILE
// RUN: echo 'func.func @f( {' | %exits 2 xdsl-verify run - 2>&1 | filecheck %s --check-prefix SYNTAX
// RUN: echo '' | %exits 2 xdsl-verify run - 2>&1 | filecheck %s --check-prefix EMPTY
// RUN: %exits 2 xdsl-verify run %s 2>&1 | filecheck %s --check-prefix ENTRY
// RUN: %exits 2 xdsl-verify run %s --entry odd 2>&1 | filecheck %s --check-prefix OP
// RUN: %exits 2 xdsl-verify run %s --entry allocate 0.5 2>&1 | filecheck %s --check-prefix TYPE
// RUN: %exits 2 xdsl-verify run %s --entry allocate input.txt 2>&1 | filecheck %s --check-prefix WORD
// RUN: %exits 2 xdsl-verify run %s --entry allocate 1025 --max-allocation 1K 2>&1 | filecheck %s --check-prefix LIMIT
// RUN: xdsl-verify run %s --entry allocate 1024 --max-allocation 1K

// FILE: error: {{.*}}.absent: No such file or directory
// SYNTAX: <stdin>:1:15: error:
// EMPTY: cannot tell which function to run; the module has none
// ENTRY: cannot tell which function to run; the module has @odd, @allocate
// OP: refusals.mlir:21:3: error: cannot run mine.op
// TYPE: argument 0 of @allocate (index): got float, expected an integer
// WORD: 'input.txt' is neither a .npy or .npz file nor a literal
// LIMIT: refusals.mlir:26:8: error: memref.alloc: the shape [1025] needs 1025 bytes

func.func @odd() {
  "mine.op"() : () -> ()
  return
}

func.func @allocate(%n: index) {
  %m = memref.alloc(%n) : memref<?xi8>
  return
}
