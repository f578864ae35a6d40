"""The table of features, to which each family's file adds its own."""

from collections.abc import Callable
from typing import TypeVar

from .draft import Draft, Feature

Recipe = TypeVar("Recipe", bound=Callable[[Draft, str], object])

FEATURES: dict[str, list[Feature]] = {}
"""By family."""
NEIGHBOURS: dict[str, list[str]] = {}
"""For each family, those from which its programs take their other ops. A name may repeat."""


class Family:
    """Features that belong together. As a decorator, it makes a recipe that of the named ones."""

    def __init__(self, name: str, neighbours: str, prefix: str = "", **traits: bool) -> None:
        """`prefix` goes before the name of each feature, and `traits` are fields of `Feature`."""
        self._name, self._prefix, self._traits = name, prefix, traits
        NEIGHBOURS[name] = neighbours.split()

    def __call__(self, names: str, **traits: bool) -> Callable[[Recipe], Recipe]:
        def register(recipe: Recipe) -> Recipe:
            for name in names.split():
                feature = Feature(self._prefix + name, self._name, recipe, **self._traits | traits)
                FEATURES.setdefault(self._name, []).append(feature)
            return recipe

        return register
