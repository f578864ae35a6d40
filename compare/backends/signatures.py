"""How a function's results are found again after a pass has changed its signature.

Bufferization turns tensors into memrefs. It may then move a result to a new argument at the end,
or drop a result that is always one of the arguments.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...dialects.types import is_memref, is_tensor, shape_of
from ...executor.boundary import is_opaque
from ...executor.dtypes import storage_name
from ...executor.runtime.memrefs import allocate
from ...executor.runtime.tensors import Memory
from ...semantics.layouts import has_identity_layout, strided_layout
from ..verdict.values import Array

_MOST_MATCHINGS = 64


@dataclass(frozen=True)
class Signature:
    """The types of a function."""

    arguments: Sequence[Attribute]
    results: Sequence[Attribute]

    def __str__(self) -> str:
        arguments, results = (", ".join(map(str, each)) for each in (self.arguments, self.results))
        return f"({arguments}) -> ({results})"


class Home(NamedTuple):
    """Where the new function leaves a result of the old one."""

    is_argument: bool
    number: int


def fits(old: Attribute, new: Attribute) -> bool:
    """Whether a value of the one type is the same array in the other."""
    if storage_name(old) != storage_name(new) or _is_array(old) != _is_array(new):
        return False
    first, second = shape_of(old), shape_of(new)
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a == b or min(a, b) < 0 for a, b in zip(first, second, strict=True)
    )


def _is_array(type: Attribute) -> bool:
    return is_tensor(type) or is_memref(type)


def matchings(old: Signature, new: Signature) -> list[tuple[Home, ...]]:
    """Each way in which the types allow the old results to be placed. None if no call fits both."""
    count = len(old.arguments)
    if len(new.arguments) < count or not all(map(is_memref, new.arguments[count:])):
        return []

    def rest(at: int, result: int, argument: int, droppable: int) -> Iterator[tuple[Home, ...]]:
        if at == len(old.results):
            if (result, argument) == (len(new.results), len(new.arguments)):
                yield ()
            return
        type = old.results[at]
        if result < len(new.results) and fits(type, new.results[result]):
            for homes in rest(at + 1, result + 1, argument, droppable):
                yield Home(False, result), *homes
        if argument < len(new.arguments) and fits(type, new.arguments[argument]):
            for homes in rest(at + 1, result, argument + 1, droppable):
                yield Home(True, argument), *homes
        for number, candidate in enumerate(new.arguments[:count] if droppable > 0 else ()):
            if is_memref(candidate) and fits(type, candidate):
                for homes in rest(at + 1, result, argument, droppable - 1):
                    yield Home(True, number), *homes

    in_order = [tuple(Home(False, number) for number in range(len(new.results)))]
    dropped = len(old.results) - len(new.results) - (len(new.arguments) - count)
    if len(new.arguments) == count and dropped <= 0:
        return in_order
    found = list(islice(rest(0, 0, count, dropped), _MOST_MATCHINGS))
    return found or (in_order if len(new.arguments) == count else [])


def keeps_types(old: Signature, new: Signature) -> bool:
    """Whether the new function holds each value as the old one did, or as bufferization would."""
    pairs = list(zip(old.arguments, new.arguments, strict=False))
    homes = next(iter(matchings(old, new)), None)
    if homes is None or len(homes) != len(old.results):
        return False
    for type, home in zip(old.results, homes, strict=True):
        pairs.append((type, (new.arguments if home.is_argument else new.results)[home.number]))
    return all(fits(*pair) or any(map(is_opaque, pair)) for pair in pairs)


def has_free_strides(type: Attribute) -> bool:
    """Whether the type lets the caller choose a stride."""
    return None in (_strides(type) or ())


def _strides(type: Attribute) -> list[int | None] | None:
    if not isa(type, MemRefType) or has_identity_layout(type):
        return None
    return (layout := strided_layout(type)) and layout[1]


def laid_out(array: Array, type: Attribute, *, with_gaps: bool = False) -> Array:
    """A copy with the strides that a memref type states, and with gaps if it leaves any open."""
    stated = _strides(type)
    if stated is None or len(stated) != array.ndim:
        return array.copy()
    strides: list[int] = []
    extent = 1
    for size, stride in zip(reversed(array.shape), reversed(stated), strict=True):
        if stride is None:
            stride = extent + 1 if with_gaps else extent
        strides.insert(0, stride)
        extent = max(extent, abs(stride) * size)
    copy = allocate(Memory(sys.maxsize), array.shape, array.dtype, strides=strides).array
    copy[...] = array
    return copy
