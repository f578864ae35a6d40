# Runs an embedding layer, lowered from ONNX, on a good input and on a bad one. Then finds a
# bug in one of xDSL's own passes, first in one program and then in a suite of lit tests.
set -u
model=examples/models/embedding

run() {
  printf '\n$ xdsl-verify run %s\n' "$*"
  xdsl-verify run "$@"
}

echo "With valid token ids, the results match onnxruntime's:"
run $model/program.mlir $model/a.in.npz --expect $model/a.out.npz || exit

printf '\nOne token id is past the end of the table:\n'
run $model/program.mlir $model/bad1.in.npz 2>&1
[ $? -eq 1 ] || exit

printf '\nWith no inputs at all, xDSL is caught moving a division above its guard:\n'
set -- examples/safe_division.mlir -- xdsl-opt -p cse,control-flow-hoist,dce
printf '\n$ xdsl-verify compare %s\n' "$*"
xdsl-verify compare "$@" 2>&1
[ $? -eq 1 ] || exit 1

printf '\nThe same bug hides in a suite of lit tests, all of which pass:\n'
printf '\n$ xdsl-verify audit examples/suite\n'
xdsl-verify audit examples/suite
[ $? -eq 1 ]
