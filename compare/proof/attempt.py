"""Tries a proof for `compare`, and has the executor confirm whatever the solver says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...diagnostics import Diagnostic
from ...dialects.types import element_type_of, width_of
from ...executor import ArgumentError
from ..backends.executor import LoadedFunction
from ..backends.interface import Callee, as_input
from ..functions import SANITIZERS, Options, Subject
from ..inputs.circumstances import MOST_OVERLAPPING, variants_for
from ..verdict.outcomes import Difference, Input
from ..verdict.refinement import UNDEFINED, Agreement, Dropped, Original, Verdict
from .question import LARGE_BUDGET, SMALL_BUDGET, Budget, Decision, Pair, decide
from .reaching import reaching_inputs
from .values import NoProof


class Disagreement(Exception):
    """The symbolic run and the executor differ on an input, which is a bug of ours."""


@dataclass(frozen=True)
class Attempt:
    """What came of trying to prove a function."""

    obstacle: Diagnostic | None = None
    """Why there is no proof. None if there is one."""
    found: tuple[Input, Difference] | None = None
    """A difference that the executor has shown."""
    left_out: Sequence[str] = ()
    """What a proof assumes, just as testing would, each as a sentence for the report."""


def _failed(subject: Subject, obstacle: NoProof) -> Attempt:
    message = f"@{subject.title} was not proved: {obstacle.reason}"
    if obstacle.op is None:
        return Attempt(Diagnostic("not-proved", message, function=subject.title))
    placed = Diagnostic.at(obstacle.op, "not-proved", message)
    return Attempt(replace(placed, function=subject.title, op=None))


def attempt_proof(subject: Subject, original: Original, later: Callee, options: Options) -> Attempt:
    """Raises `Disagreement`, or `CannotRun` as testing would."""
    callee = original.callee
    if not (isinstance(callee, LoadedFunction) and isinstance(later, LoadedFunction)):
        return _failed(subject, NoProof("a runner runs it"))
    if options.skip or set(options.sanitize) != set(SANITIZERS):
        return _failed(subject, NoProof("proofs need the usual checks and sanitizers"))
    variants = variants_for(subject.op, callee, later, no_alias=options.no_alias)
    overlaps = variants.overlaps
    if overlaps and len(callee.signature.arguments) > MOST_OVERLAPPING:
        # Testing has left out some pairs, and a proof may not.
        overlaps = None
    pair = Pair(callee.module, later.module, callee.name, overlaps)
    budget = LARGE_BUDGET if options.prove else SMALL_BUDGET
    decision = _decided(pair, budget, options.seed)
    obstacle = decision.obstacle or NoProof("it differs")
    input = _fitted(decision.arguments, callee)
    if input is None:
        return _failed(subject, decision.obstacle or NoProof("no input fits its types"))

    verdict = _replay(original, later, input, budget)
    if isinstance(verdict, Difference):
        # Also after a proof: this run has seen what the function does not touch, such as globals.
        return replace(_failed(subject, obstacle), found=(input, verdict))
    if decision.status == "proved" and isinstance(verdict, Agreement):
        left_out = list(variants.left_out)
        if decision.drops_inputs:
            left_out.append("any input on which an affine map overflows was left out")
        return Attempt(left_out=left_out)
    if decision.status == "refuted" and (
        isinstance(verdict, Agreement) or verdict.reason == UNDEFINED
    ):
        shown = ", ".join(str(each.tolist()) for each in input.arguments)
        raise Disagreement(
            f"the solver has found a difference on ({shown}), but running both programs shows none"
        )
    if isinstance(verdict, Dropped) and decision.obstacle is None:
        obstacle = NoProof(f"the solver's input was dropped, since {verdict.reason}")
    return _failed(subject, obstacle)


def _decided(pair: Pair, budget: Budget, seed: int) -> Decision:
    try:
        return decide(pair, budget, seed)
    except Exception as error:
        # Testing can still give the verdict, so a rule that trips costs only the proof.
        reason = f"the symbolic run raised {type(error).__name__}: {error}"
        return Decision("open", obstacle=NoProof(reason.partition("\n")[0]))


def _replay(original: Original, later: Callee, input: Input, budget: Budget) -> Verdict:
    """The symbolic run has ended within its steps, so this one does."""
    steps_before, original.max_steps = original.max_steps, budget.steps
    try:
        return original.judge(later, input)
    finally:
        original.max_steps = steps_before


def solved_inputs(original: Callee, later: Callee, seed: int) -> Iterator[Input]:
    """Inputs that take either function where drawn ones hardly go."""
    if not any(width_of(element_type_of(each)) for each in original.signature.arguments):
        return
    for callee in (later, original):
        if isinstance(callee, LoadedFunction):
            for arguments in reaching_inputs(callee.module, callee.name, seed):
                if input := _fitted(arguments, original):
                    yield input


def _fitted(arguments: Sequence[Any] | None, original: Callee) -> Input | None:
    """The later function may take more arguments than the original, or other ones."""
    if arguments is None:
        return None
    try:
        return as_input(arguments[: len(original.signature.arguments)], original)
    except ArgumentError:
        return None
