"""What is known of integers and shapes: facts, the prover, and the hoisting of checks."""

from .interface import Bounds, ValueBounds, value_bounds

__all__ = ["Bounds", "ValueBounds", "value_bounds"]
