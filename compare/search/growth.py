"""Inputs that are large in every dimension, for code that no smaller one has reached.

Random draws make one size large at most. But after a few convolutions and poolings, nothing is left
of an image that is narrow in either direction, and the loops of the later layers never run.
"""

from collections.abc import Iterator

import numpy as np

from ..inputs.generator import Inputs
from ..verdict.outcomes import Input
from .trials import WORK_OF_A_DRAW, Trial, TrialRequest, Trials

_SIZES = 6, 8, 11, 16, 23, 32
_MOST_ELEMENTS = 1 << 16
_MOST_STEPS = 1 << 20
_GROWTH_OF_WORK = 3
"""About how much more each size costs than the one before."""


def sweep_all_sizes(trials: Trials, inputs: Inputs, valid: Input, work: float) -> Iterator[Trial]:
    """Raise all dynamic sizes together, while some code has not run and `work` pays for it."""
    cost = 0.0
    for size in _SIZES:
        if _GROWTH_OF_WORK * cost > work or not trials.has_missed_code():
            return
        random, input = np.random.default_rng(size), valid
        for old in inputs.sizes_of(valid):
            grown = inputs.stretched(input, old, size, random, _MOST_ELEMENTS)
            if grown is None:
                return
            input = grown
        if input is valid:
            return
        trial = trials.run(TrialRequest(input, _MOST_STEPS, random, _MOST_ELEMENTS))
        yield trial
        cost = trial.work + WORK_OF_A_DRAW + inputs.work_of_a_draw
        work -= cost
