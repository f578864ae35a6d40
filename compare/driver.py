"""Compares each function of a program with what the end of a pipeline has made of it.

Only on a difference are the stages between looked at. Where the end cannot run, the last stage that
can is compared, so that the report says how far all is well.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from ..diagnostics import Diagnostic, Note
from ..executor import ArgumentError, UnsupportedOp
from .backends.interface import Callee, CannotRun, as_input, functions_of, is_public
from .functions import Options, Scope, Subject, scopes_of
from .pipeline.bisecting import blame, first_bad
from .pipeline.stages import NoProgram, Stage
from .report.comparison import Compared, Comparison, Fault
from .search.loop import WORK, Effort, Search, Tally
from .verdict.outcomes import Difference, Input, Tolerance
from .verdict.refinement import FIRST_STEP_BUDGET, Original

_SECONDS_PER_FUNCTION = 100.0
"""Without a time budget. It is meant only for a program that does not end."""


def _cannot_run(stage: Stage, function: str, reason: CannotRun) -> Diagnostic:
    place = f"after {stage}" if stage.is_pass else f"in {stage}"
    cause = stage.program.errors[0] if isinstance(stage.program, NoProgram) else None
    if isinstance(reason.__cause__, UnsupportedOp):
        cause = reason.__cause__.diagnostic
    message = f"@{function} cannot run {place}: {cause.message if cause else reason}"
    return Diagnostic("not-compared", message, cause and cause.position, function=function)


class Inquiry:
    """The comparison of the stages of one pipeline, of which the first is the original."""

    def __init__(self, stages: Sequence[Stage], options: Options) -> None:
        self._stages, self._options = list(stages), options
        self._takes_inputs = "main"
        self.result = Comparison(stages[0], stages[-1])

    def run(self) -> Comparison:
        """Find the first fault, or say how far all is well."""
        result, first = self.result, self._stages[0].program
        if isinstance(first, NoProgram):
            return self._without_program(self._stages[0], first)
        broken = self._first_broken()
        stages = self._stages[: self._stages.index(broken)] if broken else self._stages
        subjects = self._subjects(stages) if len(stages) > 1 else []
        options, start = self._options, time.monotonic()
        for number, subject in enumerate(subjects):
            seconds = _SECONDS_PER_FUNCTION
            if (budget := options.time_budget) is not None:
                # Each function gets its share of the time that is left, and no less than its due.
                left = budget - (time.monotonic() - start)
                seconds = max(left / (len(subjects) - number), budget / len(subjects))
            work = WORK / max(len(subjects) / 3, 1) ** 0.5
            effort = Effort(options.seed, options.trials, seconds, work, options.jobs)
            result.fault = self._examine(subject, stages, effort)
            if result.fault is not None:
                return result
        for scope in dict.fromkeys(subject.scope for subject in subjects):
            result.never_ran += scope.never_ran()
        if broken is not None and isinstance(broken.program, NoProgram):
            return self._without_program(broken, broken.program)
        return result

    def _first_broken(self) -> Stage | None:
        """The first stage that the pipeline failed to make."""
        self._options.say("running the pipeline")
        for at, stage in enumerate(self._stages):
            if (stage is self._stages[-1] or not stage.is_pass) and stage.is_broken:
                if isinstance(stage.program, NoProgram) and stage.program.is_of_command:
                    return self._stages[1]
                return first_bad(self._stages[: at + 1], lambda each: not each.is_broken)[-1]
        return None

    def _without_program(self, stage: Stage, why: NoProgram) -> Comparison:
        if why.kind == "malformed" or why.kind == "crashed":
            is_input = stage is self._stages[0] and not stage.is_pass
            self.result.fault = Fault(why.kind, [] if is_input else [stage], why.errors)
        elif why.kind == "refused":
            first = why.errors[0]
            who = "the command" if why.is_of_command else stage
            self.result.problems = [replace(first, message=f"{who} failed: {first.message}")]
        else:
            self.result.problems = list(why.errors)
        return self.result

    def _subjects(self, stages: Sequence[Stage]) -> list[Subject]:
        """The public functions of the first stage that has any, the shortest first."""
        entry = self._options.entry
        for stage in stages:
            if isinstance(stage.program, NoProgram):
                continue
            found = [
                (Subject(scope, op), op)
                for prefix, module in scopes_of(stage.program)
                if functions_of(module) and (scope := Scope(prefix, module, self._options))
                for op in functions_of(module).values()
            ]
            if not found:
                continue
            if entry is None:
                found = [pair for pair in found if is_public(pair[1])] or found
            elif not (named := [pair for pair in found if pair[0].title == entry]):
                choices = ", ".join(f"@{subject.title}" for subject, _ in found)
                raise ArgumentError(
                    f"there is no function @{entry} with a body; the module has {choices}"
                )
            else:
                found = named
            titles = [subject.title for subject, _ in found]
            if self._options.inputs and len(found) > 1 and "main" not in titles:
                raise ArgumentError(
                    f"cannot tell which function the inputs are for: @{', @'.join(titles)}"
                )
            self._takes_inputs = titles[0] if len(found) == 1 else "main"
            return [
                subject
                for subject, _ in sorted(found, key=lambda pair: sum(1 for _ in pair[1].walk()))
            ]
        self.result.problems.append(
            Diagnostic("no-function", f"{stages[0]} has no func.func with a body to compare")
        )
        return []

    def _examine(self, subject: Subject, stages: Sequence[Stage], effort: Effort) -> Fault | None:
        compared = Compared(subject.title)
        self.result.functions.append(compared)
        self._options.say(f"loading @{subject.title}")
        for stage in stages[:-1]:
            try:
                callee = subject.at(stage)
                break
            except CannotRun as reason:
                compared.problems = compared.problems or [_cannot_run(stage, subject.title, reason)]
        else:
            return None
        stages, compared.first = stages[stages.index(stage) :], stage
        tolerance = Tolerance(self._options.rtol, self._options.atol)
        original = Original(callee, tolerance, FIRST_STEP_BUDGET)
        # The last stage that can run, and each program that the user has named.
        for end in reversed(range(1, len(stages))):
            if compared.last is not None and stages[end].is_pass:
                continue
            try:
                tally, found = self._search(subject, original, subject.at(stages[end]), effort)
            except CannotRun as reason:
                problem = _cannot_run(stages[end], subject.title, reason)
                if end == len(stages) - 1:
                    compared.problems.append(problem)
                elif not stages[end].is_pass:
                    self.result.notes.append(problem.message)
                continue
            if found is not None:
                self.result.functions.remove(compared)
                return blame(subject, original, stages[: end + 1], *found, self._options)
            if compared.last is None:
                compared.last, compared.tally = stages[end], tally
            if (doubt := tally.doubt) is not None:
                stop = tally.unsettled_stop or (None if tally.compared else tally.first_stop)
                notes = (Note(f"on the first: {stop.message}", stop.position),) if stop else ()
                message = f"@{subject.title} {doubt}"
                code = (
                    "not-compared" if tally.compared or tally.ran_out_of_time else "no-valid-input"
                )
                compared.problems.append(
                    Diagnostic(code, message, function=subject.title, notes=notes)
                )
                break
        return None

    def _search(
        self, subject: Subject, original: Original, later: Callee, effort: Effort
    ) -> tuple[Tally, tuple[Input, Difference] | None]:
        def on_progress(tally: Tally) -> None:
            self._options.say(f"@{subject.title}: compared on {tally.compared} inputs")

        callee, given = original.callee, list[Input]()
        for each in self._options.inputs if subject.title == self._takes_inputs else ():
            given.append(as_input(each(callee) if callable(each) else each, callee))
        search = Search(original, later, replace(effort, on_progress=on_progress))
        found = search.try_given(given)
        if found is None and effort.trials != 0:
            found = search.try_generated(subject.inputs(callee, later))
        for number, dropped in search.dropped_given.items():
            cause = f": {dropped.cause.diagnostic.message}" if dropped.cause else ""
            self.result.notes.append(
                f"your input {number + 1} was dropped, since {dropped.reason}{cause}"
            )
        return search.tally, found
