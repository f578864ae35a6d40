"""How many changed programs a hunt judges in a CPU-second, the tool's own time included.

The families get equal numbers of programs, with no steering and no triage.
"""

import gc
import os
import sys
from collections import Counter
from itertools import count, islice
from math import inf
from pathlib import Path

from xdsl_verify.hunt.corpus import Corpus
from xdsl_verify.hunt.judging import Batch, judge_batch
from xdsl_verify.hunt.targets import CommandTarget

MLIR_OPT = Path(os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"), "mlir-opt")
PASSES = {
    "integers": "--canonicalize",
    "index": "--canonicalize",
    "floats": "--math-expand-ops",
    "branches": "--convert-scf-to-cf",
    "loops": "--scf-for-to-while",
    "affine": "--lower-affine",
}
PROGRAMS = int(sys.argv[1]) if len(sys.argv) > 1 else 300


def cpu_seconds() -> float:
    """Of this process and its children."""
    return sum(os.times()[:4])


def main() -> None:
    gc.set_threshold(50_000)  # As the command does.
    corpus = Corpus(0)
    tried = undefined = 0
    for family, flag in PASSES.items():
        target = CommandTarget([str(MLIR_OPT), flag])
        numbers = (n for n in count() if corpus.foci[n % len(corpus.foci)].family == family)
        list(judge_batch(Batch(list(islice(numbers, 20)), inf), corpus, target))  # Imports.
        batch = Batch(list(islice(numbers, PROGRAMS)), inf)
        start = cpu_seconds()
        statuses = Counter(each.status for each in judge_batch(batch, corpus, target))
        seconds = cpu_seconds() - start
        judged = statuses["compared"] + statuses["suspect"]
        tried += judged + statuses["undefined"]
        undefined += statuses["undefined"]
        print(f"{family:9} {flag:20} {judged:4} changed programs  {judged / seconds:5.1f} a second")
    print(f"{1 - undefined / tried:.1%} had a valid input")


if __name__ == "__main__":
    main()
