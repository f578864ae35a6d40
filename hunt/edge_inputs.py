"""Inputs in which every float is an infinity, a zero or the like.

A search of a few trials hardly gets to these. Yet they are what shows a wrong start of a reduction
or a lost sign, where a single such element among ordinary ones does not.
"""

from collections.abc import Sequence
from math import inf, nan

import numpy as np
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute

from ..dialects.types import element_type_of, shape_of

_PALETTES = ((-inf,), (inf,), (0.0, -0.0), (nan, -1.0, -0.5, 0.0, inf))


def edge_inputs(types: Sequence[Attribute], seed: int) -> list[list[object]]:
    """One for each palette. None if no argument holds floats, or a size is not known."""
    shapes = [shape_of(each) or () for each in types]
    are_floats = [isinstance(element_type_of(each), AnyFloat) for each in types]
    if not any(are_floats) or any(size < 0 for shape in shapes for size in shape):
        return []
    random = np.random.default_rng(seed)
    return [
        [
            random.choice(palette if is_float else (0, 1), shape).tolist()
            for shape, is_float in zip(shapes, are_floats, strict=True)
        ]
        for palette in _PALETTES
    ]
