"""When a difference proves nothing, since the tool may know what an unknown op does.

The same unknown ops in the same order with other values is a miscompile. Another sequence of them
is one only if the tool cannot know the op either.
"""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from .prepare import Prepared

KnowsOp = Callable[[str], bool | None]
"""Whether the tool has an op of this name registered, or None if there is no tool to ask."""

_MEANINGLESS = "test.op"
"""xDSL's stand-in for any op. No pass may assume anything of it."""


def doubt_about(
    original: Prepared,
    later: Prepared,
    events: Sequence[Sequence[str] | None],
    knows: KnowsOp,
) -> str | None:
    """Why a difference between two stages may be no fault of the pass, if it may.

    `events` holds the calls and prints of each of the two runs, or None for one that failed.
    """
    names = [name for name in original.opaque_names if name != _MEANINGLESS]
    if not names:
        return None
    old, new = events
    if old is None or new is None:
        changed = [name for name in names if original.counts[name] != later.counts[name]]
    else:
        changed = _where_they_part(old, new, names)
    for name in changed:
        if name != _MEANINGLESS and knows(name) is not False:
            return f"{name} no longer runs as often or in the same order, and we do not know it"
    for name in names:
        # Such as a constant that was folded, or a region's argument that was forwarded.
        if later.uses[name] < original.uses[name] and knows(name):
            return f"the pass may have used what {name} gives, which the tool knows and we do not"
    return None


def _where_they_part(old: Sequence[str], new: Sequence[str], names: Sequence[str]) -> list[str]:
    """The unknown ops at the first place where two sequences differ."""
    for was, now in zip_longest(old, new, fillvalue=""):
        if was != now:
            both = f"{was} {now}"
            return [name for name in names if re.search(rf"\({re.escape(name)}[),]", both)]
    return []
