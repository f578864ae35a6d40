"""A spinner for work that takes long. It shows only on a terminal."""

import sys
from collections.abc import Generator
from contextlib import contextmanager
from threading import Timer

_PATIENCE_SECONDS = 2.0


@contextmanager
def progress(activity: str) -> Generator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from ...diagnostics.render import printable

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    display = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    )
    display.add_task(printable(activity), total=None)
    timer = Timer(_PATIENCE_SECONDS, display.start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if display.live.is_started:
            display.stop()
