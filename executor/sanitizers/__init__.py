"""The checks that need a run's own record of memory, a file for each. They hook the writer."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from ...semantics.loops import racing_loops

if TYPE_CHECKING:
    from ..codegen.hooks import Sanitizer
    from ..codegen.unit import Unit

DEFAULT_SANITIZERS = ("uninitialized", "poison", "race")
"""A program in which these find something is wrong. A leak or a NaN may well be meant."""
KINDS = (*DEFAULT_SANITIZERS, "leak", "nan")


def kinds_of(names: str | Collection[str]) -> frozenset[str]:
    """The sanitizers that a user asks for, where "all" stands for each, and "none" for none."""
    names = names.split(",") if isinstance(names, str) else list(names)
    for name in names:
        if name not in (*KINDS, "all", "none"):
            raise ValueError(
                f"'{name}' is no sanitizer; there are {', '.join(KINDS)}, all and none"
            )
    if "none" in names:
        if set(names) != {"none"}:
            raise ValueError("'none' cannot go with other sanitizers")
        return frozenset()
    return frozenset(KINDS if "all" in names else names)


def sanitizers_for(kinds: Collection[str], module: ModuleOp, unit: "Unit") -> "list[Sanitizer]":
    """Those of these kinds that the module needs; `uninitialized` and `poison` share theirs."""
    if not kinds:
        return []
    from .addresses import Addresses, may_be_undefined
    from .leak import Leaks
    from .nan import NaNs
    from .race import Races
    from .tiles import may_race
    from .undefined import Undefined

    ops = list(module.walk())
    sanitizers: list[Sanitizer] = []
    # `nan` must know what is undefined, since a NaN made from padding is no finding.
    if not {"uninitialized", "poison", "nan"}.isdisjoint(kinds):
        undefined = Undefined(kinds, module, unit)
        sanitizers.append(undefined)
        if undefined.is_needed and any(map(may_be_undefined, ops)):
            sanitizers.append(Addresses(undefined, unit))
        if "nan" in kinds:
            sanitizers.append(NaNs(undefined, unit))
    if "race" in kinds:
        # A tensor that lives in a buffer can be written from anywhere.
        is_racing = racing_loops if unit.ownership.buffered.tensors else may_race
        if racing := set(filter(is_racing, ops)):
            sanitizers.append(Races(module, racing, unit))
    if "leak" in kinds:
        sanitizers.append(Leaks(unit))
    return sanitizers
