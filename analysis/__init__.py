"""Facts about IR: dominance, aliasing and liveness, value bounds."""

from .bounds.interface import Bounds, ValueBounds, value_bounds
from .dominance import DominatorTree

__all__ = ["Bounds", "DominatorTree", "ValueBounds", "value_bounds"]
