"""Compares the ends of a pipeline, and on a difference bisects its passes.

Every stage is held against the original, on the one input that showed the difference. Refinement is
transitive, so the first stage that does not refine the original does not refine the one before it.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from ..diagnostics import Diagnostic, Note
from ..dialects.types import element_type_of, shape_of, width_of
from ..executor import ArgumentError, UnsupportedOp
from ..executor.c_library import is_in_c_library
from ..executor.runtime.limits import LimitReached
from ..executor.runtime.printing import RUNNER_FUNCTIONS
from .divergence import divergence
from .elements import Constants
from .excerpts import diff
from .externals import UnknownFunctions
from .inputs import Inputs
from .outcomes import Difference, Input, Tolerance
from .refinement import FIRST_STEP_BUDGET, Agreement, Dropped, Original
from .report import Compared, Comparison, Fault
from .running import (
    Callee,
    CannotRun,
    Loaded,
    LoadedFunction,
    Runner,
    RunOptions,
    as_input,
    functions_of,
    is_public,
    options_for,
    signature_of,
)
from .search import WORK, Effort, Search, Tally
from .shrinking import shrink
from .signatures import has_free_strides
from .stages import NoProgram, Stage
from .trials import limited_to

SANITIZERS = ("uninitialized", "poison", "race")
"""A leak changes no result, and a NaN is a value like any other."""
DEFAULT_TIME_BUDGET = 60.0

_SHRINKING_RUNS = 2000
_STEPS_WHEN_REDUCING = 1 << 20

Arguments = Sequence[Any] | Callable[[Callee], Sequence[Any]]


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to compare. docs/compare.md describes each field."""

    entry: str | None = None
    inputs: Sequence[Arguments] = ()
    seed: int = 0
    trials: int | None = None
    time_budget: float = DEFAULT_TIME_BUDGET
    rtol: float = 0.0
    atol: float = 0.0
    skip: Collection[str] = ()
    externals: Mapping[str, Callable[..., Any]] = field(default_factory=lambda: {})
    runner: Runner | None = None
    jobs: int = 1
    on_progress: Callable[[str], object] | None = None


def scopes_of(module: ModuleOp, prefix: str = "") -> Iterator[tuple[str, ModuleOp]]:
    """The module and those nested in it, each with the prefix of its functions' names."""
    yield prefix, module
    for number, op in enumerate(op for op in module.ops if isinstance(op, ModuleOp)):
        yield from scopes_of(op, f"{prefix}{op.sym_name.data if op.sym_name else number}::")


class Subject:
    """One function through the stages of a pipeline."""

    def __init__(self, scope: "Scope", op: func.FuncOp) -> None:
        """`op` is the function in the first stage that has it."""
        self.scope, self.op, self.name = scope, op, op.sym_name.data
        self.title = scope.prefix + self.name

    def at(self, stage: Stage) -> Callee:
        """Raises `CannotRun`."""
        return self.scope.loaded(stage).function(self.name, signature_of(self.op))

    def inputs(self, original: Callee, later: Callee) -> Inputs:
        """The generator of its inputs."""
        loaded = [each for each in (original, later) if isinstance(each, LoadedFunction)]
        types = original.signature.arguments
        has_choices = any(
            width_of(element_type_of(type)) or min(shape_of(type) or (0,)) < 0 for type in types
        )
        contract = None
        if has_choices and isinstance(original, LoadedFunction):
            contract = original.contract()
        constants = Constants.of(*(each.module for each in loaded))
        return Inputs(types, constants, contract, bool(self.scope.options.unknown))


class Scope:
    """One module through the stages, which share its unknown externals and its globals."""

    def __init__(self, prefix: str, original: ModuleOp, options: Options) -> None:
        self.prefix, self._loaded = prefix, dict[Stage, Loaded]()
        supplied = {*RUNNER_FUNCTIONS, *options.externals}
        unknown = UnknownFunctions(
            original, lambda op: op.sym_name.data in supplied or is_in_c_library(op)
        )
        run_options = RunOptions(
            skip={*options.skip, "empty-slice"},
            sanitize=SANITIZERS,
            limits_memory=not options.inputs,
            externals=options.externals,
            unknown=unknown,
            runner=options.runner,
        )
        self.options = options_for(original, run_options)

    def loaded(self, stage: Stage) -> Loaded:
        """Raises `CannotRun`."""
        if stage not in self._loaded:
            if isinstance(stage.program, NoProgram):
                raise CannotRun(stage.program.errors[0].message)
            if (module := dict(scopes_of(stage.program)).get(self.prefix)) is None:
                raise CannotRun(f"the module @{self.prefix[:-2]} is gone")
            self._loaded[stage] = Loaded(module, self.options)
        return self._loaded[stage]

    def never_ran(self) -> list[Diagnostic]:
        """In each stage that was compared."""
        return [missed for each in self._loaded.values() for missed in each.coverage.never_ran()]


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


def _is_broken(stage: Stage) -> bool:
    return isinstance(stage.program, NoProgram) and stage.program.kind != "unreadable"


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
        self._deadline = time.monotonic() + options.time_budget
        self.result = Comparison(stages[0], stages[-1])

    def _say(self, activity: str) -> None:
        if self._options.on_progress is not None:
            self._options.on_progress(activity)

    def run(self) -> Comparison:
        """Find the first fault, or say how far all is well."""
        result, first = self.result, self._stages[0].program
        if isinstance(first, NoProgram):
            return self._without_program(self._stages[0], first)
        broken = self._first_broken()
        stages = self._stages[: self._stages.index(broken)] if broken else self._stages
        subjects = self._subjects(stages) if len(stages) > 1 else []
        for number, subject in enumerate(subjects):
            # Each function gets its share of the time that is left, and no less than its due.
            share = max(self._deadline - time.monotonic(), 0) / (len(subjects) - number)
            deadline = time.monotonic() + max(share, self._options.time_budget / len(subjects))
            work = WORK / max(len(subjects) / 3, 1) ** 0.5
            effort = Effort(
                self._options.seed, self._options.trials, deadline, work, self._options.jobs
            )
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
        self._say("running the pipeline")
        for at, stage in enumerate(self._stages):
            if (stage is self._stages[-1] or not stage.is_pass) and _is_broken(stage):
                return first_bad(self._stages[: at + 1], lambda each: not _is_broken(each))[-1]
        return None

    def _without_program(self, stage: Stage, why: NoProgram) -> Comparison:
        if why.kind == "malformed" or why.kind == "crashed":
            is_input = stage is self._stages[0] and not stage.is_pass
            self.result.fault = Fault(why.kind, [] if is_input else [stage], why.errors)
        elif why.kind == "refused":
            first = why.errors[0]
            self.result.problems = [replace(first, message=f"{stage} failed: {first.message}")]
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
                for subject, op in sorted(found, key=lambda pair: sum(1 for _ in pair[1].walk()))
            ]
        self.result.problems.append(
            Diagnostic("no-function", f"{stages[0]} has no func.func with a body to compare")
        )
        return []

    def _examine(self, subject: Subject, stages: Sequence[Stage], effort: Effort) -> Fault | None:
        compared = Compared(subject.title)
        self.result.functions.append(compared)
        self._say(f"loading @{subject.title}")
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
                return self._blame(subject, original, stages[: end + 1], found, tally)
            if compared.last is None:
                compared.last, compared.tally = stages[end], tally
            if not tally.compared:
                stop = tally.first_stop
                notes = (Note(f"on the first: {stop.message}", stop.position),) if stop else ()
                message = f"@{subject.title} was compared on no input"
                compared.problems.append(
                    Diagnostic("no-valid-input", message, function=subject.title, notes=notes)
                )
                break
        return None

    def _search(
        self, subject: Subject, original: Original, later: Callee, effort: Effort
    ) -> tuple[Tally, tuple[Input, Difference] | None]:
        def on_progress(tally: Tally) -> None:
            self._say(f"@{subject.title}: compared on {tally.compared} inputs")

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

    def _blame(
        self,
        subject: Subject,
        original: Original,
        stages: Sequence[Stage],
        found: tuple[Input, Difference],
        tally: Tally,
    ) -> Fault:
        input, difference = found
        differences = {stages[-1]: difference}

        def judge(stage: Stage, input: Input) -> bool | None:
            if _is_broken(stage):
                return False
            try:
                verdict = original.judge(subject.at(stage), input)
            except CannotRun:
                return None
            if isinstance(verdict, Difference):
                differences[stage] = verdict
            return None if isinstance(verdict, Dropped) else isinstance(verdict, Agreement)

        self._say("bisecting the passes")
        suspects = first_bad(stages, partial(judge, input=input))
        guilty, sound = suspects[-1], stages[stages.index(suspects[0]) - 1]
        if isinstance(why := guilty.program, NoProgram):
            return Fault("crashed" if why.kind == "crashed" else "malformed", [guilty], why.errors)
        before, after = subject.at(sound), subject.at(guilty)
        difference = differences[guilty]

        def fails(candidate: Input) -> bool:
            nonlocal input, difference
            # The input must show the fault at the end too, or it would not repeat the report.
            if any(
                judge(stage, candidate) is not False
                for stage in dict.fromkeys((guilty, stages[-1]))
            ):
                return False
            if sound is not stages[0] and not judge(sound, candidate):
                return False
            input, difference = candidate, differences[guilty]
            return True

        self._say("shrinking the input")
        runs, limit = count(), original.work + after.work + WORK
        with suppress(LimitReached), limited_to(time.monotonic() + self._options.time_budget):
            shrink(
                input,
                original.callee.signature.arguments,
                fails,
                lambda: next(runs) < _SHRINKING_RUNS and original.work + after.work < limit,
            )
        old, new = (
            functions_of(subject.scope.loaded(stage).module).get(subject.name)
            for stage in (sound, guilty)
        )
        changes = diff(old, new) if old and new else ""
        return Fault(
            "miscompiled",
            suspects,
            [difference.failure] if difference.failure else [],
            subject.title,
            input,
            [
                f"%{each.name_hint}" if each.name_hint not in (None, "arg") else f"%arg{each.index}"
                for each in subject.op.args
            ],
            difference,
            divergence(original, before, after, input, difference),
            changes or diff(*(subject.scope.loaded(stage).module for stage in (sound, guilty))),
            input.variant % 2 == 1
            and any(map(has_free_strides, original.callee.signature.arguments)),
            tally.tried or None,
        )


def still_shows(stages: Sequence[Stage], input: Input | None, options: Options) -> Input | None:
    """An input that shows the same fault in another program: the given one, or a generated one.

    `stages` are the original, the last sound stage, the guilty one and the end of the pipeline.
    """
    first, sound, guilty, last = stages
    if isinstance(first.program, NoProgram) or options.entry is None:
        return None
    prefix, _, name = options.entry.rpartition("::")
    prefix += "::" if prefix else ""
    module = dict(scopes_of(first.program))[prefix]
    subject = Subject(Scope(prefix, module, options), functions_of(module)[name])
    try:
        with limited_to(time.monotonic() + options.time_budget):
            callee = subject.at(first)
            original = Original(callee, Tolerance(options.rtol, options.atol), _STEPS_WHEN_REDUCING)
            # An edit that leaves the original undefined is refused without a run of the tool.
            if input is not None and isinstance(original.run(input), Dropped):
                return None
            after = subject.at(guilty)
            if input is None or not isinstance(original.judge(after, input), Difference):
                search = Search(original, after, Effort(options.seed, work=WORK / 16))
                if (found := search.try_generated(subject.inputs(callee, after))) is None:
                    return None
                input = found[0]
            if sound is not first and not isinstance(
                original.judge(subject.at(sound), input), Agreement
            ):
                return None
            # The end of a pipeline may be past what we can run.
            with suppress(CannotRun):
                if not isinstance(original.judge(subject.at(last), input), Difference):
                    return None
    except (CannotRun, LimitReached):
        return None
    return input
