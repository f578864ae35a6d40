"""How long a small `xdsl-verify run` takes from start to exit, as a ratio to `xdsl-opt`."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import best_times

BIN = Path(sys.executable).parent
FILE = Path(__file__).parent.parent / "examples/sum.mlir"
COMMANDS = {
    "xdsl-opt": [BIN / "xdsl-opt", FILE],
    "xdsl-verify check": [BIN / "xdsl-verify", "check", FILE],
    "xdsl-verify run": [BIN / "xdsl-verify", "run", FILE, "[3, 1, 4]", "3"],
}

if __name__ == "__main__":
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    times = best_times({name: partial(run, words) for name, words in COMMANDS.items()}, rounds=7)
    for name, seconds in times.items():
        print(f"{name:18} {seconds:5.2f} s  {seconds / times['xdsl-opt']:4.2f}x")
