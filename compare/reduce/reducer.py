"""Cuts a module down to a small one for which a predicate still holds.

The reducer knows neither ops nor faults. It tries each edit on a copy, and keeps the copy if it is
smaller, is well formed and satisfies the predicate. So the best module so far is always an answer,
and the work ends, since each step makes it smaller.

A try costs as much as the module is large. So edits first go to halves, quarters and so on, which
finds a few needed ops among n in some log n tries. Only what is left is edited op by op.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from io import StringIO

from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.ir import Operation
from xdsl.printer import Printer

from ...dialects.names import name_of
from ...verifiers.static import verify
from . import edits
from .edits import Edit
from .structure import entry_points, is_unused, plain_ops, size_of, unused_symbols

Predicate = Callable[[ModuleOp], bool]

_SHORTEST_STRETCH = 4
"""Shorter stretches of a chain are left to the edits of single ops."""
_SHORTEST_CUT_CHAIN = 8


@dataclass(frozen=True)
class Reduction:
    """The smallest module that was found."""

    module: ModuleOp
    ops_before: int
    ops: int
    ran_out_of_time: bool


def reduce(
    module: ModuleOp,
    predicate: Predicate,
    *,
    seconds: float = float("inf"),
    on_progress: Callable[[int], object] = lambda ops_left: None,
) -> Reduction:
    """Reduce a module for which `predicate` holds. The module itself stays unchanged.

    The predicate gets each candidate, and the last for which it held is the answer.
    """
    reducer = _Reducer(module, predicate, time.monotonic() + seconds, on_progress)
    try:
        reducer.run()
        ran_out_of_time = False
    except _OutOfTime:
        ran_out_of_time = True
    return Reduction(reducer.best, size_of(module)[0], reducer.size[0], ran_out_of_time)


def text_of(module: ModuleOp, *, is_generic: bool = False) -> str:
    """The module as a file, with its resources."""
    stream = StringIO()
    printer = Printer(stream, print_generic_format=is_generic)
    printer.print_op(module)
    printer.print_metadata([Builtin])
    return stream.getvalue() + "\n"


def edits_of_op(number: int, op: Operation) -> list[Edit]:
    """The ways to do without one of the `plain_ops`."""
    return [
        *(partial(edits.unwrap, number, each) for each in range(len(op.regions))),
        partial(edits.return_results_of, number),
        *(partial(edits.forward, number, each) for each in range(len(op.operands))),
        partial(edits.as_arguments, number),
    ]


class _OutOfTime(Exception):
    pass


class _Reducer:
    def __init__(
        self,
        module: ModuleOp,
        predicate: Predicate,
        deadline: float,
        on_progress: Callable[[int], object],
    ) -> None:
        self.best = module
        self.size = size_of(module)
        self._predicate = predicate
        self._deadline = deadline
        self._on_progress = on_progress
        self._rejected: set[bytes] = set()
        # What our verifier holds against the given module cannot count against a candidate.
        self._ignored = {error.code for error in verify(module, allow_unregistered=True)}

    def run(self) -> None:
        """Edit until a whole round keeps nothing."""
        size_before = None
        while self.size != size_before:
            size_before = self.size
            self._drop_symbols()
            self._try(edits.drop_dead_ops)
            self._drop_effects()
            self._drop_results()
            self._cut_chains()
            self._edit_each_op()
            self._try(edits.drop_unused_arguments)

    def _try(self, edit: Edit) -> bool:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        self._on_progress(self.size[0])
        candidate = self.best.clone()
        if not edit(candidate):
            return False
        size = size_of(candidate)
        if size >= self.size or verify(candidate, allow_unregistered=True, ignore=self._ignored):
            return False
        # Different edits often give the same program.
        text = text_of(candidate, is_generic=True).encode(errors="surrogateescape")
        key = blake2b(text).digest()
        if key in self._rejected:
            return False
        if not self._predicate(candidate):
            self._rejected.add(key)
            return False
        self.best, self.size = candidate, size
        return True

    def _in_chunks(
        self,
        items: Callable[[], Sequence[int]],
        remove: Callable[[Sequence[int]], bool],
        shortest: int = 1,
    ) -> None:
        """Delta debugging: try to remove all of the items, then each half, each quarter, ..."""
        length = len(items())
        while length >= shortest:
            # From the end, so that the items before a chunk mostly keep their numbers.
            end = len(items())
            while end > 0:
                start = max(end - length, 0)
                remove(items()[start:end])
                end = min(start, len(items()))
            if length == 1:
                return
            length = (min(length, len(items())) + 1) // 2

    def _drop_symbols(self) -> None:
        size_before = None
        # Once a function is gone, what it called is unused in turn.
        while self.size != size_before:
            size_before = self.size
            self._in_chunks(
                lambda: range(len(unused_symbols(self.best))),
                lambda numbers: self._try(partial(edits.drop_symbols, numbers)),
            )

    def _drop_effects(self) -> None:
        """The ops that are there for their effect: first by kind, then by place."""

        def drop(numbers: Sequence[int]) -> bool:
            edit = partial(edits.drop_ops, numbers)
            return self._try(partial(edit, sweeps=True)) or self._try(partial(edit, sweeps=False))

        def unused() -> list[int]:
            return [number for number, op in enumerate(plain_ops(self.best)) if is_unused(op)]

        for name in dict.fromkeys(name_of(op) for op in plain_ops(self.best) if is_unused(op)):
            drop([number for number, op in enumerate(plain_ops(self.best)) if name_of(op) == name])
        self._in_chunks(unused, drop)

    def _drop_results(self) -> None:
        def results(function: int) -> range:
            end = edits.only_exit(entry_points(self.best)[function])
            return range(len(end.operands) if end else 0)

        def drop(function: int, numbers: Sequence[int]) -> bool:
            return self._try(partial(edits.drop_results, function, numbers))

        for function in range(len(entry_points(self.best))):
            self._in_chunks(partial(results, function), partial(drop, function))

    def _cut_chains(self) -> None:
        """Shorten a long function: end it early, start it late, and take stretches out of it."""
        for edit in (edits.return_results_of, edits.as_arguments):
            while self._cut_somewhere(edit):
                pass
        self._in_chunks(
            lambda: range(len(plain_ops(self.best))),
            lambda numbers: self._try(partial(edits.bypass, numbers)),
            _SHORTEST_STRETCH,
        )

    def _cut_somewhere(self, edit: Callable[[int, ModuleOp], bool]) -> bool:
        """Whether a cut took a good part away. Cuts that take an op each would be quadratic."""
        functions = set(entry_points(self.best))
        places = [
            number
            for number, op in enumerate(plain_ops(self.best))
            if op.results and op.operands and op.parent_op() in functions
        ]
        if len(places) < _SHORTEST_CUT_CHAIN:
            return False
        ops_before = self.size[0]
        for eighth in (4, 2, 6, 1, 7, 3, 5):
            if self._try(partial(edit, places[len(places) * eighth // 8])):
                break
        return self.size[0] < 0.95 * ops_before

    def _edit_each_op(self) -> None:
        number = len(plain_ops(self.best)) - 1
        while number >= 0:
            for edit in edits_of_op(number, plain_ops(self.best)[number]):
                if self._try(edit):
                    break
            number = min(number, len(plain_ops(self.best))) - 1
