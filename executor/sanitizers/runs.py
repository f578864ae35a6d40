"""A call from Python into a sanitized program."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from threading import RLock
from typing import Any

from ...semantics.definedness import DIVISION_OVERFLOWS, MAP_OVERFLOWS
from ..codegen.unit import Unit
from ..errors import CheckFailure, ExecutionError
from ..runtime.elementwise import Array
from .origins import mask_of
from .undefined import Undefined


@dataclass(frozen=True)
class Masks:
    """Which elements a call left undefined. None stands for a value that has no such element."""

    results: Sequence[Array | None]
    arguments: Sequence[Array | None]
    """As they are after the call. Only a memref can have changed."""
    printed: Sequence[tuple[Array, Array | None]]
    """Each number or array that was printed, with its mask."""


class Runs:
    """Tells the sanitizers of each call. They keep one record, so threads take turns."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._undefined = next((s for s in unit.sanitizers if isinstance(s, Undefined)), None)
        self._keeps_a_record = unit.is_sanitized
        self._follows_states = self._undefined is not None and self._undefined.follows_values
        self._turn = RLock()
        self._depth = 0
        """It passes 1 when an external function calls back into the program."""
        self.argument_masks: Sequence[Array | None] = ()
        """Those of the last call that returned."""

    def call(
        self, function: Callable[..., Any], count: int, arguments: Sequence[Any], *, masks: bool
    ) -> tuple[Any, Masks | None]:
        """Call a function with `count` results. With `masks`, they may be undefined."""
        if not (self._keeps_a_record or masks):
            return function(*arguments), None
        undefined = self._undefined if masks or self._follows_states else None
        noting = nullcontext() if undefined is None else undefined.origins.call_from_python(masks)
        with self._turn, noting:
            self._depth += 1
            try:
                return self._call(function, count, arguments, undefined)
            except CheckFailure as failure:
                if masks and failure.reason in (MAP_OVERFLOWS, DIVISION_OVERFLOWS):
                    # MLIR rearranges maps freely, so such a run says nothing about a pass.
                    raise ExecutionError(replace(failure.diagnostic, code="unspecified")) from None
                raise
            finally:
                self._depth -= 1

    def _call(
        self,
        function: Callable[..., Any],
        count: int,
        arguments: Sequence[Any],
        undefined: Undefined | None,
    ) -> tuple[Any, Masks | None]:
        if self._depth == 1:
            self._unit.reporter.reported.clear()
            told = self._unit.sanitizers
        else:
            # The loops and allocations of the outer call go on, so their record must stay.
            told = [undefined] if undefined else []
        for sanitizer in told:
            sanitizer.start(arguments)
        returned = function(*arguments)
        results: Sequence[Any] = [returned] if count == 1 else returned or ()
        for sanitizer in told:
            sanitizer.finish(results)
        if undefined is None:
            return returned, None
        self.argument_masks = [*map(mask_of, undefined.states_of(arguments))]
        printed = undefined.origins.printed
        if printed is None:
            return returned, None
        of_results = undefined.states_of(results, undefined.origins.returned)
        return returned, Masks([*map(mask_of, of_results)], self.argument_masks, printed)
