"""How the benchmarks take times."""

import gc
import time
from collections.abc import Callable, Mapping


def best_times(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The fastest run of each call, in seconds. The calls take turns, so noise hits all alike."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def cpu_time(call: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    call()
    return time.process_time() - start
