"""The `xdsl.universe` entry point: what stock `xdsl-opt` gains once this package is installed.

Every xDSL tool imports this module, so it must never fail. Beside a release that our patches do
not fit it stands aside, and only our own passes refuse. `XDSL_VERIFY_DISABLE=1` turns it off.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from typing import Any, NoReturn, cast

from xdsl.universe import Universe

from ..dialects import UnsupportedRelease
from ..passes import PASSES

__all__ = ["UNIVERSE"]

Factories = dict[str, Callable[[], Any]]


@cache
def _other_universes() -> list[Universe]:
    loaded = (plugin.load() for plugin in entry_points(group="xdsl.universe"))
    return [other for other in loaded if isinstance(other, Universe) and other is not UNIVERSE]


class _YieldingUniverse(Universe):
    """Two plugins with one name are an error in xDSL, so this one leaves out the names in use.

    It looks only when asked, by which time xDSL has imported every plugin.
    """

    def __init__(self, **ours: Factories) -> None:
        self._ours = ours

    def __getattr__(self, kind: str) -> Factories:
        if not kind.startswith("all_"):
            raise AttributeError(kind)
        taken = {name for other in _other_universes() for name in getattr(other, kind)}
        return {name: make for name, make in self._ours.get(kind, {}).items() if name not in taken}


def _refuse(misfit: UnsupportedRelease) -> NoReturn:
    raise SystemExit(f"error: {misfit}")


def _teach_runners() -> None:
    """Have `xdsl-run`, and tools like it, run our checks. A tool is defined before it loads us."""
    from xdsl.tools.command_line_tool import CommandLineTool

    def with_checks(register: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
        def register_implementations(tool: Any, interpreter: Any) -> None:
            from ..executor.interpreted_checks import add_check_functions

            register(tool, interpreter)
            add_check_functions(interpreter)

        return register_implementations

    for tool in cast("list[Any]", CommandLineTool.__subclasses__()):
        if "register_implementations" in vars(tool):
            tool.register_implementations = with_checks(tool.register_implementations)


def _plug_in() -> Universe:
    """A plugin cannot register a second `tensor` dialect, so xDSL's own factories bring ours.

    Importing `frontend` hooks xDSL's parser, which reads as ours does where it finds them.
    """
    from xdsl.universe import XDSL_UNIVERSE

    from ..dialects.compat import all_or_nothing

    with all_or_nothing():
        from ..frontend.contexts import OWN_DIALECTS, complete, complete_tosa
    complete(XDSL_UNIVERSE.all_dialects)
    complete_tosa(XDSL_UNIVERSE.all_dialects)
    _teach_runners()

    def load(factory: Callable[[], Any]) -> Any:
        try:
            with all_or_nothing():
                return factory()
        except UnsupportedRelease as misfit:
            _refuse(misfit)

    def with_protected_checks(factory: Callable[[], Any]) -> Any:
        """Its input may hold the checks of an earlier run."""
        from ..passes.code_motion import protect_checks

        motion = factory()
        protect_checks()
        return motion

    stock_passes = XDSL_UNIVERSE.all_passes
    for name in stock_passes.keys() & {"licm", "control-flow-hoist"}:
        stock_passes[name] = partial(with_protected_checks, stock_passes[name])
    passes: Factories = {name: partial(load, factory) for name, factory in PASSES.items()}
    return _YieldingUniverse(all_dialects=OWN_DIALECTS, all_passes=passes)


def _universe() -> Universe:
    if os.environ.get("XDSL_VERIFY_DISABLE", "0") not in ("", "0"):
        return Universe()
    try:
        return _plug_in()
    except Exception as cause:
        misfit = cause if isinstance(cause, UnsupportedRelease) else None
        refuse = partial(_refuse, misfit or UnsupportedRelease.because_of(cause))
        return _YieldingUniverse(all_passes=dict.fromkeys(PASSES, refuse))


UNIVERSE = _universe()
