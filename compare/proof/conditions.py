"""The conditions of run-time checks, as terms.

A check speaks of unbounded integers. Here one is a Python int, or a signed term that is as wide as
it needs to be, so that nothing wraps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.check.terms import TRUE as ALWAYS
from ...dialects.check.terms import (
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Polynomial,
    TooManySummands,
    atoms_of,
)
from ...semantics.definedness import MAP_OVERFLOWS, PoisonUnless
from ...semantics.symbols import NumberedSymbols
from ...semantics.table import rule_of
from . import memory
from .terms import FALSE, TRUE, BitVector, binary, both, chosen, either, negated, number, resized
from .values import NoProof, SymbolicMemRef, SymbolicScalar

if TYPE_CHECKING:
    from .run import Step, SymbolicRun

Unbounded: TypeAlias = BitVector | int

_WIDEST = 1024


def _unbounded(term: BitVector) -> Unbounded:
    return term if term.known is None else term.known


def _width(value: Unbounded) -> int:
    if isinstance(value, int):
        return (~value if value < 0 else value).bit_length() + 1
    return value.width


def _term(value: Unbounded, width: int) -> BitVector:
    if width > _WIDEST:
        raise NoProof("a check multiplies too many unknown numbers")
    return number(value, width) if isinstance(value, int) else resized(value, width, is_signed=True)


def _alike(left: Unbounded, right: Unbounded, spare: int = 0) -> tuple[BitVector, BitVector]:
    width = max(_width(left), _width(right)) + spare
    return _term(left, width), _term(right, width)


def _add(left: Unbounded, right: Unbounded) -> Unbounded:
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    if left == 0 or right == 0:
        return right if left == 0 else left
    return binary("add", *_alike(left, right, spare=1))


def _multiply(left: Unbounded, right: Unbounded) -> Unbounded:
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    if left == 1 or right == 1:
        return right if left == 1 else left
    return _unbounded(binary("mul", *_alike(left, right, min(_width(left), _width(right)))))


def _function(name: str, left: Unbounded, right: Unbounded) -> Unbounded:
    """`min`, `max`, `floordiv` or `mod`. A divisor below 1 counts as 1."""
    if name in ("min", "max"):
        first, second = _alike(left, right)
        smaller = binary("slt", first, second)
        return _unbounded(chosen(smaller if name == "min" else negated(smaller), first, second))
    dividend, divisor = _alike(left, _function("max", right, 1))
    remainder = binary("rems", dividend, divisor)
    is_negative = binary("slt", remainder, number(0, remainder.width))
    if name == "mod":
        return _unbounded(chosen(is_negative, binary("add", remainder, divisor), remainder))
    correction = resized(is_negative, dividend.width, is_signed=False)
    return _unbounded(binary("sub", binary("divs", dividend, divisor), correction))


class ConditionReader:
    """Reads conditions over the operands of one check."""

    def __init__(self, run: SymbolicRun, operands: Sequence[Any]) -> None:
        self._run, self._operands = run, operands
        self._counters: Sequence[int] = ()

    def holds(self, condition: Condition) -> BitVector:
        match condition:
            case Compare():
                return self._comparison(condition)
            case AllOf(parts) | AnyOf(parts):
                needs_all = isinstance(condition, AllOf)
                total, decisive = (TRUE, FALSE) if needs_all else (FALSE, TRUE)
                for part in parts:
                    total = (both if needs_all else either)(total, self.holds(part))
                    if total is decisive:
                        break
                return total
            case ForAll():
                return self._for_all(condition)

    def _for_all(self, condition: ForAll) -> BitVector:
        limits = [max(self._known(limit.summands), 0) for limit in condition.limits]
        self._run.spend(prod(limits))
        total = TRUE
        for counters in np.ndindex(*limits):
            self._counters = counters
            total = both(total, self.holds(condition.body))
        return total

    def _comparison(self, condition: Compare) -> BitVector:
        """Each side gets the summands that are positive there, and most then need no arithmetic."""
        left, right, constant = 0, 0, 0
        for atoms, coefficient in condition.term.summands:
            product = self._product(atoms)
            if isinstance(product, int):
                constant += product * coefficient
            elif coefficient > 0:
                left = _add(left, _multiply(product, coefficient))
            else:
                right = _add(right, _multiply(product, -coefficient))
        if isinstance(right, int):
            right = -constant
        else:
            left = _add(left, constant)
        if condition.relation == ">=":
            return negated(binary("slt", *_alike(left, right)))
        are_equal = binary("eq", *_alike(left, right))
        return are_equal if condition.relation == "==" else negated(are_equal)

    def _product(self, atoms: Sequence[Atom]) -> Unbounded:
        product = 1
        for atom in atoms:
            product = _multiply(product, self._atom(atom))
        return product

    def _sum(self, polynomial: Polynomial) -> Unbounded:
        total = 0
        for atoms, coefficient in polynomial:
            total = _add(total, _multiply(self._product(atoms), coefficient))
        return total

    def _known(self, polynomial: Polynomial) -> int:
        value = self._sum(polynomial)
        if not isinstance(value, int):
            raise NoProof("the input decides what a check reads")
        return value

    def _atom(self, atom: Atom) -> Unbounded:
        if atom.kind == "counter":
            return self._counters[atom.subject]
        if atom.subject < 0:
            return _function(atom.kind, *map(self._sum, atom.arguments))
        subject = self._operands[atom.subject]
        if atom.kind == "value":
            return _unbounded(subject.value)
        arguments, rank = [self._known(each) for each in atom.arguments], len(subject.shape)
        if atom.kind == "rank":
            return rank
        if atom.kind == "count":
            return prod(subject.shape)
        if atom.kind == "dim" and 0 <= arguments[0] < rank:
            return subject.shape[arguments[0]]
        if atom.kind == "element":
            return self._element(subject, arguments)
        if isinstance(subject, SymbolicMemRef) and subject.buffer.has_true_layout:
            if atom.kind == "offset":
                return _unbounded(subject.offset)
            if atom.kind == "stride" and 0 <= arguments[-1] < rank:
                return subject.strides[arguments[-1]]
        raise NoProof(f"a check reads the {atom.kind} of a value")

    def _element(self, subject: Any, position: list[int]) -> Unbounded:
        if not all(0 <= at < size for at, size in zip(position, subject.shape, strict=True)):
            raise NoProof("a check reads outside an operand")
        if isinstance(subject, SymbolicMemRef):
            return _unbounded(memory.load(self._run, subject, position).value)
        return _unbounded(subject[tuple(position)].value)


def failure_of(condition: Condition) -> Callable[[SymbolicRun, Sequence[Any]], BitVector]:
    """A function from the operands of a check to where its condition does not hold."""
    # A loop asks the same of the same index again and again.
    is_repeatable = all(atom.kind == "value" or atom.subject < 0 for atom in atoms_of(condition))
    failures: dict[object, BitVector] = {}

    def fails(run: SymbolicRun, operands: Sequence[Any]) -> BitVector:
        key = tuple([each.value if type(each) is SymbolicScalar else None for each in operands])
        if not (is_repeatable and key in failures):
            run.spend(4)
            failures[key] = negated(ConditionReader(run, operands).holds(condition))
        return failures[key]

    return fails


class _ReadValues(NumberedSymbols):
    @property
    def in_order(self) -> list[SSAValue]:
        return list(self._numbers)


def with_poison_conditions(op: Operation, step: Step) -> Step:
    """The step, after the conditions of the op's `PoisonUnless`, if it has any."""
    trait, terms = rule_of(op, PoisonUnless), _ReadValues()
    try:
        conditions = list(trait.rule(op, terms)) if trait else []
    except TooManySummands:
        raise NoProof("an affine map is too long") from None
    failures = [(failure_of(each), words) for each, words in conditions if each is not ALWAYS]
    if not failures:
        return step
    read = terms.in_order

    def guarded_step(run: SymbolicRun, *operands: Any) -> Any:
        values = [run.value_of(each) for each in read]
        for each in values:
            run.defined(each)
        for fails, words in failures:
            if words == MAP_OVERFLOWS:
                run.dropped_if(fails(run, values))
            else:
                run.inexact_if(fails(run, values), f"it may be that {words}")
        return step(run, *operands)

    return guarded_step
