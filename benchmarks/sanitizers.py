"""The compiled kernels in kernels/ with the default sanitizers, as ratios to their plain time."""

import statistics
from functools import partial
from pathlib import Path
from typing import Any

from loops import KERNELS, ROUNDS, arguments
from timing import best_times
from xdsl.dialects.builtin import ModuleOp

from xdsl_verify.executor import load
from xdsl_verify.executor.sanitizers import DEFAULT_SANITIZERS
from xdsl_verify.frontend import parse

PARALLEL = """
func.func @kernel(%x: memref<65536xf32>, %y: memref<65536xf32>) {
  affine.parallel (%i) = (0) to (65536) {
    %value = affine.load %x[%i] : memref<65536xf32>
    %root = math.sqrt %value : f32
    affine.store %root, %y[%i] : memref<65536xf32>
  }
  return
}"""


def ratio(source: Path | ModuleOp, values: list[Any]) -> float:
    calls = {
        side: partial(load(source, jit=True, sanitize=kinds)["kernel"], *values)
        for side, kinds in (("plain", ()), ("sanitized", DEFAULT_SANITIZERS))
    }
    times = best_times(calls, ROUNDS)
    return times["sanitized"] / times["plain"]


def main() -> None:
    ratios: dict[str, float] = {}
    for name, values in arguments().items():
        ratios[name] = ratio(KERNELS / f"{name}.mlir", values)
        print(f"{name:15} {ratios[name]:5.2f}x")
    print(f"{'geometric mean':15} {statistics.geometric_mean(ratios.values()):5.2f}x")
    # With one array for both arguments, the loop is not proved free of races.
    x, y, _ = arguments()["saxpy"]
    for name, values in (("parallel loop, proved", [x, y]), ("parallel loop, stamped", [x, x])):
        print(f"{name:22} {ratio(parse(PARALLEL), values):6.2f}x")


if __name__ == "__main__":
    main()
