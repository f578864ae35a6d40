"""All the programs of one hunt, by number: generated ones, and mutants of the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass

from .generators import FOCI, generate
from .generators.mutants import mutant
from .seeds import Seed

SEED_FAMILY = "seeds"


@dataclass(frozen=True)
class Focus:
    """What some of the programs are built around: a feature, or one of the user's functions."""

    name: str
    family: str

    @property
    def is_idiom(self) -> bool:
        """Whether it is several ops. So is a function of the user's."""
        return "/" in self.name or self.family == SEED_FAMILY


class Corpus:
    """Program `n` has the focus `foci[n % len(foci)]`."""

    def __init__(self, seed: int, seeds: Sequence[Seed] = ()) -> None:
        self.seed = seed
        self._seeds = seeds
        self.foci = [Focus(each.name, each.family) for each in FOCI]
        self.foci += [Focus(each.name, SEED_FAMILY) for each in seeds]

    def text(self, number: int) -> str:
        """It depends on the seed, the number and the user's files, and on nothing else."""
        turn, focus = divmod(number, len(self.foci))
        if focus < len(FOCI):
            return generate(self.seed, turn * len(FOCI) + focus)
        return mutant(self._seeds[focus - len(FOCI)].module, self.seed, turn)
