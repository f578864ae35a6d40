"""The kernels in kernels/ with all sanitizers, as ratios to their plain time. Both are compiled."""

import statistics
from functools import partial

from loops import KERNELS, ROUNDS, arguments
from timing import best_times

from xdsl_verify.executor import load


def main() -> None:
    ratios: dict[str, float] = {}
    for name, values in arguments().items():
        programs = {
            side: load(KERNELS / f"{name}.mlir", jit=True, sanitize=kinds)
            for side, kinds in (("plain", []), ("sanitized", ["all"]))
        }
        calls = {side: partial(program["kernel"], *values) for side, program in programs.items()}
        times = best_times(calls, ROUNDS)
        ratios[name] = times["sanitized"] / times["plain"]
        print(f"{name:15} {ratios[name]:5.2f}x")
    print(f"{'geometric mean':15} {statistics.geometric_mean(ratios.values()):5.2f}x")


if __name__ == "__main__":
    main()
