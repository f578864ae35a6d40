"""Runs a loop nest in Python until compiling it is sure to pay, and natively from then on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any

from .rehearsal import Rehearsal
from .speculation import Speculation
from .stateless import Stateless

# About as many ops as Python runs in the time that Numba needs to compile a short nest.
_WORTH_COMPILING = 3_000_000
_SHARE_OF_A_LATER_NEST = 0.25
"""The rest of that time goes into starting Numba, which only the first nest has to do."""
_LINES_OF_A_SHORT_NEST = 100
_OPS_FOR_A_STATE = 4
_SHORTEST_STATELESS_RUN = 50_000
_NOT_RUN = object()


def first_turns(jit: bool | None) -> range:
    """The turns of a while loop that Python runs before the loop counts as long."""
    return range(0 if jit else _WORTH_COMPILING // 20)


def _not_run(*arguments: Any) -> object:
    return _NOT_RUN


@dataclass
class Jit:
    """How the nests of one program are compiled."""

    mode: bool | None
    """The `jit` argument of `load`."""
    fail: Callable[..., bool]
    is_checked: bool
    finds_nans: bool
    has_started: bool = False


class Nest:
    """A generated function that Numba can compile."""

    def __init__(self, function: Callable[..., Any], source: str, jit: Jit) -> None:
        self._function = function
        self._run = function
        self._source = source
        self._length = max(source.count("\n") / _LINES_OF_A_SHORT_NEST, 1)
        self._jit = jit
        self._speculation: Speculation | None = None
        self._stateless: Stateless | None = None
        self._compiler: Callable[..., Callable[..., Any]] | None = None
        """It is kept while the nest may need its stateless form."""
        self._is_settled = jit.mode is False
        """Whether it will go on to run as it does now."""
        self._work: float = 0
        """What Python has done so far."""

    @property
    def _budget(self) -> float:
        """The work that Python may still do."""
        if self._jit.mode:
            return 0
        price = _WORTH_COMPILING * self._length
        if self._jit.has_started:
            price *= _SHARE_OF_A_LATER_NEST
        return price - self._work

    @cached_property
    def _rehearsal(self) -> Rehearsal:
        return Rehearsal(self._source, self._function.__globals__)

    def run(self, *arguments: Any) -> Any:
        """Run it, compiled if this run and those before it are worth that."""
        if not self._is_settled:
            budget = self._budget
            self._spend(self._rehearsal.work(budget, arguments) if budget > 0 else 1)
        if self._speculation is not None:
            return self._speculation.run(self._rehearsal.rough_work(arguments), *arguments)
        if self._compiler is not None and self._may_drop_states(arguments):
            return self._without_states(*arguments)
        return self._run(*arguments)

    def _may_drop_states(self, arguments: tuple[Any, ...]) -> bool:
        if self._stateless is None:
            self._stateless = Stateless(self._source, arguments)
        if not self._stateless.exists:
            self._compiler = None
            return False
        # A short run on a large buffer must not look at all of that.
        enough = _OPS_FOR_A_STATE * self._stateless.elements(arguments)
        is_long = self._rehearsal.rough_work(arguments) >= max(enough, _SHORTEST_STATELESS_RUN)
        return is_long and self._stateless.applies(arguments)

    @cached_property
    def _without_states(self) -> Callable[..., Any]:
        assert self._compiler is not None
        assert self._stateless is not None
        return self._compiler(self._source, self._jit.fail, self._stateless.rewrite)

    def attempt(self, *arguments: Any) -> tuple[Any] | None:
        """As `run`, for a source that only Numba can run. None means that it has not."""
        if self._run is self._function:
            self._run = _not_run
        if self._rehearsal.rough_work(arguments) < 0:
            return None
        returned = self.run(*arguments)
        return None if returned is _NOT_RUN else (returned,)

    def sized(self, work: float) -> Callable[..., Any]:
        """What to call, for a loop that counts its own work."""
        self._spend(work)
        return self._run if self._speculation is None else partial(self._speculation.run, work)

    def _spend(self, work: float) -> None:
        if self._is_settled:
            return
        self._work += max(work, 1)
        if self._budget <= 0:
            self._is_settled = True
            self._compile()

    def _compile(self) -> None:
        try:
            native = import_module(".compilation", __package__)
        except ImportError:
            if self._jit.mode:
                raise
            return
        otherwise, self._jit.has_started = self._run, True

        def compile(source: str, fail: Callable[..., bool], rewrite: Any = None) -> Any:
            options = {"is_checked": self._jit.is_checked, "rewrite": rewrite}
            return native.compile_nest(source, self._function, otherwise, fail, **options)

        if self._jit.finds_nans:
            self._speculation = Speculation(self._source, compile, self._jit.fail)
        else:
            # Numba does its work only for the form that is called.
            self._run, self._compiler = compile(self._source, self._jit.fail), compile
