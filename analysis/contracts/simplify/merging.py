"""Makes a list of clauses as short as it can be: none implied, and twins joined."""

from collections.abc import Mapping
from itertools import groupby, permutations

from xdsl.ir import Operation

from ....dialects.check.terms import AllOf, Compare, Condition, any_of, for_all
from ..formulas import disjuncts, quantified, within
from ..solver import Solver
from ..text.wording import bound_of
from .clauses import shortened

_MOST_COMPARED = 200
"""Each clause is held against all the others, so a longer list keeps those that are implied."""

Entry = tuple[Condition, list[Operation]]


def merged(
    asked_by: Mapping[Condition, list[Operation]], solver: Solver, *, keeps_blame: bool
) -> list[Entry]:
    """Conditions that say as much as the clauses, each with the checks that ask for it.

    With `keeps_blame`, the bounds of different checks are not joined: a failure names only one op.
    """
    clauses = list(asked_by.items())
    is_long = len(clauses) > _MOST_COMPARED
    # From the last to the first, so that of two equal conditions the earlier one stays.
    for at in reversed(range(0 if is_long else len(clauses))):
        clause, checks = clauses.pop(at)
        solver.known = [other for other, _ in clauses]
        if not solver.implies([], clause):
            limits, body = quantified(clause)
            shorter = shortened(body, within(limits), solver)
            clauses.insert(at, (for_all(list(limits.values()), shorter), checks))
    if not (keeps_blame or is_long):
        return _joined(clauses)
    groups = groupby(clauses, key=lambda entry: entry[1][0])
    return [entry for _, group in groups for entry in _joined(list(group))]


def _joined(clauses: list[Entry]) -> list[Entry]:
    while twins := next(filter(None, (_twins(*pair) for pair in permutations(clauses, 2))), None):
        first, second, joined = twins
        at = min(clauses.index(first), clauses.index(second))
        checks = [check for each in clauses if each in (first, second) for check in each[1]]
        clauses = [each for each in clauses if each not in (first, second)]
        clauses.insert(at, (joined, checks))
    return clauses


def _twins(first: Entry, second: Entry) -> tuple[Entry, Entry, Condition] | None:
    """Two clauses that differ in a lower and an upper bound of one term, and both as one."""
    (limits, lower), (other_limits, upper) = quantified(first[0]), quantified(second[0])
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
            return first, second, for_all(list(limits.values()), any_of([*shared, both]))
        case _:
            return None
