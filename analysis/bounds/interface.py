"""The `ValueBounds` interface, and the walk that judges each check by the facts before it."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from xdsl.dialects import cf
from xdsl.dialects.builtin import ShapedType, UnrankedMemRefType, UnrankedTensorType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, OpTrait

from ...dialects.check import TRUE, Condition, RequireOp, Term, all_of, any_of
from ...dialects.check.terms import (
    FUNCTIONS,
    AllOf,
    AnyOf,
    Atom,
    Compare,
    ForAll,
    compare,
    negation,
)
from ...dialects.types import INDEX_MAX
from ...semantics.loops import loops_of
from ...semantics.shapes import ALLOCATION_OVERFLOWS
from ...semantics.table import attaches, rule_of
from ..dominance import DominatorTree
from .allocation_sizes import AllocationSizes
from .derived_facts import CarriedShapes, define_loop_variables, define_result_shapes
from .facts import Facts

Rule = Callable[[Any, "Bounds"], None]
RuleT = TypeVar("RuleT", bound=Rule)

# The executor fails these on a freed buffer, or outside one, and they then give an empty value.
_FAIL_WITHOUT_A_CHECK = frozenset(
    ("bufferization.to_tensor", "bufferization.clone", "memref.realloc", "memref.reinterpret_cast")
)


@dataclass(frozen=True)
class ValueBounds(OpTrait):
    """An op about whose results and regions `rule(op, facts)` states facts."""

    rule: Rule


def value_bounds(*op_classes: type[Operation] | str) -> Callable[[RuleT], RuleT]:
    """Attach the decorated function to these op classes as their `ValueBounds` rule."""
    return attaches(ValueBounds, *op_classes)


@cache
def _may_have_sizes(kind: type[Attribute]) -> bool:
    return issubclass(kind, ShapedType | UnrankedTensorType | UnrankedMemRefType)


@dataclass(eq=False)
class CountedLoop:
    """A loop op that the walk has entered, from which checks may be hoisted."""

    op: Operation
    first_symbol: int
    """Symbols with a lower number were there before the loop."""
    outer: "CountedLoop | None"


@dataclass
class Verdict:
    """`unproved` is what the facts leave open of a check's condition: TRUE if nothing."""

    unproved: Condition
    always_fails: bool
    loop: CountedLoop | None
    facts: Facts = field(repr=False)


class Bounds(Facts):
    """The facts while walking one function. With `keep_going`, no check or assert is a fact."""

    def __init__(
        self, verdicts: dict[Operation, Verdict], *, keep_going: bool, seeks_failures: bool
    ) -> None:
        super().__init__()
        self.keep_going = keep_going
        self._carried_shapes = CarriedShapes(self, keep_going=keep_going)
        self._allocations = AllocationSizes(self)
        self._verdicts = verdicts
        self._seeks_failures = seeks_failures
        self._loop: CountedLoop | None = None
        self._walked: set[Region] = set()
        self._may_fail: set[Operation | None] = set()

    @contextmanager
    def inside(self, region: Region, *, is_loop: bool = False) -> Generator[None]:
        """State facts that hold in `region` alone. It is analysed when the block ends.

        With `is_loop`, the checks in it may be hoisted out of the region's op.
        """
        assert region.parent is not None
        outer, mark = self._loop, self.prover.mark()
        if is_loop:
            self._loop = CountedLoop(region.parent, len(self.origins), outer)
        yield
        self._walked.add(region)
        if (entry := region.first_block) is not None and entry.next_block is None:
            self._walk_block(entry)
        else:
            self._walk_blocks(region)
        self._loop = outer
        self.prover.forget_since(mark)

    def _walk_blocks(self, region: Region) -> None:
        tree = DominatorTree(region)
        pending: list[Block | int] = list(tree.reachable[:1])
        while pending:
            if isinstance(block := pending.pop(), int):
                self.prover.forget_since(block)
                continue
            pending += [self.prover.mark(), *reversed(tree.children[block])]
            if len(sources := tree.predecessors[block]) == 1:
                branch = sources[0].last_op
                if isinstance(branch, cf.ConditionalBranchOp):
                    self.assume_that(branch.cond, block is branch.then_block)
            self._walk_block(block)
        for block in region.blocks:
            if block not in tree.children:
                with self.prover.scope():
                    self._walk_block(block)

    def assume_that(self, flag: SSAValue, is_true: bool) -> None:
        """State the truth of an i1 value, to the end of the enclosing region."""
        condition = self.condition(flag) if is_true else negation(self.condition(flag))
        assert condition is not None
        self.assume(condition)

    def _walk_block(self, block: Block) -> None:
        # Numbers follow the order of definition, so that they tell what stands outside a loop.
        for argument in block.args:
            self.number(argument)
        for op in block.ops:
            if isinstance(op, RequireOp):
                self._judge(op)
            else:
                if self._seeks_failures and op.name == "cf.assert":
                    self._judge_assert(op)
                self.walk(op)

    def walk(self, op: Operation) -> None:
        """Learn what the op tells of its results, and judge the checks in its regions."""
        if op.regions and op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
            for region in op.regions:
                with Bounds(
                    self._verdicts, keep_going=self.keep_going, seeks_failures=self._seeks_failures
                ).inside(region):
                    pass
        else:
            may_fail = op in self._may_fail
            if op.regions or not may_fail:
                self._learn_from(op)
            for region in op.regions:
                if region not in self._walked:
                    with self.inside(region):
                        pass
            for result in op.results if may_fail else ():
                self.forget(result)
        for result in op.results:
            self.number(result)

    def _learn_from(self, op: Operation) -> None:
        """State what the op's interfaces tell, and walk the regions that they describe."""
        gives_shaped = bool(op.results) and _may_have_sizes(type(op.results[0].type))
        if gives_shaped and not (self.keep_going and op.name in _FAIL_WITHOUT_A_CHECK):
            define_result_shapes(op, self)
        if trait := rule_of(op, ValueBounds):
            trait.rule(op, self)
        if (loops := loops_of(op)) is not None and op.regions[0] not in self._walked:
            self._carried_shapes.define(op)
            with self.inside(op.regions[0], is_loop=True):
                define_loop_variables(op, loops, self)

    def _judge(self, check: RequireOp) -> None:
        condition = self._instantiate(check.condition.data, tuple(check.operands), ())
        size = None
        if isinstance(condition, Compare) and check.reason.data == ALLOCATION_OVERFLOWS:
            size = INDEX_MAX - condition.term
        if size is not None and self._allocations.fits(size):
            unproved = TRUE
        else:
            unproved = self.prover.unproved_part(condition, simplifies=self._loop is not None)
            if size is not None and not self.keep_going:
                self._allocations.assume(size)
        always_fails = False
        if unproved is not TRUE:
            always_fails = self._seeks_failures and self.prover.refutes(condition)
            if self.keep_going:
                self._may_fail.add(check.guarded_op())
            else:
                always_fails |= not self.prover.assume_if_possible(condition)
        self._verdicts[check] = Verdict(unproved, always_fails, self._loop, self)

    def _judge_assert(self, op: Operation) -> None:
        condition = self.condition(op.operands[0])
        unproved = self.prover.unproved_part(condition, simplifies=False)
        always_fails = unproved is not TRUE and self.prover.refutes(condition)
        self._verdicts[op] = Verdict(unproved, always_fails, None, self)

    def _instantiate(
        self, condition: Condition, operands: Sequence[SSAValue], counters: Sequence[Term]
    ) -> Condition:
        def of_operands(atom: Atom) -> Term:
            if atom.kind == "value":
                return self.value(operands[atom.subject])
            if atom.kind == "counter":
                return counters[atom.subject]
            arguments = [argument.replace(of_operands, self.product) for argument in atom.terms]
            if atom.kind in FUNCTIONS:
                return self.apply(atom.kind, *arguments)
            return self.read(atom.kind, operands[atom.subject], *arguments)

        match condition:
            case Compare(difference, relation):
                return compare(difference.replace(of_operands, self.product), relation)
            case AllOf(parts):
                return all_of(self._instantiate(part, operands, counters) for part in parts)
            case AnyOf(parts):
                return any_of(self._instantiate(part, operands, counters) for part in parts)
            case ForAll(limits, body):
                # What holds for symbols about which nothing is known holds for all values.
                symbols = [self.symbol((0, INDEX_MAX)) for _ in limits]
                ends = (limit.replace(of_operands, self.product) for limit in limits)
                outside = any_of(k >= end for k, end in zip(symbols, ends, strict=True))
                return outside | self._instantiate(body, operands, symbols)
