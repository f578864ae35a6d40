"""Facts about IR: dominance, aliasing and liveness, value bounds."""

from .bounds.interface import Bounds, ValueBounds, value_bounds

__all__ = ["Bounds", "ValueBounds", "value_bounds"]
