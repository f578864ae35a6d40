"""Runs a loop nest in Python until compiling it is sure to pay, and natively from then on."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from .speculation import Speculation

# About as many ops as Python runs in the time that Numba needs to compile a nest.
_WORTH_COMPILING = 3_000_000


def first_turns(jit: bool | None) -> range:
    """The turns of a while loop that Python runs before the loop counts as long."""
    return range(0 if jit else _WORTH_COMPILING // 20)


class Nest:
    def __init__(
        self,
        function: Callable[..., Any],
        source: str,
        fail: Callable[..., bool],
        *,
        jit: bool | None,
        is_checked: bool,
        finds_nans: bool = False,
    ) -> None:
        self._run = function
        self._source = source
        self._fail = fail
        self._is_checked = is_checked
        self._finds_nans = finds_nans
        self._speculation: Speculation | None = None
        self._is_forced = jit is True
        self._budget: float | None = None if jit is False else 0 if jit else _WORTH_COMPILING

    def sized(self, work: float) -> Callable[..., Any]:
        """What to call for a run of about `work` ops."""
        if self._budget is not None:
            self._budget -= max(work, 1)
            if self._budget < 0:
                self._budget = None
                self._compile()
        return self._run if self._speculation is None else partial(self._speculation.run, work)

    def _compile(self) -> None:
        try:
            native = import_module(".compilation", __package__)
        except ImportError:
            if self._is_forced:
                raise
            return
        python = self._run

        def compile(source: str, fail: Callable[..., bool]) -> Callable[..., Any]:
            return native.compile_nest(source, python, fail, is_checked=self._is_checked)

        if self._finds_nans:
            self._speculation = Speculation(self._source, compile, self._fail)
        else:
            self._run = compile(self._source, self._fail)
