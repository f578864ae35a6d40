"""Sharing work that releases Python's lock among the processor's cores."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Part = TypeVar("Part")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> "ThreadPoolExecutor":
    """One for each process, since a forked child has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(CORES)


def share(work: Callable[[Part], object], parts: Iterable[Part]) -> None:
    """Call `work` on each part. Each thread takes the next part when it is free, this one too."""
    pending = list(parts)
    queue = iter(pending)

    def drain() -> None:
        for part in queue:
            work(part)

    others = [_pool(os.getpid()).submit(drain) for _ in range(min(CORES, len(pending)) - 1)]
    try:
        drain()
    finally:
        # A thread that got no core in time is not waited for.
        for other in others:
            if not other.cancel():
                other.result()
