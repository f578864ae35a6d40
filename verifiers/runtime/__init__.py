"""The `RuntimeVerifiable` interface. Importing it attaches the built-in rules."""

from importlib import import_module

from .derived import requirements_of
from .interface import (
    Requirements,
    RuntimeVerifiable,
    needs_no_checks,
    runtime_checks,
)

for _rules in ("affine", "arith", "complex", "control", "linalg", "memref", "tensor", "vector"):
    import_module(f".{_rules}", __name__)

__all__ = [
    "Requirements",
    "RuntimeVerifiable",
    "needs_no_checks",
    "requirements_of",
    "runtime_checks",
]
