"""Takes loop counters out of a condition that must hold on every iteration.

A counter goes by trying the iterations at which the condition is hardest to meet. That gives a
condition that is necessary in any case; it is used only if it is also enough. A counter that picks
an element of an argument stays, and is rearranged so that it runs over a whole dimension.
"""

from collections.abc import Iterator, Mapping
from itertools import permutations

from ....dialects.check.terms import (
    ONE,
    ZERO,
    Atom,
    Compare,
    Condition,
    Term,
    all_of,
    atoms_of,
    compound,
    counter,
    for_all,
    of_atom,
    term,
)
from ...bounds.prover import coefficient_of
from ..formulas import (
    CHOICES,
    ContractSignature,
    alternatives,
    atom_of,
    disjuncts,
    divided,
    opposite,
    rewrite,
    substituted,
    within,
)
from ..solver import FormulaSolver
from .clauses import Clauses, TooManyCases

_MOST_UNROLLED = 8
_MOST_REARRANGEMENTS = 24

Limits = Mapping[Atom, Term]
"""Counters, outermost first. Each runs from 0 to below its limit, which may read outer ones."""


class Statement:
    """One check, as clauses over the arguments alone.

    An input that breaks a clause breaks the check. With `is_complete`, the converse holds too.
    The solver is told each clause, so what follows from earlier ones is not stated again.
    """

    def __init__(self, limits: Limits, condition: Condition, solver: FormulaSolver) -> None:
        self._solver = solver
        self._splitter = Clauses(solver)
        self._rearrangements = _MOST_REARRANGEMENTS
        self.clauses: list[Condition] = []
        self.unknowns: list[Atom] = []
        """What the rest of the check depends on, beside the arguments."""
        self.is_complete = True
        try:
            self._state(*_fused(limits, condition))
        except TooManyCases:
            self.is_complete = False

    def _state(self, limits: Limits, condition: Condition) -> None:
        for clause in self._splitter.of(condition, within(limits)):
            atoms = [*atoms_of(clause), *(atom for end in limits.values() for atom in end.atoms())]
            if unknowns := [atom for atom in atoms if not self._solver.signature.is_known(atom)]:
                self.unknowns += unknowns
                self.is_complete = False
            else:
                self._eliminate(limits, clause)

    def _eliminate(self, limits: Limits, clause: Condition) -> None:
        read_by_limits = {atom for end in limits.values() for atom in end.atoms()}
        for each in reversed(list(limits)):
            if each not in read_by_limits:
                outer = {other: end for other, end in limits.items() if other != each}
                if (without := self._without(each, limits, clause)) is not None:
                    return self._state(outer, without)
        for changed in self._rearranged(limits, clause):
            self._rearrangements -= 1
            if self._rearrangements < 0:
                raise TooManyCases
            return self._state(*changed)
        if choices := [atom for atom in read_by_limits if atom.kind in CHOICES]:
            atom = max(choices, key=lambda each: (each.height, each))
            test, chosen, other = alternatives(atom)
            for excuse, value in ((opposite(test), chosen), (test, other)):
                ends = {each: rewrite(end, {atom: value}.get) for each, end in limits.items()}
                self._state(ends, excuse | clause)
        elif not read_by_limits.isdisjoint(limits):
            self.is_complete = False
        else:
            self.clauses.append(_numbered(limits, clause, self._solver.signature))
            self._solver.known.learn(self.clauses[-1])

    def _without(self, each: Atom, limits: Limits, clause: Condition) -> Condition | None:
        """That the clause holds for every value of one counter, if that can be said without it."""
        limit, atoms = limits[each], list(atoms_of(clause))
        if each not in atoms:
            return (limit <= 0) | clause
        if any(atom.kind == "element" and each in of_atom(atom).atoms() for atom in atoms):
            return None

        def at(points: list[Term]) -> Condition:
            return all_of(
                opposite(point.is_index_of(limit)) | substituted(clause, {each: point})
                for point in dict.fromkeys(points)
            )

        ends = at([ZERO, limit - 1])
        if self._solver.implies([*within(limits), ends], clause):
            return ends
        if (points := _first_failures(each, clause)) is not None:
            return at([ZERO, *points])
        if (count := limit.constant) is not None and count <= _MOST_UNROLLED:
            return at([term(number) for number in range(count)])
        return None

    def _rearranged(self, limits: Limits, clause: Condition) -> Iterator[tuple[Limits, Condition]]:
        """The same clause over other counters, which are closer to an argument's dimensions."""
        for atom in atoms_of(clause):
            if atom.kind in ("floordiv", "mod"):
                yield from self._unflattened(atom, limits, clause)
        places = [
            place
            for atom in filter(_reads, atoms_of(clause))
            for place in zip(atom.terms, self._solver.signature.shape(atom.subject), strict=True)
        ]
        settled = {
            i.atom for i, size in places if i.atom is not None and limits.get(i.atom) == size
        }
        for index, size in places:
            if settled.isdisjoint(index.atoms()):
                yield from self._over_dimension(index, size, limits, clause)
        yield from self._rectangular(limits, clause)

    def _unflattened(
        self, division: Atom, limits: Limits, clause: Condition
    ) -> Iterator[tuple[Limits, Condition]]:
        """A counter below `m * n` that is divided by `n` becomes a row and a column."""
        dividend, columns = division.terms
        flat = dividend.atom
        if flat not in limits or flat is None or _is_read(flat, limits):
            return
        implies, end = self._solver.implies, limits[flat]
        rows = divided(end, columns)[0]
        if rows == ZERO:
            # The limit may be spelt with other sizes that are known to be equal.
            shapes = (
                self._solver.signature.shape(a.subject) for a in atoms_of(clause) if _reads(a)
            )
            sizes = (size for shape in shapes for size in shape)
            rows = next((size for size in sizes if implies([], end.equals(size * columns))), ZERO)
        if implies(within(limits), end.equals(rows * columns) & (columns >= 1) & (rows >= 1)):
            column = atom_of(counter(1 + max(each.subject for each in limits)))
            values = {
                atom_of(dividend // columns): dividend,
                atom_of(dividend % columns): of_atom(column),
                flat: dividend * columns + of_atom(column),
            }
            yield {**limits, flat: rows, column: columns}, (end <= 0) | substituted(clause, values)

    def _over_dimension(
        self, index: Term, size: Term, limits: Limits, clause: Condition
    ) -> Iterator[tuple[Limits, Condition]]:
        """An index that takes each value below `size` becomes a counter itself.

        It may run backwards, or be the sum of a tile's start and a position in the tile.
        """
        used = [each for each in limits if each in index.atoms()]
        if len(used) not in (1, 2):
            return
        *tiles, inner = used
        others = {each: end for each, end in limits.items() if each not in used}
        sign = coefficient_of(inner, index)
        if sign is None or sign.constant not in (1, -1) or any(_is_read(k, others) for k in used):
            return
        position = of_atom(inner)
        # From here on, `inner` names the position, and `old` gives the former counters by it.
        old = {inner: (position - (index - position * sign)) * sign}
        changed = substituted(clause, old)
        for tile in tiles:
            if (step := coefficient_of(tile, index)) is None or tile in atoms_of(changed):
                return
            number = {tile: position // step}
            old = {inner: rewrite(old[inner], number.get), **number}
        if any(each in value.atoms() for each in tiles for value in old.values()):
            return
        is_reached = all_of(old[k].is_index_of(rewrite(limits[k], old.get)) for k in used)
        implies, new_limits = self._solver.implies, {**others, inner: size}
        if (
            inner not in (index - position * sign).atoms()
            and implies(within(limits), index.is_index_of(size))
            and implies(within(new_limits), is_reached)
        ):
            yield new_limits, changed

    def _rectangular(self, limits: Limits, clause: Condition) -> Iterator[tuple[Limits, Condition]]:
        """A limit that reads outer counters gives way to its greatest value."""
        for each, end in limits.items():
            if outer := [other for other in limits if other in end.atoms()]:
                first, last = dict.fromkeys(outer, ZERO), {k: limits[k] - 1 for k in outer}
                for widest in (rewrite(end, first.get), rewrite(end, last.get)):
                    if self._solver.implies(within(limits), end <= widest):
                        yield {**limits, each: widest}, (of_atom(each) >= end) | clause


def _fused(limits: Limits, condition: Condition) -> tuple[Limits, Condition]:
    """Two counters that occur only as `i * n + j`, with `j` below `n`, become one."""
    atoms = set(atoms_of(condition))
    free = [each for each in limits if each in atoms and not _is_read(each, limits)]
    for outer, inner in permutations(free, 2):
        rows, columns = limits[outer], limits[inner]
        flat = substituted(condition, {inner: of_atom(inner) - of_atom(outer) * columns})
        if outer not in atoms_of(flat) and not any(a in limits for a in (rows + columns).atoms()):
            ends = {each: end for each, end in limits.items() if each != outer}
            return _fused({**ends, inner: rows * columns}, (rows <= 0) | (columns <= 0) | flat)
    return limits, condition


def _reads(atom: Atom) -> bool:
    return atom.kind == "element"


def _is_read(each: Atom, limits: Limits) -> bool:
    return any(each in end.atoms() for end in limits.values())


def _first_failures(each: Atom, clause: Condition) -> list[Term] | None:
    """Where the clause can first fail, beside at 0; None unless it is linear in the counter."""
    points: list[Term] = []
    for part in disjuncts(clause):
        assert isinstance(part, Compare)
        slope = coefficient_of(each, part.term)
        if slope is None or slope.constant is None:
            return None
        scale, rest = slope.constant, part.term - slope * of_atom(each)
        if each in rest.atoms():
            return None
        if scale < 0 or (scale and part.relation != ">="):
            root = (rest if scale < 0 else -rest) // abs(scale)
            points.append(root if part.relation == "<>" else root + 1)
    return points


def _numbered(limits: Limits, clause: Condition, signature: ContractSignature) -> Condition:
    """A `for_all` whose counters stand in the order in which they index."""
    elements = sorted({atom for atom in atoms_of(clause) if _reads(atom)})
    if limits and len(elements) == 1:
        # With a counter for each dimension of size 1 too, it speaks of every element.
        [read], limits = elements, dict(limits)
        position, unused = read.terms, 1 + max(each.subject for each in limits)
        for dimension, size in enumerate(signature.shape(read.subject)):
            if (position[dimension], size) == (ZERO, ONE):
                position[dimension] = counter(unused + dimension)
                limits[atom_of(position[dimension])] = ONE
        elements = [atom_of(compound("element", read.subject, *position))]
        clause = substituted(clause, {read: of_atom(elements[0])})
    indexing = [atom for read in elements for atom in of_atom(read).atoms() if atom in limits]
    order = list(dict.fromkeys([*indexing, *limits]))
    numbers = {each: counter(number) for number, each in enumerate(order)}
    return for_all([limits[each] for each in order], substituted(clause, numbers))
