"""Running all iterations of a structured op at once.

Every array here has one axis for each loop, of size 1 where it does not vary with that loop.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

import numpy as np

from .elementwise import Array
from .tensors import Shape, restrided

Box = tuple[range, ...]

_BOX_ELEMENTS = 1 << 22
_FEWEST_SWEPT_LANES = 64
_OVERLAP_EFFORT = 10_000


def iota(loop: int, span: range, rank: int) -> Array:
    """The values that one loop's index takes."""
    shape = [-1 if axis == loop else 1 for axis in range(rank)]
    return np.arange(span.start, span.stop, dtype=np.int64).reshape(shape)


def whole(lengths: Shape) -> Box:
    return tuple(map(range, lengths))


def boxes(lengths: Shape, elements: int = _BOX_ELEMENTS) -> Iterator[Box]:
    """The iterations in order, in parts small enough for temporary arrays."""
    steps = [max(elements // max(prod(lengths[k + 1 :]), 1), 1) for k in range(len(lengths))]
    for starts in product(*(range(0, n, step) for n, step in zip(lengths, steps, strict=True))):
        rows = zip(starts, steps, lengths, strict=True)
        yield tuple(range(start, min(start + step, length)) for start, step, length in rows)


def is_wide(lengths: Shape, swept: Shape) -> bool:
    """Whether each step of a sweep does enough to pay for its NumPy calls."""
    return prod(n for axis, n in enumerate(lengths) if axis not in swept) >= _FEWEST_SWEPT_LANES


def sweep(lengths: Shape, swept: Shape) -> Iterator[Box]:
    """One step of the `swept` loops at a time, in order, with the other loops whole."""
    box = list(whole(lengths))
    for position in np.ndindex(*(lengths[axis] for axis in swept)):
        for axis, index in zip(swept, position, strict=True):
            box[axis] = range(index, index + 1)
        yield tuple(box)


def overlap(first: Array, second: Array) -> bool:
    return np.may_share_memory(first, second, max_work=_OVERLAP_EFFORT)  # pyright: ignore[reportArgumentType]


def share_an_element(first: Array, second: Array) -> bool:
    """As `overlap`, but sure, whatever the effort."""
    return np.shares_memory(first, second)


def overlap_askew(first: Array, second: Array) -> bool:
    """Whether they overlap, but not element for element."""
    return (
        first is not second
        and overlap(first, second)
        and (first.ctypes.data, first.strides) != (second.ctypes.data, second.strides)
    )


def part(array: Array, box: Box) -> Array:
    rows = zip(box, array.shape, strict=True)
    return array[(*(slice(None) if n == 1 else slice(s.start, s.stop) for s, n in rows), ...)]


def compact(array: Array) -> Array:
    """Without the repeats of a broadcast."""
    return array[(*(slice(1 if stride == 0 else None) for stride in array.strides), ...)]


def put(array: Array, box: Box, values: Any) -> Array:
    """The array, with these values in one part."""
    part(array, box)[...] = values
    return array


def window(array: Array, lengths: Shape, rows: Sequence[tuple[int, Shape]]) -> Array:
    """A view at indices that are linear in the loops: for each dimension, (constant, scales)."""
    for size, (constant, scales) in zip(array.shape, rows, strict=True):
        reach = [scale * (length - 1) for scale, length in zip(scales, lengths, strict=True)]
        low, high = (constant + sum(pick(step, 0) for step in reach) for pick in (min, max))
        if low < 0 or high >= size:
            raise IndexError(f"the indices {low} to {high} do not fit a dimension of size {size}")
    start = array[(*(slice(constant, None) for constant, _ in rows), ...)]
    columns = list(zip(*(scales for _, scales in rows), strict=True))
    shape = [length if any(column) else 1 for length, column in zip(lengths, columns, strict=True)]
    strides = [
        sum(scale * stride for scale, stride in zip(column, array.strides, strict=True))
        * (size > 1)
        for column, size in zip(columns, shape, strict=True)
    ]
    return restrided(start, shape, strides)


def spread(values: Any, shape: Shape, dtype: Any) -> Array:
    """As a view of the full `shape`."""
    values = np.asarray(values, dtype)
    return values if values.shape == shape else np.broadcast_to(values, shape)


def filled(values: Any, shape: Shape, dtype: Any) -> Array:
    """As `spread`, for new values, with storage for every element."""
    values = np.asarray(values, dtype)
    return values if values.shape == shape else np.broadcast_to(values, shape).copy()


def gather(source: Array, positions: Sequence[Any], rank: int, *, lenient: bool) -> Array:
    """`source[positions]`, as a view if every index is constant or counts along a loop.

    With `lenient`, some positions belong to iterations that are masked or have failed.
    """
    wanted = [np.reshape(each, np.shape(each) or (1,) * rank) for each in positions]
    if lenient:
        if source.size == 0:
            return np.zeros((1,) * rank, source.dtype)
        wanted = [each.clip(0, n - 1) for each, n in zip(wanted, source.shape, strict=True)]
    varying = [[axis for axis, size in enumerate(each.shape) if size > 1] for each in wanted]
    users = [axis for axes in varying for axis in axes]
    basic: list[int | slice] = []
    loops: list[int | None] = []
    fancy: list[Array] = []
    for each, axes, size in zip(wanted, varying, source.shape, strict=True):
        run = _as_run(each.ravel(), size) if len(axes) <= 1 else None
        if isinstance(run, int):
            basic.append(run)
        elif run is not None and users.count(axes[0]) == 1:
            basic.append(run)
            loops.append(axes[0])
        else:
            basic.append(slice(None))
            loops.append(None)
            fancy.append(each)
    order = sorted(range(len(loops)), key=lambda axis: loops[axis] is not None)
    view = source[(*basic, ...)].transpose(order)
    picked = view[tuple(fancy)] if fancy else view[(None,) * rank + (...,)]
    # Each counted axis stands at the end now, and changes places with its loop's axis of size 1.
    axes = list(range(picked.ndim))
    for axis, loop in enumerate((loop for loop in loops if loop is not None), rank):
        axes[loop], axes[axis] = axis, loop
    return picked.transpose(axes)[(..., *[0] * (picked.ndim - rank))]


def _as_run(positions: Array, size: int) -> int | slice | None:
    first, last = int(positions[0]), int(positions[-1])
    step = int(positions[1]) - first if len(positions) > 1 else 0
    if not (0 <= first < size and 0 <= last < size) or (np.diff(positions) != step).any():
        return None
    stop = last + (1 if step > 0 else -1)
    return slice(first, stop if stop >= 0 else None, step) if step else first


def _first_false(holds: Array, rank: int) -> tuple[int, ...]:
    holds = np.asarray(holds, np.bool_)
    return tuple(map(int, np.unravel_index(holds.argmin(), holds.shape or (1,) * rank)))


def counterexample(condition: Callable[..., Array], *limits: int) -> tuple[int, ...] | None:
    """The first position under `limits` at which `condition` does not hold."""
    for box in boxes(limits):
        holds = condition(*(iota(loop, span, len(box)) for loop, span in enumerate(box)))
        if not np.all(holds):
            return tuple(
                span[k] for span, k in zip(box, _first_false(holds, len(box)), strict=True)
            )
    return None


def guarded_read(array: Array, *indices: Array | int) -> Any:
    """The elements at these indices, and any value for a lane whose index lies outside."""
    with suppress(IndexError, OverflowError):
        return array[indices]
    if not array.size:
        return np.zeros((), array.dtype)
    rows = zip(indices, array.shape, strict=True)
    clipped = (np.clip(np.asarray(index), 0, size - 1) for index, size in rows)
    return array[tuple(np.asarray(index, np.int64) for index in clipped)]


class Failures:
    """Finds the failure that loops would meet first, from checks made on all iterations."""

    def __init__(self) -> None:
        self._first: tuple[tuple[int, ...], list[int]] | None = None

    def __bool__(self) -> bool:
        return self._first is not None

    def check(self, holds: Array, box: Box, site: int, *values: Any) -> None:
        if np.all(holds):
            return
        lane = _first_false(holds, len(box))
        iteration = tuple(span[k] for span, k in zip(box, lane, strict=True))
        if self._first is None or iteration < self._first[0]:
            shape = tuple(map(len, box))
            self._first = iteration, [site, *(int(np.broadcast_to(v, shape)[lane]) for v in values)]

    def first(self) -> list[int]:
        """The site, its values, and the iteration."""
        assert self._first is not None
        return [*self._first[1], *self._first[0]]
