"""Whether rounding explains what differs between two runs.

First the original runs with noise, and an element may differ by a few times what that moves it.
The noise on a sum is the worst that any order could do, so no order is ever blamed. But in a long
sum of a narrow type, that worst case can hide a bug. So a large difference that noise excuses gets
a second opinion: both programs run in `f64`, where the order no longer shows, and a bug still does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from xdsl.dialects.builtin import ModuleOp

from ..backends.interface import Callee, CannotRun, Stopped
from .fastmath import REWRITING_FLAGS, flags_of
from .mismatches import Mismatches
from .noise import Noise, is_tame
from .outcomes import Difference, Input, Outcome, Tolerance
from .rounding import add_noise, precision_in
from .widening import Widening

MAY_OVERFLOW = "a sum or product in the original may overflow"
FASTMATH = "fastmath allows another result"
ROUNDING_DECIDES = "rounding decides whether the original is defined"

_NOISY_RUNS = 24
_USUAL_ULPS = 4
_USUAL_DIFFERENCE = 2.0**-17
"""Relative to its output, a difference below this or `_USUAL_ULPS` needs no second opinion."""
_GROSS_DIFFERENCE = 0.25

Run = Callable[[Callee, Input], Outcome]
"""Runs a version of one of the two programs, and gives its outcome in the original's terms."""


@dataclass(frozen=True)
class Excused:
    """Rounding explains all."""

    is_blurred: bool = False
    """Whether it explains even a gross difference, so that the input shows little."""


class _Noisy:
    """A function with probes. `callee` is None if nothing in it rounds."""

    def __init__(self, callee: Callee, noise: Noise, edit: Callable[[ModuleOp], bool]) -> None:
        self.noise = noise
        self.callee = callee.edited(edit)

    def survey(self, run: Run, input: Input) -> None:
        self.noise.start_survey()
        if self.callee is not None:
            run(self.callee, input)

    def sample(self, run: Run, input: Input, number: int) -> Outcome | Stopped:
        """A run with noise may be undefined or endless. Other stops are raised."""
        assert self.callee is not None
        self.noise.start_sample(number)
        try:
            return run(self.callee, input)
        except Stopped as stop:
            if stop.is_fault or stop.is_endless or stop.is_unspecified or is_too_much(stop, input):
                return stop
            raise

    @property
    def samples(self) -> range:
        """The numbers of the noisy runs that the survey makes worth while."""
        return range(0 if self.callee is None or self.noise.survey.is_exact else _NOISY_RUNS)

    def excuse(self, run: Run, input: Input, plain: Outcome, mismatches: Mismatches) -> None:
        for number in self.samples:
            if not mismatches:
                return
            if isinstance(moved := self.sample(run, input, number), Outcome):
                mismatches.excuse(plain, moved)


def is_too_much(stop: Stopped, input: Input) -> bool:
    """Whether extreme floats were too much for xDSL's interpreter, which raises on an overflow."""
    return stop.diagnostic.code == "interpreter" and not all(map(is_tame, input.arguments))


class Excuses:
    """What rounding explains, for one original. The versions that it runs are made on first use."""

    def __init__(self, original: Callee, tolerance: Tolerance, run: Run) -> None:
        self._original, self._tolerance, self._run = original, tolerance, run
        self._versions: list[Callee] = []
        self._noisy_later: dict[Callee, _Noisy] = {}
        self._wide_later: dict[Callee, Callee | None] = {}

    @property
    def work(self) -> float:
        """Of all its runs so far."""
        return sum(each.work for each in self._versions)

    def _add_noise(self, callee: Callee, noise: Noise, coarsest: float, module: ModuleOp) -> bool:
        flags = self._tolerance.fastmath
        return add_noise(module, noise, flags, callee.library_functions, coarsest)

    def _counted(self, noisy: _Noisy) -> _Noisy:
        if noisy.callee is not None:
            self._versions.append(noisy.callee)
        return noisy

    def _with_noise(self, callee: Callee, coarsest: float) -> _Noisy:
        noise = Noise()
        edit = partial(self._add_noise, callee, noise, coarsest)
        return self._counted(_Noisy(callee, noise, edit))

    @cached_property
    def _noisy(self) -> _Noisy:
        return self._with_noise(self._original, 1.0)

    @cached_property
    def _coarsest(self) -> float:
        """The `eps` of the original's narrowest float type; 0 if it has none."""
        types = {value.type for op in self._original.ops for value in (*op.operands, *op.results)}
        return max((each.eps for each in map(precision_in, types) if each), default=0.0)

    @cached_property
    def _allows_rewriting(self) -> bool:
        flags = self._tolerance.fastmath.union(*map(flags_of, self._original.ops))
        return not flags.isdisjoint(REWRITING_FLAGS)

    def _why_unsure(self, input: Input, has_non_finite: bool) -> str | None:
        """After a survey: why the input may prove nothing."""
        # A huge constant, as in a model's attention mask, must not excuse every difference.
        is_extreme = not all(map(is_tame, input.arguments))
        if not (has_non_finite or is_extreme):
            return None
        survey = self._noisy.noise.survey
        # The survey does not see the start value of a running product.
        if survey.may_overflow or (is_extreme and survey.exponents):
            return MAY_OVERFLOW
        return FASTMATH if survey.fastmath_is_free else None

    def for_failure(self, input: Input) -> str | None:
        """Why it may be no fault that the new program fails on this input. Raises `Stopped`."""
        noisy = self._noisy
        noisy.survey(self._run, input)
        if reason := self._why_unsure(input, has_non_finite=False):
            return reason
        for number in noisy.samples:
            if isinstance(noisy.sample(self._run, input, number), Stopped):
                return ROUNDING_DECIDES
        return None

    def for_mismatches(
        self, later: Callee, run_later: Run, input: Input, mismatches: Mismatches
    ) -> Excused | Difference | str:
        """A string says why the input proves nothing. Raises `Stopped`."""
        if not self._original.ops:
            mismatches.excuse_last_digits()
        if mismatches.is_beyond_excuse or not self._original.ops:
            return self._unless_unsure(input, mismatches)
        size, has_non_finite = mismatches.relative_size(), mismatches.has_non_finite
        self._noisy.survey(self._run, input)
        if reason := self._why_unsure(input, has_non_finite):
            return reason
        self._noisy.excuse(self._run, input, mismatches.expected, mismatches)
        if mismatches and self._allows_rewriting:
            # The new form may round where the old one does not. A narrower type is no such form.
            if later not in self._noisy_later:
                self._noisy_later[later] = self._with_noise(later, self._coarsest)
            self._noisy_later[later].survey(run_later, input)
            self._noisy_later[later].excuse(run_later, input, mismatches.found, mismatches)
        if mismatches or size <= max(_USUAL_ULPS * self._coarsest, _USUAL_DIFFERENCE):
            return mismatches.first() or Excused()
        opinion = self._second_opinion(later, run_later, input, mismatches)
        return opinion or Excused(is_blurred=size > _GROSS_DIFFERENCE)

    def _unless_unsure(self, input: Input, mismatches: Mismatches) -> Excused | Difference | str:
        """An overflow, say, may leave poison behind, or decide which buffer is returned."""
        if not mismatches:
            return Excused()
        self._noisy.survey(self._run, input)
        return self._why_unsure(input, has_non_finite=False) or mismatches.first() or Excused()

    def _widened(self, callee: Callee) -> Callee | None:
        def widen(module: ModuleOp) -> bool:
            Widening(self._coarsest).apply(module)
            return True

        try:
            wide = callee.edited(widen)
        except CannotRun:
            return None
        if wide is not None:
            self._versions.append(wide)
        return wide

    @cached_property
    def _wide(self) -> tuple[Callee, _Noisy] | None:
        """The original in `f64`, without noise and with that of its own types but for the order."""
        if self._coarsest < 2.0**-50 or (wide := self._widened(self._original)) is None:
            return None
        noise = Noise(widened_from=self._coarsest)

        def edit(module: ModuleOp) -> bool:
            has_probes = self._add_noise(self._original, noise, 1.0, module)
            Widening(self._coarsest).apply(module)
            return has_probes

        return wide, self._counted(_Noisy(self._original, noise, edit))

    def _second_opinion(
        self, later: Callee, run_later: Run, input: Input, narrow: Mismatches
    ) -> Excused | Difference | None:
        """None if the programs cannot be run in `f64`."""
        if self._wide is None:
            return None
        if later not in self._wide_later:
            self._wide_later[later] = self._widened(later)
        (wide, noisy), wide_later = self._wide, self._wide_later[later]
        if wide_later is None:
            return None
        input = Input(tuple(map(Widening(self._coarsest).array, input.arguments)), input.variant)
        narrow = Mismatches(narrow.expected, narrow.found, self._tolerance)
        try:
            expected = self._run(wide, input)
            mismatches = Mismatches(expected, run_later(wide_later, input), self._tolerance)
            # A program may rely on its rounding, so only what was seen in its own types counts.
            mismatches.keep_shared_with(narrow)
            if mismatches:
                noisy.survey(self._run, input)
                noisy.excuse(self._run, input, expected, mismatches)
        except (Stopped, CannotRun):
            return None
        narrow.keep_shared_with(mismatches)
        return narrow.first() or Excused()
