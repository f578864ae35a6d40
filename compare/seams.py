"""Runs one function on one input in module after module, and holds each run against the first.

This is `compare` for a caller that owns the pipeline and has an input: the pipeline watcher.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..diagnostics import Diagnostic
from ..executor import ExecutorError, Function
from .backends.executor import Loaded, RunOptions, options_for
from .backends.interface import CannotRun, Runner, as_input, functions_of, is_public
from .verdict.outcomes import Difference, Input, Outcome, Tolerance
from .verdict.refinement import Agreement, Dropped, Original

_UNDEFINED_VALUES = ("uninitialized", "poison")


class Baseline:
    """The first run, once there has been one."""

    def __init__(
        self,
        inputs: Sequence[Any] | Callable[[Function], Sequence[Any]],
        entry: str | None,
        tolerance: Tolerance,
        skip: Collection[str],
        sanitize: Collection[str],
        runner: Runner | None,
    ) -> None:
        self._inputs, self._entry, self._tolerance = inputs, entry, tolerance
        self._options = RunOptions(
            skip, sanitize, allows_undefined_outputs=False, runs_long=True, runner=runner
        )
        self._first: tuple[Loaded, Original, Input, Outcome] | None = None

    def check(self, module: ModuleOp) -> Diagnostic | None:
        """What is wrong with the module's run. Raises `CannotRun`, from the executor's error."""
        if self._first is None:
            return self._start(module)
        loaded, original, input, expected = self._first
        name = original.callee.name
        later = Loaded(module, loaded.options).function(name, original.callee.signature)
        verdict = original.judge(later, input, expected)
        if isinstance(verdict, Dropped):
            raise _cannot_run(verdict)
        if not isinstance(verdict, Difference):
            return None
        if verdict.failure is not None:
            return verdict.failure
        if self._masking and isinstance(self._masking.judge(later, input), Agreement):
            return None
        return Diagnostic("changed-result", f"@{name}: {verdict.message}", function=name)

    def _start(self, module: ModuleOp) -> Diagnostic | None:
        # The passes go on to change the module, which may have to be run again with noise.
        loaded = Loaded(module.clone(), options_for(module, self._options))
        try:
            callee = loaded.function(self._entry or _default_entry(loaded))
            inputs = self._inputs
            arguments = inputs(loaded.program()[callee.name]) if callable(inputs) else inputs
            input = as_input(arguments, callee)
        except ExecutorError as error:
            raise CannotRun(str(error).partition("\n")[0]) from error
        original = Original(callee, self._tolerance, None)
        if not isinstance(outcome := original.run(input), Dropped):
            self._first = loaded, original, input, outcome
            return None
        if outcome.cause is not None and outcome.cause.is_fault:
            return outcome.cause.diagnostic
        raise _cannot_run(outcome)

    @cached_property
    def _masking(self) -> Original | None:
        """The first function again, knowing which of its elements are undefined, and may change."""
        assert self._first is not None
        loaded, original, *_ = self._first
        options = replace(
            loaded.options, sanitize=_UNDEFINED_VALUES, allows_undefined_outputs=True, runner=None
        )
        try:
            callee = Loaded(loaded.module, options).function(original.callee.name)
        except CannotRun:
            return None
        return Original(callee, self._tolerance, None)


def _default_entry(loaded: Loaded) -> str:
    functions = functions_of(loaded.module)
    public = [name for name, op in functions.items() if is_public(op)] or list(functions)
    if "main" in functions or len(public) == 1:
        return "main" if "main" in functions else public[0]
    return loaded.program().entry().name


def _cannot_run(dropped: Dropped) -> CannotRun:
    stop = dropped.cause
    error = CannotRun(str(stop.diagnostic) if stop else f"not compared, since {dropped.reason}")
    error.__cause__ = stop and stop.__cause__
    return error
