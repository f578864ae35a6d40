"""The one copy that turns a view into a result of its own."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from .elementwise import Array

THREADED_BYTES = 16 << 20
"""From this size on, threads share a copy. benchmarks/views.py measures where that pays."""
_MOST_THREADS = 4


def contiguous_copy(source: Array) -> Array:
    threads = min(os.cpu_count() or 1, _MOST_THREADS) if source.nbytes >= THREADED_BYTES else 1
    return copy_with_threads(source, threads)


def copy_with_threads(source: Array, threads: int) -> Array:
    if threads == 1:
        return source.copy()
    result = np.empty(source.shape, source.dtype)
    # The outermost axis that splits evenly enough keeps each thread's writes together.
    wide = (
        axis for axis, size in enumerate(source.shape) if size % threads == 0 or size >= 8 * threads
    )
    axis = next(wide, int(np.argmax(source.shape)))
    cuts = [source.shape[axis] * k // threads for k in range(threads + 1)]

    def copy(span: tuple[int, int]) -> None:
        part = (slice(None),) * axis + (slice(*span),)
        result[part] = source[part]

    with ThreadPoolExecutor(threads - 1) as pool:
        first, *others = pairwise(cuts)
        copies = pool.map(copy, others)
        copy(first)
        list(copies)
    return result
