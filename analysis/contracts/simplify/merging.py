"""Makes a list of clauses as short as it can be: none implied, and twins joined."""

from collections.abc import Mapping
from itertools import groupby

from xdsl.ir import Operation

from ....dialects.check.terms import AllOf, Compare, Condition, any_of, for_all
from ..formulas import disjuncts, quantified, within
from ..known import KnownClauses
from ..solver import FormulaSolver
from ..text.wording import bound_of
from .clauses import shortened

_FARTHEST_TWIN = 32

Entry = tuple[Condition, list[Operation]]


def merged(
    asked_by: Mapping[Condition, list[Operation]], solver: FormulaSolver, *, keeps_blame: bool
) -> list[Entry]:
    """Conditions that say as much as the clauses, each with the checks that ask for it.

    With `keeps_blame`, the bounds of different checks are not joined: a failure names only one op.
    """
    clauses = _without_implied(list(asked_by.items()), solver)
    if not keeps_blame:
        return _joined(clauses)
    groups = groupby(clauses, key=lambda entry: entry[1][0])
    return [entry for _, group in groups for entry in _joined(list(group))]


def _without_implied(clauses: list[Entry], solver: FormulaSolver) -> list[Entry]:
    solver.known = KnownClauses(clause for clause, _ in clauses)
    kept: list[Entry] = []
    # From the last to the first, so that of two equal conditions the earlier one stays.
    for clause, checks in reversed(clauses):
        solver.known.discard(clause)
        if not solver.implies([], clause):
            limits, body = quantified(clause)
            shorter = for_all(list(limits.values()), shortened(body, within(limits), solver))
            solver.known.add(shorter)
            kept.append((shorter, checks))
    return kept[::-1]


def _joined(clauses: list[Entry]) -> list[Entry]:
    """Each pair of twins becomes one condition, in the place of the earlier."""
    joined: list[Entry] = []
    for entry in clauses:
        joined.append(entry)
        later = len(joined) - 1
        while found := _twin_of(joined, later):
            other, both = found
            earlier, later = min(other, later), max(other, later)
            joined[earlier] = both, joined[earlier][1] + joined[later][1]
            del joined[later]
            later = earlier
    return joined


def _twin_of(entries: list[Entry], at: int) -> tuple[int, Condition] | None:
    clause = entries[at][0]
    for number in range(max(0, at - _FARTHEST_TWIN), min(at + _FARTHEST_TWIN, len(entries))):
        other = entries[number][0]
        for pair in ((other, clause), (clause, other)):
            if (both := _as_one(*pair)) is not None:
                return number, both
    return None


def _as_one(first: Condition, second: Condition) -> Condition | None:
    """Both clauses as one, if they differ in just a lower and an upper bound of one term."""
    (limits, lower), (other_limits, upper) = quantified(first), quantified(second)
    shared = [part for part in disjuncts(lower) if part in disjuncts(upper)]
    rests = [[part for part in disjuncts(each) if part not in shared] for each in (lower, upper)]
    match rests:
        case [[Compare(above, ">=") as low], [Compare(below, ">=") as high]] if (
            limits == other_limits
        ):
            if above == -below:
                both = above.equals(0)
            elif (
                (a := bound_of(low))
                and (b := bound_of(high))
                and (a[:2], b[1]) == ((b[0], ">="), "<=")
            ):
                both = AllOf((low, high))
            else:
                return None
            return for_all(list(limits.values()), any_of([*shared, both]))
        case _:
            return None
