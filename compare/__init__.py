"""Whether one program refines another, and if not, which pass is at fault and on what input.

`stages` makes the programs, from files, `dumps` and `commands`. `inquiry` compares the two ends.
For a pair of functions, `search` draws `inputs`, and `refinement` judges each, with `rounding` to
excuse floats. On a difference `blame` bisects, and `shrinking`, `divergence` and `reduction` make
it plain.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import assert_refines, compare
    from .backends.interface import RunFailed, Runner
    from .report.comparison import Comparison

__all__ = ["Comparison", "RunFailed", "Runner", "assert_refines", "compare"]

_HOMES = {
    "Comparison": "report.comparison",
    "RunFailed": "backends.interface",
    "Runner": "backends.interface",
    "assert_refines": "api",
    "compare": "api",
}


def __getattr__(name: str) -> Any:
    """Imports on first use: `check` and `run` need one small file here, and not the executor."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
