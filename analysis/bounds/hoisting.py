"""A test, over values from before a loop, that is enough for a check to pass on every iteration."""

from xdsl.ir import Block, Region

from ...dialects.check.ranges import signed_range
from ...dialects.check.terms import (
    FALSE,
    FUNCTIONS,
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    Term,
    all_of,
    any_of,
    apply,
    atoms_of,
    of_atom,
)
from ...dialects.types import shape_of
from .facts import Facts
from .interface import CountedLoop
from .prover import MOST_SUMMANDS, Definition, coefficient_of, substitute

_STEPS = 64


class Hoisting:
    """Replaces each symbol that varies in `loop` by its worst bound."""

    def __init__(self, facts: Facts, loop: CountedLoop) -> None:
        self._facts = facts
        self._loop = loop
        self._steps = 0
        self._outside: dict[Atom, Term | None] = {}
        self._enclosing: set[Region | None] = set()
        op = loop.op
        while op is not None:
            self._enclosing.add(op.parent_region())
            op = op.parent_op()

    def sufficient_test(self, condition: Condition) -> Condition:
        """FALSE if there is none. Its numbers are those of `facts.origins`."""
        self._steps = _STEPS
        return self._test(condition)

    def is_invariant(self, condition: Condition) -> bool:
        """Whether the condition is the same on every iteration."""
        return all(map(self._before_loop, atoms_of(condition)))

    def _test(self, condition: Condition) -> Condition:
        match condition:
            case Compare(difference, ">="):
                return self._not_negative(difference)
            case Compare(difference, "=="):
                return self._not_negative(difference) & self._not_negative(-difference)
            case Compare(difference, _):
                return self._not_negative(difference - 1) | self._not_negative(-difference - 1)
            case AllOf(parts):
                return all_of(map(self._test, parts))
            case AnyOf(parts):
                return any_of(map(self._test, parts))
            case _:
                return FALSE

    def _before_loop(self, atom: Atom, depth: int = 0) -> Term | None:
        """The atom as a term that can be evaluated just before the loop, if there is one."""
        if atom not in self._outside:
            self._outside[atom] = self._find_before_loop(atom, depth)
        return self._outside[atom]

    def _find_before_loop(self, atom: Atom, depth: int) -> Term | None:
        origin = self._facts.origins[atom.subject]
        if origin is not None and self._facts.comes_before(origin, self._loop.first_symbol):
            owner = origin.owner
            region = owner.parent if isinstance(owner, Block) else owner.parent_region()
            can_be_read = atom.kind in ("value", "rank") or shape_of(origin.type) is not None
            if region in self._enclosing and can_be_read:
                return of_atom(atom)
        definition = self._facts.prover.definitions.get(atom)
        if definition is None or definition.function not in FUNCTIONS or depth > 3:
            return None
        atoms = {inner for part in definition.arguments for inner in part.atoms()}
        known = {inner: value for inner in atoms if (value := self._before_loop(inner, depth + 1))}
        if len(known) < len(atoms):
            return None
        left, right = (part.replace(known.__getitem__) for part in definition.arguments)
        return apply(definition.function, left, right)

    def _not_negative(self, goal: Term) -> Condition:
        atoms = {atom for monomial, _ in goal.summands for atom in monomial}
        known = {atom: value for atom in atoms if (value := self._before_loop(atom))}
        if len(known) == len(atoms):
            return goal.replace(known.__getitem__) >= 0
        self._steps -= 1
        atom = max(atoms - known.keys())
        definition = self._facts.prover.definitions.get(atom)
        if definition is None or self._steps < 0 or len(goal.summands) > MOST_SUMMANDS:
            return FALSE
        if definition.function == "wrap":
            [exact] = definition.arguments
            low, high = signed_range(definition.width)
            goals = substitute(goal, atom, exact), exact - low, high - exact
            return all_of(map(self._not_negative, goals))
        if (coefficient := coefficient_of(atom, goal)) is None:
            return FALSE
        # Linear in the atom, the goal is least at one of the atom's two ends.
        ends = [True] if coefficient.is_never_negative else [False]
        if not ends[0] and not (-coefficient).is_never_negative:
            ends.append(True)
        return all_of(self._at_end(goal, atom, definition, coefficient, low) for low in ends)

    def _at_end(
        self, goal: Term, atom: Atom, definition: Definition, coefficient: Term, low: bool
    ) -> Condition:
        if bounds := definition.lows if low else definition.highs:
            fits = any_of(self._not_negative(substitute(goal, atom, bound)) for bound in bounds)
            return fits & self._test(definition.lows_need) if low else fits
        if definition.cases:
            values = (value for _, value in definition.cases)
            return all_of(self._not_negative(substitute(goal, atom, value)) for value in values)
        if definition.function == "floordiv" and (divisor := definition.arguments[1].constant):
            # dividend - divisor < divisor * quotient <= dividend
            scaled_end = definition.arguments[0] - (divisor - 1 if low else 0)
            rest = goal - coefficient * of_atom(atom)
            return self._not_negative(rest * divisor + coefficient * scaled_end + divisor - 1)
        return FALSE
