"""Proves that an allocation's bytes fit in 64 bits, from the sizes of what exists already.

Most allocations are a small multiple of a value that a function was given. No machine holds a
value of 2^48 elements, so such a multiple cannot overflow. Only this proof takes that on trust: a
product of unrelated sizes, or of other integers, stays checked.
"""

from collections import Counter
from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from ...dialects.check.terms import TRUE, Atom, Monomial, Term, of_atom
from ...dialects.types import INDEX_MAX
from .facts import Facts

LARGEST_VALUE = 1 << 48
"""No value has this many elements, even with its empty dimensions counted as 1."""
_SMALL = 1 << 12
_DEEPEST = 4


class _Limit(NamedTuple):
    """A magnitude is at most `scale` times the product of these atoms', each counted as >= 1."""

    scale: int
    atoms: Counter[Atom]


class AllocationSizes:
    """Judges the size checks of one function's allocations, in their order."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._checked: dict[Monomial, int] = {}
        """The greatest multiple of each product that has passed its check."""

    def fits(self, size: Term) -> bool:
        """Whether `size` is below 2^63."""
        size = self._facts.prover.resolve(size)
        if len(size.summands) == 1:
            [(monomial, scale)] = size.summands
            if 0 < scale <= self._checked.get(monomial, 0):
                return True
        limit = self._of_term(size, _DEEPEST)
        return any(
            limit.scale * room <= INDEX_MAX
            for atom in limit.atoms
            if (room := self._room_in_owner(atom, limit.atoms)) is not None
        )

    def assume(self, size: Term) -> None:
        """State that `size` is below 2^63, until the enclosing region ends."""
        if len(summands := self._facts.prover.resolve(size).summands) == 1:
            self._facts.prover.remember(self._checked, *summands[0])

    def _room_in_owner(self, size: Atom, atoms: Counter[Atom]) -> int | None:
        """A bound on the product of `atoms`, if all are sizes of the value that has `size`."""
        owner = self._facts.origins[size.subject]
        if size.kind != "dim" or owner is None:
            return None
        shape = [self._facts.prover.resolve(each) for each in self._facts.shape(owner)]
        if atoms <= Counter(each.atom for each in shape if each.atom):
            return LARGEST_VALUE // prod(max(each.constant or 1, 1) for each in shape)
        return None

    def _of_term(self, polynomial: Term, depth: int) -> _Limit:
        summands: list[_Limit] = []
        for monomial, scale in polynomial.summands:
            factors = [self._of_atom(atom, depth) for atom in monomial]
            atoms = sum((factor.atoms for factor in factors), Counter[Atom]())
            summands.append(_Limit(abs(scale) * prod(factor.scale for factor in factors), atoms))
        return _sum(summands)

    def _of_atom(self, atom: Atom, depth: int) -> _Limit:
        prover = self._facts.prover
        if (most := max(map(abs, prover.range_of(of_atom(atom))))) <= _SMALL:
            return _Limit(most, Counter())
        definition = prover.definitions.get(atom)
        if definition is None or not depth:
            parts = ()
        elif definition.function in ("floordiv", "wrap"):
            # Neither makes a number's magnitude greater.
            parts = definition.arguments[:1]
        elif definition.cases:
            parts = [value for _, value in definition.cases]
        elif definition.lows and definition.highs and definition.lows_need is TRUE:
            parts = definition.lows[0], definition.highs[0]
        else:
            parts = ()
        if not parts:
            return _Limit(1, Counter([atom]))
        return _sum(self._of_term(prover.resolve(part), depth - 1) for part in parts)


def _sum(limits: Iterable[_Limit]) -> _Limit:
    scale, atoms = 0, Counter[Atom]()
    for limit in limits:
        scale += limit.scale
        atoms |= limit.atoms
    return _Limit(scale, atoms)
