"""Whether a plan fits the memory of a device, and if not, where it needs the most."""

from collections.abc import Iterator

from ....diagnostics import Diagnostic, Note
from ....dialects.names import name_of
from ..names import defining_op, value_name
from .memory import Space
from .placement import Placement
from .usage import bytes_in, live_at, own_sizes, peak_of

MAX_LISTED = 12


def memories_of(placement: Placement) -> list[list[Space]]:
    """The spaces that make up one block of memory each: all slots together, and each arena."""
    groups = [list(placement.slots.values()), *([arena] for arena in placement.arenas.values())]
    return [spaces for spaces in groups if spaces]


def capacity_errors(placement: Placement, capacity: int) -> Iterator[Diagnostic]:
    """For each block that is too large, an error at its peak, with what is live there."""
    storage = placement.storage
    for spaces in memories_of(placement):
        if (used := sum(map(bytes_in, spaces))) <= capacity:
            continue
        sizes = own_sizes(placement, set(spaces))
        peak = peak_of(storage, sizes)
        subject = f"{spaces[0].name} takes" if spaces[0].is_arena else "the slots take"
        message = f"{subject} {used:,} bytes, but the capacity is {capacity:,}"
        if peak.op is not None:
            outlook = "so no plan fits" if peak.size > capacity else "so a tighter plan may fit"
            message += f": {peak.size:,} bytes are live at this {name_of(peak.op)}, {outlook}"
        live = sorted(live_at(peak.point, storage, sizes), key=lambda owner: -sizes[owner])
        notes = [
            Note.at(
                defining_op(b.value), f"{value_name(b.value)} ({sizes[b]:,} bytes) is live there"
            )
            for b in live[:MAX_LISTED]
        ]
        if rest := live[MAX_LISTED:]:
            notes.append(Note(f"and {len(rest)} more, with {sum(sizes[b] for b in rest):,} bytes"))
        yield Diagnostic.at(peak.op or storage.function, "plan-over-capacity", message, notes)
