"""Questions about closed formulas, put to Z3.

No query has a quantifier: a known `for_all` is applied to the elements that the query reads.
Each query has a budget that is counted in Z3's own steps, so answers do not depend on the machine.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any

from ...dialects.check.ranges import Range
from ...dialects.check.terms import (
    FALSE,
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
    atoms_of,
    of_atom,
)
from ...dialects.types import INDEX_MAX
from .formulas import (
    CHOICES,
    ContractSignature,
    alternatives,
    opposite,
    quantified,
    rewrite,
    substituted,
)
from .known import KnownClauses

_STEPS = 100_000
_MOST_UNDECIDED = 12
"""After so many queries have used up their steps, the others get far fewer."""
_SPARE_CASES = 2_000
_MILLISECONDS = 30_000
"""Only a safety net: parts of Z3's nonlinear arithmetic count no steps."""

Model = Callable[[Term], int]


class FormulaSolver:
    """Decides what follows from `known`, the ranges of the arguments and those of the unknowns.

    Unless it `uses_all`, a proof gets only the known clauses that are nearest to its goal.
    """

    def __init__(
        self,
        signature: ContractSignature,
        unknowns: Mapping[Atom, Range] | None = None,
        *,
        uses_all: bool = False,
    ) -> None:
        self.signature = signature
        self.known = KnownClauses()
        self.spare_cases = _SPARE_CASES
        """What all checks share, beyond the few cases into which each may be split."""
        self._uses_all = uses_all
        self._undecided = 0
        self._unknowns = unknowns or {}
        self._atoms: dict[Atom, Any] = {}
        self._ranges: dict[Atom, Any] = {}
        self._conditions: dict[Condition, tuple[Any, frozenset[Atom]]] = {}

    @cached_property
    def _z3(self) -> Any:
        return import_module("z3")

    @cached_property
    def _context(self) -> Any:
        return self._z3.Context()

    @cached_property
    def _incremental(self) -> Any:
        return self._limited(self._z3.SimpleSolver(self._context))

    def _limited(self, solver: Any) -> Any:
        solver.set(rlimit=_STEPS, timeout=_MILLISECONDS, ctrl_c=False)
        return solver

    def implies(self, premises: Iterable[Condition], goal: Condition) -> bool:
        """Whether that is proved. The goal may be a `for_all`."""
        return self._check([*premises, violation(goal)], wants_model=False) is False

    def model(self, conditions: Sequence[Condition]) -> Model | None:
        """Values that meet the conditions, if some were found."""
        found = self._check(conditions, wants_model=True)
        if found is False or found is None:
            return None
        return lambda each: found.eval(self._term(each), model_completion=True).as_long()

    def _check(self, conditions: Sequence[Condition], wants_model: bool) -> Any:
        """False if the conditions cannot all hold, None if Z3 cannot tell, and else a model."""
        if (query := all_of(conditions)) is FALSE:
            return False
        known = list(self.known) if wants_model or self._uses_all else self.known.bearing_on(query)
        plain = [query, *(each for each in known if not isinstance(each, ForAll))]
        leaves = sorted({atom for each in plain for atom in self._translated(each)[1]})
        for each in known:
            if isinstance(each, ForAll):
                plain += _instances(each, leaves)
        translated = [self._translated(each) for each in plain]
        leaves = sorted({atom for _, atoms in translated for atom in atoms})
        formulas = [*(formula for formula, _ in translated), *map(self._range, leaves)]
        z3, solver = self._z3, self._incremental
        solver.push()
        try:
            solver.add(formulas)
            answer = solver.check()
            self._undecided += answer == z3.unknown
            if self._undecided == _MOST_UNDECIDED:
                solver.set(rlimit=_STEPS // 20)
            elif answer == z3.unknown and self._undecided < _MOST_UNDECIDED:
                # A solver that starts afresh simplifies first, which nonlinear queries need.
                solver = self._limited(z3.Solver(ctx=self._context))
                solver.add(formulas)
                answer = solver.check()
            if answer == z3.sat:
                return solver.model() if wants_model else True
            return False if answer == z3.unsat else None
        finally:
            self._incremental.pop()

    def _translated(self, condition: Condition) -> tuple[Any, frozenset[Atom]]:
        if (known := self._conditions.get(condition)) is None:
            leaves = frozenset(atom for atom in atoms_of(condition) if atom.subject >= 0)
            known = self._conditions[condition] = self._formula(condition), leaves
        return known

    def _formula(self, condition: Condition) -> Any:
        if isinstance(condition, Compare):
            value = self._term(condition.term)
            if condition.relation == ">=":
                return value >= 0
            return value == 0 if condition.relation == "==" else value != 0
        assert not isinstance(condition, ForAll)
        if not condition.parts:
            return self._z3.BoolVal(condition == TRUE, self._context)
        join = self._z3.And if isinstance(condition, AllOf) else self._z3.Or
        return join([self._translated(part)[0] for part in condition.parts])

    def _term(self, polynomial: Term) -> Any:
        total = None
        for monomial, coefficient in polynomial.summands:
            factors = [self._atom(atom) for atom in monomial]
            if coefficient != 1 or not factors:
                factors.append(self._z3.IntVal(coefficient, self._context))
            summand = factors[0] if len(factors) == 1 else self._z3.Product(factors)
            total = summand if total is None else total + summand
        return self._z3.IntVal(0, self._context) if total is None else total

    def _atom(self, atom: Atom) -> Any:
        if (known := self._atoms.get(atom)) is None:
            known = self._atoms[atom] = self._new_atom(atom)
        return known

    def _new_atom(self, atom: Atom) -> Any:
        z3 = self._z3
        if atom.kind in (*CHOICES, "min", "max"):
            test, chosen, other = alternatives(atom)
            return z3.If(self._translated(test)[0], self._term(chosen), self._term(other))
        parts = [self._term(part) for part in atom.terms]
        if atom.kind in ("floordiv", "mod"):
            dividend, divisor = parts
            if atom.terms[1].constant is None:
                divisor = z3.If(divisor >= 1, divisor, 1)
            return dividend / divisor if atom.kind == "floordiv" else dividend % divisor
        name = f"{atom.kind}{atom.subject}"
        if all(part.constant is not None for part in atom.terms) and atom.kind != "element":
            return z3.Int(f"{name}{[part.constant for part in atom.terms]}", self._context)
        return z3.Function(name, *[z3.IntSort(self._context)] * (len(parts) + 1))(*parts)

    def _range(self, atom: Atom) -> Any:
        if atom not in self._ranges:
            if atom.kind == "counter":
                return self._ranges.setdefault(atom, self._atom(atom) >= 0)
            if self.signature.is_known(atom):
                low, high = self.signature.range_of(atom)
            else:
                least = 0 if atom.kind in ("dim", "rank") else -INDEX_MAX - 1
                low, high = self._unknowns.get(atom, (least, INDEX_MAX))
            self._ranges[atom] = self._z3.And(self._atom(atom) >= low, self._atom(atom) <= high)
        return self._ranges[atom]


def violation(condition: Condition) -> Condition:
    """That the condition fails; for a `for_all`, at the position that its counters name."""
    limits, body = quantified(condition)
    return all_of([*(of_atom(each) < limit for each, limit in limits.items()), opposite(body)])


def instance(condition: ForAll, values: Mapping[Atom, Term]) -> Condition:
    """What a `for_all` says about one position."""
    limits, body = quantified(condition)
    outside = (opposite(values[each].is_index_of(limit)) for each, limit in limits.items())
    return any_of([*outside, substituted(body, values)])


def at_first_position(condition: Condition) -> Condition:
    """What a `for_all` says about position 0. Any other condition stays as it is."""
    if isinstance(condition, ForAll):
        return instance(condition, dict.fromkeys(quantified(condition)[0], ZERO))
    return condition


def _instances(condition: ForAll, leaves: Sequence[Atom]) -> Iterator[Condition]:
    """The `for_all` at the counters of the query, and at each of its elements that it reads."""
    limits, body = quantified(condition)
    if any(leaf.kind == "counter" for leaf in leaves):
        yield instance(condition, {each: of_atom(each) for each in limits})
    for pattern in dict.fromkeys(atom for atom in atoms_of(body) if atom.kind == "element"):
        for leaf in leaves:
            if (leaf.kind, leaf.subject) == ("element", pattern.subject):
                values = {each: Term(()) for each in limits}
                for place, index in zip(pattern.terms, leaf.terms, strict=True):
                    for each in limits:
                        offset = place - of_atom(each)
                        if offset == rewrite(offset, values.get):
                            values[each] = index - offset
                yield instance(condition, values)
