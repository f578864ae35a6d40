"""What the planners start from: which values need storage, how much, and when.

They read the same live ranges as the validator, and share none of its rules.
"""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ....analysis.buffers.liveness import Liveness, first_reaching
from ....analysis.buffers.record import FunctionStorage, TracedBuffer, Write, WriteKind, reachable
from ....analysis.buffers.timeline import Segment, covers, merged
from ....semantics.buffer_effects import Origin, is_memref
from ..plan import MAX_CAPACITY, arguments_of
from ..sizes import SizeOracle, size_of

DEFAULT_UNKNOWN_SIZE = 1 << 20
# After this many loops or branches in a row a tensor gets a slot, so that no value has many roots.
MAX_HANDOVERS = 16


class Needs(NamedTuple):
    """The bytes of each owner that can be planned, in the order of their starts, and the others."""

    lives: "Lives"
    sizes: dict[TracedBuffer, int]
    external: list[TracedBuffer]


def needs_of(
    function: Operation,
    liveness: Liveness,
    sizes: SizeOracle | None,
    include_arguments: bool,
    unknown_size: int,
) -> Needs:
    """A carried tensor that would overlap its next iteration becomes an owner: it is copied."""
    if not 0 <= unknown_size <= MAX_CAPACITY:
        raise ValueError(f"the size for unknown values is {unknown_size}, no number of bytes")
    stored = set(arguments_of(function) if include_arguments else ())
    while True:
        lives = Lives(liveness.of(function, stored=stored))
        carried = {owner: lives.older_selves(owner) for owner in lives.owners}
        copies = _long_chains(lives.storage) or {
            holder.value for holders in carried.values() for holder in holders if _can_copy(holder)
        }
        if not copies:
            break
        stored |= copies
    needs, kept = Needs(lives, {}, []), liveness.kept_after_call(lives.storage)
    for owner in sorted(lives.owners, key=lives.start):
        size = size_of(owner.value, sizes, packed=liveness.packed)
        # A memref cannot be copied behind the program's back, so one that outlives its own next
        # allocation, or its call, fits in no single place.
        if carried[owner] or owner in kept or (size or 0) > MAX_CAPACITY:
            needs.external.append(owner)
        else:
            needs.sizes[owner] = unknown_size if size is None else size
    return needs


def _can_copy(buffer: TracedBuffer) -> bool:
    return buffer.origin is Origin.CHOSEN and not is_memref(buffer.value) and not buffer.hold


def _long_chains(storage: FunctionStorage) -> set[SSAValue]:
    lengths: dict[TracedBuffer, int] = {}
    for buffer in filter(_can_copy, storage.buffers):
        length = 1 + max((lengths.get(source, 0) for source in buffer.sources), default=0)
        lengths[buffer] = length % MAX_HANDOVERS
    return {buffer.value for buffer, length in lengths.items() if length == 0}


class Lives:
    """For each owner, when it or any value that may be it is live or written."""

    def __init__(self, storage: FunctionStorage) -> None:
        self.storage = storage
        self.owners = [b for b in storage.buffers if b.needs_storage and b.arena is None]
        self.writes: dict[TracedBuffer, list[Write]] = {buffer: [] for buffer in storage.buffers}
        for write in storage.writes:
            self.writes[write.buffer].append(write)
        self._spans: dict[TracedBuffer, tuple[int, int]] = {}
        for buffer in storage.buffers:
            points = [w.point for w in self.writes[buffer] if w.kind is not WriteKind.ALLOCATE]
            if points := points + [point for segment in buffer.live for point in segment]:
                self._spans[buffer] = min(points), max(points)
        by_start = sorted(self._spans, key=lambda buffer: self._spans[buffer][0])
        by_end = sorted(self._spans, key=lambda buffer: -self._spans[buffer][1])
        self._earliest = first_reaching(by_start, lambda buffer: buffer.sources)
        self._latest = first_reaching(by_end, lambda buffer: buffer.sources)

    def start(self, buffer: TracedBuffer) -> int:
        """The first point at which its storage is in use."""
        first = self._earliest.get(buffer)
        return self._spans[first][0] if first else len(self.storage.timeline)

    def end(self, buffer: TracedBuffer) -> int:
        """The last point at which its storage is in use."""
        last = self._latest.get(buffer)
        return self._spans[last][1] if last else len(self.storage.timeline)

    def busy(self, owner: TracedBuffer) -> list[Segment]:
        """The points at which its storage is in use, which may have gaps."""
        names = reachable([owner], lambda buffer: buffer.sinks)
        writes = (
            w for name in names for w in self.writes[name] if w.kind is not WriteKind.ALLOCATE
        )
        live = [segment for name in names for segment in name.live]
        return merged(live + [(write.point, write.point) for write in writes])

    def older_selves(self, owner: TracedBuffer) -> list[TracedBuffer]:
        """The values that still hold the owner's last result when it is defined again."""
        return [
            holder
            for write in self.writes[owner]
            if write.kind is not WriteKind.UPDATE
            for holder in reachable(
                [owner], lambda b, now=write.point: [s for s in b.sinks if self.start(s) <= now]
            )
            if _destroys(write, holder)
        ]

    def clash(self, first: TracedBuffer, second: TracedBuffer) -> bool:
        """Whether one would destroy data of the other, if both started at the same byte."""
        names = [reachable([owner], lambda buffer: buffer.sinks) for owner in (first, second)]
        return any(
            _destroys(write, holder)
            for writers, holders in (names, names[::-1])
            for writer in writers
            for write in self.writes[writer]
            if write.kind is not WriteKind.ALLOCATE
            for holder in holders
        )

    def partners(self, owner: TracedBuffer) -> Iterator[TracedBuffer]:
        """The owners that it may overwrite in place, and those that it is merged with."""
        operands = [operand for write in self.writes[owner] for operand in write.in_place]
        merges = [sink for sink in owner.sinks if sink.origin is Origin.CHOSEN]
        for start in operands + merges:
            yield from reachable([start], lambda b: b.sources if b.origin is Origin.CHOSEN else [])


def _destroys(write: Write, holder: TracedBuffer) -> bool:
    """Whether `write` would destroy data that `holder` still needs, if both were in one slot."""
    if holder is write.buffer or not covers(holder.live, write.point):
        return False
    if holder not in write.in_place or holder.is_partial or write.buffer.is_partial:
        return True
    # Offsets within arenas need not agree.
    if holder.arena or write.buffer.arena:
        return True
    return write.kind is not WriteKind.COPY and covers(holder.live, write.done)
