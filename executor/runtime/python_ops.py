"""What an op that runs as a user's function does to the states of its operands and results.

We cannot see inside it, so its results are as undefined as anything that it may have read. The
op's traits may say which memrefs those are. Where they do not, the run shows it: the undefined
elements get a marker first, and a memref that the function leaves unchanged counts as read.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import shadows
from .elementwise import Array
from .partial_bits import whole

_SURE_BYTES = 4
"""A function does not write this many bytes of the marker by chance."""


class GivenMemref(NamedTuple):
    """A memref operand, with the planes of its states."""

    array: Array
    planes: Array
    is_read: bool | None
    """None if the op's traits do not tell."""
    is_written: bool


class PythonOp:
    """One run of such an op. It is made just before the function is called."""

    def __init__(self, states: Sequence[Any], memrefs: Sequence[GivenMemref]) -> None:
        self.state = 0
        """The worst of all that it is known to have read."""
        self._declared = [each for each in memrefs if each.is_read is not None]
        self._watched: list[tuple[GivenMemref, Array]] = []
        self.read(*states, *(each.planes for each in self._declared if each.is_read))
        undeclared = [each for each in memrefs if each.is_read is None]
        if self.state or any(shadows.worst(each.planes) for each in undeclared):
            for each in undeclared:
                _mark(each)
            self._watched = [(each, bytes_of(each.array)) for each in undeclared]

    def read(self, *states: Any) -> None:
        """It also gets values with these states, as from one of its regions."""
        self.state = max([self.state, *(whole(shadows.worst(state)) for state in states)])

    def finish(self) -> int:
        """Give what it wrote its state, which is also that of its results."""
        writes = [(each, _written(each, before)) for each, before in self._watched]
        self.read(*(each.planes for each, where in writes if not where.any()))
        for each, where in writes:
            each.planes[:, where] = self.state
            if each.array.flags.writeable:
                # What is still undefined reads as zero again, as everywhere else.
                each.array[_undefined(each) & ~where] = np.zeros((), each.array.dtype)
        for each in self._declared:
            if each.is_written:
                each.planes[...] = self.state
        return self.state


def _undefined(memref: GivenMemref) -> Array:
    return np.asarray(memref.planes.min(0) != 0)


def _can_be_marked(array: Array) -> bool:
    return array.flags.writeable and array.dtype.kind not in "bO"


def _mark(memref: GivenMemref) -> None:
    """A float's marker is a NaN, so what is accumulated onto it still is the marker."""
    array = memref.array
    if _can_be_marked(array):
        byte = 0xA5 if array.dtype.kind in "iu" else 0xFF
        array[_undefined(memref)] = np.full(array.itemsize, byte, np.uint8).view(array.dtype)[0]


def bytes_of(array: Array) -> Array:
    """A copy, with a last axis for the bytes of an element."""
    flat = np.frombuffer(array.tobytes(), np.uint8)
    return flat.reshape(*array.shape, array.itemsize)


def _written(memref: GivenMemref, before: Array) -> Array:
    """The elements that count as written."""
    array = memref.array
    changed = np.asarray((bytes_of(array) != before).any(-1))
    is_nan = array.dtype.kind not in "iu" and array.itemsize > 1
    if not array.flags.writeable or (_can_be_marked(array) and is_nan):
        return changed
    if _can_be_marked(array) and array.itemsize >= _SURE_BYTES:
        return changed
    # A narrow element may be written with the very marker, so only all of them together tell.
    undefined = _undefined(memref)
    is_sure = _can_be_marked(array) and np.count_nonzero(undefined) * array.itemsize >= _SURE_BYTES
    return changed if is_sure and not changed.any() else changed | undefined
