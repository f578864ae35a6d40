"""Tries input after input on two functions, until one shows a difference or enough have not.

How many are enough follows from an estimate of work, not from the clock, so a run is repeatable.
A search that the clock cuts short clears nothing: a faster machine might have found a fault.
Inputs are tried in rounds. Those of one round do not depend on each other, so several processes can
share them, and the verdict does not depend on how many there are.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing import get_all_start_methods

import numpy as np

from ...diagnostics import Diagnostic
from ..backends.interface import Callee
from ..inputs.generator import Inputs
from ..inputs.limits import require_modest_size
from ..verdict.excuses import FASTMATH, MAY_OVERFLOW
from ..verdict.outcomes import Difference, Input
from ..verdict.refinement import (
    FIRST_STEP_BUDGET,
    NEW_LIMIT,
    TOO_LONG,
    TOO_SLOW,
    UNDEFINED,
    UNSETTLED,
    Agreement,
    Dropped,
    Original,
)
from .growth import sweep_all_sizes
from .sweeps import sweep_counts, sweep_sizes
from .trials import OUT_OF_TIME, WORK_OF_A_DRAW, Trial, TrialRequest, Trials, key_of

WORK = 2e6
"""For one function: about two seconds."""
_WORTH_A_PROCESS = 2e5
_FEWEST_COMPARED = 8
_PATIENCE = 4
"""The search takes this many times as long while it finds new code, or no valid input."""
_REDRAWS = 2
_INPUTS_BEFORE_THE_CONTRACT = 5
_MOST_KEPT = 32
_LONGEST_ROUND = 32
_FIRST_ELEMENTS, _MOST_ELEMENTS = 1 << 12, 1 << 16
_STEPS_FOR_LARGER_INPUTS, _STEPS_FOR_NEW_CODE, _MOST_STEPS = 1 << 16, 1 << 20, 1 << 29
_STEPS_FOR_GIVEN_INPUTS = 1 << 33
_MOST_WORK = 16 * WORK
"""Here the search ends, however few inputs it has compared."""
_INPUTS_FOR_A_PLAINER_DIFFERENCE = 32


@dataclass
class Tally:
    """What came of the inputs of one function."""

    compared: int = 0
    rounded: int = 0
    """Of those compared, the inputs on which floats differ by rounding."""
    all_undefined: int = 0
    """Of those compared, the inputs on which the original defines no element."""
    blurred: int = 0
    """Of those compared, the inputs on which rounding may explain a gross difference."""
    empty: int = 0
    """Of those compared, the inputs with a size of 0."""
    dropped: Counter[str] = field(default_factory=Counter[str])
    """The inputs that prove nothing, by the reason."""
    first_stop: Diagnostic | None = None
    """What stopped a run on the first of them."""
    unsettled_stop: Diagnostic | None = None
    """What stopped the first run that would have told whether the programs differ."""
    tried: int = 0
    """The generated inputs, repeated ones included."""
    is_exhaustive: bool = False
    ran_out_of_time: bool = False
    is_proved: bool = False
    obstacle: Diagnostic | None = None
    """What stood in the way of a proof, if one was tried."""
    left_out: list[str] = field(default_factory=list[str])
    """What was not tried, each as a sentence for the report."""

    @property
    def doubt(self) -> str | None:
        """Why these inputs do not clear the function, though none shows a fault."""
        if self.ran_out_of_time:
            return "was not cleared before the time budget ran out: give it more, or fewer trials"
        if not self.compared:
            return "was compared on no input"
        if self.empty == self.compared and self.dropped[UNDEFINED] >= _FEWEST_COMPARED:
            return "was compared only on inputs with a size of 0: it is undefined on all others"
        if self.dropped[NEW_LIMIT] > self.compared:
            return "passes a limit on most inputs, and did not before"
        if self.dropped[UNSETTLED]:
            return "may differ on an input, but a run that would tell did not end"
        if self.dropped[MAY_OVERFLOW] + self.dropped[FASTMATH] > 2 * self.compared:
            return "differs on most inputs, where overflow or fastmath may be the cause"
        if 3 * self.blurred > self.compared:
            return "differs widely on many inputs, where a long sum's rounding may be the cause"
        return None

    def count(self, verdict: Agreement | Dropped) -> None:
        """Add one input."""
        if isinstance(verdict, Dropped):
            self.dropped[verdict.reason] += 1
            stop = verdict.cause and verdict.cause.diagnostic
            self.first_stop = self.first_stop or stop
            if verdict.reason == UNSETTLED:
                self.unsettled_stop = self.unsettled_stop or stop
        else:
            self.compared += 1
            self.rounded += not verdict.is_exact
            self.blurred += verdict.is_blurred
            self.all_undefined += verdict.is_all_undefined


@dataclass(frozen=True)
class Effort:
    """How long to search."""

    seed: int = 0
    trials: int | None = None
    seconds: float = float("inf")
    work: float = WORK
    jobs: int = 1
    on_progress: Callable[[Tally], object] | None = None


def _has_size_zero(input: Input) -> bool:
    return not all(each.size for each in input.arguments)


class Search:
    """The search for an input on which `later` does not refine `original`."""

    def __init__(self, original: Original, later: Callee, effort: Effort) -> None:
        self.tally = Tally()
        self.dropped_given: dict[int, Dropped] = {}
        """Those of the user's inputs that prove nothing, by their number."""
        self._deadline = time.monotonic() + effort.seconds
        self._trials, self._effort = Trials(original, later, self._deadline), effort
        self._seen: set[bytes] = set()
        self._kept: list[Input] = []
        self._most_elements: int | None = None
        self._max_steps = FIRST_STEP_BUDGET
        self._work = 0.0
        self._last_discovery = 0
        self._has_loops = False
        self._met_a_limit = False
        self._original = original
        self._subtle: tuple[Input, Difference] | None = None
        """The first difference, if that was not plain. A later one may say more to its reader."""
        self._last_input = sys.maxsize

    def try_given(self, given: Sequence[Input]) -> tuple[Input, Difference] | None:
        """The first of the user's inputs that shows a difference."""
        for number, input in enumerate(given):
            trial = self._trials.run(TrialRequest(input, _STEPS_FOR_GIVEN_INPUTS))
            if isinstance(trial.verdict, Difference):
                return input, trial.verdict
            if isinstance(trial.verdict, Dropped):
                self.dropped_given[number] = trial.verdict
            self._count(trial)
        return None

    def try_solved(self, solved: Iterable[Input]) -> tuple[Input, Difference] | None:
        """The first of a solver's inputs that shows a difference."""
        for input in solved:
            trial = self._trials.run(TrialRequest(input, self._max_steps))
            if isinstance(trial.verdict, Difference):
                return input, trial.verdict
            # Such an input is extreme, so it is no wonder if it is dropped. But one on which the
            # programs may differ must not be forgotten.
            is_unsettled = isinstance(trial.verdict, Dropped) and trial.verdict.reason == UNSETTLED
            if isinstance(trial.verdict, Agreement) or is_unsettled:
                self._count(trial)
            if time.monotonic() > self._deadline:
                break
        return None

    def try_generated(self, inputs: Inputs) -> tuple[Input, Difference] | None:
        """The first generated input that shows a difference. Raises `CannotRun`."""
        require_modest_size(self._original.callee)
        self.tally.left_out += inputs.left_out
        if found := self._try_drawn(inputs) or self._subtle:
            return found
        if self._effort.trials is None and self._is_too_slow():
            self.tally.left_out.append("no more inputs were tried, since each takes so long")
            return None
        # Who asks for just a few inputs gets no more.
        if self.tally.ran_out_of_time or not (self._effort.trials is None or self._is_enough()):
            return None
        for trial in self._sweeps(inputs):
            if isinstance(trial.verdict, Difference):
                return trial.input, trial.verdict
            self._count(trial)
            if self.tally.ran_out_of_time:
                break
        return None

    def _sweeps(self, inputs: Inputs) -> Iterator[Trial]:
        filled = [each for each in self._kept if not _has_size_zero(each)]
        if not filled or not self.tally.tried:
            return
        valid = max(filled, key=lambda each: (len(inputs.sizes_of(each)), -each.elements))
        work, typical_work = self._effort.work / 2, self._work / self.tally.tried
        yield from sweep_sizes(self._trials, inputs, valid, self._max_steps, work, typical_work)
        yield from sweep_all_sizes(self._trials, inputs, valid, self._effort.work)
        if self._has_loops and inputs.total is None:
            yield from sweep_counts(self._trials, inputs, valid, work)

    def _is_final(self, trial: Trial, difference: Difference) -> bool:
        """After a difference that is not plain, the search goes on a little."""
        if not difference.is_plain and self._subtle is None:
            self._subtle = trial.input, difference
            self._last_input = self.tally.tried + _INPUTS_FOR_A_PLAINER_DIFFERENCE
        return difference.is_plain

    def _try_drawn(self, inputs: Inputs) -> tuple[Input, Difference] | None:
        self._trials.inputs, tally, effort = inputs, self.tally, self._effort
        limits = [each for each in (effort.trials, inputs.total) if each is not None]
        may_fork = effort.jobs > 1 and "fork" in get_all_start_methods()
        workers, length, invalid = None, 2, 0
        with ExitStack() as cleanup:
            while (end := min([tally.tried + length, self._last_input, *limits])) > tally.tried:
                if effort.trials is None and self._is_enough():
                    return None
                if time.monotonic() > self._deadline:
                    tally.ran_out_of_time = True
                    return None
                first, start = tally.tried, self._work
                tasks = self._tasks(inputs, range(first, end))
                too_long: list[Trial] = []
                for trial in (
                    self._trials.run_in(workers, tasks) if workers else map(self._trials.run, tasks)
                ):
                    tally.tried += 1
                    self._work += trial.work + WORK_OF_A_DRAW + inputs.work_of_a_draw
                    verdict = trial.verdict
                    if isinstance(verdict, Difference) and self._is_final(trial, verdict):
                        return trial.input, verdict
                    self._count(trial)
                    if tally.ran_out_of_time:
                        return None
                    invalid += trial.was_invalid
                    if isinstance(trial.verdict, Dropped) and trial.verdict.reason == TOO_LONG:
                        too_long.append(trial)
                # While repairs do the job, a short search is spared the cost of the contract.
                needs_repairs = 2 * invalid > tally.tried > _INPUTS_BEFORE_THE_CONTRACT
                if needs_repairs or 4 * tally.dropped[UNDEFINED] > tally.tried:
                    inputs.use_contract()
                spent = self._work - start
                if may_fork and workers is None and spent > _WORTH_A_PROCESS:
                    workers = cleanup.enter_context(self._trials.workers(effort.jobs))
                length = (
                    min(2 * length, _LONGEST_ROUND)
                    if spent < effort.work / 8
                    else max(length // 2, 2)
                )
                if self._needs_more_steps(too_long):
                    # The same inputs again, with room to end.
                    self._max_steps, length = 16 * self._max_steps, 1
                    self._seen -= {key_of(each.input) for each in too_long}
                    tally.dropped -= Counter({TOO_LONG: len(too_long)})
                    tally.tried = first
                if effort.on_progress is not None:
                    effort.on_progress(tally)
        tally.is_exhaustive = tally.tried == inputs.total and not (
            tally.dropped.keys() - {UNDEFINED}
        )
        return None

    def _tasks(self, inputs: Inputs, numbers: range) -> Iterator[TrialRequest]:
        kept, seen, max_steps = tuple(self._kept), frozenset(self._seen), self._max_steps
        most = self._most_elements or _FIRST_ELEMENTS
        for number in numbers:
            random = np.random.default_rng([self._effort.seed, number])
            input = inputs.draw(number, random, kept, most)
            for _ in range(_REDRAWS):
                if key_of(input) in seen:
                    input = inputs.draw(number, random, kept, most)
            yield TrialRequest(input, max_steps, random, most, seen)

    def _needs_more_steps(self, too_long: Sequence[Trial]) -> bool:
        """Whether the budget keeps every input from being compared, or some code."""
        if not too_long or self._max_steps >= _MOST_STEPS or self._work > _MOST_WORK:
            return False
        has_new_code = any(map(self._has_new_code, too_long))
        return not self.tally.compared or (has_new_code and self._max_steps < _STEPS_FOR_NEW_CODE)

    def _has_new_code(self, trial: Trial) -> bool:
        pairs = zip(self._trials.coverages, trial.entered, strict=True)
        return any(not entered <= coverage.compared for coverage, entered in pairs)

    def _is_too_slow(self) -> bool:
        """Whether the inputs so far have cost all that we spend, or even the first did not end."""
        tally = self.tally
        never_ends = self._max_steps >= _MOST_STEPS and tally.dropped[TOO_LONG] > 0
        return self._work > _MOST_WORK or (not tally.compared and (never_ends or self._met_a_limit))

    def _is_enough(self) -> bool:
        tally, spent = self.tally, self._work / self._effort.work
        if self._is_too_slow():
            return True
        if spent < 1 or (tally.compared < _FEWEST_COMPARED and tally.tried < 8 * _FEWEST_COMPARED):
            return False
        if not tally.compared or 2 * self._last_discovery > tally.tried:
            return spent >= _PATIENCE
        return spent >= 2 or not self._trials.has_missed_code()

    def _count(self, trial: Trial) -> None:
        verdict, key = trial.verdict, key_of(trial.input)
        if isinstance(verdict, Dropped) and verdict.reason == OUT_OF_TIME:
            self.tally.ran_out_of_time = True
            return
        if not isinstance(verdict, Agreement | Dropped) or key in self._seen:
            return
        self._seen.add(key)
        self.tally.count(verdict)
        if isinstance(verdict, Dropped):
            self._met_a_limit |= verdict.reason == TOO_SLOW
            return
        self._has_loops |= trial.steps > 0
        self.tally.empty += _has_size_zero(trial.input)
        if is_new := self._has_new_code(trial):
            self._last_discovery = self.tally.tried
        for coverage, entered in zip(self._trials.coverages, trial.entered, strict=True):
            coverage.compared |= entered
        if (is_new or len(self._kept) < 4) and len(self._kept) < _MOST_KEPT:
            self._kept.append(trial.input)
        # One input may take a fraction of all the work, and be some times the largest so far.
        growth = min(max(self._effort.work / 4 / max(trial.work, 1), 1), 64)
        allowed = min(int(max(trial.input.elements, 1) * growth), _MOST_ELEMENTS)
        self._most_elements = max(allowed, self._most_elements or 0)
        self._max_steps = max(self._max_steps, min(16 * trial.steps, _STEPS_FOR_LARGER_INPUTS))
