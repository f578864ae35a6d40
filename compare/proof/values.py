"""The values of a symbolic run: scalars, arrays of them for tensors and vectors, and memrefs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import FixedBitwidthType, VectorType
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ...dialects.types import element_type_of, is_shaped, shape_of, width_of
from ...executor.dtypes import storage_name
from .terms import FALSE, TRUE, BitVector, chosen, number, unknown_function

INDEX_ZERO = number(0, 64)


class NoProof(Exception):
    """The run has met something that it does not model exactly as testing observes it."""

    def __init__(self, reason: str, op: Operation | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        """A clause such as "it calls a function without a body"."""
        self.op = op


@dataclass(eq=False, slots=True)
class SymbolicScalar:
    """An integer, or the bits of a float, with the conditions under which it is undefined."""

    value: BitVector
    poison: BitVector = FALSE
    unwritten: BitVector = FALSE


Elements: TypeAlias = NDArray[Any]
"""A tensor or a vector: an array of `SymbolicScalar`s, which is never changed."""


@dataclass(eq=False)
class SymbolicBuffer:
    """The storage behind memrefs."""

    cells: Elements
    """Of rank 1."""
    origin: Literal["argument", "heap", "stack", "constant", "copy"]
    """A "copy" holds a tensor while one op works on it."""
    has_true_layout: bool = True
    """If not, its elements lie otherwise in the executor, and no stride or offset may be read."""
    born: BitVector = TRUE
    """The path on which it was made."""
    freed: BitVector = FALSE
    is_read: bool = False
    is_written: bool = False
    overlapping: int | None = None
    """Its number among the arguments, in a run that takes it to overlap others in any way."""


@dataclass(frozen=True, slots=True)
class SymbolicMemRef:
    """A view of a buffer, in which no two elements share a cell."""

    buffer: SymbolicBuffer
    offset: BitVector
    shape: tuple[int, ...]
    strides: tuple[int, ...]


@dataclass(frozen=True)
class Unmodelled:
    """In place of a value that the run has not got. It stands in the way only if it is used."""

    reason: str


Value: TypeAlias = "SymbolicScalar | Elements | SymbolicMemRef | Unmodelled"


def element_width(type: Attribute) -> int:
    """The bits of an integer or float type, or of the elements of a shaped one."""
    element = element_type_of(type)
    if isa(type, VectorType) and any(type.get_scalable_dims()):
        raise NoProof(f"{type} has no static size")
    if width := width_of(element):
        return width
    if isinstance(element, FixedBitwidthType) and storage_name(element) and not is_shaped(element):
        return element.bitwidth
    raise NoProof(f"it has values of type {element}")


def static_shape(type: Attribute) -> tuple[int, ...]:
    """The sizes in a shaped type."""
    shape = shape_of(type)
    if shape is None or any(size < 0 for size in shape):
        raise NoProof(f"{type} has no static size")
    return shape


def index(value: int) -> SymbolicScalar:
    """A constant of type `index`."""
    return SymbolicScalar(number(value, 64))


def poison(type: Attribute) -> SymbolicScalar:
    """A poison element. Its bits are zero, as in the executor, where a check may read them."""
    return SymbolicScalar(number(0, element_width(type)), poison=TRUE)


def unwritten(type: Attribute) -> SymbolicScalar:
    """An element of new storage."""
    return SymbolicScalar(number(0, element_width(type)), unwritten=TRUE)


def anything(type: Attribute, name: str) -> SymbolicScalar:
    """An element of which nothing is known, and which no input decides."""
    return SymbolicScalar(unknown_function(name, element_width(type)))


def array_of(elements: Iterable[SymbolicScalar], shape: Sequence[int]) -> Elements:
    """From the elements in row-major order."""
    return np.fromiter(elements, object, prod(shape)).reshape(shape)


def as_array(value: "SymbolicScalar | Elements") -> Elements:
    """A scalar becomes an array of rank 0."""
    return array_of([value], ()) if isinstance(value, SymbolicScalar) else value


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    """The strides of a shape without gaps."""
    return tuple(prod(shape[dimension + 1 :]) for dimension in range(len(shape)))


def view_of(buffer: SymbolicBuffer, shape: Sequence[int]) -> SymbolicMemRef:
    """All of the buffer, in row-major order."""
    return SymbolicMemRef(buffer, INDEX_ZERO, tuple(shape), row_major(shape))


def elementwise(function: Callable[..., SymbolicScalar], *operands: Any) -> Elements:
    """The function of each element of the arrays. A scalar goes with every element."""
    arrays = np.broadcast_arrays(*map(as_array, operands))
    return array_of(map(function, *(each.flat for each in arrays)), arrays[0].shape)


def chosen_scalar(
    condition: BitVector, first: SymbolicScalar, second: SymbolicScalar
) -> SymbolicScalar:
    """`first` if the condition holds, and else `second`."""
    if condition is TRUE or first is second:
        return first
    return SymbolicScalar(
        chosen(condition, first.value, second.value),
        chosen(condition, first.poison, second.poison),
        chosen(condition, first.unwritten, second.unwritten),
    )


def chosen_value(condition: BitVector, first: Value, second: Value) -> Value:
    """As `chosen_scalar`, for values of any type."""
    if condition is TRUE or first is second:
        return first
    if condition is FALSE:
        return second
    if isinstance(first, SymbolicScalar) and isinstance(second, SymbolicScalar):
        return chosen_scalar(condition, first, second)
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        if first.shape == second.shape:
            return elementwise(partial(chosen_scalar, condition), first, second)
    elif isinstance(first, SymbolicMemRef) and first == second:
        return first
    return Unmodelled("the input decides which buffer a value is, or what size it has")
