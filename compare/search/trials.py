"""One input tried on two functions, in this process or in a forked one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b

import numpy as np

from ...executor.runtime.limits import LimitReached, limited_to
from ...frontend.workers import Workers
from ..backends.executor import LoadedFunction
from ..backends.interface import Callee
from ..inputs.generator import Inputs
from ..verdict.outcomes import Difference, Input, Outcome
from ..verdict.refinement import UNDEFINED, UNSETTLED, Dropped, Original, Verdict

OUT_OF_TIME = "the time budget ran out"
WORK_OF_A_DRAW = 2e3
"""So a function that costs nothing gets about a thousand inputs."""
_REPAIRS = 6


@dataclass(frozen=True)
class TrialRequest:
    """An input to try."""

    input: Input
    max_steps: int
    random: np.random.Generator | None = None
    """For repairs of the input. The user's own is not repaired."""
    most_elements: int = 0
    seen: frozenset[bytes] = frozenset()
    """The keys of the inputs that need not be tried again."""


@dataclass(frozen=True)
class Trial:
    """What came of a task."""

    input: Input
    verdict: Verdict | None
    """None if the input was tried before."""
    work: float
    steps: int
    """Of the original."""
    entered: tuple[frozenset[int], ...]
    """The blocks that ran, for each of `Trials.coverages`."""
    was_invalid: bool
    """Whether the original was undefined on the input as it was drawn."""


def key_of(input: Input) -> bytes:
    """The same for inputs that are the same to the bit."""
    digest = blake2b(repr([input.variant, *(each.shape for each in input.arguments)]).encode())
    for each in input.arguments:
        digest.update(repr(each).encode() if each.dtype == object else each.tobytes())
    return digest.digest()[:12]


class Trials:
    """Tries inputs on one pair of functions."""

    def __init__(self, original: Original, later: Callee, deadline: float) -> None:
        self._original, self._later, self._deadline = original, later, deadline
        self._ours = [each for each in (original.callee, later) if isinstance(each, LoadedFunction)]
        self.coverages = [each.loaded.coverage for each in self._ours]
        self.inputs: Inputs | None = None
        """What repairs an input."""

    def has_missed_code(self) -> bool:
        """Whether either function has a block that no compared input has reached."""
        return any(each.loaded.coverage.has_missed(each.ops) for each in self._ours)

    def run(self, task: TrialRequest) -> Trial:
        """Repair the input while the original is undefined on it, and then compare."""
        original, input, steps = self._original, task.input, 0
        original.max_steps = task.max_steps
        start = original.work + self._later.work
        verdict: Verdict | None = None
        try:
            with limited_to(self._deadline):
                input, outcome = self._made_valid(task)
                if isinstance(outcome, Outcome):
                    verdict, steps = original.judge(self._later, input, outcome), outcome.steps
                else:
                    verdict = outcome
        except LimitReached:
            verdict = Dropped(OUT_OF_TIME)
        if (
            isinstance(verdict, Dropped)
            and verdict.reason != UNSETTLED
            and (stop := verdict.cause)
            and stop.diagnostic.code == "timeout"
        ):
            verdict = Dropped(OUT_OF_TIME, stop)
        entered = tuple(each.take() for each in self.coverages)
        was_invalid = input is not task.input or (
            isinstance(verdict, Dropped) and verdict.reason == UNDEFINED
        )
        return Trial(
            input, verdict, original.work + self._later.work - start, steps, entered, was_invalid
        )

    def _made_valid(self, task: TrialRequest) -> tuple[Input, Outcome | Dropped | None]:
        input, repairs = task.input, 0
        while key_of(input) not in task.seen:
            for each in self.coverages:
                each.take()
            outcome, repairs = self._original.run(input), repairs + 1
            stop = (
                outcome.cause
                if isinstance(outcome, Dropped) and outcome.reason == UNDEFINED
                else None
            )
            if stop is None or task.random is None or self.inputs is None or repairs > _REPAIRS:
                return input, outcome
            repaired = self.inputs.repaired(input, stop, task.random)
            if repaired is None or repaired.elements > max(task.most_elements, input.elements):
                return input, outcome
            input = repaired
        return input, None

    def run_in(
        self, workers: Workers[TrialRequest, Trial], tasks: Iterable[TrialRequest]
    ) -> Iterator[Trial]:
        """As `run`, for each task in order."""
        tasks = list(tasks)
        for task, trial in zip(tasks, workers.map(tasks), strict=True):
            if isinstance(trial.verdict, Difference) or trial.verdict == Dropped(UNSETTLED):
                # A worker cannot send the ops that a difference or an error points at.
                trial = self.run(TrialRequest(trial.input, task.max_steps))
            yield trial

    def workers(self, jobs: int) -> Workers[TrialRequest, Trial]:
        """Processes that inherit the loaded programs, which could not be sent to them."""
        return Workers(self._run_in_worker, jobs)

    def _run_in_worker(self, task: TrialRequest) -> Trial:
        trial = self.run(task)
        match trial.verdict:
            case Difference():
                return replace(trial, verdict=Difference(trial.verdict.message))
            case Dropped():
                return replace(trial, verdict=Dropped(trial.verdict.reason))
            case _:
                return trial
