"""The limits that stop a run from outside the program: a budget of steps, and time."""

import signal
import sys
import threading
import time
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from traceback import walk_stack
from types import FrameType

_RETRY_SECONDS = 0.05


class LimitReached(BaseException):
    """Stops a run. Like `KeyboardInterrupt`, it passes through any `except Exception`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.line: int | None = None
        """The line of generated code, where a compiled loop hides it from the traceback."""


class Steps:
    """Counts the loop iterations and calls of a run, and stops it after `limit` of them.

    The count does not depend on the machine, nor on which loops are compiled.
    """

    __slots__ = "limit", "on_arrays", "taken"

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.taken = 0
        self.on_arrays = 0
        """The iterations that structured ops ran at once. They do not count toward the limit."""

    def take(self) -> None:
        if self.taken >= self.limit:
            raise self.exceeded()
        self.taken += 1

    def exceeded(self) -> LimitReached:
        return LimitReached("step-limit", f"still running after {self.limit} steps")


@contextmanager
def time_limit(seconds: float) -> Generator[None]:
    """Raise `LimitReached` in the code inside, after `seconds`. It needs the main thread.

    It costs that code nothing: Python and compiled loops both look for signals anyway.
    """
    is_running = True

    def stop(number: int, frame: FrameType | None) -> None:
        # LLVM calls back into Python, where an exception would be lost. The timer fires again.
        modules = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
        is_stopping = isinstance(sys.exception(), LimitReached)
        if is_running and not is_stopping and not any(m.startswith("llvmlite") for m in modules):
            raise LimitReached("timeout", f"still running after {seconds:g} s (see --timeout)")

    previous = signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, _RETRY_SECONDS)
        yield
    finally:
        is_running = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def limited_to(deadline: float) -> AbstractContextManager[None]:
    """Stops a run that goes on past the deadline, where the alarm signal is free for that."""
    is_free = (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and not signal.getitimer(signal.ITIMER_REAL)[0]
    )
    left = deadline - time.monotonic()
    return time_limit(max(left, 0.01)) if is_free and left < 1e8 else nullcontext()
