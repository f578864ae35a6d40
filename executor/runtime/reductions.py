"""Reductions and contractions over arrays that have one axis for each loop.

`initial` has size 1 along the reduced `axes`. Every function returns a new array of its shape.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.lib.array_utils import byte_bounds

from . import elementwise
from .elementwise import Array
from .lanes import part
from .tensors import Shape

_SMALL_WINDOW = 32
_LARGEST_UNFOLDED = 1 << 22
_EXACT_IN_FLOAT64 = 1 << 53


@dataclass(frozen=True)
class Combiner:
    ufunc: np.ufunc
    is_unsigned: bool = False
    last_step: Callable[[Array, Array], Array] | None = None
    """Combines the initial value with the rest, where `ufunc` would not."""


def _replaced_when(better: np.ufunc) -> Callable[[Array, Array], Array]:
    return lambda initial, best: np.where(better(best, initial), best, initial)


COMBINERS = {
    "add": Combiner(np.add),
    "mul": Combiner(np.multiply),
    "and": Combiner(np.bitwise_and),
    "or": Combiner(np.bitwise_or),
    "xor": Combiner(np.bitwise_xor),
    "maxs": Combiner(np.maximum),
    "mins": Combiner(np.minimum),
    "maxu": Combiner(np.maximum, is_unsigned=True),
    "minu": Combiner(np.minimum, is_unsigned=True),
    "maximumf": Combiner(np.maximum, last_step=elementwise.maximumf),
    "minimumf": Combiner(np.minimum, last_step=elementwise.minimumf),
    "maxnumf": Combiner(np.fmax),
    "minnumf": Combiner(np.fmin),
    # select(x > acc, x, acc) passes over a NaN among the values, but keeps an initial one.
    "greater": Combiner(np.fmax, last_step=_replaced_when(np.greater)),
    "less": Combiner(np.fmin, last_step=_replaced_when(np.less)),
}


def _rounds_coarsely(array: Array) -> bool:
    """Whether the order of a sum matters so much that it must be the loops' order."""
    return array.dtype.kind not in "biu" and array.itemsize < 4


def _along(values: Array, lengths: Shape, axes: Shape) -> Array:
    """With every reduced axis at its full length."""
    shape = np.shape(values) or (1,) * len(lengths)
    return np.broadcast_to(values, [lengths[k] if k in axes else n for k, n in enumerate(shape)])


def _steps(lengths: Shape, axes: Shape) -> list[tuple[slice, ...]]:
    """For each reduced position in order, the index that picks it."""
    counts = [length if axis in axes else 1 for axis, length in enumerate(lengths)]
    return [
        tuple(slice(k, k + 1) if axis in axes else slice(None) for axis, k in enumerate(position))
        for position in np.ndindex(*counts)
    ]


def reduce(name: str, initial: Array, values: Array, lengths: Shape, axes: Shape) -> Array:
    combiner, dtype = COMBINERS[name], initial.dtype
    values = _along(values, lengths, axes)
    if combiner.is_unsigned:
        initial, values = (each.view(f"u{dtype.itemsize}") for each in (initial, values))
    last_step, count = combiner.last_step or combiner.ufunc, prod(lengths[axis] for axis in axes)
    if count <= _SMALL_WINDOW <= initial.size // _SMALL_WINDOW:
        # NumPy is slow to reduce short axes.
        for step in _steps(lengths, axes):
            initial = last_step(initial, values[step])
        return initial.view(dtype)
    if _rounds_coarsely(values) and name in ("add", "mul"):
        return _scan(combiner, initial, values, lengths, axes)[..., -1].reshape(initial.shape)
    best = combiner.ufunc.reduce(values, tuple(axes), values.dtype, keepdims=True)
    if name in ("maximumf", "minimumf") and (is_zero := best == 0).any():
        winner = np.array(0.0 if name == "maximumf" else -0.0, dtype)
        wins = ((values == 0) & (np.signbit(values) == np.signbit(winner))).any(
            tuple(axes), keepdims=True
        )
        best = np.where(is_zero & wins, winner, best)
    return np.asarray(last_step(initial, best)).view(dtype)


def _reduced_last(values: Array, lengths: Shape, axes: Shape) -> Array:
    """Of the full shape, with the reduced axes joined into one at the end."""
    kept = [axis for axis in range(len(lengths)) if axis not in axes]
    moved = np.broadcast_to(values, lengths).transpose([*kept, *axes])
    return moved.reshape([*moved.shape[: len(kept)], -1])


def _scan(combiner: Combiner, initial: Array, values: Array, lengths: Shape, axes: Shape) -> Array:
    rows = _reduced_last(values, lengths, axes)
    start = initial.reshape([*rows.shape[:-1], 1])
    return combiner.ufunc.accumulate(np.concatenate([start, rows], -1), -1, rows.dtype)


def running(name: str, initial: Array, values: Array, lengths: Shape, axes: Shape) -> Array:
    """What the accumulator holds at the start of each iteration."""
    combiner, dtype = COMBINERS[name], initial.dtype
    if combiner.is_unsigned:
        initial, values = (
            np.asarray(each).view(f"u{dtype.itemsize}") for each in (initial, values)
        )
    order = [*(axis for axis in range(len(lengths)) if axis not in axes), *axes]
    before = _scan(combiner, initial, values, lengths, axes)[..., :-1]
    before = before.reshape([lengths[axis] for axis in order]).transpose(np.argsort(order))
    if name in ("greater", "less"):
        before = np.where(np.isnan(initial), initial, before)
    return before.view(dtype)


def last_where(initial: Array, taken: Array, values: Array, lengths: Shape, axes: Shape) -> Array:
    """The result of `acc = select(taken, value, acc)`: the index half of an argmax."""
    backwards = _reduced_last(taken, lengths, axes)[..., ::-1]
    last = backwards.argmax(-1, keepdims=True)
    chosen = np.take_along_axis(_reduced_last(values, lengths, axes)[..., ::-1], last, -1)
    return np.where(
        backwards.any(-1).reshape(initial.shape), chosen.reshape(initial.shape), initial
    )


def _compact(array: Array) -> Array:
    """Without the repeats of a broadcast."""
    return array[(*(slice(1 if stride == 0 else None) for stride in array.strides), ...)]


def _axis_to_split(left: Array, right: Array, kept: Shape) -> int | None:
    """Where to halve a product whose overlapping windows would unfold into too large a matrix."""
    for each in (left, right):
        if each.size > _LARGEST_UNFOLDED:
            low, high = byte_bounds(each)
            if each.nbytes > high - low:
                return next((axis for axis in kept if each.shape[axis] > 1), None)
    return None


def contract(initial: Array, left: Array, right: Array, lengths: Shape, axes: Shape) -> Array:
    """`initial + sum(left * right)`, as one call of `matmul`."""
    left, right = (_along(_compact(np.asarray(each)), lengths, axes) for each in (left, right))
    if _rounds_coarsely(initial):
        for step in _steps(lengths, axes):
            initial = initial + left[step] * right[step]
        return initial
    kept = [axis for axis in range(len(lengths)) if axis not in axes]
    if (axis := _axis_to_split(left, right, kept)) is not None:
        middle = lengths[axis] // 2
        halves: list[Array] = []
        for span in (range(middle), range(middle, lengths[axis])):
            box = tuple(span if k == axis else range(n) for k, n in enumerate(lengths))
            parts = [part(each, box) for each in (initial, left, right)]
            halves.append(contract(parts[0], parts[1], parts[2], tuple(map(len, box)), axes))
        return np.concatenate(halves, axis)
    rows = [axis for axis in kept if right.shape[axis] == 1]
    columns = [axis for axis in kept if left.shape[axis] == 1 and axis not in rows]
    batch = [axis for axis in kept if axis not in rows and axis not in columns]
    inner = sorted(axes, key=lambda axis: -abs(left.strides[axis]))
    stack, depth = [lengths[axis] for axis in batch], prod(lengths[axis] for axis in axes)
    total = _matmul(
        left.transpose(batch + rows + inner + columns).reshape([*stack, -1, depth]),
        right.transpose(batch + inner + columns + rows).reshape([*stack, depth, -1]),
    )
    order = batch + rows + columns + inner
    shape = [1 if axis in axes else max(left.shape[axis], right.shape[axis]) for axis in order]
    total = total.reshape(shape).transpose(np.argsort(order))
    if total.shape != initial.shape:
        return initial + total
    if (start := _compact(initial)).size > 1 or start.any():
        total += initial
    return total


def _matmul(left: Array, right: Array) -> Array:
    if left.dtype.kind == "i":
        # BLAS has no integers, but doubles are exact while every partial sum is small.
        peaks = (max(int(each.max()), -int(each.min())) for each in (left, right))
        if prod(peaks) * left.shape[-1] < _EXACT_IN_FLOAT64:
            total = left.astype(np.float64) @ right.astype(np.float64)
            return total.astype(np.int64).astype(left.dtype)
    return left @ right
