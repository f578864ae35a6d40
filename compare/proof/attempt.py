"""Tries a proof for `compare`, and has the executor confirm whatever the solver says."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...executor import ArgumentError
from ..backends.executor import LoadedFunction
from ..backends.interface import Callee, as_input
from ..verdict.outcomes import Difference, Input
from ..verdict.refinement import UNDEFINED, Agreement, Dropped, Original, Verdict
from .question import Budget, Pair, decide
from .reaching import reaching_inputs
from .values import NoProof

_ALWAYS_SKIPPED = {"empty-slice"}


class Disagreement(Exception):
    """The symbolic run and the executor differ on an input, which is a bug of ours."""


@dataclass(frozen=True)
class Attempt:
    """What came of trying to prove a function."""

    obstacle: NoProof | None = None
    """Why there is no proof. None if there is one."""
    found: tuple[Input, Difference] | None = None
    """A difference that the executor has shown."""


def attempt_proof(
    original: Original,
    later: Callee,
    overlaps: Collection[tuple[int, int]],
    budget: Budget,
    seed: int,
) -> Attempt:
    """Raises `Disagreement`, or `CannotRun` as testing would."""
    callee = original.callee
    if not (isinstance(callee, LoadedFunction) and isinstance(later, LoadedFunction)):
        return Attempt(NoProof("a runner runs it"))
    skip = callee.loaded.options.skip
    if set(skip) - _ALWAYS_SKIPPED:
        return Attempt(NoProof("some checks are skipped"))
    decision = decide(Pair(callee.module, later.module, callee.name, skip, overlaps), budget, seed)
    if decision.arguments is None:
        return Attempt(decision.obstacle)

    input = as_input(decision.arguments, callee)
    verdict = _replay(original, later, input, budget)
    if isinstance(verdict, Difference):
        # Also after a proof: this run has seen what no function touches, such as other globals.
        return Attempt(NoProof("it differs"), (input, verdict))
    if decision.status == "proved" and isinstance(verdict, Agreement):
        return Attempt()
    is_denied = isinstance(verdict, Agreement) or verdict.reason == UNDEFINED
    if decision.status == "refuted" and is_denied and original.judges_integers_exactly:
        shown = ", ".join(str(each.tolist()) for each in input.arguments)
        raise Disagreement(
            f"the solver has found a difference on ({shown}), but running both programs shows none"
        )
    if isinstance(verdict, Dropped) and decision.obstacle is None:
        return Attempt(NoProof(f"the solver's input was dropped, since {verdict.reason}"))
    return Attempt(decision.obstacle or NoProof("it differs within the tolerance"))


def _replay(original: Original, later: Callee, input: Input, budget: Budget) -> Verdict:
    """The symbolic run has ended within its steps, so this one does."""
    steps_before, original.max_steps = original.max_steps, budget.steps
    try:
        return original.judge(later, input)
    finally:
        original.max_steps = steps_before


def solved_inputs(original: Callee, later: Callee, seed: int) -> Iterator[Input]:
    """Inputs that take either function where drawn ones hardly go."""
    for callee in (later, original):
        if not isinstance(callee, LoadedFunction):
            continue
        skip = callee.loaded.options.skip
        for arguments in reaching_inputs(callee.module, callee.name, skip, seed):
            if input := _fitted(arguments, original):
                yield input


def _fitted(arguments: Sequence[Any], original: Callee) -> Input | None:
    """The later function may take more arguments than the original, or other ones."""
    try:
        return as_input(arguments[: len(original.signature.arguments)], original)
    except ArgumentError:
        return None
