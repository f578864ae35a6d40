"""Whether one program refines another, and if not, which pass is at fault and on what input.

`pipeline` makes the programs, from files, dumps and commands, and `driver` compares its two ends.
For a pair of functions, `proof` goes first. Then `search` draws `inputs`, `backends` runs them, and
`verdict` judges each pair of runs. On a difference `pipeline` bisects the passes, `reduce` makes
the finding small, and `report` tells it. `foreign` prepares programs with unknown ops.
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
