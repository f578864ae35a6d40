"""The states of values: for each element, 0 if it is defined, or else where it came from.

A scalar's state is an integer, and that of an array is an array of its shape. Inside the body of
a structured op it is anything that broadcasts. Of two states the greater wins.

A state that is the same everywhere is a read-only broadcast, which costs nothing to keep or test.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from . import lanes
from .elementwise import Array
from .tensors import Shape

DTYPE = np.int32
UNREPORTED = 1
"""The state of what is undefined in a way that no sanitizer of this run reports."""
RECORDS = 1 << 13
"""A state is `origin * RECORDS + record`. Unless the record is 0, it holds the operands that made
poison, or which bits are uninitialized."""
POISON = 1 << 30
"""It is added to the state of poison, which so wins over what is only uninitialized."""
MOST_ORIGINS = POISON // RECORDS

_ZERO = np.zeros((), DTYPE)
_ZERO.flags.writeable = False


def compact(array: Any) -> Any:
    """Without the repeats of a broadcast."""
    if 0 not in getattr(array, "strides", ()):
        return array
    return array[(*(slice(1 if stride == 0 else None) for stride in array.strides), ...)]


def worst(state: Any) -> int:
    """The greatest state of any element."""
    return state if state.__class__ is int else int(compact(state).max(initial=0))


def clean(value: Any) -> Any:
    """The state of a value that is wholly defined."""
    shape = getattr(value, "shape", ())
    if value.__class__ is not np.ndarray:
        return 0
    return np.ndarray(shape, DTYPE, _ZERO, strides=(0,) * len(shape))


def spread(state: Any, value: Any) -> Any:
    """A state that broadcasts, as the state of `value`."""
    if value.__class__ is not np.ndarray:
        return worst(state)
    if state.__class__ is int and state == 0:
        return clean(value)
    state = np.asarray(state, DTYPE)
    return state if state.shape == value.shape else np.broadcast_to(state, value.shape)


def writable(state: Array) -> Array:
    """With a cell of its own for each element."""
    return state if state.flags.writeable else state.copy()


def merge(*states: Any) -> Any:
    """The greatest of the states, element by element. It shares no memory with them."""
    undefined = [compact(state) for state in states if worst(state)]
    if len(undefined) < 2:
        return np.array(undefined[0], DTYPE) if undefined else 0
    return reduce(np.maximum, undefined)


def where(condition: Any, first: Any, second: Any) -> Any:
    """The state of the operand that a select chooses."""
    if not (worst(first) or worst(second)):
        return 0
    return np.where(condition, np.asarray(first, DTYPE), np.asarray(second, DTYPE))


def reduced(axes: Shape, initial: Any, *states: Any) -> Any:
    """The state of a reduction along `axes`, none of which is empty."""
    rows = (compact(s).max(tuple(axes), keepdims=True) if np.ndim(s) else s for s in states)
    return merge(initial, *rows)


def running(initial: Any, state: Any, lengths: Shape, axes: Shape) -> Any:
    """The state of an accumulator at the start of each iteration."""
    if not worst(state):
        return merge(initial)
    rows, order = _rows(state, lengths, axes)
    before = np.zeros_like(rows)
    before[..., 1:] = np.maximum.accumulate(rows[..., :-1], -1)
    shape = [lengths[axis] for axis in order]
    return merge(initial, before.reshape(shape).transpose(np.argsort(order)))


def last_where(taken: Array, lengths: Shape, axes: Shape, *states: Any) -> Any:
    """The state after `acc = select(taken, value, acc)`, from those of `acc`, `taken` and `value`.

    Each time that the value is taken, all that came before is forgotten.
    """
    if not any(map(worst, states)):
        return 0
    initial, condition, value = states
    backwards, condition, value = (
        _rows(each, lengths, axes)[0][..., ::-1] for each in (taken, condition, value)
    )
    counts = np.cumsum(backwards, -1) - backwards == 0
    rows = np.maximum(condition, np.where(backwards, value, 0))
    shape = [1 if axis in axes else length for axis, length in enumerate(lengths)]
    latest = rows.max(-1, initial=0, where=counts).reshape(shape)
    return merge(latest, np.where(backwards.any(-1).reshape(shape), 0, initial))


def _rows(values: Any, lengths: Shape, axes: Shape) -> tuple[Array, list[int]]:
    """With the reduced axes joined into one at the end; and the new order of the axes."""
    order = [*(axis for axis in range(len(lengths)) if axis not in axes), *axes]
    moved = np.broadcast_to(values, lengths).transpose(order)
    return moved.reshape([*moved.shape[: len(order) - len(axes)], -1]), order


def part(state: Any, box: lanes.Box) -> Any:
    """As `lanes.part`."""
    return lanes.part(state, box) if np.ndim(state) else state


def put(state: Any, shape: Shape, box: lanes.Box, new: Any) -> Any:
    """As `lanes.put`, for an array of this shape."""
    if not (worst(new) or worst(part(state, box))):
        return state
    if np.shape(state) != tuple(shape) or not np.ndim(state):
        state = np.broadcast_to(np.asarray(state, DTYPE), shape)
    return lanes.put(writable(state), box, new)


def across(planes: Sequence[Any] | Array) -> Any:
    """The state of elements that have several cells each. Of a single plane it is a view."""
    if isinstance(planes, np.ndarray):
        return planes[0, ...] if len(planes) == 1 else np.asarray(planes.max(0))
    return reduce(np.maximum, planes)


def worst_plane(planes: Array, position: tuple[int, ...]) -> int:
    """The state of one element. Numba compiles this loop to far less than it does a slice."""
    greatest = 0
    for plane in range(len(planes)):
        greatest = max(greatest, planes[(plane, *position)])
    return greatest


def set_planes(planes: Array, position: tuple[int, ...], state: int) -> None:
    """Give one element this state."""
    for plane in range(len(planes)):
        planes[(plane, *position)] = state


NATIVE_HELPERS = (worst_plane, set_planes)
