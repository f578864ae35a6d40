"""One view of every structured linalg op: a nest of loops, a map per operand, and a body."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineMap

if TYPE_CHECKING:
    from .linalg.views import STRUCTURED_OPS

__all__ = ["STRUCTURED_OPS", "Structured", "structured"]


class Structured(NamedTuple):
    """A linalg op as `linalg.generic` would state it."""

    inputs: tuple[SSAValue, ...]
    outputs: tuple[SSAValue, ...]
    maps: tuple[AffineMap, ...]
    """One for each input, then one for each output."""
    iterators: tuple[str, ...]
    """For each loop, "parallel", "reduction" or "window"."""
    body: Block
    """Takes an element of each input, then of each output, and ends in `linalg.yield`."""
    body_is_written: bool
    """Whether the body is printed with the op, so that a pass may edit it."""


def structured(op: Operation) -> Structured | None:
    """The view of an op that verifies, or None if it is not a structured op."""
    return _views().view_of(op) if op.name.startswith("linalg.") else None


@cache
def _views() -> Any:
    """linalg is slow to import, so only a program that uses it does."""
    return import_module(".linalg.views", __package__)


def __getattr__(name: str) -> Any:
    if name != "STRUCTURED_OPS":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _views().STRUCTURED_OPS
