"""Keeps a warning from coming again for each stage of a pipeline."""

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar

_SUBJECTS: ContextVar[set[str] | None] = ContextVar("subjects", default=None)


@contextmanager
def warning_once(subjects: set[str]) -> Generator[None]:
    """Inside, each subject gets one warning. The outermost `subjects` is the record."""
    outer = _SUBJECTS.get()
    token = _SUBJECTS.set(subjects if outer is None else outer)
    try:
        yield
    finally:
        _SUBJECTS.reset(token)


def is_first_warning(subject: str) -> bool:
    """Whether to warn of the subject now. It counts as warned of afterwards."""
    if (subjects := _SUBJECTS.get()) is None:
        return True
    is_first = subject not in subjects
    subjects.add(subject)
    return is_first
