"""Walks a function and its callees, and states each check as a closed formula.

A check that follows from the facts before it is proved here, by the optimizer's prover. Each of
the others becomes an `Obligation`. What has no check at all becomes a doubt.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, cast

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import SymbolTable

from ....diagnostics.positions import source_name_of
from ....dialects.check import HoldsOp, RequireOp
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
from ....dialects.names import name_of
from ....dialects.types import INDEX_MAX, is_memref
from ....semantics.buffer_effects import is_buffer
from ....semantics.definedness import MakesCall
from ....semantics.functions import Function, callee_name, function_of
from ....semantics.loops import loops_of
from ....semantics.table import rule_of
from ....semantics.unstated import CheckedByRun, NeedsDistinctOperands
from ....semantics.views import ViewKind, view_kind
from ...bounds import check_outcomes as check_outcomes  # Importing it adds the rules of the prover.
from ...bounds.derived_facts import define_result_shapes
from ..formulas import (
    ContractSignature,
    atom_of,
    conjuncts,
    map_comparisons,
    opposite,
    rewrite,
    substituted,
)
from . import elements
from .branches import BranchWalk
from .loops import Path
from .memory import SymbolicBuffer, SymbolicMemory, SymbolicStorage, is_indirect_call

_DEEPEST_CALL = 32
_MOST_OPS_IN_REPEATED_CALLS = 50_000
_BEYOND_ANY_MEMORY = 1 << 56
_ENDS_THE_PROCESS = ("exit", "_exit", "_Exit", "quick_exit")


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


class Tracer(BranchWalk):
    """With `is_native`, it allows for compiled code: see `SymbolicMemory` and `LoopWalk`."""

    def __init__(
        self,
        function: Function,
        signature: ContractSignature,
        unchecked: Mapping[Operation, str],
        skipped: Collection[str],
        *,
        is_trusted: Callable[[Term], bool],
        is_native: bool,
    ) -> None:
        self.trace = Trace()
        module = function.op.get_toplevel_object()
        assert isinstance(module, Operation)
        without_rule = {op for op, why in unchecked.items() if why == "no rule"}
        memory = SymbolicMemory(module, self._doubt, without_rule, arguments_overlap=is_native)
        super().__init__(signature, memory, is_trusted=is_trusted, steps_wrap=is_native)
        self._unchecked = unchecked
        self._skipped = skipped
        self._callers = [function.op]
        self._callees: dict[tuple[Operation | None, Attribute], Function | None] = {}
        self._called: set[Operation] = set()
        self._budget = _MOST_OPS_IN_REPEATED_CALLS
        self._asked: dict[tuple[Path, Condition], Obligation] = {}
        self._check_counters: dict[Atom, Term] = {}
        self._has_exited: Condition = FALSE
        self._walk_entry(function)

    def _walk_entry(self, function: Function) -> None:
        for size in self.signature.dynamic_sizes():
            self.prover.declare(size, self.signature.range_of(size))
        for argument in function.args:
            self.number(argument)
        for argument in function.args:
            contents = elements.of_argument(argument.index, self)
            if is_memref(argument.type):
                sizes = self.row_major_sizes(argument)
                self.memory.allocate(
                    argument, SymbolicBuffer(SymbolicStorage.ARGUMENT, None, contents, sizes=sizes)
                )
            elif is_buffer(argument):
                self.define_contents(argument, contents)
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
        elif isinstance(op, HoldsOp) and not _quantifies(tested := op.condition.data):
            self.define_condition(op.result, self._instantiate(tested, tuple(op.operands), ()))
        elif rule_of(op, MakesCall) and not is_indirect_call(op):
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
        if is_indirect_call(op):
            self._doubt(op, "", "only a run tells which function it calls")
        elif view_kind(op) is ViewKind.STRIDED:
            self._demand_inside(op)
        self._doubt_own_checks(op)
        self.memory.forget(self.memory.written_meanwhile(op))
        if is_indirect_call(op) or not has_rule:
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

    def _doubt_own_checks(self, op: Operation) -> None:
        """Those that the executor makes by itself, and that no `check.require` stands for."""
        trait = rule_of(op, CheckedByRun)
        if trait is not None and not (trait.surely_passes and trait.surely_passes(op)):
            self._doubt(op, trait.kind, f"only a run tells {trait.question}")
        if rule_of(op, NeedsDistinctOperands):
            pairs = combinations(op.operands, 2)
            if any(self.memory.may_overlap(first, second) for first, second in pairs):
                self._doubt(op, "layout", "only a run tells whether its operands share an element")

    def _demand_inside(self, cast_op: Operation) -> None:
        """No check can say this, since a memref does not know the size of its buffer."""
        if (sizes := self.sizes_around(cast_op)) is None:
            self._doubt(cast_op, "bounds", "only a run tells whether it stays inside its buffer")
        elif "bounds" not in self._skipped:
            self._demand(cast_op, elements.stays_inside(cast_op, sizes, self))
            del self.trace.checks[cast_op]

    def _call(self, op: Operation) -> None:
        self.memory.use(op)
        callee, name = self._callee_of(op), callee_name(op)
        if callee is None or callee.is_declaration:
            if name in _ENDS_THE_PROCESS:
                self._may_exit(op)
            return self._skip_call(op, f"@{name} is an external function")
        if callee.op in self._callers:
            return self._skip_call(op, f"@{name} is recursive")
        ops = list(callee.op.walk())
        if callee.op in self._called:
            self._budget -= len(ops)
        if self._budget < 0 or len(self._callers) >= _DEEPEST_CALL:
            return self._skip_call(op, "there are too many calls to follow each")
        self._called.add(callee.op)
        self.trace.followed_calls.add(op)
        regions = [region for each in ops for region in each.regions]
        self._walked.difference_update(regions)
        self.renew(result for each in ops for result in each.results)
        self.renew(value for region in regions for block in region.blocks for value in block.args)
        for operand, argument in zip(op.operands, callee.args, strict=True):
            self.hand_on(operand, argument)
        mark = self.memory.mark()
        self._callers.append(callee.op)
        self._walk_body(callee.body)
        self._callers.pop()
        self._end_stack(callee.body, mark)
        exits = [each for each in ops if callee.is_return(each)]
        if len(callee.body.blocks) == 1 and exits:
            for returned, result in zip(exits[0].operands, op.results, strict=True):
                self.hand_on(returned, result)
            self.memory.move(mark, callee.body.block, op.parent)
        else:
            self.memory.lose(value for each in exits for value in each.operands)

    def _callee_of(self, call: Operation) -> Function | None:
        key = self._callers[-1].parent_op(), call.properties["callee"]
        if key not in self._callees:
            symbol = SymbolTable.lookup_symbol(call, cast("SymbolRefAttr", key[1]))
            self._callees[key] = None if symbol is None else function_of(symbol)
        return self._callees[key]

    def _may_exit(self, call: Operation) -> None:
        """A check that comes after the end of the process asks nothing of the input."""
        flag = self.unknown(1)
        self.unknown_guards[atom_of(flag)] = call
        self._has_exited = flag < 0
        # The next iteration of a loop comes after it too.
        loop_counters = {each for each, _ in self.path.counters}
        for obligation in self.trace.obligations:
            if not loop_counters.isdisjoint(obligation.limits):
                obligation.condition |= self._has_exited

    def _skip_call(self, op: Operation, why: str) -> None:
        self._doubt(op, "", why)
        self.memory.give_away(op.operands)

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
            unless = opposite(all_of(self.path.guards)) | self._has_exited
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
