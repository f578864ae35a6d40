"""Finds sizes and integers that meet given conditions, as near as possible to those wished for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from ...dialects.check.ranges import Range
from ...dialects.check.terms import (
    FALSE,
    TRUE,
    Atom,
    Compare,
    Condition,
    ForAll,
    Term,
    all_of,
    atoms_of,
    compound,
    of_atom,
    subconditions,
    term,
    variable,
)
from ...dialects.types import shape_of, width_of
from ..bounds.prover import coefficient_of
from .formulas import ContractSignature, atom_of, quantified, rewrite, signed_width, substituted
from .known import KnownClauses
from .solver import FormulaSolver, Model, at_first_position


@dataclass(frozen=True)
class Sample:
    """The integers of an input. Each key is an argument's number, and integers are signed."""

    shapes: dict[int, tuple[int, ...]]
    """For each shaped argument."""
    scalars: dict[int, int]
    """For each integer argument, and each tensor or memref of rank 0 that holds one."""
    ranges: dict[int, list[Range]]
    """For each other argument with integers: the intervals, ends included, for its elements."""
    elements: dict[int, dict[tuple[int, ...], int]]
    """By position, the elements that a condition names one by one. They go over `ranges`."""


class Sampler:
    """Draws samples that meet `conditions`. Z3 is asked only if a wish does not meet them.

    A condition that ties several elements to each other is met at position 0 only, so test the
    finished input with `Contract.accepts`.
    """

    def __init__(
        self,
        signature: ContractSignature,
        conditions: Sequence[Condition],
        solver: FormulaSolver | None = None,
    ) -> None:
        self._signature = signature
        self._conditions = conditions
        self._solver = solver or FormulaSolver(signature)
        self._solver.known = KnownClauses(conditions)
        self._plain = list(map(at_first_position, conditions))

    def draw(
        self,
        sizes: Mapping[tuple[int, int], int] | int = 2,
        scalars: Mapping[int, int] | int = 0,
        seed: int = 0,
        also: Condition = TRUE,
    ) -> Sample | None:
        """A sample near these wishes, or None if none was found.

        `sizes` goes by argument and dimension, and `scalars` by argument; one number is the wish
        for all. Where wishes conflict, `seed` decides which come true. `also` must hold as well.
        """
        wishes = self._wishes(sizes, scalars)
        plain = [each for each in self._conditions if not isinstance(each, ForAll)]
        values = {atom: term(wish) for atom, wish in wishes.items()}
        if substituted(all_of([*plain, also]), values) is TRUE:
            sample = self._sample(lambda each: rewrite(each, values.get).constant or 0, ())
            if all(sample.ranges.values()):
                return sample
        query = [*self._plain, also]
        if (model := self._solver.model(query)) is None:
            return None
        named = [atom for atom in atoms_of(all_of([*plain, also])) if atom.kind == "element"]
        order = list(wishes.items())
        Random(seed).shuffle(order)
        order += [(atom, 0) for atom in dict.fromkeys(named) if atom not in wishes]
        for atom, wish in order:
            value = of_atom(atom)
            too_near = -1
            while (distance := abs(model(value) - wish)) > too_near + 1:
                reach = min(2 * too_near + 2, (too_near + distance) // 2)
                near = (value >= wish - reach) & (value <= wish + reach)
                if (nearer := self._solver.model([*query, near])) is None:
                    too_near = reach
                else:
                    model = nearer
            query.append(value.equals(model(value)))
        return self._sample(model, named)

    def _wishes(
        self, sizes: Mapping[tuple[int, int], int] | int, scalars: Mapping[int, int] | int
    ) -> dict[Atom, int]:
        signature, wishes = self._signature, dict[Atom, int]()
        named = {atom for each in self._conditions for atom in atoms_of(each)}
        unranked = [
            atom
            for atom in named
            if atom.kind in ("dim", "rank") and signature.is_unranked(atom.subject)
        ]
        for atom in (*signature.dynamic_sizes(), *sorted(unranked)):
            place = atom.subject, (atom.terms[0].constant or 0) if atom.terms else -1
            wishes[atom] = sizes if isinstance(sizes, int) else sizes.get(place, 2)
        for number in range(len(signature.types)):
            if (scalar := self._scalar(number)) is not None:
                wish = scalars if isinstance(scalars, int) else scalars.get(number, 0)
                wishes[atom_of(scalar)] = wish
        for atom, wish in wishes.items():
            least, most = signature.range_of(atom)
            wishes[atom] = min(max(wish, least), most)
        return wishes

    def _scalar(self, number: int) -> Term | None:
        type = self._signature.types[number]
        if signed_width(type) is None:
            return None
        if width_of(type):
            return variable(number)
        return compound("element", number) if shape_of(type) == () else None

    def _sample(self, model: Model, named: Sequence[Atom]) -> Sample:
        signature, sample = self._signature, Sample({}, {}, {}, {})
        for number, type in enumerate(signature.types):
            if signature.is_unranked(number):
                rank = min(max(model(compound("rank", number)), 0), 64)
                sizes = (model(compound("dim", number, term(d))) for d in range(rank))
                sample.shapes[number] = tuple(max(size, signature.least_size) for size in sizes)
            elif shape_of(type) is not None:
                sample.shapes[number] = tuple(map(model, signature.shape(number)))
            if (scalar := self._scalar(number)) is not None:
                sample.scalars[number] = model(scalar)
            elif signed_width(type) is not None:
                sample.ranges[number] = self._allowed(number, model)
        for atom in named:
            position, shape = tuple(map(model, atom.terms)), sample.shapes[atom.subject]
            if position and all(0 <= i < size for i, size in zip(position, shape, strict=True)):
                sample.elements.setdefault(atom.subject, {})[position] = model(of_atom(atom))
        return sample

    def _allowed(self, number: int, model: Model) -> list[Range]:
        """The values that meet each `for_all` about single elements of this argument."""
        element = atom_of(compound("element", number))
        demands: list[Condition] = []
        for condition in self._conditions:
            limits, body = quantified(condition)
            reads = {atom for atom in atoms_of(body) if atom.kind == "element" and atom.terms}
            is_ours = len(reads) == 1 and min(reads).subject == number
            if limits and is_ours and all(model(limit) > 0 for limit in limits.values()):
                body = substituted(body, {min(reads): of_atom(element)})
                leaves = {a for a in atoms_of(body) if a.subject >= 0 and a != element}
                body = substituted(body, {a: term(model(of_atom(a))) for a in leaves - set(limits)})
                if not any(atom in limits for atom in atoms_of(body)):
                    demands.append(body)
        return _intervals(all_of(demands), element, self._signature.range_of(element))


def _intervals(condition: Condition, unknown: Atom, limits: Range) -> list[Range]:
    """Where a condition on one integer holds. What is not linear in it counts at each start."""
    cuts = {limits[0], limits[1] + 1}
    for part in subconditions(condition):
        slope = coefficient_of(unknown, part.term) if isinstance(part, Compare) else None
        if isinstance(part, Compare) and slope is not None and slope.constant:
            root = -dict(part.term.summands).get((), 0) // slope.constant
            cuts |= {cut for cut in (root, root + 1) if limits[0] < cut <= limits[1]}
    intervals: list[Range] = []
    for start, end in pairwise(sorted(cuts)):
        if substituted(condition, {unknown: term(start)}) is not FALSE:
            joins = intervals and intervals[-1][1] == start - 1
            intervals.append((intervals.pop()[0] if joins else start, end - 1))
    return intervals
