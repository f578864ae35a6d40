"""The checks that need a run's own record of memory, a file for each. They hook the writer."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

if TYPE_CHECKING:
    from ..codegen.hooks import Sanitizer
    from ..codegen.unit import Unit

KINDS = ("uninitialized", "poison", "race", "leak", "nan")


def kinds_of(names: str | Collection[str]) -> frozenset[str]:
    """The sanitizers that a user asks for, where "all" stands for each."""
    names = names.split(",") if isinstance(names, str) else list(names)
    for name in names:
        if name not in (*KINDS, "all"):
            raise ValueError(f"'{name}' is no sanitizer; there are {', '.join(KINDS)} and all")
    return frozenset(KINDS if "all" in names else names)


def sanitizers_for(kinds: Collection[str], module: ModuleOp, unit: "Unit") -> "list[Sanitizer]":
    """One for each of these kinds; `uninitialized` and `poison` share theirs."""
    if not kinds:
        return []
    from .addresses import Addresses, may_be_undefined
    from .leak import Leaks
    from .nan import NaNs
    from .race import Races
    from .undefined import Undefined

    sanitizers: list[Sanitizer] = []
    # `nan` must know what is undefined, since a NaN made from padding is no finding.
    if not {"uninitialized", "poison", "nan"}.isdisjoint(kinds):
        sanitizers.append(undefined := Undefined(kinds, module, unit))
        if any(map(may_be_undefined, module.walk())):
            sanitizers.append(Addresses(undefined, unit))
        if "nan" in kinds:
            sanitizers.append(NaNs(undefined, unit))
    if "race" in kinds:
        sanitizers.append(Races(module, unit))
    if "leak" in kinds:
        sanitizers.append(Leaks(unit))
    return sanitizers
