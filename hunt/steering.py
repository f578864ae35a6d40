"""Chooses the next programs, by what became of the earlier ones with the same focus.

Most programs come back unchanged, or merely folded. So each focus is tried once, and from then on
in proportion to how often it has led to a real rewrite that could be compared.
"""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

from .changes import Change
from .corpus import SEED_FAMILY, Focus
from .judging import Judged

_EXPLORING = 0.15
"""The share of programs that are chosen blindly, since a pass may need a rare form of an op."""
_REWARD_FOR_A_FOLD = 0.35
_BONUS_FOR_A_PROOF = 1.5
"""It takes a quarter of the time of a test, and covers every input."""
_PRIOR, _PRIOR_IF_NAMED = 0.3, 0.4
_TRIES_FOR_A_FAILURE = 3
"""A failure may cost another start of the tool, and the next program is likely to fail too."""
_WEIGHT_OF_AN_IDIOM = 5
"""An idiom has far more forms than a single op, and rewrites go wrong on few of them."""


class Steering:
    """What is known of each focus."""

    def __init__(self, foci: Sequence[Focus], seed: int, target: str) -> None:
        self._foci = foci
        self._random = Random(seed)
        self._turns = [0] * len(foci)
        self._tries = [0] * len(foci)
        self._rewards = [0.0] * len(foci)
        self.compared = Counter[Change]()
        # A pass is often named after what it rewrites, which is a fair first guess.
        named = set(_words(target))
        # The families start out equal, though some have ten times as many ops as others.
        sizes = Counter(focus.family for focus in foci)
        self._priors = [
            _PRIOR / sizes[focus.family] ** 0.5 + _PRIOR_IF_NAMED * _likeness(focus, named)
            for focus in foci
        ]
        self._untried = self._random.sample(range(len(foci)), len(foci))
        self._untried.sort(key=lambda at: self._priors[at])

    def choose(self, count: int) -> list[int]:
        """The numbers of new programs."""
        chosen = [self._untried.pop() for _ in range(min(count // 3, len(self._untried)))]
        everything = range(len(self._foci))
        if not self._untried:
            chosen += self._random.choices(everything, k=round(count * _EXPLORING))
        chosen += self._random.choices(everything, self._weights(), k=max(count - len(chosen), 0))
        self._random.shuffle(chosen)
        numbers: list[int] = []
        for at in chosen:
            numbers.append(self._turns[at] * len(self._foci) + at)
            self._turns[at] += 1
        return numbers

    def _weights(self) -> list[float]:
        family_tries, family_rewards = Counter[str](), dict[str, float]()
        for focus, tries, reward in zip(self._foci, self._tries, self._rewards, strict=True):
            family_tries[focus.family] += tries
            family_rewards[focus.family] = family_rewards.get(focus.family, 0) + reward
        weights: list[float] = []
        for at, focus in enumerate(self._foci):
            of_family = family_rewards[focus.family] / (family_tries[focus.family] + 5)
            rate = (self._rewards[at] + self._priors[at] + of_family) / (self._tries[at] + 1)
            # Squared, or the hundreds of foci that rarely pay would outweigh the few that do.
            weights.append(rate**2 * (_WEIGHT_OF_AN_IDIOM if focus.is_idiom else 1))
        return weights

    def learn(self, judged: Judged) -> None:
        """Take in one result."""
        at, change = judged.number % len(self._foci), judged.change
        is_refused = judged.status in ("failed", "unread")
        self._tries[at] += _TRIES_FOR_A_FAILURE if is_refused else 1
        if judged.status != "compared":
            return
        self.compared[change] += 1
        reward = _REWARD_FOR_A_FOLD if change.is_fold else 1.0
        if judged.is_proved:
            reward *= _BONUS_FOR_A_PROOF
        # A rewrite that has often been right is less likely to be wrong next time.
        self._rewards[at] += reward * (1 + self.compared[change] ** -0.5) / 2


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def _likeness(focus: Focus, named: set[str]) -> float:
    """From 0 to 1."""
    if focus.family == SEED_FAMILY:
        return 1.0
    words = _words(focus.name.partition("/")[0])
    return (sum(word in named for word in words) / len(words)) ** 2
