"""A spinner for work that takes long. It shows only on a terminal."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from threading import Timer
from typing import TextIO

_PATIENCE_SECONDS = 2.0


@contextmanager
def progress(activity: str) -> Generator[Callable[[str], None]]:
    """Gives a function that changes the activity shown."""
    if not sys.stderr.isatty():
        yield lambda activity: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from ...diagnostics.render import printable

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(file=sys.stderr)
    display = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    )
    task = display.add_task(printable(activity), total=None)
    timer = Timer(_PATIENCE_SECONDS, display.start)

    def stop() -> None:
        timer.cancel()
        timer.join()
        if display.live.is_started:
            display.stop()

    timer.start()
    try:
        with (
            redirect_stdout(_Interrupting(sys.stdout, stop))
            if sys.stdout.isatty()
            else nullcontext(),
            redirect_stderr(_Interrupting(sys.stderr, stop)),
        ):
            yield lambda activity: display.update(task, description=printable(activity))
    finally:
        stop()


@dataclass
class _Interrupting:
    """A stream that ends the spinner before it writes, so that no text is drawn over."""

    stream: TextIO
    stop: Callable[[], None]

    def write(self, text: str) -> int:
        self.stop()
        return self.stream.write(text)

    def flush(self) -> None:
        self.stream.flush()
