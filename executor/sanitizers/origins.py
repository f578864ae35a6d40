"""Where each undefined value of a run came from, and the report when one is observed."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...diagnostics import Note
from ...dialects.names import name_of
from ...dialects.types import element_type_of, width_of
from ..codegen.holding import MOST_LANES
from ..reports import Finding
from ..runtime import aliases, shadows
from ..runtime.cells import Cells
from ..runtime.elementwise import Array
from ..runtime.memrefs import MemRef
from ..runtime.shadows import POISON, RECORDS, UNREPORTED

MOST_OPERANDS = 3
STOPS_AT_OVERFLOW = 0
"""The word of row 0 of `Origins.integers` that makes a map's overflow end the run at once."""
_ELEMENTS_SHOWN = 4
_ADJECTIVES = {"uninitialized": "an uninitialized", "poison": "a poison"}


@dataclass(frozen=True)
class UndefinedOrigin:
    """An op that makes undefined values of one `kind`."""

    op: Operation
    kind: str
    cause: str | None = None


class Origins:
    """The run-time half of `uninitialized` and `poison`, which generated code calls."""

    def __init__(self, *, by_bytes: bool) -> None:
        self._origins: list[UndefinedOrigin] = []
        self._numbers: dict[UndefinedOrigin, int] = {}
        self._cells = Cells(lambda count: np.zeros(count, shadows.DTYPE), by_bytes=by_bytes)
        self.integers = np.zeros((RECORDS, MOST_OPERANDS + 1), np.int64)
        """For each record, the operands that made poison. The very last word of row 0 counts."""
        self.floats = self.integers.view(np.float64)
        self.lanes_seen = np.empty(MOST_LANES, shadows.DTYPE)
        """The states of the vector in which compiled code has found an undefined lane."""
        self.passed: Sequence[Any] | None = None
        """The states of the arguments of the call that is being made."""
        self.returned: Sequence[Any] | None = None
        """Those of the results of the last call, unless its function has no body."""
        self.exit = 0
        """The site of the last `return`."""
        self.printed: list[tuple[Array, Array | None]] | None = None
        """If it is a list, then printing what is undefined is no fault, and is noted here."""
        self._seen: Any = 0
        self._depth = 0

    def add(self, origin: UndefinedOrigin) -> int:
        """The state of what it makes."""
        # An op that is written twice must give the same state in both places.
        if origin not in self._numbers:
            if len(self._origins) + 1 < shadows.MOST_ORIGINS:
                self._origins.append(origin)
            self._numbers[origin] = len(self._origins)
        return self._numbers[origin] * RECORDS + (POISON if origin.kind == "poison" else 0)

    @contextmanager
    def call_from_python(self, notes_prints: bool) -> Generator[None]:
        """Around such a call, which an external function may make while another one runs."""
        outer = self.printed
        self.passed = self.returned = None
        self.printed = [] if notes_prints else None
        self.integers[0, STOPS_AT_OVERFLOW] = notes_prints
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                self._cells.forget_arguments()
            self.printed, self.returned = outer, None
            self.integers[0, STOPS_AT_OVERFLOW] = outer is not None

    def start(self, arguments: Sequence[Any], *, keeps_records: bool) -> None:
        """Before a call from Python."""
        self._cells.join_overlapping(arguments)
        if self._depth == 1 and not keeps_records:
            self.integers[0, MOST_OPERANDS] = 0

    def planes(self, memref: MemRef) -> Array:
        """The states of a memref's elements."""
        region = self._cells.region(memref)
        return region.planes(memref.array, region.cells)

    def undefine(self, memref: MemRef, state: int) -> None:
        """Give a buffer its first state. A global keeps the one that it has."""
        if memref not in self._cells:
            self._cells.region(memref).cells.fill(state)

    def in_buffer(self, tensor: Array, state: Array | None) -> Array:
        """The state of a tensor that may live in a buffer. If that is new, it gets `state`."""
        if (memref := aliases.memref_of(tensor, None, (None,) * tensor.ndim)) is None:
            return shadows.clean(tensor) if state is None else state
        if memref not in self._cells and state is not None:
            self.planes(memref)[...] = state
        return shadows.across(self.planes(memref))

    def arguments(self, *values: Any) -> list[Any]:
        """The states of a function's arguments."""
        return _or_clean(self.passed, values)

    def results(self, operands: Sequence[Any], *values: Any) -> list[Any]:
        """The states of a call's results."""
        if self.returned is None:
            self.written(*operands)
        return _or_clean(self.returned, values)

    def written(self, *operands: Any) -> None:
        """Code that we cannot see got these values, and counts as having written their memory."""
        for operand in operands:
            if isinstance(operand, MemRef) and operand in self._cells:
                self.planes(operand)[...] = 0

    def make_poison(self, state: Any, where: Any, origin: int, *operands: Any) -> Any:
        """`state`, with poison at the elements in `where` that are still defined."""
        if not np.any(where):
            return state
        where, state, *values = np.broadcast_arrays(where, state, *operands)
        is_new = where.astype(np.bool_) & (state == 0)
        made = np.full(np.count_nonzero(is_new), origin, shadows.DTYPE)
        first = int(self.integers[0, MOST_OPERANDS]) + 1
        records = np.arange(first, min(first + len(made), RECORDS))
        if origin != UNREPORTED:
            made[: len(records)] += records
            self.integers[0, MOST_OPERANDS] += len(records)
            for column, each in enumerate(values):
                table = self.integers if each.dtype.kind in "biu" else self.floats
                table[records, column] = np.real(each[is_new][: len(records)])
        state = state.astype(shadows.DTYPE)
        state[is_new] = made
        return state

    def look(self, state: Any) -> int:
        """The state of the first element that is reported, or 0. The report shows the others."""
        if shadows.worst(state) <= UNREPORTED:
            return 0
        self._seen = state = np.asarray(state)
        return int(state[state > UNREPORTED][0])

    def print(self, value: Any, state: Any) -> int:
        """As `look`, for a value that is being printed."""
        if self.printed is None:
            return self.look(state)
        self.printed.append((np.array(value), mask_of(state)))
        return 0

    def describe(self, subject: str, role: str, is_array: bool, state: int) -> Finding:
        """The report that `subject` has this state, and `role` says what it does."""
        origin = self._origins[state % POISON // RECORDS - 1]
        values: dict[str, int] = {}
        detail = subject
        if is_array and np.ndim(self._seen):
            positions = np.argwhere(self._seen // RECORDS == state // RECORDS)
            values = {"count": len(positions), "size": self._seen.size}
            values |= {f"index{d}": int(index) for d, index in enumerate(positions[0])}
            detail = _elements(positions, self._seen.size, subject)
        reason = f"{_ADJECTIVES[origin.kind]} value {role}"
        note = Note.at(origin.op, self._story(origin, state % RECORDS))
        return Finding(origin.kind, reason, detail, values, [note], key=(subject, origin.op))

    def describe_lanes(self, subject: str, role: str, shape: Sequence[int], state: int) -> Finding:
        """As `describe`, for a vector of compiled code."""
        self._seen = self.lanes_seen[: prod(shape)].reshape(shape)
        return self.describe(subject, role, True, state)

    def _story(self, origin: UndefinedOrigin, record: int) -> str:
        op = origin.op
        if origin.kind == "uninitialized":
            return f"it comes from this {name_of(op)}, and nothing has written it since"
        story = f"{name_of(op)} made it"
        if record:
            operands = [
                str(self.integers[record, column])
                if width_of(element_type_of(operand.type))
                else f"{self.floats[record, column]:.9g}"
                for column, operand in enumerate(op.operands[:MOST_OPERANDS])
            ]
            story += f" from {' and '.join(operands)}"
        return f"{story}: {origin.cause}" if origin.cause else story


def mask_of(state: Any) -> Array | None:
    """Which elements are undefined; None if none is."""
    if state is None or shadows.worst(state) <= UNREPORTED:
        return None
    return np.asarray(np.asarray(state) > UNREPORTED)


def _or_clean(states: Sequence[Any] | None, values: Sequence[Any]) -> list[Any]:
    rows = zip(states or [None] * len(values), values, strict=True)
    return [shadows.clean(value) if state is None else state for state, value in rows]


def _elements(positions: Array, size: int, subject: str) -> str:
    """Which elements of `subject` these are: as a box if they fill one."""
    count, lows, highs = len(positions), positions.min(0), positions.max(0)
    if count == 1:
        return f"element {positions[0].tolist()} of {subject}"
    if count == size:
        return f"all {size} elements of {subject}"
    if count == np.prod(highs - lows + 1):
        spans = (f"{a}" if a == b else f"{a} to {b}" for a, b in zip(lows, highs, strict=True))
        which = f"[{', '.join(spans)}]"
    else:
        shown = [str(position.tolist()) for position in positions[:_ELEMENTS_SHOWN]]
        which = ", ".join(shown if count <= _ELEMENTS_SHOWN else [*shown, "..."])
    return f"{count} of the {size} elements of {subject}: {which}"
