"""Runs the threads of a team in turns. Each is a greenlet, which pauses where it must wait."""

from collections.abc import Callable
from contextvars import copy_context
from typing import NamedTuple, cast

from greenlet import getcurrent, greenlet

from .limits import LimitReached

MOST_THREADS = 4096


class Waiting(NamedTuple):
    """Where a thread has paused."""

    number: int
    whole_team: bool


def wait(number: int, whole_team: bool) -> bool:
    """Pause the running thread. Gives False if others that must come here never will."""
    scheduler = cast(greenlet, getcurrent().parent)
    return scheduler.switch(Waiting(number, whole_team))


class Team:
    """The threads of one run of a team. Generated code asks it which may run next."""

    def __init__(self, count: int, lanes: int) -> None:
        if count > MOST_THREADS:
            raise LimitReached("threads", f"{count} threads that synchronize, past {MOST_THREADS}")
        count = max(count, 0)
        self.subgroups = [range(at, min(at + lanes, count)) for at in range(0, count, lanes)]
        self._threads: dict[int, greenlet] = {}
        self._waiting: dict[int, Waiting] = {}
        self._ready = set(range(count))
        self._count = count
        self._have_all_come = True

    def has_work(self) -> bool:
        """Whether another phase follows. Past a barrier, all threads are ready again."""
        if self._ready:
            return True
        places = set(self._waiting.values())
        self._have_all_come = len(places) == 1 and len(self._waiting) == self._count
        self._ready = set(self._waiting)
        self._waiting = {}
        return bool(self._ready)

    def next_lanes(self, subgroup: range) -> list[int]:
        """Those of its threads that can go on without the rest of the team."""
        ready = [thread for thread in subgroup if thread in self._ready]
        if ready:
            return ready
        paused = {t: self._waiting[t] for t in subgroup if t in self._waiting}
        among_lanes = [place for place in paused.values() if not place.whole_team]
        if not among_lanes:
            return []
        # Lanes that have fallen behind in the text go first, and so catch up with the others.
        first = min(among_lanes)
        return [thread for thread, place in paused.items() if place == first]

    def resume(self, thread: int, body: Callable[[int], object]) -> None:
        """Run the thread until it waits or ends."""
        self._ready.discard(thread)
        self._waiting.pop(thread, None)
        if thread in self._threads:
            place = self._threads[thread].switch(self._have_all_come)
        else:
            self._threads[thread] = started = greenlet(body)
            # NumPy keeps its error state in a context variable.
            started.gr_context = copy_context()
            place = started.switch(thread)
        if isinstance(place, Waiting):
            self._waiting[thread] = place
