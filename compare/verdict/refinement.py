"""Whether one function refines another on one input.

B refines A if it is defined wherever A is, and gives the same. An input on which A is undefined
proves nothing. An element that A leaves undefined may be anything in B. B is blamed only for what
was run and seen: a limit, or an error of ours, drops the input.
"""

from dataclasses import dataclass, replace

import numpy as np
from xdsl.ir import Attribute

from ...dialects.names import name_of
from ...dialects.types import element_type_of, is_memref
from ...executor.boundary import is_opaque
from ...executor.dtypes import dtype_of
from ...executor.registry import Executable
from ...executor.runtime.limits import LimitReached
from ...semantics.table import rule_of
from ..backends.costs import LONG_RUN
from ..backends.interface import Callee, CannotRun, Stopped
from ..backends.signatures import Home, keeps_types, matchings
from .excuses import Excused, Excuses, is_too_much
from .mismatches import Mismatches
from .outcomes import Difference, Input, Outcome, Output, Tolerance
from .values import Array, is_float_array, is_integral, unequal

FIRST_STEP_BUDGET = 1 << 13

_ENDLESS = 100
"""A run is endless after this many times the steps that the original may take."""
_RUNS_OF_A_SEARCH = 8
_MOST_UNROLLED_STEPS = 1 << 31
_REPETITIONS = 10
_LEFT_BEHIND = -2, 1


@dataclass(frozen=True)
class Agreement:
    """Both ran, and gave the same."""

    is_exact: bool
    """False if floats differ by rounding."""
    is_all_undefined: bool
    is_blurred: bool = False
    """Whether floats differ grossly, though by no more than rounding may explain."""


@dataclass(frozen=True)
class Dropped:
    """The input proves nothing."""

    reason: str
    cause: Stopped | None = None


Verdict = Agreement | Dropped | Difference

UNDEFINED = "the original is undefined"
UNSPECIFIED = "MLIR gives an op no meaning on it"
TOO_LONG = "the original passes the budget of steps"
TOO_SLOW = "the original runs long, in loops that we cannot compile"
OLD_LIMIT = "the original passes a limit"
NEW_LIMIT = "the new program passes a limit"
UNSETTLED = "the programs may differ, but a run that would tell did not end"


class Original:
    """The function that later ones must refine."""

    def __init__(self, callee: Callee, tolerance: Tolerance, max_steps: int | None) -> None:
        self.callee = callee.with_fastmath(tolerance.fastmath)
        self.max_steps = max_steps
        self._tolerance = tolerance
        self._is_repeatable = False
        self._excuses = Excuses(self.callee, tolerance, self._run)

    @property
    def work(self) -> float:
        """Of the runs so far, with noise and without."""
        return self.callee.work + self._excuses.work

    def run(self, input: Input) -> Outcome | Dropped:
        """The original's outcome, if it has one."""
        try:
            return self._run(self.callee, input)
        except Stopped as stop:
            if stop.is_unspecified:
                return Dropped(UNSPECIFIED, stop)
            if stop.is_fault:
                return Dropped(UNDEFINED, stop)
            if stop.diagnostic.code == "work-limit":
                return Dropped(TOO_SLOW, stop)
            return Dropped(TOO_LONG if stop.is_endless else OLD_LIMIT, stop)

    def _run(self, callee: Callee, input: Input) -> Outcome:
        is_long = (self.max_steps or LONG_RUN) >= LONG_RUN
        return self._observable(_run_stage(callee, input, self.max_steps, is_long))

    def _observable(self, outcome: Outcome) -> Outcome:
        """Without the arguments that were tensors, which bufferization may overwrite."""
        types = enumerate(self.callee.signature.arguments)
        buffers = {f"argument {n}" for n, type in types if is_memref(type) or is_opaque(type)}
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
            try:
                outcomes = self.outcomes_of(later, input, outcome)
            except Stopped as stop:
                return self._judge_stop(later, input, outcome, stop)
            return self._judge_outcomes(later, input, outcome, outcomes)
        except Stopped as stop:
            return Dropped(UNSETTLED, stop)

    def _judge_outcomes(
        self, later: Callee, input: Input, expected: Outcome, outcomes: list[Outcome]
    ) -> Verdict:
        expected = self._without_values(later, input, expected, outcomes)
        candidates = [Mismatches(expected, each, self._tolerance) for each in outcomes]
        mismatches = min(candidates, key=len)
        if not mismatches:
            return Agreement(mismatches.is_exact, expected.is_all_undefined)
        closest = candidates.index(mismatches)

        def run_later(version: Callee, input: Input) -> Outcome:
            return self.outcomes_of(version, input, expected, like=later)[closest]

        try:
            finding = self._excuses.for_mismatches(later, run_later, input, mismatches)
        except LimitReached:
            return Dropped(UNSETTLED)
        if isinstance(finding, Excused):
            return Agreement(mismatches.is_exact, expected.is_all_undefined, finding.is_blurred)
        if isinstance(finding, str):
            return Dropped(finding)
        self._require_same_types(later)
        self._require_repeatable(input)
        return finding

    def _require_repeatable(self, input: Input) -> None:
        """A user's function may keep state or draw random numbers, which is no pass's fault."""
        if self._is_repeatable:
            return
        names = {name_of(op) for op in self.callee.ops if rule_of(op, Executable)}
        if names:
            first, *others = (self._run(self.callee, input) for _ in range(_REPETITIONS))
            if any(Mismatches(first, each, self._tolerance) for each in others):
                raise CannotRun(
                    "the original differs from itself on one input; the `executes` function of "
                    f"{' or '.join(sorted(names))} must depend on its operands alone"
                )
        self._is_repeatable = True

    def _without_values(
        self, later: Callee, input: Input, expected: Outcome, outcomes: list[Outcome]
    ) -> Outcome:
        """An argument of an unknown type that the original leaves alone may have been a tensor."""
        types = zip(self.callee.signature.arguments, later.signature.arguments, strict=False)
        for number, (old, new) in enumerate(types):
            name = f"argument {number}"
            if not is_opaque(old) or old == new or name not in expected.outputs:
                continue
            if not unequal(input.arguments[number], expected.outputs[name].array).any():
                expected = replace(expected, outputs=dict(expected.outputs))
                for outcome in (expected, *outcomes):
                    outcome.outputs.pop(name, None)
        return expected

    def _require_same_types(self, later: Callee) -> None:
        """Else a difference may lie only in how the same values are held."""
        old, new = self.callee.signature, later.signature
        if not keeps_types(old, new):
            raise CannotRun(f"the type of @{later.name} changed from {old} to {new}")

    def _judge_stop(self, later: Callee, input: Input, expected: Outcome, stop: Stopped) -> Verdict:
        if stop.is_unspecified:
            return Dropped(UNSPECIFIED, stop)
        if stop.is_endless and self.max_steps:
            if _ENDLESS * self._unrolled(input, expected) > _MOST_UNROLLED_STEPS:
                return Dropped(NEW_LIMIT, stop)
            if _may_count_to_an_argument(input, self.max_steps):
                return Dropped(UNSETTLED, stop)
        elif not stop.is_fault:
            is_limit = stop.is_limit or stop.is_endless or is_too_much(stop, input)
            return Dropped(NEW_LIMIT if is_limit else UNSETTLED, stop)
        try:
            if reason := self._excuses.for_failure(input):
                return Dropped(reason, stop)
        except LimitReached:
            return Dropped(UNSETTLED)
        self._require_same_types(later)
        return Difference(stop.diagnostic.message, failure=stop.diagnostic)

    def _unrolled(self, input: Input, expected: Outcome) -> int:
        """What the original does at once, to whole arrays. It may have become loops."""
        return expected.array_steps + self.callee.static_elements + input.elements

    def outcomes_of(
        self, later: Callee, input: Input, expected: Outcome, like: Callee | None = None
    ) -> list[Outcome]:
        """The outcome of `later` in the original's terms, for each way to match their results.

        If `later` is a version in other types of another function, that one is `like`.
        """
        old, new = self.callee.signature, (like or later).signature
        if not (candidates := matchings(old, new)):
            raise CannotRun(f"the type of @{later.name} changed from {old} to {new}")
        arguments = list(input.arguments)
        for number, home in enumerate(candidates[0]):
            if home.is_argument and home.number >= len(old.arguments):
                due = expected.outputs[f"result {number}"].array
                arguments.append(_left_behind(due, later.signature.arguments[home.number]))
        for_loops = min(_ENDLESS * self._unrolled(input, expected), _MOST_UNROLLED_STEPS)
        max_steps = self.max_steps and _ENDLESS * self.max_steps + for_loops
        # A search makes many runs, which share the cost of compiling.
        is_long = _RUNS_OF_A_SEARCH * (expected.steps + expected.array_steps) >= later.long_run
        found = _run_stage(later, Input(tuple(arguments), input.variant), max_steps, is_long)
        count = len(old.arguments)
        return [self._observable(_rehoused(found, homes, count)) for homes in candidates]


def _run_stage(callee: Callee, input: Input, max_steps: int | None, is_long: bool) -> Outcome:
    """A run that was expected to be short starts again, compiled, once it turns out not to be."""
    short = 2 * callee.long_run
    if is_long or (max_steps or 0) <= short:
        return callee.run(input, max_steps, is_long=is_long)
    try:
        return callee.run(input, short)
    except Stopped as stop:
        if not stop.is_endless:
            raise
    return callee.run(input, max_steps, is_long=True)


def _may_count_to_an_argument(input: Input, max_steps: int) -> bool:
    """Whether loops that end, and that run as often as an argument says, could be too long."""
    numbers = (int(each.item()) for each in input.arguments if not each.ndim and is_integral(each))
    return any(number * number > _ENDLESS * max_steps for number in numbers)


def _left_behind(result: Array, type: Attribute) -> Array:
    """What an out-parameter holds before the call: in no element the result that is due."""
    if is_float_array(result):
        result = result.astype(dtype_of(element_type_of(element_type_of(type))))
    with np.errstate(all="ignore"):
        first, second = (np.array(each).astype(result.dtype) for each in _LEFT_BEHIND)
    if result.dtype.kind == "b":
        return np.asarray(~result)
    return np.where(result == first, second, first)


def _rehoused(found: Outcome, homes: tuple[Home, ...], argument_count: int) -> Outcome:
    """With each result under the number that it has in the original."""
    outputs = {name: each for name, each in found.outputs.items() if not name.startswith("result ")}
    results: dict[str, Output] = {}
    sharing: dict[str, str | None] = {}
    for number, home in enumerate(homes):
        name = f"{'argument' if home.is_argument else 'result'} {home.number}"
        results[f"result {number}"] = found.outputs[name]
        is_an_old_argument = home.is_argument and home.number < argument_count
        sharing[f"result {number}"] = name if is_an_old_argument else found.sharing.get(name)
    return replace(found, outputs=results | outputs, sharing=sharing)
