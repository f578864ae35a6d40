"""The kernels in kernels/, with checks, as ratios to unchecked native code (MLIR 22, LLVM -O3).

It needs `mlir-22-tools`, `llvm-22` and a C compiler.
"""

import ctypes
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import best_times

from xdsl_verify.executor import load
from xdsl_verify.frontend import new_context, parse
from xdsl_verify.passes.generate_runtime_verification import GenerateRuntimeVerificationPass

KERNELS = Path(__file__).parent / "kernels"
MLIR_BIN = Path(os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"))
TO_LLVM = (
    "--pass-pipeline=builtin.module(canonicalize,cse,func.func(lower-vector-mask),"
    "convert-vector-to-scf{full-unroll},one-shot-bufferize{"
    "bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},"
    "canonicalize,cse,canonicalize,func.func(llvm-request-c-wrappers),expand-strided-metadata,"
    "lower-affine,convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts)"
)
RUNS, ROUNDS = 3, 200


def arguments() -> dict[str, list[Any]]:
    """Valid arguments, small enough to stay in cache."""
    random = np.random.default_rng(0)

    def floats(*shape: int) -> Any:
        return random.random(shape, np.float32)

    flat = random.integers(9, size=512 * 256, dtype=np.int32)
    return {
        "saxpy": [floats(65536), floats(65536), 65536],
        "matmul": [floats(128, 128) for _ in range(3)],
        "stencil": [floats(256, 256) for _ in range(2)],
        "conv1d": [floats(16384 + 15), floats(16), floats(16384)],
        "triangle": [floats(400), floats(400, 400)],
        "flat_rows": [flat, np.zeros(256, np.int32), 512, 256],
        "tiled": [floats(65537) for _ in range(2)],
        "embedding": [floats(1000, 128), random.integers(1000, size=512), floats(512, 128)],
        "histogram": [random.integers(1024, size=65536), np.zeros(1024, np.int32)],
    }


def through(text: str, *command: str | Path) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def c_argument(value: Any) -> Any:
    """An index, or a memref descriptor over the array's memory."""
    if isinstance(value, int):
        return ctypes.c_int64(value)
    strides = (stride // value.itemsize for stride in value.strides)
    words = [value.ctypes.data, value.ctypes.data, 0, *value.shape, *strides]
    return (ctypes.c_int64 * len(words))(*words)


def native(text: str, values: list[Any], *, has_result: bool) -> Callable[[], object]:
    triple = through("", MLIR_BIN / "llvm-config", "--host-target").strip()
    for command in (
        ("mlir-opt", TO_LLVM),
        ("mlir-translate", "--mlir-to-llvmir"),
        ("opt", "-O3", f"-mtriple={triple}", "-mcpu=native", "-S"),
        ("llc", "-O3", "-mcpu=native", "-relocation-model=pic"),
    ):
        text = through(text, MLIR_BIN / command[0], *command[1:])
    with tempfile.TemporaryDirectory() as folder:
        through(text, "cc", "-shared", "-x", "assembler", "-", "-o", f"{folder}/kernel.so")
        kernel = ctypes.CDLL(f"{folder}/kernel.so")._mlir_ciface_kernel
    return partial(kernel, *[(ctypes.c_int64 * 16)()] * has_result, *map(c_argument, values))


def ratios(path: Path, values: list[Any], *, with_executor: bool = True) -> dict[str, float]:
    text = path.read_text()
    program, module = load(path, jit=True), parse(text)
    GenerateRuntimeVerificationPass().apply(new_context(), module)
    texts = {
        "unchecked": text,
        "MLIR": through(text, MLIR_BIN / "mlir-opt", "--generate-runtime-verification"),
        "ours": str(module),
    }
    has_result = bool(program["kernel"].result_types)
    calls = {name: native(each, values, has_result=has_result) for name, each in texts.items()}
    if with_executor:
        calls["executor"] = partial(program["kernel"], *values)
    runs = [best_times(calls, ROUNDS) for _ in range(RUNS)]
    names = list(calls)[1:]
    return {name: statistics.median(run[name] / run["unchecked"] for run in runs) for name in names}


def main() -> None:
    rows = {name: ratios(KERNELS / f"{name}.mlir", values) for name, values in arguments().items()}
    rows["geometric mean"] = {
        name: statistics.geometric_mean(row[name] for row in rows.values())
        for name in rows["saxpy"]
    }
    # No size is a whole number of tiles. Numba compiles no vector op, so the executor is apart.
    shapes = (126, 128), (128, 125), (126, 125)
    matrices = [np.random.default_rng(0).random(shape, np.float32) for shape in shapes]
    rows["vector_matmul"] = ratios(KERNELS / "vector_matmul.mlir", matrices, with_executor=False)
    for kernel, row in rows.items():
        print(f"{kernel:15}", *(f"{name} {ratio:5.2f}x " for name, ratio in row.items()))
    matmul = load(KERNELS / "matmul.mlir", jit=False)["kernel"]
    seconds = best_times({"": partial(matmul, *arguments()["matmul"])}, 3)[""]
    print(f"matmul without Numba: {seconds / 128**3 * 1e6:.2f} us for each inner iteration")
    matmul = load(KERNELS / "vector_matmul.mlir")["kernel"]
    seconds = best_times({"": partial(matmul, *matrices)}, 3)[""]
    print(f"vector_matmul: {seconds / (32 * 8 * 128) * 1e6:.0f} us for each inner iteration")


if __name__ == "__main__":
    main()
