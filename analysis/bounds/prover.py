"""Proves conditions over unbounded integers from the facts in scope.

The idea is Fourier-Motzkin elimination, done greedily. Every fact and goal is a polynomial that is
at least zero. A fact is filed under its newest symbol, as a bound on that symbol in terms of
older ones. To prove a goal, the prover replaces the goal's newest symbol by its worst bound, and
goes on until the ranges of the remaining symbols settle it. A loop variable is newer than the
loop's bounds, so `i < size` becomes `end - 1 < size`.

The invariant: all that the tables hold is true wherever the current scope is reached, and a goal
is only ever replaced by one that implies it. So facts may be dropped and proofs cut short at will.
Each proof has a fixed budget of steps, which keeps time linear; a failed one means "unknown".
"""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from math import gcd
from typing import Any, TypeVar

from ...dialects.check.ranges import Range, product_range, signed_range
from ...dialects.check.terms import (
    TRUE,
    ZERO,
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Monomial,
    Term,
    all_of,
    any_of,
    is_huge_product,
    negation,
    of_atom,
)
from ...dialects.types import INDEX_MAX, INDEX_WIDTH

_STEPS = 32
MOST_SUMMANDS = 64
"""A longer goal is given up: each step can double its length."""
_NEWEST_FACTS = 4
_SIZE_RANGE = 0, INDEX_MAX
_INDEX_RANGE = signed_range(INDEX_WIDTH)

Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Definition:
    """What a symbol stands for. It holds wherever the symbol is in scope."""

    function: str = ""
    """floordiv, mod, min or max of `arguments`; or wrap, of one argument to `width` bits."""
    arguments: tuple[Term, ...] = ()
    width: int = 0
    lows: tuple[Term, ...] = ()
    """The symbol is at least each of these."""
    highs: tuple[Term, ...] = ()
    cases: tuple[tuple[Condition, Term], ...] = ()
    """One of these conditions holds, and the symbol equals its term."""
    lows_need: Condition = TRUE
    """`lows` are bounds only if this holds."""


def newest_atom(polynomial: Term) -> Atom:
    """The atom that was defined last, which a proof eliminates first."""
    return max([monomial[-1] for monomial, _ in polynomial.summands if monomial])


def coefficient_of(atom: Atom, polynomial: Term) -> Term | None:
    """`c`, where the polynomial is `c * atom + rest`; None if the atom is squared."""
    summands: list[tuple[Monomial, int]] = []
    for monomial, scale in polynomial.summands:
        if atom in monomial:
            if monomial.count(atom) > 1:
                return None
            summands.append((tuple([factor for factor in monomial if factor != atom]), scale))
    return Term(tuple(sorted(summands)))


def substitute(polynomial: Term, atom: Atom, replacement: Term) -> Term:
    """The polynomial with `replacement` wherever `atom` is a factor."""
    return polynomial.replace(lambda each: replacement if each == atom else of_atom(each))


def _reduced(polynomial: Term) -> Term:
    """The simplest `q` such that `q >= 0` just when `polynomial >= 0`, over the integers."""
    divisor = gcd(*[scale for monomial, scale in polynomial.summands if monomial])
    if divisor <= 1:
        return polynomial
    return Term(tuple((key, n // divisor) for key, n in polynomial.summands if n // divisor))


class Prover:
    """The facts in scope, as ranges, bounds and equalities of symbols, with a log to undo them."""

    def __init__(self) -> None:
        self.definitions: dict[Atom, Definition] = {}
        self._ranges: dict[Atom, Range] = {}
        self._bounds: dict[tuple[Atom, bool], tuple[tuple[int, Term], ...]] = {}
        """By (atom, is lower bound): facts `term >= 0`, each with the atom's scale in it."""
        self._equals: dict[Atom, Term] = {}
        self._truths: dict[Condition, bool] = {}
        self._contradiction: dict[None, bool] = {}
        """Not empty while the facts cannot all hold: in code that never runs."""
        self._undo: list[tuple[dict[Any, Any], Any, Any]] = []
        self._steps = 0

    @contextmanager
    def scope(self) -> Generator[None]:
        """What is assumed inside is forgotten afterwards."""
        mark = self.mark()
        try:
            yield
        finally:
            self.forget_since(mark)

    def mark(self) -> int:
        """The present state, for `forget_since`."""
        return len(self._undo)

    def forget_since(self, mark: int) -> None:
        """Undo all that was assumed or remembered after `mark`."""
        while len(self._undo) > mark:
            table, key, old = self._undo.pop()
            if old is None:
                del table[key]
            else:
                table[key] = old

    def remember(self, table: dict[Key, Value], key: Key, value: Value) -> None:
        """Set an entry until the current scope ends."""
        self._undo.append((table, key, table.get(key)))
        table[key] = value

    def declare(self, atom: Atom, limits: Range) -> None:
        """Give a new symbol the range that it has everywhere."""
        self._ranges[atom] = limits

    def _range(self, atom: Atom) -> Range:
        return self._ranges.get(atom) or (
            _SIZE_RANGE if atom.kind in ("dim", "rank") else _INDEX_RANGE
        )

    def range_of(self, polynomial: Term) -> Range:
        """Bounds on its value, from the range of each symbol alone."""
        low = high = 0
        for monomial, scale in polynomial.summands:
            least = most = 1
            if monomial:
                least, most = self._range(monomial[0])
                for atom in monomial[1:]:
                    least, most = product_range((least, most), self._range(atom))
            low += scale * (least if scale > 0 else most)
            high += scale * (most if scale > 0 else least)
        return low, high

    def resolve(self, polynomial: Term) -> Term:
        """The polynomial over older symbols that equal its own, as far as a few steps lead."""
        equals = self._equals
        for _ in range(_STEPS if equals else 0):
            monomials = [key for key, _ in polynomial.summands if not equals.keys().isdisjoint(key)]
            if not monomials or any(
                is_huge_product(equals.get(atom, ZERO) for atom in key) for key in monomials
            ):
                break
            polynomial = polynomial.replace(lambda atom: equals.get(atom) or of_atom(atom))
        return polynomial

    def assume(self, condition: Condition) -> None:
        """Take it as a fact until the current scope ends."""
        self._steps = _STEPS
        self._assume(condition)

    def assume_if_possible(self, condition: Condition) -> bool:
        """Assume it, unless that turns out to contradict the facts, which would prove anything."""
        mark = self.mark()
        self.assume(condition)
        if self._contradiction:
            self.forget_since(mark)
            return False
        return True

    def _contradict(self) -> None:
        self.remember(self._contradiction, None, True)

    def _assume(self, condition: Condition) -> None:
        if condition in self._truths:
            return
        match condition:
            case Compare(difference, ">="):
                self._assume_not_negative(self.resolve(difference), project=True)
            case Compare(difference, "=="):
                self._assume_zero(self.resolve(difference))
            case Compare(difference, _):
                for side in (resolved := self.resolve(difference), -resolved):
                    if self._not_negative(side):
                        self._assume_not_negative(side - 1, project=True)
                        break
            case AllOf(parts):
                for part in parts:
                    self._assume(part)
            case AnyOf(parts):
                possible = [part for part in parts if not self._refutes(part)]
                if len(possible) == 1:
                    self._assume(possible[0])
                elif not possible:
                    self._contradict()
            case ForAll():
                pass
        self.remember(self._truths, condition, True)

    def _assume_zero(self, difference: Term) -> None:
        if difference.constant is not None:
            return self._assume(difference.equals(0))
        atom = newest_atom(difference)
        coefficient = coefficient_of(atom, difference)
        if coefficient is None or coefficient.constant not in (1, -1):
            self._assume_not_negative(difference, project=True)
            self._assume_not_negative(-difference, project=True)
            self.remember(self._truths, difference.equals(0), True)
            return
        equal = of_atom(atom) - difference * coefficient
        low, high = self._range(atom)
        known = [fact for lower in (True, False) for _, fact in self._bounds.get((atom, lower), ())]
        self.remember(self._equals, atom, equal)
        for fact in (equal - low, high - equal, *known):
            self._assume_not_negative(self.resolve(fact), project=False)

    def _assume_not_negative(self, fact: Term, *, project: bool) -> None:
        fact = _reduced(fact)
        low, high = self.range_of(fact)
        if low >= 0:
            return
        if high < 0:
            return self._contradict()
        symbolic = [summand for summand in fact.summands if summand[0]]
        for monomial, scale in symbolic:
            if len(monomial) == 1:
                # The summand can fall at most `high` short of its greatest value.
                least, most = self._range(monomial[0])
                room = high // abs(scale)
                if room < most - least:
                    limits = (most - room, most) if scale > 0 else (least, least + room)
                    self.remember(self._ranges, monomial[0], limits)
        if len(symbolic) == 1 and len(symbolic[0][0]) == 1:
            return
        atom = newest_atom(fact)
        coefficient = coefficient_of(atom, fact)
        if coefficient is None or (scale := coefficient.constant) is None:
            return
        known = self._bounds.get((atom, scale > 0), ())
        newest = ((abs(scale), fact), *known[: _NEWEST_FACTS - 1])
        self.remember(self._bounds, (atom, scale > 0), newest)
        # With the newest opposite bounds, the fact also says something of older symbols alone.
        for other_scale, other in self._bounds.get((atom, scale < 0), ())[:2] if project else ():
            between = self.resolve(fact * other_scale + other * abs(scale))
            self._assume_not_negative(between, project=False)

    def proves(self, condition: Condition, steps: int = _STEPS) -> bool:
        """Whether the facts imply it, by a proof of at most this many steps."""
        self._steps = steps
        return self._proves(condition)

    def refutes(self, condition: Condition) -> bool:
        """Whether the facts imply its opposite."""
        self._steps = _STEPS
        return self._refutes(condition)

    def unproved_part(self, condition: Condition, *, simplifies: bool) -> Condition:
        """A condition that, with the facts, implies this one; TRUE if they prove it.

        `simplifies` also looks into alternatives, which only hoisting gains from.
        """
        if isinstance(condition, AllOf) and condition not in self._truths:
            return all_of(
                self.unproved_part(part, simplifies=simplifies) for part in condition.parts
            )
        if self.proves(condition):
            return TRUE
        if isinstance(condition, AnyOf) and simplifies:
            possible = (part for part in condition.parts if not self.refutes(part))
            return any_of(self.unproved_part(part, simplifies=True) for part in possible)
        return condition

    def _refutes(self, condition: Condition) -> bool:
        opposite = negation(condition)
        return opposite is not None and self._proves(opposite)

    def _proves(self, condition: Condition) -> bool:
        if self._contradiction or condition in self._truths:
            return True
        match condition:
            case Compare(difference, relation):
                difference = self.resolve(difference)
                if relation == ">=":
                    return self._not_negative(difference)
                if relation == "<>":
                    return self._not_negative(difference - 1) or self._not_negative(-difference - 1)
                return (
                    difference == ZERO
                    or difference.equals(0) in self._truths
                    or (self._not_negative(difference) and self._not_negative(-difference))
                )
            case AllOf(parts):
                return all(map(self._proves, parts))
            case AnyOf(parts):
                with self.scope():
                    for part in parts:
                        if self._proves(part):
                            return True
                        if part is not parts[-1] and (opposite := negation(part)) is not None:
                            self._assume(opposite)
                return False
            case ForAll():
                return False

    def _not_negative(self, goal: Term) -> bool:
        low, high = self.range_of(goal)
        if low >= 0 or high < 0 or self._steps <= 0 or len(goal.summands) > MOST_SUMMANDS:
            return low >= 0
        self._steps -= 1
        atom = newest_atom(goal)
        return self._by_bound(goal, atom) or self._by_definition(goal, atom)

    def _by_bound(self, goal: Term, atom: Atom) -> bool:
        if (coefficient := coefficient_of(atom, goal)) is None:
            return False
        rises = self._not_negative(coefficient)
        if not rises and not self._not_negative(coefficient := -coefficient):
            return False
        for scale, fact in self._bounds.get((atom, rises), ()):
            remainder = goal * scale + (scale - 1) if scale > 1 else goal
            if self._not_negative(self.resolve(remainder - fact * coefficient)):
                return True
        limit = self._range(atom)[not rises]
        if abs(limit) >= INDEX_MAX:
            return False
        return self._not_negative(
            goal - (of_atom(atom) - limit) * (coefficient if rises else -coefficient)
        )

    def _by_definition(self, goal: Term, atom: Atom) -> bool:
        if (definition := self.definitions.get(atom)) is None:
            return False

        def holds_for(value: Term) -> bool:
            return self._not_negative(self.resolve(substitute(goal, atom, value)))

        if definition.function == "wrap":
            [exact] = definition.arguments
            low, high = signed_range(definition.width)
            return self._proves((exact >= low) & (exact <= high)) and holds_for(exact)
        for condition, value in definition.cases:
            with self.scope():
                self._assume(condition)
                if not self._contradiction and not holds_for(value):
                    return False
        return bool(definition.cases)
