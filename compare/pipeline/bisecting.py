"""From an input that shows a difference to the pass at fault, and a plain input.

Every stage is held against the original, on that one input. Refinement is transitive, so the first
stage that does not refine the original does not refine the one before it either.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count

from xdsl.dialects.builtin import ModuleOp

from ...diagnostics import position_of
from ...executor.runtime.limits import LimitReached, limited_to
from ...semantics import functions_in
from ..backends.interface import CannotRun
from ..foreign.prepare import scopes_of
from ..functions import Options, Subject
from ..reduce.input_shrinking import shrink
from ..report.excerpts import diff
from ..report.fault import Fault
from ..report.first_difference import divergence
from ..search.loop import WORK
from ..verdict.outcomes import Difference, Input
from ..verdict.refinement import Agreement, Dropped, Original, Verdict
from .stages import NoProgram, Stage

_SHRINKING_RUNS = 2000


def first_bad(stages: Sequence[Stage], judge: Callable[[Stage], bool | None]) -> Sequence[Stage]:
    """The stages after the last good one, up to the first bad one.

    The first is good and the last is bad. `judge` gives None for a stage of which it cannot tell.
    """
    good, bad, unknown = 0, len(stages) - 1, set[int]()
    while between := [at for at in range(good + 1, bad) if at not in unknown]:
        middle = between[len(between) // 2]
        if (is_good := judge(stages[middle])) is None:
            unknown.add(middle)
        elif is_good:
            good = middle
        else:
            bad = middle
    return stages[good + 1 : bad + 1]


def verdict_at(stage: Stage, subject: Subject, original: Original, input: Input) -> Verdict:
    """The verdict on one stage, which proves nothing if that cannot run."""
    try:
        return original.judge(subject.at(stage), input)
    except CannotRun as reason:
        return Dropped(str(reason))


def blame(
    subject: Subject,
    original: Original,
    stages: Sequence[Stage],
    input: Input,
    difference: Difference,
    options: Options,
) -> Fault:
    """The fault behind a `difference` between the first and the last of the stages."""
    differences = {stages[-1]: difference}

    def is_good(stage: Stage) -> bool | None:
        if isinstance(stage.program, NoProgram):
            # A tool may well refuse, or fail to print, a stage that it only passes through.
            return None
        verdict = verdict_at(stage, subject, original, input)
        if isinstance(verdict, Difference):
            differences[stage] = verdict
        return None if isinstance(verdict, Dropped) else isinstance(verdict, Agreement)

    options.say("bisecting the passes")
    suspects = first_bad(stages, is_good)
    guilty = suspects[-1]
    sound = stages[stages.index(suspects[0]) - 1]
    before, after = subject.at(sound), subject.at(guilty)
    difference = differences[guilty]

    def fails(candidate: Input) -> bool:
        nonlocal input, difference
        judge = partial(verdict_at, subject=subject, original=original, input=candidate)
        verdict = judge(guilty)
        if not isinstance(verdict, Difference) or (difference.is_plain and not verdict.is_plain):
            return False
        # It must blame the same pass, and show at the end too, or it would not repeat the report.
        if sound is not stages[0] and not isinstance(judge(sound), Agreement):
            return False
        if guilty is not stages[-1] and not isinstance(judge(stages[-1]), Difference):
            return False
        input, difference = candidate, verdict
        return True

    runs = count()
    most_work = original.work + after.work + WORK / 2

    def may_go_on() -> bool:
        return next(runs) < _SHRINKING_RUNS and original.work + after.work < most_work

    # The finding stands. What follows only makes it plainer, so no error there may lose it.
    options.say("shrinking the input")
    deadline = time.monotonic() + options.follow_up_seconds
    parting, changes = None, ""
    if options.explains:
        written = _as_written(subject, sound), _as_written(subject, guilty)
        with suppress(Exception, LimitReached), limited_to(deadline):
            shrink(input, original.callee.signature.arguments, fails, may_go_on)
        with suppress(Exception, LimitReached), limited_to(deadline):
            parting = divergence(original, before, after, input, difference, written)
        with suppress(Exception):
            changes = _changes(subject.name, *written)
    position = position_of(subject.op)
    return Fault(
        "miscompiled",
        suspects,
        errors=[difference.failure] if difference.failure else [],
        function=subject.title,
        input=input,
        argument_names=subject.argument_names,
        difference=difference,
        divergence=parting,
        diff=changes,
        line=position and position.line,
    )


def _as_written(subject: Subject, stage: Stage) -> ModuleOp:
    """The function's module with the user's own ops, not those by which we run them."""
    source = subject.scope.programs.at(stage).source
    return dict(scopes_of(source)).get(subject.scope.prefix, source)


def _changes(name: str, before: ModuleOp, after: ModuleOp) -> str:
    """In the function; or if it has none, in what it uses."""
    old, new = functions_in(before).get(name), functions_in(after).get(name)
    in_function = diff(old.op, new.op) if old and new else ""
    return in_function or diff(before, after)
