from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import assert_refines, compare
    from .report import Comparison
    from .running import Runner

__all__ = ["Comparison", "Runner", "assert_refines", "compare"]

_HOMES = {"Comparison": "report", "Runner": "running", "assert_refines": "api", "compare": "api"}


def __getattr__(name: str) -> Any:
    """Imports on first use: `check` and `run` need one small file here, and not the executor."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
