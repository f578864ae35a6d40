"""Refuses at once a function whose static shapes are too large for us to make up inputs."""

from math import prod

from xdsl.ir import Operation

from ...dialects.names import name_of
from ...dialects.types import shape_of
from ...semantics.loops import Size, loops_of
from ..backends.interface import Callee, CannotRun

_MOST_ELEMENTS_IN_ARGUMENTS = 1 << 26
_MOST_ITERATIONS = 1 << 33
_ADVICE = "give it an input of your own with --inputs and --trials 0"


def _static_iterations(op: Operation) -> int:
    """Of an op that runs on whole arrays, which no budget of steps can stop."""
    ends = (loop.upper for loop in loops_of(op) or ())
    sizes = [(shape_of(e.value.type) or ())[e.dimension] for e in ends if isinstance(e, Size)]
    return prod(map(_at_least, sizes))


def _at_least(size: int) -> int:
    """A dynamic size is negative, and may be as small as we like."""
    return 1 if size < 0 else size


class TooLarge(CannotRun):
    """The function was never meant to run on inputs that we make up."""


def require_modest_size(callee: Callee) -> None:
    """Raises `TooLarge`."""
    shapes = (shape_of(type) or () for type in callee.argument_types)
    elements = sum(prod(map(_at_least, shape)) for shape in shapes)
    if elements > _MOST_ELEMENTS_IN_ARGUMENTS:
        raise TooLarge(f"its arguments have {elements:,} elements, too many to make up; {_ADVICE}")
    for op in callee.ops:
        if op.regions and (iterations := _static_iterations(op)) >= _MOST_ITERATIONS:
            raise TooLarge(f"{name_of(op)} has {iterations:,} iterations, too many; {_ADVICE}")
