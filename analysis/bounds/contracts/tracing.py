"""Walks a function and its callees, and states each check as a closed formula.

A check that follows from the facts before it is proved here, by the optimizer's prover. Each of
the others becomes an `Obligation`. What has no check at all becomes a doubt.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import SymbolTable

from ....diagnostics.diagnostic import name_of
from ....diagnostics.positions import source_name_of
from ....dialects.check import RequireOp
from ....dialects.check.ranges import signed_range, wrapped
from ....dialects.check.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    AllOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Term,
    all_of,
    any_of,
    counter,
    map_terms,
    subconditions,
)
from ....dialects.types import INDEX_MAX, is_memref, width_of
from ....semantics.buffer_effects import is_buffer
from ....semantics.flow import edges_of
from ....semantics.loops import loops_of
from ...dominance import DominatorTree, successors
from .. import check_outcomes as check_outcomes  # Importing it adds the rules of the prover.
from ..control_bounds import guard_of
from ..derived_facts import define_result_shapes
from . import elements
from .formulas import (
    Signature,
    atom_of,
    choose,
    conjuncts,
    map_comparisons,
    opposite,
    rewrite,
    substituted,
)
from .loops import LoopWalk, Path
from .memory import Buffer, Memory, Storage

_DEEPEST_CALL = 32
_MOST_OPS_IN_REPEATED_CALLS = 50_000
_BEYOND_ANY_MEMORY = 1 << 56


@dataclass
class Obligation:
    """`condition` must hold for each value of the counters in `limits`."""

    checks: list[Operation]
    """The `check.require` or `cf.assert` that asks for it, then those that repeat it."""
    limits: dict[Atom, Term]
    condition: Condition


@dataclass
class Trace:
    """All that a function needs in order to run."""

    obligations: list[Obligation] = field(default_factory=list[Obligation])
    doubts: dict[Operation, str] = field(default_factory=dict[Operation, str])
    """The ops that may fail in a way that no check describes."""
    checks: dict[Operation, None] = field(default_factory=dict[Operation, None])
    """Each check that the walk has met."""
    size_checks: list[tuple[Operation, Term, int]] = field(default_factory=list[Any])
    """Those that hold if tensors fit in memory: each needs a polynomial to be at most a number."""
    followed_calls: set[Operation] = field(default_factory=set[Operation])
    shapes: dict[tuple[Term, ...], None] = field(default_factory=dict[tuple[Term, ...], None])
    """The shapes of the values that exist in every run."""


@dataclass(frozen=True)
class _Arrival:
    """A branch to a block: its guards from the function's start on, and the values it passes."""

    guards: tuple[Condition, ...]
    moves: Sequence[tuple[SSAValue, SSAValue]]
    parts: list[list[Term]]


class Tracer(LoopWalk):
    """With `is_native`, it allows for what compiled code meets: see `Memory` and `LoopWalk`."""

    def __init__(
        self,
        function: func.FuncOp,
        signature: Signature,
        unchecked: Mapping[Operation, str],
        skipped: Collection[str],
        *,
        is_trusted: Callable[[Term], bool],
        is_native: bool,
    ) -> None:
        self.trace = Trace()
        module = function.get_toplevel_object()
        assert isinstance(module, Operation)
        memory = Memory(module, self._doubt, arguments_overlap=is_native)
        super().__init__(signature, memory, is_trusted=is_trusted, steps_wrap=is_native)
        self._unchecked = unchecked
        self._skipped = skipped
        self._callers = [function]
        self._callees: dict[tuple[Operation | None, SymbolRefAttr], Operation | None] = {}
        self._called: set[Operation] = set()
        self._budget = _MOST_OPS_IN_REPEATED_CALLS
        self._asked: dict[tuple[Path, Condition], Obligation] = {}
        self._check_counters: dict[Atom, Term] = {}
        self._walk_entry(function)

    def _walk_entry(self, function: func.FuncOp) -> None:
        for size in self.signature.dynamic_sizes():
            self.prover.declare(size, self.signature.range_of(size))
        for argument in function.args:
            self.number(argument)
        for argument in function.args:
            if is_memref(argument.type):
                self.memory.allocate(
                    argument, Buffer(Storage.ARGUMENT, sizes=self.row_major_sizes(argument))
                )
            if is_buffer(argument):
                self.define_contents(argument, elements.of_argument(argument.index, self))
        self._note_shapes(function.args)
        self._walk_body(function.body)
        self._end_stack(function.body, 0, is_last=True)
        self.memory.finish()
        for obligation in self.trace.obligations:
            limits = obligation.limits.items()
            obligation.limits = {each: self.with_carried(limit) for each, limit in limits}
            obligation.condition = map_terms(obligation.condition, self.with_carried)
            _number_counters(obligation)

    def explain(self, unknown: Atom) -> str:
        """Why a check that depends on this atom stays open."""
        if (op := self.unknown_guards.get(unknown)) is not None:
            return f"only a run tells when {name_of(op)} reaches it"
        value = self.origins[unknown.subject]
        what = "a value" if value is None else source_name_of(value)
        if unknown.kind in ("offset", "stride", "pointer"):
            what = f"the layout of {what}"
        elif value is not None and is_buffer(value):
            what = f"the {'shape' if unknown.kind in ('dim', 'rank') else 'elements'} of {what}"
        return f"it depends on {what}, which only a run tells"

    def _doubt(self, op: Operation, kind: str, why: str) -> None:
        if kind not in self._skipped and not self.proves(FALSE):
            self.trace.doubts.setdefault(op, why)

    def _note_shapes(self, values: Iterable[SSAValue]) -> None:
        if self.path == Path():
            for value in filter(is_buffer, values):
                self.trace.shapes[tuple(self.shape(value))] = None

    def walk(self, op: Operation) -> None:
        if why := self._unchecked.get(op):
            self._doubt(op, "", "no rule covers it" if why == "no rule" else f"not checked: {why}")
        if op.name == "cf.assert":
            self._demand(op, self.condition(op.operands[0]))
        elif op.name == "func.call":
            self._call(op)
        elif not op.regions:
            self._walk_plain(op, has_rule=why != "no rule")
        elif (loops := loops_of(op)) is not None and len(op.regions[0].blocks) == 1:
            define_result_shapes(op, self)
            self.walk_loop(op, loops)
        elif (guards := self._guards(op)) is not None:
            self._walk_choice(op, guards)
        else:
            self._walk_plain(op, has_rule=why != "no rule")
        for result in op.results:
            self.number(result)
        self._note_shapes(op.results)

    def _walk_plain(self, op: Operation, *, has_rule: bool) -> None:
        if op.name == "func.call_indirect":
            self._doubt(op, "", "only a run tells which function it calls")
        elif op.name == "memref.reinterpret_cast":
            self._demand_inside(op)
        if op.name == "func.call_indirect" or not has_rule:
            self.memory.give_away(op.operands)
        if op.regions:
            self.memory.forget(self.memory.writes_in(op.walk()))
        self._learn_from(op)
        self.complete(op)
        self.follow(op)
        self.follow_sweeps(op)
        for region in op.regions:
            if region not in self._walked:
                with self.inside(region):
                    pass

    def _demand_inside(self, cast_op: Operation) -> None:
        """No check can say this, since a memref does not know the size of its buffer."""
        if (sizes := self.sizes_around(cast_op)) is None:
            self._doubt(cast_op, "bounds", "only a run tells whether it stays inside its buffer")
        elif "bounds" not in self._skipped:
            self._demand(cast_op, elements.stays_inside(cast_op, sizes, self))
            del self.trace.checks[cast_op]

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
        """For each region of an op that picks one, when it runs."""
        if op.name in ("scf.if", "affine.if"):
            guard = guard_of(cast("Any", op), self)
            return [guard, opposite(guard)]
        if op.name == "scf.index_switch":
            return self._cases(op)
        return [TRUE] if op.name in ("scf.execute_region", "memref.alloca_scope") else None

    def _cases(self, switch: Operation) -> list[Condition]:
        """When a switch takes its default, then when it takes each case."""
        value, width = self.value(switch.operands[0]), width_of(switch.operands[0].type) or 0
        numbers: Any = switch.properties.get("cases") or switch.properties.get("case_values")
        listed: Sequence[int] = () if numbers is None else numbers.get_values()
        cases = [value.equals(wrapped(number, width)) for number in listed]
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
            if op.name == "memref.alloca_scope":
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

    def _call(self, op: Operation) -> None:
        self.memory.use(op)
        key = self._callers[-1].parent_op(), cast("func.CallOp", op).callee
        if key not in self._callees:
            self._callees[key] = SymbolTable.lookup_symbol(op, key[1])
        callee = self._callees[key]
        if not isinstance(callee, func.FuncOp) or callee.is_declaration:
            return self._skip_call(op, f"@{key[1].string_value()} is an external function")
        if callee in self._callers:
            return self._skip_call(op, f"@{callee.sym_name.data} is recursive")
        ops = list(callee.walk())
        self._budget -= len(ops) if callee in self._called else 0
        if self._budget < 0 or len(self._callers) >= _DEEPEST_CALL:
            return self._skip_call(op, "there are too many calls to follow each")
        self._called.add(callee)
        self.trace.followed_calls.add(op)
        regions = [region for each in ops for region in each.regions]
        self._walked.difference_update(regions)
        self.renew(result for each in ops for result in each.results)
        self.renew(value for region in regions for block in region.blocks for value in block.args)
        for operand, argument in zip(op.operands, callee.args, strict=True):
            self.hand_on(operand, argument)
        mark = self.memory.mark()
        self._callers.append(callee)
        self._walk_body(callee.body)
        self._callers.pop()
        self._end_stack(callee.body, mark)
        exits = [each for each in ops if each.name == "func.return" and each.parent_op() is callee]
        if len(callee.body.blocks) == 1 and exits:
            for returned, result in zip(exits[0].operands, op.results, strict=True):
                self.hand_on(returned, result)
            self.memory.move(mark, callee.body.block, op.parent)
        else:
            self.memory.lose(value for each in exits for value in each.operands)

    def _skip_call(self, op: Operation, why: str) -> None:
        self._doubt(op, "", why)
        self.memory.give_away(op.operands)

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
        edges = edges_of(branch)
        if branch.name == "cf.cond_br":
            guards = [guard := self.condition(branch.operands[0]), opposite(guard)]
        elif branch.name == "cf.switch":
            guards = self._cases(branch)
        else:
            guards = [TRUE] if branch.name == "cf.br" else []
        for edge, guard in zip(edges, guards, strict=False):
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

    def _judge(self, check: RequireOp) -> None:
        for part in conjuncts(check.condition.data):
            self._check_counters = {}
            condition = self._instantiate(part, tuple(check.operands), ())
            if any(isinstance(each, AllOf) and _quantifies(each) for each in subconditions(part)):
                # The rest of such a condition counts even where the `for_all` is empty.
                limits = self._check_counters.items()
                self._check_counters = {k: self.apply("max", n, ONE) for k, n in limits}
            if check.kind.data == "shape":
                condition = map_comparisons(condition, lambda each: self._in_memory(each, check))
            self._demand(check, condition, self._check_counters)

    def _in_memory(self, comparison: Compare, check: Operation) -> Condition:
        """TRUE for a bound on sizes that only a tensor larger than any memory breaks."""
        room = dict(comparison.term.summands).get((), 0)
        is_huge = comparison.relation == ">=" and room >= _BEYOND_ANY_MEMORY
        if is_huge and (bound := self.size_bound(comparison.term - room)) is not None:
            if not self.proves(comparison):
                self.trace.size_checks.append((check, bound, room))
            return TRUE
        return comparison

    def _instantiate(
        self, condition: Condition, operands: Sequence[SSAValue], counters: Sequence[Term]
    ) -> Condition:
        if not isinstance(condition, ForAll):
            return super()._instantiate(condition, operands, counters)
        positions = [self.symbol((0, INDEX_MAX)) for _ in condition.limits]
        outside: list[Condition] = []
        for number, (position, limit) in enumerate(zip(positions, condition.limits, strict=True)):
            past_end = super()._instantiate(
                Compare(counter(number) - limit, ">="), operands, positions
            )
            end = position - past_end.term if isinstance(past_end, Compare) else ZERO
            self._check_counters[atom_of(position)] = end
            outside.append(past_end)
        return any_of([*outside, super()._instantiate(condition.body, operands, positions)])

    def _demand(
        self, check: Operation, condition: Condition, counters: Mapping[Atom, Term] | None = None
    ) -> None:
        self.trace.checks[check] = None
        if (earlier := self._asked.get((self.path, condition))) is not None:
            earlier.checks.append(check)
        elif (unproved := self.prover.unproved_part(condition, simplifies=False)) is not TRUE:
            limits = {**dict(self.path.counters), **(counters or {})}
            unless = opposite(all_of(self.path.guards))
            formula = self.closed_condition(unless | map_terms(unproved, self.prover.resolve))
            closed = {each: self.closed(limit) for each, limit in limits.items()}
            obligation = self._asked[self.path, condition] = Obligation([check], closed, formula)
            self.trace.obligations.append(obligation)
            self.prover.assume_if_possible(condition)


def _quantifies(condition: Condition) -> bool:
    return any(isinstance(each, ForAll) for each in subconditions(condition))


def _number_counters(obligation: Obligation) -> None:
    """With counters numbered from 0, equal obligations look alike."""
    numbers = {each: counter(number) for number, each in enumerate(obligation.limits)}
    obligation.condition = substituted(obligation.condition, numbers)
    obligation.limits = {
        atom_of(numbers[each]): rewrite(limit, numbers.get)
        for each, limit in obligation.limits.items()
    }


def _always_leads_to(start: Block, target: Block) -> bool:
    """Whether no way from `start` leaves the region without passing `target`."""
    pending, seen = [start], {start, target}
    while pending:
        if not (following := successors(pending.pop())):
            return False
        pending += (block for block in following if block not in seen)
        seen.update(following)
    return True
