"""Run-time rules of the vector dialect. Importing this package adds them."""

from .rules import block

__all__ = ["block"]
