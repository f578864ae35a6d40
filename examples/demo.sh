# Runs an embedding layer, lowered from ONNX, on a good input and on a bad one.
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
[ $? -eq 1 ]
