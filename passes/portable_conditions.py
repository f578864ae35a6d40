"""Conditions in the few ops that a small backend has, such as xDSL's for RISC-V.

They use `index` arithmetic alone, `eq` and `slt`, and `scf.for` in place of `scf.if`. There is no
wider integer. Each sum and product is tested for overflow instead, and a comparison in which one
overflows does not hold. Conditions have no negation, so no failing input can pass that way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import Operation, SSAValue

from ..dialects.check import ranges
from ..dialects.check.terms import FUNCTIONS, Atom, Term
from .condition_lowering import ConditionLowering, OpBuilder

_INDEX = IndexType()


class PortableEmitter(OpBuilder):
    """Builds each op that such a backend lacks from those that it has."""

    def bit(self, truth: SSAValue) -> SSAValue:
        """1 or 0, as an index. Whether a cast makes 1 or -1 of true depends on the backend."""
        return self.binary(
            arith.AndIOp, self.op(arith.IndexCastOp, _INDEX, truth), self.constant(1)
        )

    def negated(self, truth: SSAValue) -> SSAValue:
        return super().compare("eq", self.bit(truth), self.constant(0))

    def compare(self, predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
        match predicate:
            case "ne":
                return self.negated(self.compare("eq", left, right))
            case "sle":
                return self.negated(self.compare("slt", right, left))
            case "ult":  # Only ever of an index and a size, which is not negative.
                is_natural = self.compare("sle", self.constant(0), left)
                return self.binary(arith.AndIOp, is_natural, self.compare("slt", left, right))
            case _:
                return super().compare(predicate, left, right)

    def select(self, condition: SSAValue, chosen: SSAValue, other: SSAValue) -> SSAValue:
        change = self.binary(
            arith.MuliOp, self.binary(arith.SubiOp, chosen, other), self.bit(condition)
        )
        return self.binary(arith.AddiOp, other, change)

    def binary(self, op_class: type[Operation], left: SSAValue, right: SSAValue) -> SSAValue:
        if op_class is arith.MinSIOp:
            return self.select(self.compare("slt", left, right), left, right)
        if op_class is arith.MaxSIOp:
            return self.select(self.compare("slt", left, right), right, left)
        return super().binary(op_class, left, right)

    def decide(
        self, known: SSAValue, goes_on_if: bool, rest: Callable[[OpBuilder], SSAValue]
    ) -> SSAValue:
        turns = self.bit(known if goes_on_if else self.negated(known))
        body = self.nested(_INDEX, i1)
        body.add(scf.YieldOp(rest(body)))
        return self.add(
            scf.ForOp(self.constant(0), turns, self.constant(1), [known], body.block)
        ).results[0]


def _with_one_constant(left: Term, right: Term) -> tuple[Term, Term]:
    """`x + 1` against 0 becomes `x` against -1, in which nothing can overflow."""
    if (left.constant is None) == (right.constant is None):
        return left, right
    variable = left if left.constant is None else right
    offset = dict(variable.summands).get((), 0)
    return left - offset, right - offset


@dataclass(frozen=True)
class PortableLowering(ConditionLowering):
    """Evaluates in an index of `index_bits` bits."""

    index_bits: int = ranges.INDEX_WIDTH
    overflows: list[SSAValue] | None = None
    """Gathers whether any step of the comparison that is being lowered has overflowed."""

    def _compare(self, predicate: str, left: Term, right: Term) -> SSAValue:
        if predicate != "ult":
            left, right = _with_one_constant(left, right)
        overflows: list[SSAValue] = []
        emit, inner = self.emit, replace(self, overflows=overflows)
        sides = [inner._side(each) for each in (left, right)]
        if isinstance(sides[0], SSAValue) and isinstance(sides[1], SSAValue):
            holds = emit.compare(predicate, sides[0], sides[1])
        else:
            # A constant that no index holds settles the comparison, if the other side fits.
            smaller, greater = (0 if isinstance(each, SSAValue) else each for each in sides)
            is_true = {"eq": False, "ne": True}.get(predicate, smaller < greater)
            holds = emit.constant(is_true, 1)
            if predicate == "ult" and is_true:
                holds = emit.compare("sle", emit.constant(0), inner.term(left, 0))
        for overflow in overflows:
            holds = emit.binary(arith.AndIOp, holds, emit.compare("eq", overflow, emit.constant(0)))
        return holds

    def _fits(self, number: int) -> bool:
        return -(1 << self.index_bits - 1) <= number < 1 << self.index_bits - 1

    def _side(self, side: Term) -> SSAValue | int:
        if side.constant is not None and not self._fits(side.constant):
            return side.constant
        return self.term(side, 0)

    def _note(self, overflow: SSAValue) -> None:
        """`overflow` is an index that is not 0 where a step has overflowed."""
        if self.overflows is not None:
            self.overflows.append(overflow)

    def term(self, polynomial: Term, width: int) -> SSAValue:
        summands: list[SSAValue] = []
        for monomial, scale in polynomial.summands:
            factors = [self._factor(atom) for atom in monomial]
            if not self._fits(scale):
                self._note(self.emit.constant(1))
            elif scale != 1 or not factors:
                factors.append(self.emit.constant(scale))
            summands.append(reduce(self._multiply, factors) if factors else self.emit.constant(0))
        return reduce(self._add, summands) if summands else self.emit.constant(0)

    def _factor(self, atom: Atom) -> SSAValue:
        if atom.kind in FUNCTIONS:
            return self._function(atom.kind, *atom.terms)
        value = self._atom(atom)
        index = self.emit.cast(value, ranges.INDEX_WIDTH)
        if getattr(value.type, "bitwidth", 0) > self.index_bits:
            again = self.emit.op(arith.IndexCastOp, value.type, index)
            self._note(self._bit(self.emit.compare("ne", value, again)))
        return index

    def _bit(self, truth: SSAValue) -> SSAValue:
        assert isinstance(self.emit, PortableEmitter)
        return self.emit.bit(truth)

    def _add(self, left: SSAValue, right: SSAValue) -> SSAValue:
        """It has overflowed if its sign is that of neither operand."""
        emit = self.emit
        total = emit.binary(arith.AddiOp, left, right)
        changes = [emit.binary(arith.XOrIOp, total, each) for each in (left, right)]
        self._note(
            self._bit(emit.compare("slt", emit.binary(arith.AndIOp, *changes), emit.constant(0)))
        )
        return total

    def _multiply(self, left: SSAValue, right: SSAValue) -> SSAValue:
        """It has overflowed if dividing does not undo it. No division here may trap."""
        emit, zero = self.emit, self.emit.constant(0)
        product = emit.binary(arith.MuliOp, left, right)
        negates = emit.compare("eq", right, emit.constant(-1))
        is_plain = emit.binary(arith.OrIOp, emit.compare("eq", right, zero), negates)
        divisor = emit.select(is_plain, emit.constant(1), right)
        undone = emit.binary(arith.DivSIOp, product, divisor)
        self._note(emit.select(is_plain, zero, emit.binary(arith.XOrIOp, undone, left)))
        # Only the least index stays negative when it is negated.
        stays_negative = emit.compare("slt", emit.binary(arith.AndIOp, product, left), zero)
        self._note(self._bit(emit.binary(arith.AndIOp, negates, stays_negative)))
        return product

    def _width_for(self, terms: Sequence[Term]) -> int:
        return ranges.INDEX_WIDTH
