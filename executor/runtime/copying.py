"""The one copy that turns a view into a result of its own."""

from itertools import pairwise

import numpy as np

from .elementwise import Array
from .threads import CORES, share

THREADED_BYTES = 16 << 20
"""From this size on, threads share a copy. benchmarks/views.py measures where that pays."""
_MOST_THREADS = 4


def contiguous_copy(source: Array) -> Array:
    """In row-major order, in memory of its own."""
    if source.nbytes < THREADED_BYTES:
        return source.copy()
    return copy_with_threads(source, min(CORES, _MOST_THREADS))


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

    share(copy, pairwise(cuts))
    return result
