"""When a difference proves nothing, since the tool may know what an unknown op does.

The same unknown ops in the same order with other values is a miscompile. Another sequence of them
is one only if the tool cannot know the op either.
"""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from ..verdict.outcomes import Outcome
from .prepare import Prepared

KnowsOp = Callable[[str], bool | None]
"""Whether the tool has an op of this name registered, or None if there is no tool to ask."""

_MEANINGLESS = "test.op"
"""xDSL's stand-in for any op. No pass may assume anything of it."""


def doubt_about(
    original: Prepared,
    later: Prepared,
    outcomes: Sequence[Outcome | None],
    knows: KnowsOp,
) -> str | None:
    """Why a difference between two stages may be no fault of the pass, if it may.

    `outcomes` holds that of each of the two runs, or None for one that failed.
    """
    names = [name for name in original.opaque_names if name != _MEANINGLESS]
    if not names:
        return None
    old, new = outcomes
    if old is None or new is None:
        changed = [name for name in names if original.counts[name] != later.counts[name]]
    else:
        changed = _where_they_part(old.words or (), new.words or (), names)
    for name in changed:
        if name != _MEANINGLESS and knows(name) is not False:
            return f"{name} no longer runs as often or in the same order, and we do not know it"
    for name in names:
        # Such as a constant that was folded, or a region's argument that was forwarded.
        if later.uses[name] < original.uses[name] and knows(name):
            return f"the pass may have used what {name} gives, which the tool knows and we do not"
        if old and new and _has_swapped_operands(name, old, new) and knows(name):
            return f"the operands of {name} are swapped, and the tool may know it to commute"
    return None


def _has_swapped_operands(name: str, old: Outcome, new: Outcome) -> bool:
    """Whether the op gets the same values as before, but in other places."""
    title = re.compile(rf"operand \d+ of {re.escape(name)}(,|$)")

    def given(outcome: Outcome) -> list[str]:
        arrays = (each.array for key, each in sorted(outcome.outputs.items()) if title.match(key))
        return [str(element) for array in arrays for element in array.flat]

    before, after = given(old), given(new)
    return before != after and sorted(before) == sorted(after)


def _where_they_part(old: Sequence[str], new: Sequence[str], names: Sequence[str]) -> list[str]:
    """The unknown ops at the first place where two sequences differ."""
    for was, now in zip_longest(old, new, fillvalue=""):
        if was != now:
            both = f"{was} {now}"
            return [name for name in names if re.search(rf"\({re.escape(name)}[),]", both)]
    return []
