"""Sweeps over sizes and counts, for faults that show at one size alone or only in long runs.

Random draws favour small sizes, and may pass over the one that matters. So the search ends by
setting each dynamic size of a valid input to each size around the programs' constants, and just
past each power of two. It goes upwards, so that one step's work foretells the next one's.
"""

from collections.abc import Iterator

import numpy as np

from ..inputs.generator import Inputs
from ..verdict.outcomes import Input
from ..verdict.refinement import FIRST_STEP_BUDGET, UNDEFINED, Dropped
from .trials import WORK_OF_A_DRAW, Trial, TrialRequest, Trials

_MOST_ELEMENTS = 1 << 18
_STEPS_PER_ELEMENT = 4
_COUNTS = 65, 257, 1025, 4097, 16385, 65537, 131073
"""Past 2^16, the square of a count no longer fits in 32 bits."""


def sweep_sizes(
    trials: Trials, inputs: Inputs, valid: Input, max_steps: int, work: float, typical_work: float
) -> Iterator[Trial]:
    """The trials that `work` pays for. `typical_work` is that of an input like `valid`."""
    # Equal sizes may be tied, so they move together. Each has its last value and that one's work.
    growing = {size: (size, typical_work) for size in inputs.sizes_of(valid)}
    for size in inputs.boundaries:
        for old, (reached, cost) in list(growing.items()):
            if cost * max(size / reached, 1) > work:
                del growing[old]
                continue
            random = np.random.default_rng([old, size])
            if (input := inputs.stretched(valid, old, size, random, _MOST_ELEMENTS)) is None:
                del growing[old]
                continue
            steps = max(max_steps, _STEPS_PER_ELEMENT * input.elements)
            yield (trial := trials.run(TrialRequest(input, steps, random, _MOST_ELEMENTS)))
            work -= trial.work + WORK_OF_A_DRAW + inputs.work_of_a_draw
            if not isinstance(trial.verdict, Dropped):
                growing[old] = size, trial.work
            elif trial.verdict.reason != UNDEFINED and trial.verdict.cause is not None:
                del growing[old]  # It has met a limit, and so would the next.


def sweep_counts(trials: Trials, inputs: Inputs, valid: Input, work: float) -> Iterator[Trial]:
    """Raise each integer argument for as long as the loops run longer, and `work` pays for that."""
    for number in inputs.numbers:
        steps, cost = -1, 0.0
        for count in _COUNTS:
            input = inputs.with_number(valid, number, count)
            if input is None or _STEPS_PER_ELEMENT * cost > work:
                break
            max_steps = FIRST_STEP_BUDGET + _STEPS_PER_ELEMENT * count
            trial = trials.run(TrialRequest(input, max_steps))
            yield trial
            work -= trial.work + WORK_OF_A_DRAW
            if trial.steps <= steps or isinstance(trial.verdict, Dropped):
                break
            steps, cost = trial.steps, trial.work
