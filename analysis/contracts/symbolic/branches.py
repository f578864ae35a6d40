"""Walks each branch under its guard, and merges the values that the branches give."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from xdsl.ir import Block, Operation, Region, SSAValue

from ....dialects.check.ranges import signed_range, wrapped
from ....dialects.check.terms import (
    ONE,
    TRUE,
    ZERO,
    Condition,
    Term,
    all_of,
    any_of,
)
from ....dialects.types import INDEX_MAX, width_of
from ....semantics.choices import Constraints, choice_of
from ....semantics.definedness import EndsStackBuffers
from ....semantics.flow import edges_of
from ....semantics.table import rule_of
from ...bounds.control_bounds import guard_of
from ...dominance import DominatorTree, successors
from ..formulas import (
    choose,
    opposite,
)
from .loops import LoopWalk, Path


@dataclass(frozen=True)
class _Arrival:
    """A branch to a block: its guards from the function's start on, and the values it passes."""

    guards: tuple[Condition, ...]
    moves: Sequence[tuple[SSAValue, SSAValue]]
    parts: list[list[Term]]


class BranchWalk(LoopWalk):
    """Walks regions that an op chooses, and blocks that branch to each other."""

    @contextmanager
    def inside(self, region: Region, *, is_loop: bool = False) -> Generator[None]:
        """The region of an op that does not tell how often, or when, it runs."""
        assert region.parent is not None
        state = self.memory.state()
        with self.scope():
            self.add_unknown_guard(region.parent)
            yield
            self._walk_body(region)
        self.memory.restore(state)

    def _guards(self, op: Operation) -> list[Condition] | None:
        """For each region or successor of an op that picks one, when it is taken."""
        choice = choice_of(op)
        if choice is None:
            return None
        if isinstance(choice, Constraints):
            guard = guard_of(cast("Any", op), self)
            return [guard, opposite(guard)]
        if choice.selector is None:
            return [TRUE]
        width = width_of(choice.selector.type) or 0
        if width == 1 and list(choice.cases) == [0]:
            guard = self.condition(choice.selector)
            return [guard, opposite(guard)]
        value = self.value(choice.selector)
        cases = [value.equals(wrapped(number, width)) for number in choice.cases]
        return [opposite(any_of(cases)), *cases]

    def _walk_choice(self, op: Operation, guards: Sequence[Condition]) -> None:
        state, first = self.memory.state(), len(self.origins)
        writes = self.memory.writes_in(op.walk())
        outcomes: list[tuple[Condition, list[list[Term]]]] = []
        for region, guard in zip(op.regions, guards, strict=True):
            mark = self.memory.mark()
            with self.scope():
                self.add_guard(guard)
                self._walk_body(region)
                if len(region.blocks) == 1 and (terminator := region.block.last_op):
                    outcomes.append((guard, list(map(self.parts_of, terminator.operands))))
            if rule_of(op, EndsStackBuffers):
                self._end_stack(region, mark)
            if terminator := region.last_block and region.last_block.last_op:
                self.memory.lose(terminator.operands)
            self.memory.restore(state)
        self.memory.forget(writes)
        for result in op.results if len(outcomes) == len(guards) else ():
            self._merge(result, [(guard, parts[result.index]) for guard, parts in outcomes], first)

    def _merge(
        self, value: SSAValue, outcomes: Sequence[tuple[Condition, list[Term]]], first: int
    ) -> None:
        """Define a value as that of the branch that ran. Symbols from `first` on are theirs."""
        width = width_of(value.type)
        limits = signed_range(width) if width else (0, INDEX_MAX)
        merged: list[Term] = []
        for guard, own in reversed(outcomes):
            # The symbols of a branch may rest on facts that ended with it. Its formulas do not.
            parts = [
                self.named(self.closed(part), limits)
                if any(atom.level >= first for atom in part.atoms())
                else part
                for part in own
            ]
            rows = zip(parts, merged or parts, strict=True)
            merged = [self.select(guard, part, other) for part, other in rows]
        self.define_parts(value, merged)

    def _end_stack(self, region: Region, mark: int, *, is_last: bool = False) -> None:
        exits = [block.last_op for block in region.blocks if not successors(block)]
        self.memory.end_stack(mark, list(filter(None, exits)), is_last=is_last)

    def _walk_body(self, region: Region) -> None:
        self._walked.add(region)
        if len(region.blocks) == 1:
            self._walk_block(region.block)
        elif region.blocks:
            self._walk_blocks(region)

    def _walk_blocks(self, region: Region) -> None:
        """A block is walked after its dominator, with the facts and guards that hold there."""
        tree = DominatorTree(region)
        self.memory.forget(self.memory.writes_in(region.walk()))
        state, outer = self.memory.state(), self.path
        arrivals: dict[Block, list[_Arrival]] = {}
        pending: list[tuple[Block, Block | None, Path] | int] = [(tree.reachable[0], None, outer)]
        while pending:
            if isinstance(entry := pending.pop(), int):
                self.prover.forget_since(entry)
                continue
            block, dominator, self.path = entry
            pending.append(self.prover.mark())
            if dominator is not None:
                ways = arrivals.get(block, [])
                is_complete = len(ways) == len(tree.predecessors[block])
                self._enter_block(block, dominator, ways if is_complete else [])
            self._walk_block(block)
            for target, arrival in self._departures(block):
                arrivals.setdefault(target, []).append(arrival)
            self.memory.restore(state)
            pending += [(child, block, self.path) for child in reversed(tree.children[block])]
        self.path = outer

    def _departures(self, block: Block) -> Iterator[tuple[Block, _Arrival]]:
        if (branch := block.last_op) is None or not branch.successors:
            return
        for edge, guard in zip(edges_of(branch), self._guards(branch) or (), strict=False):
            assert edge.target is not None
            parts = [self.parts_of(value) for value, _ in edge.moves]
            yield edge.target, _Arrival((*self.path.guards, guard), edge.moves, parts)

    def _enter_block(self, block: Block, dominator: Block, ways: Sequence[_Arrival]) -> None:
        """`ways` is empty unless all are known, as at the head of a loop."""
        is_certain = _always_leads_to(dominator, block)
        guards = [all_of(way.guards[len(self.path.guards) :]) for way in ways]
        if len(ways) == 1:
            for value, argument in ways[0].moves:
                self.hand_on(value, argument)
            return self.assume(guards[0]) if is_certain else self.add_guard(guards[0])
        # The symbols of the blocks in between may rest on facts that ended with them.
        flags = [choose(self.closed_condition(guard), ONE, ZERO) for guard in guards]
        guards = [self.named(flag, (0, 1)) >= 1 for flag in flags]
        for argument in block.args if ways else ():
            choices = [way.parts[argument.index] for way in ways]
            self._merge(argument, list(zip(guards, choices, strict=True)), 0)
        if not is_certain:
            assert dominator.last_op is not None
            if ways:
                self.add_guard(any_of(guards))
            else:
                self.add_unknown_guard(dominator.last_op)


def _always_leads_to(start: Block, target: Block) -> bool:
    """Whether no way from `start` leaves the region without passing `target`."""
    pending, seen = [start], {start, target}
    while pending:
        if not (following := successors(pending.pop())):
            return False
        pending += (block for block in following if block not in seen)
        seen.update(following)
    return True
