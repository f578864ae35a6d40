"""Tells whether two accesses were made by different iterations of one parallel loop.

A clock ticks at the start of each parallel loop and iteration. An earlier access is *concurrent*
with the present if it came after the start of a loop that still runs, but before that loop's
present iteration.

Each cell of memory keeps three stamps, each a time and a site: of a read, of an atomic update,
and of a write. A read does not replace a concurrent one: whatever would race with the new read
later, races with the old one too. So these three find a race wherever there is one.

Numba compiles `NATIVE_HELPERS`, so all of the clock is in one array of integers.
"""

import numpy as np

from .elementwise import Array

READ, ATOMIC, WRITE = range(3)
SITE_BITS = 20
# The clock holds the time, the number of running loops and the end of its log; then four words
# for each running loop; then the log, with the time and the variables of each of their iterations.
_LEVELS, _LOG, _END = 4, 1 << 19, 1 << 20


def new_clock() -> Array:
    """It reserves 8 MiB. Past the end of its log, a report cannot name the other iteration."""
    return np.zeros(_END, np.int64)


def reset(clock: Array) -> None:
    """Forget the loops that a failed run left."""
    clock[1], clock[2] = 0, _LOG


def start_loop(clock: Array, loop: int) -> None:
    clock[0] += 1
    level = _LEVELS + 4 * clock[1]
    clock[level] = clock[level + 1] = clock[0]
    clock[level + 2] = clock[2]
    clock[level + 3] = loop
    clock[1] += 1


def start_iteration(clock: Array, variables: tuple[int, ...]) -> None:
    clock[0] += 1
    clock[_LEVELS + 4 * clock[1] - 3] = clock[0]
    end = clock[2]
    if end + len(variables) < _END:
        clock[end] = clock[0]
        for variable in variables:
            end += 1
            clock[end] = variable
        clock[2] = end + 1


def end_loop(clock: Array) -> None:
    clock[1] -= 1
    clock[2] = clock[_LEVELS + 4 * clock[1] + 2]


def racing_level(clock: Array, stamp: int) -> int:
    """Where the clock keeps the loop in which `stamp` is concurrent with the present, or 0."""
    time = stamp >> SITE_BITS
    for level in range(_LEVELS, _LEVELS + 4 * clock[1], 4):
        if time < clock[level + 1]:
            return level if time >= clock[level] else 0
    return 0


def touch(clock: Array, stamps: Array, cell: int, kind: int, site: int) -> int:
    """Note an access to one cell. Gives the stamp of an access with which it races, or 0."""
    found = 0
    if clock[1]:
        is_kept = False
        for other in range(3):
            if racing_level(clock, stamps[cell, other]):
                if other != kind or kind == WRITE:
                    found = stamps[cell, other]
                else:
                    is_kept = True
        if not is_kept:
            stamps[cell, kind] = clock[0] << SITE_BITS | site
    return found


def touch_each(clock: Array, stamps: Array, cells: Array, kind: int, site: int) -> tuple[int, int]:
    """`touch_all` for compiled code, where a loop is quicker than whole arrays."""
    found, where = 0, 0
    for cell in cells.flat:
        stamp = touch(clock, stamps, cell, kind, site)
        if stamp and not found:
            found, where = stamp, cell
    return found, where


def place_of(cells: Array, cell: int) -> int:
    """The row-major position of `cell` among `cells`."""
    place = 0
    for each in cells.flat:
        if each == cell:
            break
        place += 1
    return place


NATIVE_HELPERS = (start_loop, start_iteration, end_loop, racing_level, touch, touch_each, place_of)


def are_concurrent(clock: Array, stamps: Array) -> Array:
    """Which of the stamps another iteration of a running loop has made."""
    times = stamps >> SITE_BITS
    found = np.zeros(times.shape, np.bool_)
    for level in range(_LEVELS, _LEVELS + 4 * clock[1], 4):
        found |= (clock[level] <= times) & (times < clock[level + 1])
    return found


def touch_all(clock: Array, stamps: Array, cells: Array, kind: int, site: int) -> tuple[int, int]:
    """As `touch`, for all `cells` that are not -1. Gives such a stamp and its cell, or (0, 0)."""
    cells = np.ravel(cells)
    cells = cells[cells >= 0]
    old, found = stamps[cells], (0, 0)
    is_concurrent = are_concurrent(clock, old)
    if is_concurrent.any():
        for other in range(3):
            if (other != kind or kind == WRITE) and is_concurrent[:, other].any():
                first = is_concurrent[:, other].argmax()
                found = int(old[first, other]), int(cells[first])
        if kind != WRITE:
            cells = cells[~is_concurrent[:, kind]]
    stamps[cells, kind] = clock[0] << SITE_BITS | site
    return found


def loop_of(clock: Array, stamp: int) -> int:
    """The loop in which `stamp` races with the present."""
    return int(clock[racing_level(clock, stamp) + 3])


def iteration_of(clock: Array, stamp: int, count: int) -> list[int] | None:
    """The `count` variables of that loop when `stamp` was made; None if the log was full."""
    level = racing_level(clock, stamp)
    is_innermost = level == _LEVELS + 4 * (clock[1] - 1)
    log = clock[clock[level + 2] : clock[2 if is_innermost else level + 6]].reshape(-1, count + 1)
    row = int(np.searchsorted(log[:, 0], stamp >> SITE_BITS, "right")) - 1
    return log[row, 1:].tolist() if 0 <= row < len(log) - 1 else None
