"""Python's recursion limit, of which there is one for all threads."""

import sys
from collections.abc import Generator
from contextlib import contextmanager
from threading import Lock


class _RecursionLimit:
    """The limit is the highest that anybody needs, so no thread lowers it under another."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._borrowers = 0
        self._lasting = 0
        """What the limit returns to when the last borrower is done."""

    def raise_to(self, depth: int) -> None:
        """Make room for `depth` frames, for good."""
        with self._lock:
            self._lasting = max(self._lasting, depth)
            sys.setrecursionlimit(max(sys.getrecursionlimit(), depth))

    @contextmanager
    def raised_to(self, depth: int) -> Generator[None]:
        """Make room for `depth` frames while the code inside runs."""
        with self._lock:
            if not self._borrowers:
                self._lasting = sys.getrecursionlimit()
            self._borrowers += 1
            sys.setrecursionlimit(max(sys.getrecursionlimit(), depth))
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    sys.setrecursionlimit(self._lasting)


recursion_limit = _RecursionLimit()
