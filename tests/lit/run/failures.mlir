// RUN: xdsl-verify run %s '[1.5, 2.5]' 2 | filecheck %s --check-prefix OK
// RUN: %exits 1 xdsl-verify run %s '[1.5, 2.5]' 3 2>&1 | filecheck %s --check-prefix FIRST
// RUN: %exits 1 xdsl-verify run %s '[1.5, 2.5]' 4 --keep-going 2>&1 | filecheck %s --check-prefix ALL
// RUN: xdsl-opt -p generate-runtime-verification %s | %exits 1 xdsl-verify run --no-checks - '[1.5, 2.5]' 3 2>&1 | filecheck %s --check-prefix LOWERED
// RUN: %exits 1 xdsl-verify run %s '[1.5, 2.5]' 3 --skip bounds 2>&1 | filecheck %s --check-prefix SKIPPED
// RUN: xdsl-verify run %s --emit-python | filecheck %s --check-prefix PYTHON

func.func @show(%t: tensor<?xf32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = tensor.extract %t[%i] : tensor<?xf32>
    vector.print %x : f32
  }
  return %n : index
}

// OK: 1.5
// OK-NEXT: 2.5
// OK-NEXT: result 0: index = 2

// FIRST: failures.mlir:12:10: error: tensor.extract: out-of-bounds access: index 2 in dimension 0 of size 2 [bounds]
// FIRST-NEXT: 12 | %x = tensor.extract %t[%i] : tensor<?xf32>
// FIRST: failures.mlir:11:3: note: in scf.for, at %i = 2
// FIRST-NOT: error

// ALL: index 2 in dimension 0
// ALL: index 3 in dimension 0
// ALL: 2 checks failed

// LOWERED: failures.mlir:12:10: error: tensor.extract: out-of-bounds access [assert]
// SKIPPED: failures.mlir:12:10: error: tensor.extract: cannot go on: {{.*}} [unchecked-fault]

// PYTHON: def show_{{[0-9]+}}(t_{{[0-9]+}}, n_{{[0-9]+}}):
// PYTHON: for i_{{[0-9]+}} in range(n_{{[0-9]+}}):
