"""How much memory a plan takes, and how little any plan could."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...analysis.buffers.liveness import first_reaching
from ...analysis.buffers.record import Buffer, Storage, WriteKind
from ...analysis.buffers.timeline import covers, merged
from ...diagnostics.diagnostic import function_of
from ...semantics.buffer_effects import Origin
from .memory import UNBOUNDED
from .placement import Placement


@dataclass(frozen=True)
class Usage:
    """One function's bytes. A value of unknown size counts with its capacity."""

    function: str | None
    buffers: int
    slots: int
    arenas: int
    bytes_used: int
    bytes_without_reuse: int
    peak_live_bytes: int


def capacity_of(owner: Buffer, placement: Placement) -> int | None:
    """The most bytes that `owner` may take. None if only an arena of unknown size bounds it."""
    cell = placement.cells[owner]
    if not cell.space.is_arena:
        return cell.space.capacity
    return None if cell.end == UNBOUNDED else cell.end - cell.start


def counted_size(owner: Buffer, placement: Placement) -> int:
    size = placement.sizes[owner]
    return (capacity_of(owner, placement) or 0) if size is None else size


def measure(placement: Placement) -> Usage:
    sizes = {
        owner: counted_size(owner, placement)
        for owner in placement.cells
        if owner.needs_storage and not owner.arena_views
    }
    used = sum(placement.plan.slots.values())
    for key, arena in placement.arenas.items():
        if arena.capacity is None:
            ends = (cell.start if cell.end == UNBOUNDED else cell.end for cell in arena.cells)
            used += 0 if key in placement.cells else max(ends, default=0)
        elif key not in placement.cells:
            used += arena.capacity
    return Usage(
        function_of(placement.storage.function),
        len(sizes),
        len(placement.slots),
        len(placement.arenas),
        used,
        sum(sizes.values()),
        _peak(placement.storage, sizes),
    )


def _peak(storage: Storage, sizes: Mapping[Buffer, int]) -> int:
    """The most bytes that are needed during one write.

    A value that control flow hands on counts as its smallest root, and only as far as that exceeds
    the live owners that it may be.
    """
    buffers = [buffer for buffer in storage.buffers if not buffer.arena_views]

    def choices(buffer: Buffer) -> list[Buffer]:
        return [sink for sink in buffer.sinks if sink.origin is Origin.CHOSEN]

    roots = [buffer for buffer in storage.buffers if buffer.origin is not Origin.CHOSEN]
    smallest = first_reaching(sorted(roots, key=lambda root: sizes.get(root, 0)), choices)
    group = first_reaching(
        buffers, lambda b: choices(b) + (b.sources if b.origin is Origin.CHOSEN else [])
    )
    weights = {b: sizes.get(smallest.get(b, b), 0) for b in buffers}
    written: dict[Buffer, list[int]] = {}
    for write in storage.writes:
        if write.kind is not WriteKind.ALLOCATE:
            written.setdefault(write.buffer, []).append(write.point)
    changes: dict[int, list[tuple[Buffer, bool]]] = {}
    for buffer, weight in weights.items():
        # An owner takes room while it is written, even if nothing reads it.
        points = [(point, point) for point in written.get(buffer, ())]
        for first, last in merged(buffer.live + points) if weight else ():
            changes.setdefault(first, []).append((buffer, True))
            changes.setdefault(last + 1, []).append((buffer, False))

    shared = _shared_in_place(storage, weights)
    owned: dict[Buffer, int] = {}
    chosen: dict[Buffer, dict[Buffer, int]] = {}

    def bytes_of(key: Buffer) -> int:
        # Any one of the group's live values gives a lower bound.
        return max(owned.get(key, 0), next(reversed(chosen.get(key, {}).values()), 0))

    live = peak = 0
    for point in range(len(storage.timeline)):
        for buffer, starts in changes.get(point, ()):
            key = group[buffer]
            live -= bytes_of(key)
            if buffer.origin is not Origin.CHOSEN:
                owned[key] = owned.get(key, 0) + (weights[buffer] if starts else -weights[buffer])
            elif starts:
                chosen.setdefault(key, {})[buffer] = weights[buffer]
            else:
                del chosen[key][buffer]
            live += bytes_of(key)
        if point in shared:
            peak = max(peak, live - shared[point])
    return peak


def _shared_in_place(storage: Storage, weights: Mapping[Buffer, int]) -> dict[int, int]:
    """For each point with a write, the bytes that its operands can hand on to what it writes."""
    shared: dict[int, int] = {}
    for point, _, target, kind, in_place in storage.writes:
        if kind is not WriteKind.ALLOCATE:
            free = [
                weights.get(source, 0)
                for source in in_place
                if source is not target
                and (kind is WriteKind.COPY or not covers(source.live, point + 1))
            ]
            shared[point] = shared.get(point, 0) + min(weights.get(target, 0), max(free, default=0))
    return shared
