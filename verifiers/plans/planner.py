"""A greedy planner. It reads the same live ranges as the validator, and shares none of its rules.

An owner joins an operand that it can overwrite in place, or a value that control flow merges it
with. The runs of owners that this gives are packed into slots by best fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation, SSAValue

from ...analysis.buffers.liveness import Liveness, first_reaching, reachable
from ...analysis.buffers.record import Buffer, Storage, Write, WriteKind
from ...analysis.buffers.timeline import covers
from ...semantics.buffer_effects import Origin, is_memref
from .packing import Request, pack
from .plan import MAX_CAPACITY, BufferPlan, arguments_of, functions_in, only_function, state_plan
from .sizes import SizeOracle, memory_space_of, size_of

DEFAULT_UNKNOWN_SIZE = 1 << 20
# After this many loops or branches in a row a tensor gets a slot, so that no value has many roots.
MAX_HANDOVERS = 16


def create_plan(
    op: Operation,
    *,
    sizes: SizeOracle | None = None,
    include_arguments: bool = False,
    unknown_size: int = DEFAULT_UNKNOWN_SIZE,
) -> BufferPlan:
    """A plan for a function, or for a module's only function. The IR stays as it is.

    A value whose size neither its type nor `sizes` gives is allowed `unknown_size` bytes.
    """
    return _plan(only_function(op), Liveness(), sizes, include_arguments, unknown_size)


def plan_module(
    module: Operation,
    *,
    sizes: SizeOracle | None = None,
    include_arguments: bool = False,
    unknown_size: int = DEFAULT_UNKNOWN_SIZE,
) -> None:
    """Write a new plan into each function."""
    liveness = Liveness()
    for function in functions_in(module):
        state_plan(function, _plan(function, liveness, sizes, include_arguments, unknown_size))


def _plan(
    function: Operation,
    liveness: Liveness,
    sizes: SizeOracle | None,
    include_arguments: bool,
    unknown_size: int,
) -> BufferPlan:
    if not 0 <= unknown_size <= MAX_CAPACITY:
        raise ValueError(f"the size for unknown values is {unknown_size}, no number of bytes")
    stored = set(arguments_of(function) if include_arguments else ())
    while True:
        lives = _Lives(liveness.of(function, stored=stored))
        carried = {owner: lives.older_selves(owner) for owner in lives.owners}
        copies = _long_chains(lives.storage) or {
            holder.value for holders in carried.values() for holder in holders if _can_copy(holder)
        }
        if not copies:
            break
        stored |= copies
    # A memref cannot be copied behind the program's back, so one that outlives its own next
    # allocation fits in no single slot.
    external: list[SSAValue] = []
    needs: dict[Attribute, dict[Buffer, int]] = {}
    for owner in sorted(lives.owners, key=lives.start):
        size = size_of(owner.value, sizes)
        if carried[owner] or (size or 0) > MAX_CAPACITY:
            external.append(owner.value)
        else:
            in_space = needs.setdefault(memory_space_of(owner.value), {})
            in_space[owner] = unknown_size if size is None else size
    slots: dict[str, int] = {}
    assignments: dict[SSAValue, str] = {}
    for in_space in needs.values():
        runs = _runs(lives, in_space)
        capacities, numbers = pack([Request(run.start, run.end, run.size) for run in runs])
        names = [f"s{len(slots) + number}" for number in range(len(capacities))]
        slots.update(zip(names, capacities, strict=True))
        for run, number in zip(runs, numbers, strict=True):
            assignments.update((owner.value, names[number]) for owner in run.owners)
    return BufferPlan(slots, assignments, external=external)


def _can_copy(buffer: Buffer) -> bool:
    return buffer.origin is Origin.CHOSEN and not is_memref(buffer.value)


def _long_chains(storage: Storage) -> set[SSAValue]:
    lengths: dict[Buffer, int] = {}
    for buffer in filter(_can_copy, storage.buffers):
        length = 1 + max((lengths.get(source, 0) for source in buffer.sources), default=0)
        lengths[buffer] = length % MAX_HANDOVERS
    return {buffer.value for buffer, length in lengths.items() if length == 0}


class _Lives:
    """For each owner, when it or any value that may be it is live or written."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.owners = [b for b in storage.buffers if b.needs_storage and b.arena is None]
        self.writes: dict[Buffer, list[Write]] = {buffer: [] for buffer in storage.buffers}
        for write in storage.writes:
            self.writes[write.buffer].append(write)
        self._spans: dict[Buffer, tuple[int, int]] = {}
        for buffer in storage.buffers:
            points = [w.point for w in self.writes[buffer] if w.kind is not WriteKind.ALLOCATE]
            if points := points + [point for segment in buffer.live for point in segment]:
                self._spans[buffer] = min(points), max(points)
        by_start = sorted(self._spans, key=lambda buffer: self._spans[buffer][0])
        by_end = sorted(self._spans, key=lambda buffer: -self._spans[buffer][1])
        self._earliest = first_reaching(by_start, lambda buffer: buffer.sources)
        self._latest = first_reaching(by_end, lambda buffer: buffer.sources)

    def start(self, buffer: Buffer) -> int:
        first = self._earliest.get(buffer)
        return self._spans[first][0] if first else len(self.storage.timeline)

    def end(self, buffer: Buffer) -> int:
        last = self._latest.get(buffer)
        return self._spans[last][1] if last else len(self.storage.timeline)

    def older_selves(self, owner: Buffer) -> list[Buffer]:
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

    def clash(self, first: Buffer, second: Buffer) -> bool:
        names = [reachable([owner], lambda buffer: buffer.sinks) for owner in (first, second)]
        return any(
            _destroys(write, holder)
            for writers, holders in (names, names[::-1])
            for writer in writers
            for write in self.writes[writer]
            if write.kind is not WriteKind.ALLOCATE
            for holder in holders
        )

    def partners(self, owner: Buffer) -> Iterator[Buffer]:
        """The owners that it may overwrite in place, and those that it is merged with."""
        operands = [operand for write in self.writes[owner] for operand in write.in_place]
        merges = [sink for sink in owner.sinks if sink.origin is Origin.CHOSEN]
        for start in operands + merges:
            yield from reachable([start], lambda b: b.sources if b.origin is Origin.CHOSEN else [])


def _destroys(write: Write, holder: Buffer) -> bool:
    """Whether `write` would destroy data that `holder` still needs, if both were in one slot."""
    if holder is write.buffer or not covers(holder.live, write.point):
        return False
    if holder not in write.in_place or holder.is_partial or write.buffer.is_partial:
        return True
    # Offsets within arenas need not agree.
    if holder.arena or write.buffer.arena:
        return True
    return write.kind is not WriteKind.COPY and covers(holder.live, write.point + 1)


@dataclass(eq=False)
class _Run:
    """Owners that follow one another in one slot."""

    start: int
    end: int = 0
    size: int = 0
    owners: list[Buffer] = field(default_factory=list[Buffer])
    unfinished: list[Buffer] = field(default_factory=list[Buffer])


def _runs(lives: _Lives, needs: dict[Buffer, int]) -> list[_Run]:
    """Join each owner, in the order of their starts, to the run of a partner that has room."""
    run_of: dict[Buffer, _Run] = {}
    for owner, size in needs.items():
        start = lives.start(owner)
        for run in dict.fromkeys(filter(None, map(run_of.get, lives.partners(owner)))):
            run.unfinished = [other for other in run.unfinished if lives.end(other) >= start]
            if run.unfinished and not any(lives.clash(owner, other) for other in run.unfinished):
                break
        else:
            run = _Run(start)
        run.end, run.size = max(run.end, lives.end(owner)), max(run.size, size)
        run.owners.append(owner)
        run.unfinished.append(owner)
        run_of[owner] = run
    return list(dict.fromkeys(run_of.values()))
