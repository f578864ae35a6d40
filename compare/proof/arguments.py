"""The arguments of a call as variables, and the way from values of those back to an input."""

from collections.abc import Mapping, Sequence
from math import prod
from random import Random
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ...dialects.check.ranges import wrapped
from ...dialects.types import element_type_of, is_memref, is_shaped, shape_of, width_of
from ...executor.dtypes import dtype_of, storage_name
from . import memory
from .run import SymbolicRun
from .terms import BitVector, variable
from .values import NoProof, SymbolicScalar, Value, array_of, element_width, static_shape

_SIZE_IN_PLACE_OF_A_DYNAMIC_ONE = 4


class SymbolicArguments:
    """A variable for each element. Without `is_exact`, a dynamic size becomes a small one."""

    def __init__(self, types: Sequence[Attribute], most_elements: int, *, is_exact: bool) -> None:
        self.types = types
        self.shapes = [_shape(type, is_exact=is_exact) for type in types]
        if sum(map(prod, self.shapes)) > most_elements:
            raise NoProof("its arguments have too many elements")
        self._variables = [
            [variable(f"{position} {at}", element_width(type)) for at in range(prod(shape))]
            for position, (type, shape) in enumerate(zip(types, self.shapes, strict=True))
        ]

    def values(self, run: SymbolicRun, types: Sequence[Attribute]) -> list[Value]:
        """The first arguments, for a function that may take a memref in place of a tensor."""
        values: list[Value] = []
        for type, shape, variables in zip(types, self.shapes, self._variables, strict=False):
            elements = array_of(map(SymbolicScalar, variables), shape)
            if is_memref(type):
                values.append(memory.allocated(run, elements, type, "argument"))
            else:
                values.append(elements if is_shaped(type) else elements[()])
        return values

    def drawn(self, random: Random, *, is_small: bool = True) -> dict[BitVector, int]:
        """A value for each variable. Small ones are positive, and suit most functions."""
        variables = (each for of_argument in self._variables for each in of_argument)
        if is_small:
            return {each: random.randrange(1, 4) for each in variables}
        return {each: random.getrandbits(each.width) for each in variables}

    def concrete(self, model: Mapping[BitVector, int], random: Random) -> list[Any]:
        """Arguments with the model's integers. What it leaves open is drawn, and so are floats.

        The solver knows nothing of floats, and plain, distinct ones show a difference best.
        """
        numbers = self.drawn(random) | dict(model)
        arguments: list[Any] = []
        for type, shape, variables in zip(self.types, self.shapes, self._variables, strict=False):
            width = width_of(element_type_of(type))
            if width is None:
                elements = [random.randrange(1, 64) / 8 for _ in variables]
            elif width == 1 or (storage_name(type) or "").startswith("u"):
                elements = [numbers[each] % (1 << width) for each in variables]
            else:
                elements = [wrapped(numbers[each], width) for each in variables]
            if storage_name(type) is None:
                arguments.append(elements[0])
            else:
                arguments.append(np.array(elements, dtype_of(type)).reshape(shape))
        return arguments


def _shape(type: Attribute, *, is_exact: bool) -> tuple[int, ...]:
    element_width(type)
    if not is_shaped(type):
        return ()
    if is_exact or (shape := shape_of(type)) is None:
        return static_shape(type)
    return tuple(_SIZE_IN_PLACE_OF_A_DYNAMIC_ONE if size < 0 else size for size in shape)
