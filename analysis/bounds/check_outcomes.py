"""Decides, for each check, whether it is proved, hoisted, left to run time or bound to fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from importlib import import_module

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ...dialects.check import FALSE, TRUE, Condition, HoldsOp, RequireOp, all_of
from ...dialects.check.ranges import Widths, range_of, widths_of
from ...dialects.check.terms import (
    AllOf,
    AnyOf,
    Compare,
    Polynomial,
    any_of,
    atoms_of,
    map_terms,
    renumber,
    subjects,
)
from ...semantics.table import load_on_use
from .hoisting import Hoisting
from .interface import Bounds, CountedLoop, Verdict

for _rules in ("control_bounds", "integer_bounds", "shape_bounds"):
    import_module(f".{_rules}", __package__)
load_on_use(f"{__package__}.vector_bounds", "vector.")


class CheckOutcome(StrEnum):
    """What becomes of a check."""

    PROVED = "proved"
    HOISTED = "hoisted"
    RUN_TIME = "run-time"
    FAILS = "fails"


@dataclass
class VersionedNest:
    """A loop whose `checks` all pass on every iteration if `test`, over `operands`, holds."""

    loop: Operation
    checks: list[RequireOp]
    test: Condition
    operands: list[SSAValue]


@dataclass
class Outcomes:
    """The outcome of each check, and the loops to version for those that are hoisted."""

    of: dict[RequireOp, CheckOutcome] = field(default_factory=dict[RequireOp, CheckOutcome])
    nests: list[VersionedNest] = field(default_factory=list[VersionedNest])
    asserts: dict[Operation, CheckOutcome] = field(default_factory=dict[Operation, CheckOutcome])
    """The program's own `cf.assert`s, with `seeks_failures`. No pass erases or hoists them."""


def judge_checks(
    root: Operation, *, keep_going: bool = False, seeks_failures: bool = False
) -> Outcomes:
    """Judge every check under `root`, and change nothing.

    `seeks_failures` spends a second proof on each check that stays, to show that it must fail.
    """
    verdicts: dict[Operation, Verdict] = {}
    Bounds(verdicts, keep_going=keep_going, seeks_failures=seeks_failures).walk(root)
    outcomes = Outcomes()
    in_loops: dict[RequireOp, Verdict] = {}
    for check, verdict in verdicts.items():
        if verdict.unproved is TRUE:
            outcome = CheckOutcome.PROVED
        else:
            outcome = CheckOutcome.FAILS if verdict.always_fails else CheckOutcome.RUN_TIME
        if not isinstance(check, RequireOp):
            outcomes.asserts[check] = outcome
            continue
        outcomes.of[check] = outcome
        if (
            outcome is CheckOutcome.RUN_TIME
            and verdict.loop is not None
            and not _is_versioned(check)
        ):
            in_loops[check] = verdict
    _Nests(in_loops, outcomes).choose()
    return outcomes


def _is_versioned(op: Operation | None) -> bool:
    while op is not None:
        if isinstance(op, scf.IfOp) and isinstance(op.cond.owner, HoldsOp):
            return True
        op = op.parent_op()
    return False


class _Nests:
    """Picks the loops to version. None lies inside another, so no op is copied twice.

    It takes the outermost loop from which a check can be hoisted, unless that would leave an
    inner loop with a check that changes on each iteration and that it could shed alone.
    """

    def __init__(self, verdicts: dict[RequireOp, Verdict], outcomes: Outcomes) -> None:
        self._verdicts = verdicts
        self._outcomes = outcomes
        self._hoistings: dict[CountedLoop, Hoisting] = {}
        self._tests: dict[tuple[Condition, CountedLoop], Condition] = {}
        self._checks: dict[CountedLoop, list[RequireOp]] = {}
        self._inner: dict[CountedLoop | None, list[CountedLoop]] = {}
        for check, verdict in verdicts.items():
            loop = verdict.loop
            if loop is None or self._test(check, loop) is FALSE:
                continue
            while loop is not None:
                if loop not in self._checks:
                    self._inner.setdefault(loop.outer, []).append(loop)
                self._checks.setdefault(loop, []).append(check)
                loop = loop.outer

    def _test(self, check: RequireOp, loop: CountedLoop) -> Condition:
        verdict = self._verdicts[check]
        if (key := (verdict.unproved, loop)) not in self._tests:
            if loop not in self._hoistings:
                self._hoistings[loop] = Hoisting(verdict.facts, loop)
            self._tests[key] = self._hoistings[loop].sufficient_test(verdict.unproved)
        return self._tests[key]

    def choose(self) -> None:
        pending = list(self._inner.get(None, ()))
        while pending:
            loop = pending.pop()
            checks = self._checks[loop]
            hoisted = [check for check in checks if self._test(check, loop) is not FALSE]
            if hoisted and all(map(self._is_invariant, set(checks).difference(hoisted))):
                self._hoist(loop, hoisted)
            else:
                pending += self._inner.get(loop, ())

    def _is_invariant(self, check: RequireOp) -> bool:
        verdict = self._verdicts[check]
        assert verdict.loop is not None
        return self._hoistings[verdict.loop].is_invariant(verdict.unproved)

    def _hoist(self, loop: CountedLoop, checks: list[RequireOp]) -> None:
        test = _strongest([self._test(check, loop) for check in checks])
        origins = self._verdicts[checks[0]].facts.origins
        test, operands = _over_operands(test, origins)
        test = _settled_by_types(test, widths_of(operand.type for operand in operands))
        if test is FALSE:
            return
        test, operands = _over_operands(test, operands)
        self._outcomes.of |= dict.fromkeys(
            checks, CheckOutcome.PROVED if test is TRUE else CheckOutcome.HOISTED
        )
        if test is not TRUE:
            self._outcomes.nests.append(VersionedNest(loop.op, checks, test, operands))


def _strongest(tests: list[Condition]) -> Condition:
    """All of `tests`, where of bounds that differ by a constant only the tightest stays."""
    tightest: dict[Polynomial | Condition, Condition] = {}
    margins: dict[Polynomial, int] = {}
    for test in tests:
        for part in test.parts if isinstance(test, AllOf) else (test,):
            if not (isinstance(part, Compare) and part.relation == ">="):
                tightest[part] = part
                continue
            symbolic = tuple(summand for summand in part.term.summands if summand[0])
            margin = dict(part.term.summands).get((), 0)
            if margin <= margins.setdefault(symbolic, margin):
                tightest[symbolic], margins[symbolic] = part, margin
    return all_of(tightest.values())


def _over_operands(
    test: Condition, values: Sequence[SSAValue | None]
) -> tuple[Condition, list[SSAValue]]:
    used = subjects(atoms_of(test))
    numbers = {old: new for new, old in enumerate(used)}
    operands = [value for number in used if (value := values[number]) is not None]
    return map_terms(test, lambda each: renumber(each, numbers)), operands


def _settled_by_types(test: Condition, widths: Widths) -> Condition:
    if isinstance(test, AllOf | AnyOf):
        join = all_of if isinstance(test, AllOf) else any_of
        return join(_settled_by_types(part, widths) for part in test.parts)
    assert isinstance(test, Compare)
    low, high = range_of(test.term, widths)
    return TRUE if low >= 0 else FALSE if high < 0 else test
