"""Runs the part of a function that decides which elements some ops access.

Only integers and views are computed, so no input is needed. Where control depends on an input,
every way is taken and their states are joined. A subclass says what an op does to the state.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import product
from math import prod
from typing import NamedTuple

from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, SSAValue
from xdsl.ir.affine import AffineConstraintKind

from ...dialects.check.ranges import wrapped
from ...dialects.types import INDEX_WIDTH, width_of
from ...semantics.choices import Constraints, Switch, choice_of
from ...semantics.flow import Edge, edges_of
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.loops import AppliedMap, Bound, Loop, Size, loops_of
from ...semantics.views import view_kind
from ..control_flow import block_order, is_followed
from ..dominance import successors
from .constants import Constants, Evaluator, evaluate_map, evaluator_of, is_arithmetic
from .footprints import Footprint, footprint_of

Known = int | Footprint | None


class Marks(NamedTuple):
    """Two sets of bits: those marked on some path to here, and those marked on every path."""

    maybe: int = 0
    surely: int = 0

    def join(self, other: "Marks") -> "Marks":
        return Marks(self.maybe | other.maybe, self.surely & other.surely)


class TooManySteps(Exception):
    """The replay has used up its budget."""


class Replay(ABC):
    """Runs `visited`, and what their operands and the control flow around them depend on.

    `given` has the values that never change. `order` numbers the function's ops as they are
    written.
    """

    def __init__(
        self,
        function: Operation,
        visited: Iterable[Operation],
        given: Mapping[SSAValue, Known],
        constants: Constants,
        order: Mapping[Operation, int],
        steps: int,
    ) -> None:
        self.marks = Marks()
        self.steps_left: int = steps
        self.open_conditions: dict[SSAValue, None] = {}
        """The selectors that were not known when a way had to be chosen."""
        self.values: dict[SSAValue, Known] = dict(given)
        self._function, self._constants = function, constants
        self._visited = set(visited)
        self._needed: set[SSAValue] = set()
        self._actions: dict[Block, list[Callable[[], None]]] = {}
        for op in sorted(self._select_ops(), key=order.__getitem__):
            assert op.parent is not None
            self._actions.setdefault(op.parent, []).extend(self._actions_for(op))

    @abstractmethod
    def visit(self, op: Operation) -> None:
        """Change `marks` as one of the visited ops does."""

    @abstractmethod
    def skips(self, loop: Operation) -> bool:
        """Whether the rest of this loop can be left out, since it would change no mark."""

    def run(self) -> None:
        """Raises `TooManySteps`."""
        if len(self._function.regions) == 1:
            self._run_region(self._function.regions[0])
        else:
            self._run_regions_in_any_order(self._function)

    def numbers(self, values: Sequence[SSAValue | int]) -> list[int] | None:
        """None unless every one is known."""
        numbers: list[int] = []
        for value in values:
            number = value if isinstance(value, int) else self.values.get(value)
            if not isinstance(number, int):
                return None
            numbers.append(number)
        return numbers

    def _select_ops(self) -> set[Operation]:
        """The visited ops, with all that decides whether they run, and on what."""
        selected: set[Operation] = set()
        regions: set[Region] = set()
        senders: dict[SSAValue, list[SSAValue]] = {}
        pending: list[Operation | SSAValue | None] = [*self._visited]
        while pending:
            item = pending.pop()
            if isinstance(item, SSAValue):
                if item in self._needed or item in self.values:
                    continue
                if (number := self._constants(item)) is not None:
                    self.values[item] = number
                    continue
                self._needed.add(item)
                pending += senders.get(item, ())
                if isinstance(item, OpResult) and (_has_flow(item.op) or _is_computed(item)):
                    pending.append(item.op)
                elif isinstance(item, BlockArgument):
                    pending.append(item.block.parent_op())
            elif item is not None and item is not self._function and item not in selected:
                selected.add(item)
                pending.append(item.parent_op())
                if (region := item.parent_region()) is not None and region not in regions:
                    regions.add(region)
                    pending += [block.last_op for block in region.blocks if successors(block)]
                moves = [move for edge in edges_of(item) for move in edge.moves]
                for value, receiver in moves:
                    senders.setdefault(receiver, []).append(value)
                pending += [value for value, receiver in moves if receiver in self._needed]
                pending += _steering_operands(item, [value for value, _ in moves])
        return selected

    def _actions_for(self, op: Operation) -> list[Callable[[], None]]:
        actions: list[Callable[[], None]] = []
        if op in self._visited:
            actions.append(partial(self.visit, op))
        if op.regions:
            if _has_flow(op) or self._holds_visited(op):
                # An op that we do not follow uses its operands until its regions have ended.
                return [*actions, partial(self._run_regions, op), *actions]
        elif op.results and op.results[0] in self._needed and _is_computed(op.results[0]):
            if is_arithmetic(op.results[0]):
                actions.append(partial(self._compute, op, list(op.operands), evaluator_of(op)))
            else:
                actions.append(partial(self._make_view, op))
        return actions

    def _holds_visited(self, op: Operation) -> bool:
        return any(inner is not op and inner in self._visited for inner in op.walk())

    def _compute(self, op: Operation, operands: list[SSAValue], evaluate: Evaluator) -> None:
        numbers = self.numbers(operands)
        self.values[op.results[0]] = None if numbers is None else evaluate(numbers)

    def _make_view(self, op: Operation) -> None:
        first = self.values.get(op.operands[0])
        view = None
        if isinstance(first, Footprint):
            view = footprint_of(op, first, self.numbers)
        elif picks_a_whole_value(op) and first is None:
            self.open_conditions[op.operands[0]] = None
        elif picks_a_whole_value(op):
            view = self.values.get(op.operands[1 if first else 2])
        self.values[op.results[0]] = view

    def _run_block(self, block: Block) -> None:
        actions = self._actions.get(block, ())
        self.steps_left -= 1 + len(actions)
        if self.steps_left < 0:
            raise TooManySteps
        for action in actions:
            action()

    def _take(self, edge: Edge) -> None:
        """Hand on the edge's values, all at once."""
        moves = [(to, self.values.get(value)) for value, to in edge.moves if to in self._needed]
        self.values.update(moves)

    def _forget(self, values: Iterable[SSAValue]) -> None:
        self.values.update((value, None) for value in values if value in self._needed)

    def _run_regions(self, op: Operation) -> None:
        self._forget(op.results)
        loops = loops_of(op)
        ranges = None if loops is None else self._ranges_of(loops)
        if loops is not None and ranges is not None and len(_blocks_of(op)) == 1:
            self._run_loop(op, loops, ranges)
        elif (choice := choice_of(op)) is not None:
            self._run_choice(op, choice)
        else:
            self._run_regions_in_any_order(op)

    def _run_regions_in_any_order(self, op: Operation) -> None:
        self._run_in_any_order([block for region in op.regions for block in block_order(region)])

    def _run_in_any_order(self, blocks: Sequence[Block]) -> None:
        """Each block may run any number of times, on any arguments."""
        for block in blocks:
            self._forget(block.args)
        before = None
        while self.marks != before:
            before = self.marks
            for block in blocks:
                skipped = self.marks
                self._run_block(block)
                self.marks = self.marks.join(skipped)

    def _run_region(self, region: Region) -> Block | None:
        """Returns the block that ended it, if that is known."""
        block = region.first_block
        while block is not None:
            self._run_block(block)
            if (branch := block.last_op) is None or not branch.successors:
                return block
            way = self._way_of(choice_of(branch))
            if way is None:
                later = _reachable_after(block)
                self._run_in_any_order([each for each in block_order(region) if each in later])
                return None
            edge = edges_of(branch)[way]
            self._take(edge)
            block = edge.target
        return None

    def _run_choice(self, op: Operation, choice: Switch | Constraints) -> None:
        way, before = self._way_of(choice), self.marks
        results = [result for result in op.results if result in self._needed]
        ends: list[Marks] = []
        outcomes: list[list[Known]] = []
        for region in op.regions if way is None else [op.regions[way]]:
            self.marks = before
            last = self._run_region(region)
            self._forget(results)
            if results and last is not None:
                self._take(next(edge for edge in edges_of(op) if edge.source is last))
            ends.append(self.marks)
            outcomes.append([self.values[result] for result in results])
        self.marks = reduce(Marks.join, ends)
        if any(outcome != outcomes[0] for outcome in outcomes):
            self._forget(results)

    def _way_of(self, choice: Switch | Constraints | None) -> int | None:
        if isinstance(choice, Constraints):
            sides = self._applied(choice.sides)
            if sides is None:
                return None
            return 0 if all(map(_meets, sides, choice.kinds)) else 1
        if choice is None:
            return None
        if choice.selector is None:
            return 0
        number = self.values.get(choice.selector)
        if not isinstance(number, int):
            self.open_conditions[choice.selector] = None
            return None
        width = width_of(choice.selector.type) or INDEX_WIDTH
        cases = [wrapped(case, width) for case in choice.cases]
        return cases.index(number) + 1 if number in cases else 0

    def _run_loop(self, op: Operation, loops: Sequence[Loop], ranges: Sequence[range]) -> None:
        body = op.regions[0].block
        # Each edge is known by whether it starts in the body, and whether it ends there.
        flow = edges_of(op) if is_followed(op) else ()
        edges = {(each.source is body, each.target is body): each for each in flow}
        no_edge = Edge(None, None)
        has_results = any(result in self._needed for result in op.results)
        variables = [variable for loop in loops for variable in loop.variables]
        is_invariant = self._needed.isdisjoint([*variables, *body.args])
        self._forget(body.args)
        self._take(edges.get((False, True), no_edge))
        if not all(ranges):
            self._take(edges.get((False, False), no_edge))
            return
        for position in self._positions(ranges):
            if not has_results and self.skips(op):
                return
            for loop, number in zip(loops, position, strict=True):
                self.values.update(dict.fromkeys(loop.variables, number))
            before = self.marks
            self._run_block(body)
            if has_results:
                self._take(edges.get((True, False), no_edge))
            self._take(edges.get((True, True), no_edge))
            if is_invariant and self.marks == before:
                return

    def _positions(self, ranges: Sequence[range]) -> Iterable[tuple[int, ...]]:
        if len(ranges) == 1:
            return zip(ranges[0])
        # `product` makes a list of each range at once.
        if prod(len(each[: self.steps_left + 1]) for each in ranges) > self.steps_left:
            raise TooManySteps
        return product(*ranges)

    def _ranges_of(self, loops: Sequence[Loop]) -> list[range] | None:
        ranges: list[range] = []
        for loop in loops:
            lower, upper = self._bound(loop.lower, max), self._bound(loop.upper, min)
            step = self._bound(loop.step, min)
            if lower is None or upper is None or step is None or step <= 0:
                return None
            if loop.is_unsigned and min(lower, upper) < 0:
                return None
            ranges.append(range(lower, upper, step))
        return ranges

    def _bound(self, bound: Bound, pick: Callable[[Sequence[int]], int]) -> int | None:
        if isinstance(bound, Size):
            return None
        numbers = self._applied(bound) if isinstance(bound, AppliedMap) else self.numbers([bound])
        return pick(numbers) if numbers else None

    def _applied(self, applied: AppliedMap) -> Sequence[int] | None:
        operands = self.numbers(applied.operands)
        return None if operands is None else evaluate_map(applied.map, operands)


def _meets(side: int, kind: AffineConstraintKind) -> bool:
    if kind is AffineConstraintKind.ge:
        return side >= 0
    return side <= 0 if kind is AffineConstraintKind.le else side == 0


def _has_flow(op: Operation) -> bool:
    return bool(op.regions) and is_followed(op)


def _is_computed(value: SSAValue) -> bool:
    """Whether it is an integer or a view that follows from the operands of its op."""
    if not isinstance(value, OpResult) or value.index != 0:
        return False
    return is_arithmetic(value) or view_kind(value.op) is not None or picks_a_whole_value(value.op)


def _steering_operands(op: Operation, handed_on: Iterable[SSAValue]) -> list[SSAValue]:
    """The operands, but for those that it only hands on, which may never be needed."""
    operands = list(op.operands)
    for value in handed_on:
        if value in operands:
            operands.remove(value)
    return operands


def _blocks_of(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def _reachable_after(start: Block) -> set[Block]:
    found: set[Block] = set()
    pending = list(successors(start))
    while pending:
        if (block := pending.pop()) not in found:
            found.add(block)
            pending += successors(block)
    return found
