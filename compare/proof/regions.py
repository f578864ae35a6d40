"""Regions of several blocks, calls, and what loops of every kind share."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from xdsl.ir import Block, Region, SSAValue

from ...analysis.dominance import DominatorTree
from ...semantics.flow import branch_targets
from .run import PathEnds, SymbolicRun
from .terms import FALSE, TRUE, BitVector, both, either, negated
from .values import NoProof, SymbolicBuffer, Value

MOST_UNCERTAIN_TURNS = 16
"""How far a loop is unrolled while the input decides whether it goes on."""
_STEPS_OF_AN_UNCERTAIN_TURN = 400
"""Most such loops end in no proof, so nests of them must use up the budget soon."""
_DEEPEST_CALL = 24

Point = TypeVar("Point")


def _take_uncertain_turn(run: SymbolicRun, count: int) -> None:
    """Note that a loop goes on for the `count`th time on some inputs only."""
    run.spend(_STEPS_OF_AN_UNCERTAIN_TURN)
    if count > MOST_UNCERTAIN_TURNS:
        run.inexact_if(TRUE, "the input decides how long a loop runs")


def run_until_exit(run: SymbolicRun, turns: Iterator[tuple[BitVector, list[Value]]]) -> list[Value]:
    """The results of a loop that different inputs leave after different turns.

    `turns` gives the condition for going on, and the results if not. It runs a turn when resumed.
    """
    outer, results, uncertain_turns = run.path, None, 0
    try:
        for goes_on, values in turns:
            if (leaves := both(run.path, negated(goes_on))) is not FALSE:
                results = run.joined(leaves, values, results)
            run.path = both(run.path, goes_on)
            if run.path is FALSE:
                break
            if goes_on is not TRUE:
                uncertain_turns += 1
                _take_uncertain_turn(run, uncertain_turns)
    except PathEnds:
        pass  # The inputs that left the loop before go on.
    finally:
        run.path = outer
    if results is None:
        raise PathEnds
    return results


@contextmanager
def stack_scope(run: SymbolicRun) -> Generator[None]:
    """What is allocated on the stack in here is freed at its end."""
    outer, run.stack = run.stack, []
    try:
        yield
    finally:
        for buffer in run.stack:
            buffer.freed = TRUE
        run.stack = outer


def call(run: SymbolicRun, name: str, arguments: Sequence[Value]) -> list[Value]:
    """The results of a function of the module."""
    if run.depth >= _DEEPEST_CALL:
        raise NoProof("its calls nest too deeply")
    callers_values, run.values = run.values, {}
    run.depth += 1
    try:
        with stack_scope(run):
            return run_region(run, run.function(name).body, arguments)
    finally:
        run.values = callers_values
        run.depth -= 1


def run_region(run: SymbolicRun, region: Region, arguments: Sequence[Value] = ()) -> list[Value]:
    """What the region hands on. An empty one, as a missing `else` is, hands on nothing."""
    entry = region.first_block
    if entry is None:
        return []
    if entry.last_op is None or not entry.last_op.successors:
        return run.block(entry, arguments)
    path, values = run.path, run.values
    try:
        return _Graph(run, region).run(entry, arguments)
    finally:
        run.path, run.values = path, values


@dataclass
class _Arrival:
    """Control on its way to a block."""

    path: BitVector
    values: dict[SSAValue, Value]
    arguments: list[Value]
    is_backward: bool


class _Graph:
    """Follows every way through a region's blocks, and joins the ways that meet in one.

    Ways exclude each other, so any order is right. A good one lets them meet: forward branches go
    first, from the top, and then backward ones, from the innermost loop.
    """

    def __init__(self, run: SymbolicRun, region: Region) -> None:
        self._run = run
        self._order = {block: at for at, block in enumerate(DominatorTree(region).reachable)}
        self._pending: dict[Block, _Arrival] = {}
        self._last_path: dict[Block, BitVector] = {}
        self._uncertain_turns = Counter[Block]()
        self._targets: dict[Block, list[tuple[Block, Sequence[SSAValue]]]] = {}

    def run(self, entry: Block, arguments: Sequence[Value]) -> list[Value]:
        run, results = self._run, None
        self._pending[entry] = _Arrival(run.path, dict(run.values), list(arguments), False)
        while self._pending:
            block = min(self._pending, key=self._priority)
            arrival = self._pending.pop(block)
            run.path, run.values = arrival.path, arrival.values
            try:
                if arrival.is_backward and arrival.path is not self._last_path.get(block):
                    self._uncertain_turns[block] += 1
                    _take_uncertain_turn(run, self._uncertain_turns[block])
                self._last_path[block] = arrival.path
                given = run.block(block, arrival.arguments)
            except PathEnds:
                continue
            if self._targets_of(block):
                self._branch(block, given)
            else:
                results = run.joined(arrival.path, given, results)
        if results is None:
            raise PathEnds
        return results

    def _priority(self, block: Block) -> tuple[bool, int]:
        if self._pending[block].is_backward:
            return True, -self._order[block]
        return False, self._order[block]

    def _targets_of(self, block: Block) -> list[tuple[Block, Sequence[SSAValue]]]:
        if block not in self._targets:
            branch = block.last_op
            assert branch is not None
            self._targets[block] = [
                (target, branch.operands[start : start + len(target.args)])
                for target, start in branch_targets(branch)
            ]
        return self._targets[block]

    def _branch(self, block: Block, conditions: Sequence[BitVector]) -> None:
        run = self._run
        for position, (target, operands) in enumerate(self._targets_of(block)):
            condition = conditions[position]
            if (path := both(run.path, condition)) is FALSE:
                continue
            values = run.values
            if condition is not TRUE:
                run.aim_at((block, position), condition)
                run.spend(len(values) // 16)
                values = dict(values)
            is_backward = self._order[target] <= self._order[block]
            arrival = _Arrival(path, values, [values[each] for each in operands], is_backward)
            if other := self._pending.get(target):
                arrival = self._meet(arrival, other)
            self._pending[target] = arrival

    def _meet(self, first: _Arrival, second: _Arrival) -> _Arrival:
        run = self._run
        # A value that only one of them has is not defined on every way here, so nothing uses it.
        names = [name for name in first.values if name in second.values]
        run.spend(len(names) // 4)
        firsts, seconds = ([each.values[name] for name in names] for each in (first, second))
        return _Arrival(
            either(first.path, second.path),
            dict(zip(names, run.joined(first.path, firsts, seconds), strict=True)),
            run.joined(first.path, first.arguments, second.arguments),
            first.is_backward or second.is_backward,
        )


def iterate(
    run: SymbolicRun, points: Iterable[Point], count: int, turn: Callable[[Point], None]
) -> None:
    """Call `turn` for each of `count` points. The first shows whether the budget can last."""
    run.expect(count)
    for position, point in enumerate(points):
        before = run.steps_left
        turn(point)
        if position == 0:
            run.expect((before - run.steps_left) * (count - 1) // 2)


def iterate_in_parallel(
    run: SymbolicRun, points: Iterable[Point], count: int, turn: Callable[[Point], None]
) -> None:
    """As `iterate`, where no iteration may touch a cell that another writes."""
    outer = run.accesses
    touched: set[tuple[SymbolicBuffer, int]] = set()
    written: set[tuple[SymbolicBuffer, int]] = set()

    def watched_turn(point: Point) -> None:
        accesses = run.accesses = []
        try:
            turn(point)
        except PathEnds:
            # Which iteration comes first is open, so a race may come before this end.
            raise NoProof("a parallel loop does not run to its end") from None
        finally:
            run.accesses = outer
        touches = {(buffer, cell) for buffer, cells, _ in accesses for cell in cells}
        writes = {(buffer, cell) for buffer, cells, writes in accesses if writes for cell in cells}
        if not (touches.isdisjoint(written) and writes.isdisjoint(touched)):
            raise NoProof("the iterations of a parallel loop may race")
        touched.update(touches)
        written.update(writes)
        if outer is not None:
            outer.extend(accesses)

    iterate(run, points, count, watched_turn)
