"""Where undefined values can begin in a module, and how far they can get.

What is ruled out here costs nothing at run time. In a correct model that is nearly everything.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...dialects.check import Condition, HoldsOp, RequireOp
from ...dialects.check.terms import TooManySummands
from ...dialects.mlir.structured import structured
from ...dialects.types import is_memref, is_shaped
from ...semantics.definedness import AccessesElement, IsPoison, PoisonUnless, is_uninitialized
from ...semantics.integer_ops import integer_operation
from ...semantics.loops import Size, loops_of
from ...semantics.table import rule_of
from ..codegen.emitters import PoisonLanes, has_own_emitter
from . import poison
from .index_ranges import IndexRanges, Operands
from .observed import is_elementwise, observed_by
from .overwritten import Overwrites

_CLEARS_BITS = ("and", "or", "shl", "shrs", "shru")


class OpenConditions(NamedTuple):
    """The conditions of an op's `PoisonUnless` that may fail, each with its words."""

    conditions: Sequence[tuple[Condition, str]]
    operands: Sequence[SSAValue]
    """The values that their terms read."""
    is_observed: bool


class Beginnings:
    """For the `kinds` "uninitialized" and "poison", as far as they are among those."""

    def __init__(self, kinds: Collection[str], module: ModuleOp) -> None:
        self._ops = list(module.walk())
        self.unwritten: set[Operation] = set()
        """The allocations and globals whose first contents may be read."""
        self.open: dict[Operation, OpenConditions] = {}
        self.read_by: dict[Operation, Sequence[SSAValue]] = {}
        """For each op with a `PoisonUnless`, the values on which its conditions depend."""
        self.poison_makers: set[Operation] = set()
        if "uninitialized" in kinds:
            self._find_unwritten()
        for op in self._ops:
            if (trait := rule_of(op, PoisonUnless)) is not None:
                self._add_conditions(op, trait, is_followed="poison" in kinds)
            if "poison" in kinds and _makes_poison(op) and not self._never_overflows(op):
                self.poison_makers.add(op)

    def __contains__(self, op: Operation) -> bool:
        return op in self.unwritten or op in self.poison_makers

    def __bool__(self) -> bool:
        return bool(self.unwritten or self.poison_makers)

    def _find_unwritten(self) -> None:
        overwrites = Overwrites()
        for op in filter(is_uninitialized, self._ops):
            if not (op.results and overwrites.is_written_first(op.results[0])):
                self.unwritten.add(op)

    @cached_property
    def _ranges(self) -> IndexRanges:
        return IndexRanges(self._ops)

    def _never_overflows(self, op: Operation) -> bool:
        """Whether its only poison is that of `nsw` and `nuw`, and the ranges rule that out."""
        if integer_operation(op) not in ("add", "sub", "mul"):
            return False
        return self._ranges.is_exact(op, without_sign="nuw" in poison.causes(op))

    def _add_conditions(self, op: Operation, trait: PoisonUnless, *, is_followed: bool) -> None:
        terms = Operands()
        conditions: list[tuple[Condition, str]] = []
        # Past the limit on terms the op gets a warning, as one that is not fully checked.
        with suppress(TooManySummands):
            for condition, words in trait.rule(op, terms):
                if is_followed and not self._ranges.always_holds(condition, terms):
                    conditions.append((condition, words))
        self.read_by[op] = terms.read_values
        if not conditions:
            return
        self.open[op] = OpenConditions(conditions, terms.read_values, trait.observes)
        # What is observed at once needs no state, unless a body runs on whole arrays.
        if not trait.observes or _is_in_a_body(op):
            self.poison_makers.add(op)

    @cached_property
    def reached(self) -> set[SSAValue] | None:
        """All values that may be undefined, if they only feed arithmetic and end as an index.

        None means that they may get anywhere: into memory, calls, loops and results.
        """
        if self.unwritten:
            return None
        reached: set[SSAValue] = {result for op in self.poison_makers for result in op.results}
        pending = list(reached)
        while pending:
            value = pending.pop()
            if is_memref(value.type):
                return None
            for use in value.uses:
                user = use.operation
                if isinstance(user, RequireOp | HoldsOp):
                    continue
                if (is_elementwise(user) and has_own_emitter(user)) or _lists_scalars(user):
                    new = set(user.results) - reached
                    reached |= new
                    pending += new
                elif not _only_observes(user, value):
                    return None
        return reached

    @property
    def reach_memory(self) -> bool:
        """Whether a buffer may come to hold an undefined element."""
        return self.reached is None

    @cached_property
    def stay_in_scalars(self) -> bool:
        """Whether they keep out of all arrays and bodies, so that those can still be fused."""
        if self.reached is None:
            return False
        # The sizes of a reshape come as a small tensor, which is never fused.
        if any(is_shaped(value.type) and not _lists_scalars(value.owner) for value in self.reached):
            return False
        users = (use.operation for value in self.reached for use in value.uses)
        return not any(map(_is_in_a_body, (*self.poison_makers, *users)))

    @cached_property
    def may_be_partial(self) -> bool:
        """Whether an uninitialized integer may get some defined bits."""
        return bool(self.unwritten) and any(map(_may_clear_bits, self._ops))


def _makes_poison(op: Operation) -> bool:
    """Of a `PoisonUnless`, only the ranges can tell."""
    if (lanes := rule_of(op, PoisonLanes)) is not None:
        return bool(lanes.applies(op))
    return rule_of(op, IsPoison) is not None or (is_elementwise(op) and bool(poison.causes(op)))


def _lists_scalars(op: object) -> bool:
    return isinstance(op, tensor.FromElementsOp) and has_own_emitter(op)


def _only_observes(op: Operation, value: SSAValue) -> bool:
    observations = sum(each.value is value and not each.masks for each in observed_by(op))
    return observations >= sum(operand is value for operand in op.operands)


def _may_clear_bits(op: Operation) -> bool:
    trait = rule_of(op, AccessesElement)
    return integer_operation(op) in _CLEARS_BITS or (trait is not None and trait.how == "atomic")


def _is_in_a_body(op: Operation) -> bool:
    """Whether it is in the body of a structured op, or of one that generates a tensor."""
    outer = op.parent_op()
    while outer is not None:
        if structured(outer) or any(isinstance(each.upper, Size) for each in loops_of(outer) or ()):
            return True
        outer = outer.parent_op()
    return False
