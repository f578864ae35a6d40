"""The interfaces, and the rules: run-time ones, static ones, and those of buffer plans."""

from .attach import attach
from .runtime import (
    Requirements,
    RuntimeVerifiable,
    needs_no_checks,
    requirements_of,
    runtime_checks,
)
from .static import verify

__all__ = [
    "Requirements",
    "RuntimeVerifiable",
    "attach",
    "needs_no_checks",
    "requirements_of",
    "runtime_checks",
    "verify",
]
