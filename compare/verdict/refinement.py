"""Whether one function refines another on one input.

B refines A if it is defined wherever A is, and gives the same. An input on which A is undefined
proves nothing. An element that A leaves undefined may be anything in B.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...dialects.types import is_memref
from ...executor.runtime.limits import LimitReached
from ..backends.executor import LoadedFunction
from ..backends.interface import Callee, CannotRun, Stopped
from ..backends.signatures import Home, matchings
from .noise import Noise, is_tame
from .outcomes import Difference, Input, Mismatches, Outcome, Tolerance
from .rounding import with_noise
from .values import Array

FIRST_STEP_BUDGET = 1 << 13

_NOISY_RUNS = 24
_ENDLESS = 100
"""A run is endless after this many times the steps that the original may take."""
_LONG_RUN = 1 << 21
"""From this many steps on, it pays to compile loops."""
_LEFT_BEHIND = -2, 1


@dataclass(frozen=True)
class Agreement:
    """Both ran, and gave the same."""

    is_exact: bool
    """False if floats differ by rounding."""
    is_all_undefined: bool


@dataclass(frozen=True)
class Dropped:
    """The input proves nothing."""

    reason: str
    cause: Stopped | None = None


Verdict = Agreement | Dropped | Difference

UNDEFINED = "the original is undefined"
TOO_LONG = "the original passes the budget of steps"
MAY_OVERFLOW = "a sum in the original may overflow"
FASTMATH = "fastmath allows another result"
NEW_LIMIT = "the new program passes a limit"
UNSETTLED = "the programs may differ, but a run that would tell did not end"


class Original:
    """The function that later ones must refine."""

    def __init__(self, callee: Callee, tolerance: Tolerance, max_steps: int | None) -> None:
        self.callee = callee
        self.max_steps = max_steps
        self._tolerance = tolerance
        self._noise = Noise()

    @cached_property
    def _noisy(self) -> Callee | None:
        if not (isinstance(self.callee, LoadedFunction) and self._tolerance.allows_rounding):
            return None
        module = with_noise(self.callee.module, self._noise)
        return module and self.callee.probed(module)

    @property
    def work(self) -> float:
        """Of the runs so far, with noise and without."""
        noisy = vars(self).get("_noisy")
        return self.callee.work + (noisy.work if noisy else 0)

    def run(self, input: Input) -> Outcome | Dropped:
        """The original's outcome, if it has one."""
        try:
            return self._run(self.callee, input)
        except Stopped as stop:
            if stop.is_fault:
                return Dropped(UNDEFINED, stop)
            return Dropped(TOO_LONG if stop.is_endless else "the original passes a limit", stop)

    def _run(self, callee: Callee, input: Input) -> Outcome:
        outcome = callee.run(
            input, self.max_steps, is_long=(self.max_steps or _LONG_RUN) >= _LONG_RUN
        )
        return self._observable(outcome)

    def _observable(self, outcome: Outcome) -> Outcome:
        """Without the arguments that were tensors, which bufferization may overwrite."""
        types = self.callee.signature.arguments
        buffers = {f"argument {n}" for n, type in enumerate(types) if is_memref(type)}
        outputs = {
            name: output
            for name, output in outcome.outputs.items()
            if name in buffers or not name.startswith("argument ")
        }
        return replace(outcome, outputs=outputs)

    def judge(self, later: Callee, input: Input, expected: Outcome | None = None) -> Verdict:
        """Run both on the input. Raises `CannotRun` if no call of `later` fits."""
        if isinstance(outcome := expected or self.run(input), Dropped):
            return outcome
        try:
            outcomes = self.outcomes_of(later, input, outcome)
        except Stopped as stop:
            if not (stop.is_fault or (stop.is_endless and self.max_steps)):
                is_limit = stop.is_endless or stop.diagnostic.code in ("allocation", "timeout")
                is_limit |= _passes_interpreter(stop, input)
                return Dropped(NEW_LIMIT if is_limit else UNSETTLED, stop)
            return self._doubt(input, None) or Difference(
                stop.diagnostic.message, failure=stop.diagnostic
            )
        tolerance = self._tolerance
        if not (_may_round(self.callee) or _may_round(later)):
            tolerance = replace(tolerance, allows_rounding=False)
        mismatches = min((Mismatches(outcome, each, tolerance) for each in outcomes), key=len)
        if mismatches and (dropped := self._doubt(input, mismatches)):
            return dropped
        return mismatches.first() or Agreement(mismatches.is_exact, outcome.is_all_undefined)

    def outcomes_of(self, later: Callee, input: Input, expected: Outcome) -> list[Outcome]:
        """The outcome of `later` in the original's terms, for each way to match their results."""
        old, new = self.callee.signature, later.signature
        if not (candidates := matchings(old, new)):
            raise CannotRun(f"the type of @{later.name} changed from {old} to {new}")
        arguments = list(input.arguments)
        for number, home in enumerate(candidates[0]):
            if home.is_argument and home.number >= len(old.arguments):
                arguments.append(_left_behind(expected.outputs[f"result {number}"].array))
        # What the original does at once, to whole arrays, may have become loops.
        unrolled = expected.array_steps + self.callee.static_elements + input.elements
        max_steps = self.max_steps and _ENDLESS * (self.max_steps + unrolled)
        is_long = expected.steps + expected.array_steps >= _LONG_RUN
        found = later.run(Input(tuple(arguments), input.variant), max_steps, is_long=is_long)
        return [self._observable(_rehoused(found, homes)) for homes in candidates]

    def _doubt(self, input: Input, mismatches: Mismatches | None) -> Dropped | None:
        """Take from the mismatches what rounding explains; or say why the input proves nothing.

        Without mismatches, the new program has failed.
        """
        try:
            if (noisy := self._noisy) is None:
                return None
            return self._survey(noisy, input, mismatches) or self._add_noise(
                noisy, input, mismatches
            )
        except Stopped as stop:
            return Dropped(UNSETTLED, stop)
        except LimitReached:
            return Dropped(UNSETTLED)

    def _survey(self, noisy: Callee, input: Input, mismatches: Mismatches | None) -> Dropped | None:
        noise = self._noise
        noise.longest = max((size for each in input.arguments for size in each.shape), default=1)
        noise.start(None)
        self._run(noisy, input)
        # A huge constant, as in a model's attention mask, must not excuse every difference.
        if not all(map(is_tame, input.arguments)) or (mismatches and mismatches.has_non_finite):
            if noise.survey.may_overflow:
                return Dropped(MAY_OVERFLOW)
            if noise.survey.fastmath_is_free:
                return Dropped(FASTMATH)
        if mismatches and noise.survey.may_underflow:
            mismatches.excuse_underflow()
        return None

    def _add_noise(
        self, noisy: Callee, input: Input, mismatches: Mismatches | None
    ) -> Dropped | None:
        for sample in range(0 if self._noise.survey.is_exact else _NOISY_RUNS):
            if mismatches is not None and not mismatches:
                break
            self._noise.start(sample)
            try:
                moved = self._run(noisy, input)
            except Stopped as stop:
                if not (stop.is_fault or stop.is_endless or _passes_interpreter(stop, input)):
                    raise
                if mismatches is None:
                    return Dropped("rounding decides whether the original is defined", stop)
                continue
            if mismatches is not None:
                mismatches.excuse(moved)
        return None


def _passes_interpreter(stop: Stopped, input: Input) -> bool:
    """Whether extreme floats were too much for xDSL's interpreter, which raises on an overflow."""
    return stop.diagnostic.code == "interpreter" and not all(map(is_tame, input.arguments))


def _may_round(callee: Callee) -> bool:
    return not isinstance(callee, LoadedFunction) or callee.loaded.may_round


def _left_behind(result: Array) -> Array:
    """What an out-parameter holds before the call: in no element the result that is due."""
    with np.errstate(all="ignore"):
        first, second = (np.array(each).astype(result.dtype) for each in _LEFT_BEHIND)
    if result.dtype.kind == "b":
        return np.asarray(~result)
    return np.where(result == first, second, first)


def _rehoused(found: Outcome, homes: tuple[Home, ...]) -> Outcome:
    """With each result under the number that it has in the original."""
    results = {
        f"result {number}": found.outputs[
            f"{'argument' if home.is_argument else 'result'} {home.number}"
        ]
        for number, home in enumerate(homes)
    }
    others = {name: each for name, each in found.outputs.items() if not name.startswith("result ")}
    return replace(found, outputs=results | others)
