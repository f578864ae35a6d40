"""Kernels at each stage of a pipeline, as ratios to their plain loops, with default options.

It needs `mlir-opt`. Each stage is called five times, and the fastest call counts.

usage: stages.py [SIZE [REGEX]]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from xdsl_verify.executor import load
from xdsl_verify.executor.dtypes import dtype_of
from xdsl_verify.frontend import parse

MLIR_OPT = Path(os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin")) / "mlir-opt"
CALLS = 5
ANY = "!transform.any_op"
SCHEDULE = f"""module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: {ANY} {{transform.readonly}}) {{
    %op = transform.structured.match interface{{LinalgOp}} in %root : ({ANY}) -> {ANY}
    %f = transform.structured.match ops{{["func.func"]}} in %root : ({ANY}) -> {ANY}
    STEPS
    transform.yield
  }}
}}"""
TILES = (
    "%t:4 = transform.structured.tile_using_for %op tile_sizes [4, 8, 4]"
    f" : ({ANY}) -> ({ANY}, {ANY}, {ANY}, {ANY})\n"
)
THREADS = (
    "%u:2 = transform.structured.tile_using_forall %op tile_sizes [4, 8]"
    f" : ({ANY}) -> ({ANY}, {ANY})\n"
    "%t:2 = transform.structured.tile_using_for %u#0 tile_sizes [0, 0, 4]"
    f" : ({ANY}) -> ({ANY}, {ANY})\n"
)
VECTORS = f"transform.structured.vectorize %t#0 vector_sizes [4, 8, 4] : {ANY}\n"
CONTRACTS = (
    "transform.apply_patterns to %f { transform.apply_patterns.vector.reduction_to_contract\n"
    f"transform.apply_patterns.vector.transfer_permutation_patterns }} : {ANY}\n"
)
BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"  # noqa: E501
AFFINE = [BUFFERIZE, "--convert-linalg-to-affine-loops"]
STAGES: dict[str, tuple[str, list[str]]] = {
    "loops": ("", [BUFFERIZE, "--convert-linalg-to-loops"]),
    "parallel loops": ("", [BUFFERIZE, "--convert-linalg-to-parallel-loops"]),
    "affine tiles": ("", [*AFFINE, "--affine-loop-tile=tile-size=32"]),
    "affine vectors": ("", [*AFFINE, "--affine-super-vectorize=virtual-vector-size=8"]),
    "tensor tiles": (TILES, []),
    "memref tiles": (TILES, ["--cse", BUFFERIZE, "--cse", "--canonicalize"]),
    "forall on tensors": (THREADS, []),
    "forall on memrefs": (THREADS, ["--cse", BUFFERIZE, "--cse", "--canonicalize"]),
    "tensor vectors": (TILES + VECTORS, ["--canonicalize"]),
    "memref vectors": (TILES + VECTORS, ["--cse", BUFFERIZE, "--cse", "--canonicalize"]),
    "forall vectors": (THREADS + VECTORS, ["--cse", BUFFERIZE, "--cse", "--canonicalize"]),
    "contractions": (TILES + VECTORS + CONTRACTS, ["--canonicalize"]),
    "vector rows": (
        TILES + VECTORS + CONTRACTS,
        ["--lower-vector-mask", "--cse", BUFFERIZE, "--convert-vector-to-scf", "--canonicalize"],
    ),
}


def matmul(size: int, element: str) -> str:
    type = f"tensor<{size}x{size}x{element}>"
    return f"""func.func @main(%a: {type}, %b: {type}, %c: {type}) -> {type} {{
      %r = linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type}) -> {type}
      return %r : {type}
    }}"""


def lowered(text: str, steps: str, flags: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as schedule:
        schedule.write(SCHEDULE.replace("STEPS", steps))
        schedule.flush()
        library = f"--transform-preload-library=transform-library-paths={schedule.name}"
        command = [MLIR_OPT, library, "--transform-interpreter", *flags]
        return subprocess.check_output(command, input=text, text=True)


def best_time(text: str, size: int) -> float:
    main = load(parse(text))["main"]
    times: list[float] = []
    for _ in range(CALLS):
        a, b, c = np.zeros((3, size, size), dtype_of(main.argument_types[0]))
        a[...], b[0] = 2, 3
        start = time.process_time()
        result = main(a, b, c)
        times.append(time.process_time() - start)
        assert (result == 6).all()
    return min(times)


def main() -> None:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 256
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    # At the odd size the last tiles are partial, so vectors have masks.
    for element, length in (("f32", size), ("f32", size - 3), ("f16", size), ("bf16", size)):
        text = matmul(length, element)
        names = [name for name in STAGES if re.search(pattern, f"{element} {length} {name}")]
        if not names:
            continue
        plain = best_time(lowered(text, *STAGES["loops"]), length)
        print(f"{element} {length}: {plain / length**3 * 1e9:.1f} ns for an iteration of loops")
        for name in names:
            ratio = best_time(lowered(text, *STAGES[name]), length) / plain
            print(f"  {name:20} {ratio:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
