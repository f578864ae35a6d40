"""Compares each function of a program with what the end of a pipeline has made of it.

Only on a difference are the stages between looked at. Where the end cannot run, the last stage that
can is compared, so that the report says how far all is well.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from ..diagnostics import Diagnostic, Note
from ..executor import ArgumentError, UnsupportedOp
from .backends.interface import Callee, CannotRun, Stopped, as_input, is_public
from .foreign.doubts import doubt_about
from .foreign.prepare import CannotPrepare, functions_left_out
from .functions import Options, Programs, Subject
from .inputs.limits import TooLarge
from .pipeline.bisecting import blame, first_bad
from .pipeline.stages import NoProgram, Stage
from .proof.attempt import attempt_proof, solved_inputs
from .report.comparison import Compared, Comparison
from .report.fault import Fault
from .report.undefined import cause_of_undefined_outputs
from .search.loop import WORK, Effort, Search, Tally
from .verdict.outcomes import Difference, Input, Outcome
from .verdict.refinement import FIRST_STEP_BUDGET, Original

_SECONDS_PER_FUNCTION = 100.0
"""Without a time budget. It is meant only for a program that does not end."""
_STEPS_FOR_EVENTS = 1 << 20


class NoSuchEntry(ArgumentError):
    """The program lacks the function that the user has named."""


def _cannot_run(stage: Stage, function: str, reason: CannotRun) -> Diagnostic:
    place = f"after {stage}" if stage.is_pass else f"in {stage}"
    cause = stage.program.errors[0] if isinstance(stage.program, NoProgram) else None
    if isinstance(reason.__cause__, UnsupportedOp):
        cause = reason.__cause__.diagnostic
    message = f"@{function} cannot run {place}: {cause.message if cause else reason}"
    if cause is None:
        return Diagnostic("not-compared", message, function=function)
    return Diagnostic("not-compared", message, cause.position, cause.op_name, function)


def _not_cleared(function: str, tally: Tally) -> Diagnostic:
    """The search's doubt, with the op that stopped a run."""
    stop = tally.unsettled_stop
    if stop is None and not tally.compared:
        stop = tally.first_stop
    notes: tuple[Note, ...] = ()
    if stop is not None:
        culprit = f"'{stop.op_name}': " if stop.op_name and stop.op_name not in stop.message else ""
        notes = (Note(f"on the first: {culprit}{stop.message}", stop.position), *stop.notes)
    code = "not-compared" if tally.compared or tally.ran_out_of_time else "no-valid-input"
    return Diagnostic(code, f"@{function} {tally.doubt}", function=function, notes=notes)


def _doubt(subject: Subject, original: Original, stage: Stage, input: Input) -> str | None:
    """Why the difference on this input may be due to what we made up for an unknown op."""
    programs = subject.scope.programs
    if not programs.original.opaque_names:
        return None
    outcomes: list[Outcome | None] = []
    for callee in (original.callee, subject.at(stage)):
        try:
            outcomes.append(callee.run(input, _STEPS_FOR_EVENTS))
        except Stopped:
            outcomes.append(None)
    return doubt_about(programs.original, programs.at(stage), outcomes, stage.knows_op)


def _cannot_tell(stage: Stage, function: str, doubt: str) -> Diagnostic:
    place = f"after {stage}" if stage.is_pass else f"in {stage}"
    return Diagnostic("not-compared", f"@{function} {place}: {doubt}", function=function)


class Inquiry:
    """The comparison of the stages of one pipeline, of which the first is the original."""

    def __init__(self, stages: Sequence[Stage], options: Options) -> None:
        self._stages = list(stages)
        self._options = options
        self._takes_inputs = "main"
        self.result = Comparison(stages[0], stages[-1])

    def run(self) -> Comparison:
        """Find the faults, or say how far all is well."""
        first = self._stages[0]
        if isinstance(first.program, NoProgram):
            self._note_missing_program(first, first.program)
            return self.result
        broken = self._first_broken()
        stages = self._stages[: self._stages.index(broken)] if broken else self._stages
        subjects = self._subjects(stages) if len(stages) > 1 else []
        errors = self._examine_all(subjects, stages)
        if broken is not None and isinstance(broken.program, NoProgram):
            self._note_missing_program(broken, broken.program)
        if errors and not self.result.faults:
            raise errors[0]
        if not self.result.faults:
            for scope in dict.fromkeys(subject.scope for subject in subjects):
                self.result.never_ran += scope.never_ran()
        return self.result

    def _examine_all(self, subjects: Sequence[Subject], stages: Sequence[Stage]) -> list[Exception]:
        """Gives the errors that it met, since one function's must not hide another's fault."""
        options = self._options
        start = time.monotonic()
        errors: list[Exception] = []
        work = WORK * options.effort / max(len(subjects) / 3, 1) ** 0.5
        for number, subject in enumerate(subjects):
            seconds = _SECONDS_PER_FUNCTION
            if (budget := options.time_budget) is not None:
                # Each function gets its share of the time that is left, and no less than its due.
                left = budget - (time.monotonic() - start)
                seconds = max(left / (len(subjects) - number), budget / len(subjects))
            effort = Effort(options.seed, options.trials, seconds, work, options.jobs)
            try:
                outcome = self._examine(subject, stages, effort)
            except ArgumentError:
                raise
            except Exception as error:
                errors.append(error)
                message = f"@{subject.title} was not compared: {type(error).__name__}: {error}"
                self.result.problems.append(Diagnostic("internal", message.partition("\n")[0]))
                continue
            if isinstance(outcome, Fault):
                self.result.faults.append(outcome)
            else:
                self.result.functions.append(outcome)
        return errors

    def _first_broken(self) -> Stage | None:
        """The first stage that the pipeline failed to make."""
        self._options.say("running the pipeline")
        for at, stage in enumerate(self._stages):
            is_named = stage is self._stages[-1] or not stage.is_pass
            if is_named and stage.is_broken:
                if isinstance(stage.program, NoProgram) and stage.program.is_of_command:
                    # No shorter pipeline would fare better.
                    del self._stages[1:at]
                    return stage
                return first_bad(self._stages[: at + 1], lambda each: not each.is_broken)[-1]
        return None

    def _note_missing_program(self, stage: Stage, why: NoProgram) -> None:
        if why.kind == "malformed" or why.kind == "crashed":
            is_input = stage is self._stages[0] and not stage.is_pass
            self.result.faults.append(Fault(why.kind, [] if is_input else [stage], why.errors))
        elif why.kind == "refused":
            first = why.errors[0]
            who = "the command" if why.is_of_command else stage
            self.result.problems.append(replace(first, message=f"{who} failed: {first.message}"))
        else:
            self.result.problems += why.errors

    def _subjects(self, stages: Sequence[Stage]) -> list[Subject]:
        """The public functions of the first stage that has any, the shortest first."""
        left_out: dict[str, Diagnostic] = {}
        for stage in stages:
            if isinstance(stage.program, NoProgram):
                continue
            try:
                programs = Programs(stage.program, self._options)
            except CannotPrepare as reason:
                self.result.problems.append(Diagnostic("not-compared", f"{stage}: {reason}"))
                return []
            self.result.opaque = programs.original.opaque_names
            left_out |= functions_left_out(programs.original.module)
            if subjects := programs.subjects():
                # A function that a later stage has in a callable form is examined like any other.
                for subject in subjects:
                    left_out.pop(subject.name, None)
                if self._options.entry is None:
                    self.result.problems += left_out.values()
                chosen = self._chosen(subjects)
                return sorted(chosen, key=lambda subject: sum(1 for _ in subject.op.walk()))
        nothing = Diagnostic("no-function", f"{stages[0]} has no function with a body to compare")
        self.result.problems += left_out.values() or [nothing]
        return []

    def _chosen(self, subjects: list[Subject]) -> list[Subject]:
        entry = self._options.entry
        if entry is None:
            chosen = [each for each in subjects if is_public(each.op)] or subjects
        else:
            chosen = [each for each in subjects if each.title == entry]
        if not chosen:
            choices = ", ".join(f"@{each.title}" for each in subjects)
            raise NoSuchEntry(
                f"there is no function @{entry} with a body; the module has {choices}"
            )
        titles = [each.title for each in chosen]
        if len(titles) == 1:
            self._takes_inputs = titles[0]
        elif self._options.inputs and "main" not in titles:
            raise ArgumentError(
                f"cannot tell which function the inputs are for: @{', @'.join(titles)}"
            )
        return chosen

    def _examine(
        self, subject: Subject, stages: Sequence[Stage], effort: Effort
    ) -> Fault | Compared:
        compared = Compared(subject.title)
        self._options.say(f"loading @{subject.title}")
        for stage in stages[:-1]:
            try:
                callee = subject.at(stage)
                break
            except CannotRun as reason:
                if not compared.problems:
                    compared.problems.append(_cannot_run(stage, subject.title, reason))
        else:
            return compared
        compared.first = stage
        stages = stages[stages.index(stage) :]
        original = Original(callee, self._options.tolerance, FIRST_STEP_BUDGET)

        # The last stage that can run, and each program that the user has named.
        for end in reversed(range(1, len(stages))):
            if compared.last is not None and stages[end].is_pass:
                continue
            try:
                tally, found = self._search(subject, original, subject.at(stages[end]), effort)
            except TooLarge as reason:
                # So is every other stage.
                message = f"@{subject.title} is too large: {reason}"
                compared.problems.append(Diagnostic("too-large", message, function=subject.title))
                break
            except CannotRun as reason:
                problem = _cannot_run(stages[end], subject.title, reason)
                if end == len(stages) - 1:
                    compared.problems.append(problem)
                elif not stages[end].is_pass:
                    self.result.notes.append(problem.message)
                continue
            if found is not None:
                if (doubt := _doubt(subject, original, stages[end], found[0])) is None:
                    return blame(subject, original, stages[: end + 1], *found, self._options)
                if not compared.problems:
                    compared.problems.append(_cannot_tell(stages[end], subject.title, doubt))
                continue
            if compared.last is None:
                compared.last, compared.tally = stages[end], tally
            elif compared.tally.is_proved and not tally.is_proved:
                compared.tally = tally
            compared.proved = compared.tally.is_proved
            if self._options.prove and tally.obstacle is not None:
                compared.problems.append(tally.obstacle)
            if tally.doubt is not None:
                compared.problems.append(_not_cleared(subject.title, tally))
                break
        if 0 < compared.tally.compared == compared.tally.all_undefined:
            compared.undefined_by = cause_of_undefined_outputs(subject, callee, self._options)
        return compared

    def _search(
        self, subject: Subject, original: Original, later: Callee, effort: Effort
    ) -> tuple[Tally, tuple[Input, Difference] | None]:
        def on_progress(tally: Tally) -> None:
            self._options.say(f"@{subject.title}: tested on {tally.compared} inputs")

        callee = original.callee
        given: list[Input] = []
        if subject.title == self._takes_inputs:
            for each in self._options.inputs:
                given.append(as_input(each(callee) if callable(each) else each, callee))
        search = Search(original, later, replace(effort, on_progress=on_progress))
        found = search.try_given(given)
        if found is None:
            found = self._prove_or_test(subject, original, later, search)
        for number, dropped in search.dropped_given.items():
            cause = f": {dropped.cause.diagnostic.message}" if dropped.cause else ""
            self.result.notes.append(
                f"your input {number + 1} was dropped, since {dropped.reason}{cause}"
            )
        return search.tally, found

    def _prove_or_test(
        self, subject: Subject, original: Original, later: Callee, search: Search
    ) -> tuple[Input, Difference] | None:
        options, tally = self._options, search.tally
        if options.trials is not None and not options.prove:
            if options.trials == 0:
                return None
            # Who names a number of trials gets those, and still no "ok" that a solver can refute.
            found = search.try_generated(subject.inputs(original.callee, later))
            if found is not None or tally.ran_out_of_time or not options.refutes:
                return found
            return attempt_proof(subject, original, later, options).found

        options.say(f"proving @{subject.title}")
        attempt = attempt_proof(subject, original, later, options)
        tally.obstacle = attempt.obstacle
        if attempt.obstacle is None:
            # The executor has confirmed the proof on one input.
            tally.is_proved, tally.compared = True, tally.compared + 1
            tally.left_out += attempt.left_out
            return None
        if options.trials == 0 or (attempt.found is not None and attempt.found[1].is_plain):
            return attempt.found
        found = search.try_generated(subject.inputs(original.callee, later)) or attempt.found
        if found is not None or tally.is_exhaustive or tally.ran_out_of_time:
            return found
        return search.try_solved(solved_inputs(original.callee, later, options.seed))
