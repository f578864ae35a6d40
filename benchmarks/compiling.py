"""What the cache of compiled code saves, and what memory a `jit` load keeps once it is gone."""

import gc
import os
import resource
import tempfile
from pathlib import Path

import numpy as np
from timing import cpu_time

from xdsl_verify.executor import load
from xdsl_verify.frontend import parse

TEXT = (Path(__file__).parent.parent / "examples/sum.mlir").read_text()
LOADS = 40


def load_and_run(step: int) -> None:
    """Each step gives another loop to compile."""
    text = TEXT.replace("arith.constant 1 : index", f"arith.constant {step} : index")
    load(parse(text), jit=True)["main"](np.arange(9), 9)
    gc.collect()


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def measure(label: str, steps: list[int]) -> float:
    before = resident_mib()
    seconds = cpu_time(lambda: list(map(load_and_run, steps))) / len(steps)
    print(f"{label:26} {seconds:5.2f} s, keeps {(resident_mib() - before) / len(steps):.2f} MiB")
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["XDSL_VERIFY_CACHE"]:
        for step in (1, 2, 3):
            load_and_run(step)
        fresh = measure("a new program each time", list(range(4, 4 + LOADS)))
        cached = measure("each of them again", list(range(4, 4 + LOADS)))
        measure("one program", [1] * LOADS)
        print(f"a load from the cache takes {cached / fresh:.2f}x the time")
