"""A sweep over sizes, for the faults that show at one size alone or only on long inputs.

Random draws favour small sizes, and may pass over the one that matters. So the search ends by
setting each dynamic size of a valid input to each size around the programs' constants, and just
past each power of two. It goes upwards, so that one step's work foretells the next one's.
"""

from collections.abc import Iterator

import numpy as np

from ..inputs.generator import Inputs
from ..verdict.outcomes import Input
from ..verdict.refinement import UNDEFINED, Dropped
from .trials import WORK_OF_A_DRAW, Task, Trial, Trials

_MOST_ELEMENTS = 1 << 18
_STEPS_PER_ELEMENT = 4


def sweep(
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
            yield (trial := trials.run(Task(input, steps, random, _MOST_ELEMENTS)))
            work -= trial.work + WORK_OF_A_DRAW + inputs.work_of_a_draw
            if not isinstance(trial.verdict, Dropped):
                growing[old] = size, trial.work
            elif trial.verdict.reason != UNDEFINED and trial.verdict.cause is not None:
                del growing[old]  # It has met a limit, and so would the next.
