"""A call from Python into a sanitized program."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import RLock
from typing import Any

from ..codegen.unit import Unit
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
        self._turn = RLock()
        self._is_running = False
        self.argument_masks: Sequence[Array | None] = ()
        """Those of the last call that returned."""

    def call(
        self, function: Callable[..., Any], count: int, arguments: Sequence[Any], *, masks: bool
    ) -> tuple[Any, Masks | None]:
        """Call a function with `count` results. With `masks`, they may be undefined."""
        with self._turn:
            if self._is_running:
                raise RuntimeError("an external function cannot call back into a sanitized program")
            self._is_running = True
            try:
                return self._call(function, count, arguments, masks=masks)
            finally:
                self._is_running = False

    def _call(
        self, function: Callable[..., Any], count: int, arguments: Sequence[Any], *, masks: bool
    ) -> tuple[Any, Masks | None]:
        unit, undefined = self._unit, self._undefined
        printed: list[tuple[Array, Array | None]] = []
        if undefined is not None:
            undefined.origins.printed = printed if masks else None
        unit.reporter.reported.clear()
        for sanitizer in unit.sanitizers:
            sanitizer.start(arguments)
        returned = function(*arguments)
        results: Sequence[Any] = [returned] if count == 1 else returned or ()
        for sanitizer in unit.sanitizers:
            sanitizer.finish(results)
        if undefined is not None:
            self.argument_masks = [*map(mask_of, undefined.states_of(arguments))]
        if not masks or undefined is None:
            return returned, None
        of_results = undefined.states_of(results, undefined.origins.returned)
        return returned, Masks([*map(mask_of, of_results)], self.argument_masks, printed)
