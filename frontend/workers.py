"""Calls a function on many tasks in forked processes, none of which outlives us.

A fork inherits the function with all that it refers to, such as a loaded program, which could not
be pickled. Only the tasks and their results are.
"""

import pickle
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Generic, Self, TypeVar, cast

from ..diagnostics.errors import CommandError
from .processes import ProcessGroup

__all__ = ["WorkerDied", "Workers"]

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


class WorkerDied(CommandError):
    """A worker ended without an answer."""


class Workers(Generic[_Task, _Result]):
    """`with Workers(function, jobs) as workers: workers.map(tasks)`. Leaving it kills them."""

    def __init__(self, function: Callable[[_Task], _Result], jobs: int) -> None:
        self._function, self._jobs = function, jobs
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, int] = {}
        """The number of the task that each worker has."""

    def __enter__(self) -> Self:
        self._group = ProcessGroup()
        try:
            for _ in range(self._jobs):
                self._fork()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for connection, process in self._processes.items():
            process.kill()
            process.join()
            connection.close()
        self._group.close()

    def _fork(self) -> None:
        context = get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=self._serve, args=(theirs,))
        process.start()
        theirs.close()
        self._processes[cast("Connection", ours)] = process

    def _serve(self, connection: Connection) -> None:
        self._group.join()
        while True:
            task = connection.recv()
            try:
                connection.send((self._function(task), None))
            except Exception as error:
                connection.send((None, _sendable(error)))

    def map(self, tasks: Iterable[_Task]) -> Iterator[_Result]:
        """The results in the order of the tasks. An error in a worker is raised in its turn."""
        early: dict[int, tuple[_Result, Exception | None]] = {}
        turn = 0
        for number, answer in self._answers(tasks):
            early[number] = answer
            while turn in early:
                yield _unwrapped(*early.pop(turn))
                turn += 1

    def as_completed(self, tasks: Iterable[_Task]) -> Iterator[_Result]:
        """The results as they come. A task is drawn when a worker is free, so they need not end."""
        for _, answer in self._answers(tasks):
            yield _unwrapped(*answer)

    def _answers(self, tasks: Iterable[_Task]) -> Iterator[tuple[int, Any]]:
        # An earlier caller may have stopped before its last results.
        for connection in list(self._busy):
            self._receive(connection)
        numbered = enumerate(tasks)
        self._hand_out(numbered)
        while self._busy:
            ready = cast("list[Connection]", wait(list(self._busy)))
            answers = [self._receive(connection) for connection in ready]
            self._hand_out(numbered)
            yield from answers

    def _hand_out(self, numbered: Iterator[tuple[int, _Task]]) -> None:
        idle = [connection for connection in self._processes if connection not in self._busy]
        for connection, (number, task) in zip(idle, islice(numbered, len(idle)), strict=False):
            try:
                connection.send(task)
            except ConnectionError:
                raise self._death_of(connection) from None
            self._busy[connection] = number

    def _receive(self, connection: Connection) -> tuple[int, Any]:
        try:
            return self._busy.pop(connection), connection.recv()
        except (EOFError, OSError):
            raise self._death_of(connection) from None

    def _death_of(self, connection: Connection) -> WorkerDied:
        process = self._processes[connection]
        process.join()
        status = process.exitcode or 0
        if status == -signal.SIGKILL:
            how = "was killed, perhaps for lack of memory"
        elif status < 0:
            how = f"died: {signal.strsignal(-status)}"
        else:
            how = f"exited with status {status}"
        return WorkerDied(f"a worker process {how}; -j 1 runs without workers")


def _sendable(error: Exception) -> Exception:
    """The error with its traceback as a note, or its text if it would not survive pickling."""
    where = "".join(traceback.format_exception(error))
    try:
        sendable: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        sendable = RuntimeError(f"{type(error).__name__}: {error}")
    sendable.add_note(f"In a worker process:\n{where}")
    return sendable


def _unwrapped(result: _Result, error: Exception | None) -> _Result:
    if error is not None:
        raise error
    return result
