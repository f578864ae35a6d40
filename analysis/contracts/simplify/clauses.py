"""From any closed condition to short clauses: alternatives of plain comparisons.

A choice, `min` or `max` is split into its two cases. Cases that cannot fail are left out, and so
is each alternative that the others cover. So `n == min(n, 512)` becomes `n <= 512`.
"""

from collections.abc import Callable, Iterator, Sequence
from math import gcd

from ....dialects.check.terms import (
    AllOf,
    Atom,
    Compare,
    Condition,
    Term,
    any_of,
    atoms_of,
    compare,
    of_atom,
    term,
)
from ..formulas import CHOICES, alternatives, disjuncts, divided, opposite, substituted
from ..solver import FormulaSolver

_LONGEST_PERIOD = 16
_OWN_CASES = 12
_MOST_CASES = 400


class TooManyCases(Exception):
    """A condition has more cases than anyone would read."""


class Clauses:
    """Splits conditions into clauses, within one budget of cases."""

    def __init__(self, solver: FormulaSolver) -> None:
        self._solver = solver
        self._cases = 0

    def of(self, condition: Condition, premises: Sequence[Condition]) -> Iterator[Condition]:
        """Clauses that, where the premises hold, all hold just if the condition does."""
        self._cases += 1
        if self._cases > _OWN_CASES:
            # A function with many involved checks leaves the later ones open.
            self._solver.spare_cases -= 1
            if self._cases > _MOST_CASES or self._solver.spare_cases < 0:
                raise TooManyCases
        if self._solver.implies(premises, condition):
            return
        parts = disjuncts(condition)
        for at, part in enumerate(parts):
            if isinstance(part, AllOf):
                for each in part.parts:
                    yield from self.of(any_of([*parts[:at], each, *parts[at + 1 :]]), premises)
                return
        splits = (atom for atom in atoms_of(condition) if atom.kind in (*CHOICES, "min", "max"))
        if (atom := max(splits, key=lambda each: each.height, default=None)) is not None:
            test, chosen, other = alternatives(atom)
            for excuse, value in ((opposite(test), chosen), (test, other)):
                yield from self.of(excuse | substituted(condition, {atom: value}), premises)
            return
        clause = shortened(condition, premises, self._solver)

        def is_positive(divisor: Term) -> bool:
            return self._solver.implies(premises, divisor >= 1)

        parts = disjuncts(self._without_divisions(clause, premises))
        plainer = any_of(_plainer(part, is_positive) for part in parts)
        if plainer == clause:
            yield self._as_remainder(clause, premises)
        else:
            yield from self.of(plainer, premises)

    def _without_divisions(self, clause: Condition, premises: Sequence[Condition]) -> Condition:
        """`(i * n + j) floordiv n` is `i`, and `mod` is `j`, where `0 <= j < n`."""
        for atom in atoms_of(clause):
            if atom.kind in ("floordiv", "mod"):
                dividend, divisor = atom.terms
                quotient, rest = divided(dividend, divisor)
                if self._solver.implies(premises, rest.is_index_of(divisor)):
                    return substituted(clause, {atom: rest if atom.kind == "mod" else quotient})
        return clause

    def _as_remainder(self, clause: Condition, premises: Sequence[Condition]) -> Condition:
        """`(n + 1) floordiv 2 == n floordiv 2` says that `n mod 2 == 0`."""
        leaves = {atom for atom in atoms_of(clause) if atom.subject >= 0}
        if len(leaves) != 1 or not isinstance(clause, Compare) or clause.relation == ">=":
            return clause
        value, implies = of_atom(*leaves), self._solver.implies
        periods = {atom.terms[1].constant for atom in atoms_of(clause) if atom.kind == "floordiv"}
        for period in sorted(each for each in periods if each and each <= _LONGEST_PERIOD):
            for remainder in range(period):
                guess = compare(value % period - remainder, clause.relation)
                if implies([*premises, guess], clause) and implies([*premises, clause], guess):
                    return guess
        return clause


def shortened(clause: Condition, premises: Sequence[Condition], solver: FormulaSolver) -> Condition:
    """The clause without each alternative that the others cover."""
    parts = list(disjuncts(clause))
    for part in sorted(parts, key=lambda each: -sum(1 for _ in atoms_of(each))):
        others = [each for each in parts if each is not part]
        if solver.implies([*premises, part], any_of(others)):
            parts = others
    for part in parts:
        # x < n or x > n
        if isinstance(part, Compare) and part.relation == ">=" and (part.term <= -2) in parts:
            others = [each for each in parts if each not in (part, part.term <= -2)]
            return any_of([*others, (part.term + 1).differs(0)])
    return any_of(parts)


def _plainer(comparison: Condition, is_positive: Callable[[Term], bool]) -> Condition:
    """The comparison after one step that takes out a common factor or a division."""
    if not isinstance(comparison, Compare):
        return comparison
    difference, relation = comparison.term, comparison.relation
    if relation == "<>" and difference.is_never_negative:
        return difference >= 1
    constant = dict(difference.summands).get((), 0)
    symbolic = difference - constant
    if (factor := gcd(*(scale for _, scale in symbolic.summands))) > 1:
        if relation != ">=" and constant % factor:
            return compare(term(1), relation)
        return compare(divided(symbolic, term(factor))[0] + constant // factor, relation)
    if (size := _common_size(symbolic)) is not None:
        rest = divided(symbolic, size)[0]
        if constant == 0 and relation != "<>":
            return (size <= 0) | compare(rest, relation)
        if (constant, relation) in ((0, "<>"), (-1, ">=")):
            return (size >= 1) & compare(rest + constant, relation)
    for monomial, scale in symbolic.summands if relation == ">=" else ():
        if len(monomial) == 1 and monomial[0].kind == "floordiv" and abs(scale) == 1:
            dividend, divisor = monomial[0].terms
            rest = difference - of_atom(monomial[0]) * scale
            is_simpler = divisor.constant is not None or rest.constant is not None
            if is_simpler and not any(map(_divides, rest.atoms())) and is_positive(divisor):
                if scale > 0:
                    return dividend + rest * divisor >= 0
                return dividend < (rest + 1) * divisor
    return comparison


def _divides(atom: Atom) -> bool:
    return atom.kind in ("floordiv", "mod")


def _common_size(polynomial: Term) -> Term | None:
    """A size that is a factor of each summand of a polynomial, and not all of it."""
    monomials = [monomial for monomial, _ in polynomial.summands]
    if max(map(len, monomials)) > 1:
        for atom in monomials[0]:
            if atom.kind == "dim" and all(atom in monomial for monomial in monomials):
                return of_atom(atom)
    return None
