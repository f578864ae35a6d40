"""The sweep over a function's writes: does one of them hit bytes that another value still needs?"""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir import Operation

from ....analysis.buffers.liveness import roots_by
from ....analysis.buffers.record import Purpose, TracedBuffer, Write, WriteKind, roots_of
from ....analysis.buffers.timeline import covers
from ....semantics.buffer_effects import is_memref
from .evidence import Evidence, Harm
from .memory import UNBOUNDED, Cell, Space
from .placement import Placement

# These holds keep bytes of the arena, whichever instance of a view shows them.
_CONTENTS = (Purpose.INPUT, Purpose.STATE, Purpose.OUTPUT)
_MOST_UNDECIDED_KEPT = 20


class Conflict(NamedTuple):
    """`op` writes `writer` while `holder`, which may be `victim`, is live.

    Without a writer, the op writes to the victim's whole arena.
    """

    point: int
    op: Operation
    writer: TracedBuffer | None
    victim: TracedBuffer
    holder: TracedBuffer
    is_seen: bool = True
    """False if it is not known whether the victim is read where it was hit."""

    @property
    def is_certain(self) -> bool:
        """False if the victim's contents are only needed for all that we know."""
        return self.is_seen and (self.holder.hold is None or self.holder.hold.is_certain)


def find_conflicts(placement: Placement) -> list[Conflict]:
    """Each conflict between two owners, once. It also shrinks the elastic cells."""
    sweep = _Sweep(placement)
    for write in placement.storage.writes:
        sweep.advance(write.point)
        sweep.write(write)
    conflicts = sweep.conflicts.values()
    at_fault = {conflict.op for conflict in conflicts if conflict.is_certain}
    return [each for each in conflicts if each.is_certain or each.op not in at_fault]


class _Sweep:
    """Goes through time, and keeps for each cell the buffers that are live in it."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.cells = {
            owner: cell for owner, cell in placement.cells.items() if placement.sizes[owner] != 0
        }
        self.roots = roots_by(placement.storage, self._key)
        self.sliced = self._sliced_roots()
        self.conflicts: dict[frozenset[TracedBuffer | None], Conflict] = {}
        self.evidence = Evidence(placement)
        self.now = 0
        self.starting: dict[int, list[TracedBuffer]] = {}
        self.ended: dict[int, list[TracedBuffer]] = {}
        for buffer, roots in self.roots.items():
            for first, last in buffer.live if roots else ():
                self.starting.setdefault(first, []).append(buffer)
                self.ended.setdefault(last + 1, []).append(buffer)

    def _key(self, root: TracedBuffer) -> TracedBuffer | Cell | None:
        # Every write to a tensor defines it, so it hits all the tensors of a slot alike.
        if root in self.cells:
            return root if is_memref(root.value) else self.cells[root]
        return root if self.placement.arena_of(root) else None

    def _sliced_roots(self) -> set[tuple[TracedBuffer, TracedBuffer | Cell | None]]:
        """Each buffer, with the key of each root of which it may be only a slice or a transpose."""
        pending = [
            (b, key) for b in self.roots for source in b.sliced for key in self.roots[source]
        ]
        found: set[tuple[TracedBuffer, TracedBuffer | Cell | None]] = set()
        while pending:
            if (pair := pending.pop()) not in found:
                found.add(pair)
                pending += [(sink, pair[1]) for sink in pair[0].sinks]
        return found

    def advance(self, point: int) -> None:
        for now in range(self.now, point + 1):
            for buffer in self.ended.get(now, ()):
                for root in self.roots[buffer].values():
                    if cell := self.cells.get(root):
                        cell.drop(root, buffer)
            for buffer in self.starting.get(now, ()):
                for root in self.roots[buffer].values():
                    if cell := self.cells.get(root):
                        cell.hold(root, buffer)
        self.now = point + 1

    def write(self, write: Write) -> None:
        target = write.buffer
        if write.kind is WriteKind.UPDATE:
            roots = self.roots[target].values()
            for root in roots:
                if cell := self.cells.get(root):
                    self._write_cell(write, root, cell)
                # A view has its arena among its roots too, but writes only its own cell of it.
                if (arena := self.placement.arena_of(root)) and root in roots_of(target):
                    self._write_arena(write, arena)
        elif (cell := self.cells.get(target)) is None:
            pass
        elif write.kind is not WriteKind.ALLOCATE:
            self._write_cell(write, target, cell)
        elif not _has_fresh_arena(target):
            self._hit(write, target, cell, [target])

    def _write_arena(self, write: Write, arena: Space) -> None:
        for cell in arena.held_between(0, UNBOUNDED):
            for victim, holders in list(cell.holders.items()):
                for holder in list(holders):
                    if not _holds_contents(holder):
                        self._report(cell, Conflict(write.point, write.op, None, victim, holder))

    def _write_cell(self, write: Write, writer: TracedBuffer, cell: Cell) -> None:
        space = cell.space
        others = space.held_between(cell.start, cell.end) if space.is_arena else [cell]
        is_update = write.kind is WriteKind.UPDATE
        for other in others:
            victims = [
                owner
                for owner in other.holders
                if not (is_update and (owner is writer or _are_of_one_callee(owner, writer)))
            ]
            low, high = (cell, other) if cell.start < other.start else (other, cell)
            if not (low.is_elastic and low.start < high.start):
                self._hit(write, writer, other, victims)
            elif any(holder is not write.buffer for v in victims for holder in other.holders[v]):
                low.end = min(low.end, high.start)
                space.update(low)

    def _hit(
        self, write: Write, writer: TracedBuffer, cell: Cell, victims: Iterable[TracedBuffer]
    ) -> None:
        is_aligned = cell.start == self.cells[writer].start
        is_aligned &= (write.buffer, self._key(writer)) not in self.sliced
        for victim in victims:
            for holder in list(cell.holders.get(victim, ())):
                coincides = is_aligned and (holder, self._key(victim)) not in self.sliced
                if holder is write.buffer or (coincides and _gives_way(holder, write)):
                    continue
                is_meant = writer is victim or (victim.place and writer in victim.place.producers)
                if is_meant and _holds_contents(holder):
                    continue
                harm = self.evidence.judge(write, writer, victim, holder)
                if harm is not Harm.NONE:
                    is_seen = harm is Harm.SEEN
                    self._report(
                        cell, Conflict(write.point, write.op, writer, victim, holder, is_seen)
                    )

    def _report(self, cell: Cell, conflict: Conflict) -> None:
        pair = frozenset((conflict.writer, conflict.victim))
        if pair not in self.conflicts or conflict.is_certain > self.conflicts[pair].is_certain:
            self.conflicts[pair] = conflict
        # Its data is gone. Forgetting it keeps n values in one slot from giving n * n errors.
        # But a conflict that we cannot decide should not hide a later one that we can.
        if conflict.is_seen or len(self.conflicts) > _MOST_UNDECIDED_KEPT:
            cell.drop(conflict.victim, conflict.holder)


def _gives_way(holder: TracedBuffer, write: Write) -> bool:
    """Whether the op works in place on `holder`, and so may write over it."""
    kept = holder.hold.kept if holder.hold and _holds_contents(holder) else holder
    if kept not in write.in_place:
        return False
    return write.kind is WriteKind.COPY or not covers(holder.live, write.done)


def _holds_contents(holder: TracedBuffer) -> bool:
    return holder.hold is not None and holder.hold.purpose in _CONTENTS


def _are_of_one_callee(first: TracedBuffer, second: TracedBuffer) -> bool:
    """Whether two views were held against each other when their own function was validated."""
    if first.call is None or first.place is None or second.place is None:
        return False
    return first.call is second.call and first.place.route == second.place.route


def _has_fresh_arena(buffer: TracedBuffer) -> bool:
    """Whether `buffer` is a view whose arena is allocated anew whenever the view is made."""
    if buffer.arena is None or not buffer.arena.is_owner:
        return False
    view, arena = buffer.call or buffer.value.owner, buffer.arena.value.owner
    return isinstance(arena, Operation) and arena.parent is view.parent
