"""Reductions over arrays that have one axis for each loop.

`initial` has size 1 along the reduced `axes`. Every function returns a new array of its shape.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from . import elementwise
from .elementwise import Array
from .tensors import Shape

_SMALL_WINDOW = 32


@dataclass(frozen=True)
class Combiner:
    ufunc: np.ufunc
    is_unsigned: bool = False
    last_step: Callable[[Array, Array], Array] | None = None
    """Combines the initial value with the rest, where `ufunc` would not."""


def _replaced_when(better: np.ufunc) -> Callable[[Array, Array], Array]:
    return lambda initial, best: np.where(better(best, initial), best, initial)


# select(x > acc, x, acc) passes over a NaN among the values, but keeps an initial one.
_SELECTS = {
    "greater": Combiner(np.fmax, last_step=_replaced_when(np.greater)),
    "greater_equal": Combiner(np.fmax, last_step=_replaced_when(np.greater_equal)),
    "less": Combiner(np.fmin, last_step=_replaced_when(np.less)),
    "less_equal": Combiner(np.fmin, last_step=_replaced_when(np.less_equal)),
}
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
    "maxnumf": Combiner(np.fmax, last_step=elementwise.maxnumf),
    "minnumf": Combiner(np.fmin, last_step=elementwise.minnumf),
    **_SELECTS,
}


def rounds_coarsely(array: Array) -> bool:
    """Whether the order of a sum matters so much that it must be the loops' order."""
    return array.dtype.kind not in "biu" and array.itemsize < 4


def along(values: Array, lengths: Shape, axes: Shape) -> Array:
    """With every reduced axis at its full length."""
    shape = np.shape(values) or (1,) * len(lengths)
    return np.broadcast_to(values, [lengths[k] if k in axes else n for k, n in enumerate(shape)])


def steps(lengths: Shape, axes: Shape) -> list[tuple[slice, ...]]:
    """For each reduced position in order, the index that picks it."""
    counts = [length if axis in axes else 1 for axis, length in enumerate(lengths)]
    return [
        tuple(slice(k, k + 1) if axis in axes else slice(None) for axis, k in enumerate(position))
        for position in np.ndindex(*counts)
    ]


def reduce(name: str, initial: Array, values: Array, lengths: Shape, axes: Shape) -> Array:
    combiner, dtype = COMBINERS[name], initial.dtype
    values = along(values, lengths, axes)
    if combiner.is_unsigned:
        initial, values = (each.view(f"u{dtype.itemsize}") for each in (initial, values))
    last_step, count = combiner.last_step or combiner.ufunc, prod(lengths[axis] for axis in axes)
    if count <= _SMALL_WINDOW <= initial.size // _SMALL_WINDOW:
        # NumPy is slow to reduce short axes.
        windows = [values[step] for step in steps(lengths, axes)]
        if name in ("maximumf", "maxnumf"):
            # NumPy's maximum is quicker, and errs only by taking -0 beside +0.
            total = functools.reduce(combiner.ufunc, windows, initial)
            if not (np.signbit(total) & (total == 0)).any():
                return total
        return functools.reduce(last_step, windows, initial).view(dtype)
    if rounds_coarsely(values) and name in ("add", "mul"):
        return _scan(combiner, initial, values, lengths, axes)[..., -1].reshape(initial.shape)
    # NumPy's sum starts from +0, which would turn a sum of negative zeros into +0.
    start: dict[str, Any] = {"initial": -0.0} if name == "add" and dtype.kind == "f" else {}
    best = combiner.ufunc.reduce(values, tuple(axes), values.dtype, keepdims=True, **start)
    if combiner.last_step and (is_zero := best == 0).any():
        best = np.where(is_zero, _winning_zero(name, values, axes).reshape(best.shape), best)
    return np.asarray(last_step(initial, best)).view(dtype)


def _winning_zero(name: str, values: Array, axes: Shape) -> Array:
    """Which zero a maximum or minimum of floats is, if it is one. NumPy takes either."""
    lines = _reduced_last(values, values.shape, axes)
    lines = lines[..., ::-1] if name.endswith("equal") else lines
    is_zero = lines == 0
    if name in _SELECTS:
        return np.take_along_axis(lines, is_zero.argmax(-1, keepdims=True), -1)
    winner = np.array(0.0 if name.startswith("max") else -0.0, values.dtype)
    return np.where((is_zero & (np.signbit(lines) == np.signbit(winner))).any(-1), winner, -winner)


def rows(name: str, initial: Array, values: Array, length: int) -> Array:
    """Reduce along the last axis, which has that length. Both operands may be broadcast."""
    shape = np.broadcast_shapes(initial.shape, (*np.shape(values)[:-1], 1))
    initial = np.broadcast_to(initial, shape)
    if length == 0 or initial.size == 0:
        return initial.copy()
    return reduce(name, initial, values, (*shape[:-1], length), (len(shape) - 1,))


def _reduced_last(values: Array, lengths: Shape, axes: Shape) -> Array:
    """Of the full shape, with the reduced axes joined into one at the end."""
    kept = [axis for axis in range(len(lengths)) if axis not in axes]
    moved = np.broadcast_to(values, lengths).transpose([*kept, *axes])
    return moved.reshape([*moved.shape[: len(kept)], -1])


def _scan(combiner: Combiner, initial: Array, values: Array, lengths: Shape, axes: Shape) -> Array:
    lines = _reduced_last(values, lengths, axes)
    start = initial.reshape([*lines.shape[:-1], 1])
    return combiner.ufunc.accumulate(np.concatenate([start, lines], -1), -1, lines.dtype)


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
    if name in _SELECTS:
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
