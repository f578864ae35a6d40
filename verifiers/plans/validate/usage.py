"""How much memory a plan takes, and how little any plan could."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation

from ....analysis.buffers.liveness import first_reaching
from ....analysis.buffers.record import FunctionStorage, TracedBuffer, WriteKind, reachable
from ....analysis.buffers.timeline import covers, merged
from ....diagnostics.diagnostic import symbol_around
from ....semantics.buffer_effects import Origin
from .memory import UNBOUNDED, Space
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


class Peak(NamedTuple):
    """The most bytes that are live at once, and the write at which they are."""

    size: int
    point: int
    op: Operation | None


def capacity_of(owner: TracedBuffer, placement: Placement) -> int | None:
    """The most bytes that `owner` may take. None if only an arena of unknown size bounds it."""
    cell = placement.cells[owner]
    if not cell.space.is_arena:
        return cell.space.capacity
    return None if cell.end == UNBOUNDED else cell.end - cell.start


def counted_size(owner: TracedBuffer, placement: Placement) -> int:
    """The size of `owner`, or if that is unknown, its capacity."""
    size = placement.sizes[owner]
    return (capacity_of(owner, placement) or 0) if size is None else size


def bytes_in(space: Space) -> int:
    """The capacity of a slot or an arena, or if that is unknown, as far as its cells reach."""
    ends = (cell.start if cell.end == UNBOUNDED else cell.end for cell in space.cells)
    return max(ends, default=0) if space.capacity is None else space.capacity


def own_sizes(
    placement: Placement, spaces: Collection[Space] | None = None
) -> dict[TracedBuffer, int]:
    """The sizes of the function's own buffers, in all spaces or in some."""
    return {
        owner: counted_size(owner, placement)
        for owner, cell in placement.cells.items()
        if owner.needs_storage and not owner.call and (spaces is None or cell.space in spaces)
        if all(view.call for view in owner.arena_views)
    }


def live_at(
    point: int, storage: FunctionStorage, owners: Collection[TracedBuffer]
) -> list[TracedBuffer]:
    """The owners that hold data at `point`, or are written there."""
    busy = [b for b in storage.buffers if covers(b.live, point) and _counts(b)]
    busy += [write.buffer for write in storage.writes if write.point == point]
    return [buffer for buffer in reachable(busy, lambda b: b.sources) if buffer in owners]


def _counts(buffer: TracedBuffer) -> bool:
    return buffer.hold is None or buffer.hold.is_certain


def measure(placement: Placement, *, is_valid: bool) -> Usage:
    """The figures of one function's plan."""
    sizes = own_sizes(placement)
    used = sum(placement.plan.slots.values())
    used += sum(
        bytes_in(arena) for key, arena in placement.arenas.items() if key not in placement.cells
    )
    peak = peak_of(placement.storage, sizes).size
    if is_valid:
        # Buffers that are live at once may share the bytes that one of them no longer needs.
        peak = min(peak, used)
    return Usage(
        symbol_around(placement.storage.function),
        len(sizes),
        len(placement.slots),
        len(placement.arenas),
        used,
        sum(sizes.values()),
        peak,
    )


def peak_of(storage: FunctionStorage, sizes: Mapping[TracedBuffer, int]) -> Peak:
    """The most bytes that are needed during one write.

    A value that control flow hands on counts as its smallest root, and only as far as that exceeds
    the live owners that it may be.
    """
    buffers = [
        buffer
        for buffer in storage.buffers
        if _counts(buffer) and (buffer in sizes or not buffer.arena_views)
    ]

    def choices(buffer: TracedBuffer) -> list[TracedBuffer]:
        return [sink for sink in buffer.sinks if sink.origin is Origin.CHOSEN]

    roots = [buffer for buffer in storage.buffers if buffer.origin is not Origin.CHOSEN]
    smallest = first_reaching(sorted(roots, key=lambda root: sizes.get(root, 0)), choices)
    group = first_reaching(
        buffers, lambda b: choices(b) + (b.sources if b.origin is Origin.CHOSEN else [])
    )
    weights = {b: sizes.get(smallest.get(b, b), 0) for b in buffers}
    written: dict[TracedBuffer, list[int]] = {}
    for write in storage.writes:
        if write.kind is not WriteKind.ALLOCATE:
            written.setdefault(write.buffer, []).append(write.point)
    changes: dict[int, list[tuple[TracedBuffer, bool]]] = {}
    for buffer, weight in weights.items():
        # An owner takes room while it is written, even if nothing reads it.
        points = [(point, point) for point in written.get(buffer, ())]
        for first, last in merged(buffer.live + points) if weight else ():
            changes.setdefault(first, []).append((buffer, True))
            changes.setdefault(last + 1, []).append((buffer, False))

    shared = _shared_in_place(storage, weights)
    owned: dict[TracedBuffer, int] = {}
    chosen: dict[TracedBuffer, dict[TracedBuffer, int]] = {}

    def bytes_of(key: TracedBuffer) -> int:
        # Any one of the group's live values gives a lower bound.
        return max(owned.get(key, 0), next(reversed(chosen.get(key, {}).values()), 0))

    live = peak = peak_point = 0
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
        if point in shared and live - shared[point] > peak:
            peak, peak_point = live - shared[point], point
    op = next((write.op for write in storage.writes if write.point == peak_point), None)
    return Peak(peak, peak_point, op)


def _shared_in_place(
    storage: FunctionStorage, weights: Mapping[TracedBuffer, int]
) -> dict[int, int]:
    """For each point with a write, the bytes that its operands can hand on to what it writes."""
    shared: dict[int, int] = {}
    for write in storage.writes:
        point, target, kind = write.point, write.buffer, write.kind
        if kind is not WriteKind.ALLOCATE:
            free = [
                weights.get(source, 0)
                for source in write.in_place
                if source is not target
                and (kind is WriteKind.COPY or not covers(source.live, write.done))
            ]
            shared[point] = shared.get(point, 0) + min(weights.get(target, 0), max(free, default=0))
    return shared
