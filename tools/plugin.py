"""The `xdsl.universe` entry point: what stock `xdsl-opt` gains once this package is installed."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from xdsl.universe import XDSL_UNIVERSE, Universe

from ..frontend.contexts import OWN_DIALECTS, complete
from ..passes import PASSES

__all__ = ["UNIVERSE"]


@cache
def _other_universes() -> list[Universe]:
    loaded = (plugin.load() for plugin in entry_points(group="xdsl.universe"))
    return [other for other in loaded if isinstance(other, Universe) and other is not UNIVERSE]


class _YieldingUniverse(Universe):
    """Two plugins with one name are an error in xDSL, so this one leaves out the names in use.

    It looks only when asked, by which time xDSL has imported every plugin.
    """

    def __init__(self) -> None:
        self.all_targets, self.all_frontends = {}, {}

    def __getattr__(self, kind: str) -> dict[str, Any]:
        ours = {"all_dialects": OWN_DIALECTS, "all_passes": PASSES}
        if kind not in ours:
            raise AttributeError(kind)
        taken = {name for other in _other_universes() for name in getattr(other, kind)}
        return {name: factory for name, factory in ours[kind].items() if name not in taken}


# A plugin cannot register a second `tensor` dialect, so xDSL's own factories bring our additions.
# Importing `frontend` has hooked xDSL's parser, which reads as ours does where it finds them.
complete(XDSL_UNIVERSE.all_dialects)

UNIVERSE = _YieldingUniverse()
