"""The sizes and single integers of an input, and how they are brought within a contract."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np
from numpy.random import Generator
from xdsl.dialects.builtin import ShapedType, VectorType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...analysis.contracts import Sampler
from ...dialects.check.ranges import wrapped
from ...dialects.types import element_type_of, is_memref, is_tensor, shape_of, width_of
from ...executor.dtypes import dtype_of, storage_name
from ..backends.interface import CannotRun
from ..verdict.outcomes import Input

Bounds = tuple[int, int]
"""The least and the greatest integer."""


@dataclass(frozen=True)
class Argument:
    """What a type allows."""

    shape: tuple[int, ...] | None
    """With negative dynamic sizes; None if it is unranked."""
    dtype: np.dtype[np.generic]
    bounds: Bounds | None
    """None for floats."""

    @staticmethod
    def of(type: Attribute) -> "Argument":
        """Raises `CannotRun` for a type whose values we cannot make."""
        is_shaped = isinstance(type, ShapedType) or is_tensor(type) or is_memref(type)
        if (
            is_memref(type)
            and isa(vector := element_type_of(type), VectorType)
            and (shape := shape_of(type)) is not None
        ):
            return replace(Argument.of(vector), shape=(*shape, *vector.get_shape()))
        width = width_of(element_type_of(type))
        if storage_name(type) is None and (is_shaped or not width):
            raise CannotRun(f"no argument of type {type} can be made")
        dtype = dtype_of(type) if storage_name(type) else np.dtype(object)
        if width is None:
            bounds = None
        elif dtype.kind in "bu":
            bounds = 0, (1 << width) - 1
        else:
            bounds = -(1 << width - 1), (1 << width - 1) - 1
        return Argument(shape_of(type) if is_shaped else (), dtype, bounds)

    @property
    def is_number(self) -> bool:
        """Whether it is a single integer, which may be a size, an offset or a count."""
        return self.bounds is not None and self.shape == ()

    def held(self, value: int) -> int:
        """The integer with the same bits that this type holds."""
        low, high = self.bounds or (value, value)
        return (value - low) % (high - low + 1) + low

    def signed(self, value: int) -> int:
        """The integer with the same bits, as a contract reads it."""
        low, high = self.bounds or (0, 0)
        return wrapped(value, (high - low).bit_length())


@dataclass
class InputLayout:
    """All of an input but the elements of its arrays. Each key is an argument's number."""

    arguments: Sequence[Argument]
    shapes: list[list[int]]
    numbers: dict[int, int] = field(default_factory=dict[int, int])
    ranges: dict[int, list[Bounds]] = field(default_factory=dict[int, list[Bounds]])
    """Where the contract wants the elements of an integer array."""
    pinned: dict[int, dict[tuple[int, ...], int]] = field(default_factory=lambda: {})
    """The elements that it names one by one."""

    @staticmethod
    def of(input: Input, arguments: Sequence[Argument]) -> "InputLayout":
        """That of an input."""
        arrays = input.arguments
        numbers = {n: int(arrays[n].item()) for n, each in enumerate(arguments) if each.is_number}
        return InputLayout(arguments, [list(array.shape) for array in arrays], numbers)

    @property
    def sizes(self) -> dict[tuple[int, int], int]:
        """The dynamic ones, by argument and dimension."""
        return {
            (number, dimension): size
            for number, each in enumerate(self.arguments)
            for dimension, size in enumerate(self.shapes[number])
            if each.shape is None or each.shape[dimension] < 0
        }

    @property
    def elements(self) -> int:
        """In all arguments."""
        return sum(map(prod, self.shapes))

    def replace(self, old: int, new: int, random: Generator | None = None) -> None:
        """Change each size and number that is `old`; given `random`, maybe just one of them."""
        places: list[tuple[int, int | None]] = [
            at for at, size in self.sizes.items() if size == old
        ]
        places += [(number, None) for number, value in self.numbers.items() if value == old]
        if places and random is not None and random.integers(2):
            places = [places[random.integers(len(places))]]
        for number, dimension in places:
            if dimension is None:
                self.numbers[number] = self.arguments[number].held(new)
            else:
                self.shapes[number][dimension] = max(new, 0)

    def meet(self, contract: Sampler, random: Generator) -> None:
        """Move to the nearest layout that the contract allows. It has no size of 0."""
        signed = {n: self.arguments[n].signed(value) for n, value in self.numbers.items()}
        if (sample := contract.draw(self.sizes, signed, int(random.integers(1 << 30)))) is None:
            return
        for number, shape in sample.shapes.items():
            if self.arguments[number].shape is not None:
                self.shapes[number][: len(shape)] = shape
            elif shape:
                self.shapes[number] = list(shape)
        for number, value in sample.scalars.items():
            self.numbers[number] = self.arguments[number].held(value)
        self.ranges, self.pinned = sample.ranges, sample.elements
