"""The `RuntimeVerifiable` interface. Importing it attaches the built-in rules."""

from importlib import import_module

from ...semantics.table import load_on_use
from .derived import requirements_of
from .interface import (
    Requirements,
    RuntimeVerifiable,
    needs_no_checks,
    runtime_checks,
)

for _rules in ("arith", "control", "memref", "tensor"):
    import_module(f".{_rules}", __name__)
for _dialect in ("affine", "complex", "linalg", "vector"):
    load_on_use(f"{__name__}.{_dialect}", f"{_dialect}.")

__all__ = [
    "Requirements",
    "RuntimeVerifiable",
    "needs_no_checks",
    "requirements_of",
    "runtime_checks",
]
