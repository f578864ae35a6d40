"""The sweep over a function's writes: does one of them hit bytes that another value still needs?"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation

from ...analysis.buffers.liveness import roots_by
from ...analysis.buffers.record import Buffer, Write, WriteKind
from ...analysis.buffers.timeline import covers
from ...semantics.buffer_effects import is_memref
from .memory import UNBOUNDED, Cell, Space
from .placement import Placement


class Conflict(NamedTuple):
    """`op` writes `writer` while `holder`, which may be `victim`, is live.

    Without a writer, the op writes to the victim's whole arena.
    """

    point: int
    op: Operation
    writer: Buffer | None
    victim: Buffer
    holder: Buffer


class _ArenaWrite(NamedTuple):
    point: int
    op: Operation
    arena: Space


def find_conflicts(
    placement: Placement, globals_named_by: Callable[[func.CallOp], set[SymbolRefAttr]]
) -> list[Conflict]:
    """Each conflict between two owners, once. It also shrinks the elastic cells."""
    storage = placement.storage
    events: list[Write | _ArenaWrite] = list(storage.writes)
    if any(isinstance(key, SymbolRefAttr) for key in placement.arenas):
        for point, op in storage.steps:
            if isinstance(op, func.CallOp):
                names = globals_named_by(op) & placement.arenas.keys()
                events += [_ArenaWrite(point, op, placement.arenas[name]) for name in names]
        events.sort(key=lambda event: event.point)
    sweep = _Sweep(placement)
    for event in events:
        sweep.advance(event.point)
        if isinstance(event, Write):
            sweep.write(event)
        else:
            sweep.write_arena(event)
    return list(sweep.conflicts.values())


class _Sweep:
    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.cells = {
            owner: cell for owner, cell in placement.cells.items() if placement.sizes[owner] != 0
        }
        self.roots = roots_by(placement.storage, self._key)
        self.sliced = self._sliced_roots()
        self.conflicts: dict[frozenset[Buffer | None], Conflict] = {}
        self.now = 0
        self.starting: dict[int, list[Buffer]] = {}
        self.ended: dict[int, list[Buffer]] = {}
        for buffer, roots in self.roots.items():
            for first, last in buffer.live if roots else ():
                self.starting.setdefault(first, []).append(buffer)
                self.ended.setdefault(last + 1, []).append(buffer)

    def _key(self, root: Buffer) -> Buffer | Cell | None:
        # Every write to a tensor defines it, so it hits all the tensors of a slot alike.
        if root in self.cells:
            return root if is_memref(root.value) else self.cells[root]
        return root if self.placement.arena_of(root) else None

    def _sliced_roots(self) -> set[tuple[Buffer, Buffer | Cell | None]]:
        """Each buffer, with the key of each root of which it may be only a slice or a transpose."""
        pending = [
            (b, key) for b in self.roots for source in b.sliced for key in self.roots[source]
        ]
        found: set[tuple[Buffer, Buffer | Cell | None]] = set()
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
            entered = {root.arena for root in roots}
            for root in roots:
                if cell := self.cells.get(root):
                    self._write_cell(write, root, cell)
                if root not in entered and (arena := self.placement.arena_of(root)):
                    self.write_arena(_ArenaWrite(write.point, write.op, arena))
        elif (cell := self.cells.get(target)) is None:
            pass
        elif write.kind is not WriteKind.ALLOCATE:
            self._write_cell(write, target, cell)
        elif not _has_fresh_arena(target):
            self._hit(write, target, cell, [target])

    def write_arena(self, write: _ArenaWrite) -> None:
        for cell in write.arena.held_between(0, UNBOUNDED):
            for victim, holders in list(cell.holders.items()):
                for holder in list(holders):
                    self._report(cell, Conflict(write.point, write.op, None, victim, holder))

    def _write_cell(self, write: Write, writer: Buffer, cell: Cell) -> None:
        space = cell.space
        others = space.held_between(cell.start, cell.end) if space.is_arena else [cell]
        is_update = write.kind is WriteKind.UPDATE
        for other in others:
            victims = [owner for owner in other.holders if not (is_update and owner is writer)]
            low, high = (cell, other) if cell.start < other.start else (other, cell)
            if not (low.is_elastic and low.start < high.start):
                self._hit(write, writer, other, victims)
            elif any(holder is not write.buffer for v in victims for holder in other.holders[v]):
                low.end = min(low.end, high.start)
                space.update(low)

    def _hit(self, write: Write, writer: Buffer, cell: Cell, victims: Iterable[Buffer]) -> None:
        is_aligned = cell.start == self.cells[writer].start
        is_aligned &= (write.buffer, self._key(writer)) not in self.sliced
        for victim in victims:
            for holder in list(cell.holders.get(victim, ())):
                coincides = is_aligned and (holder, self._key(victim)) not in self.sliced
                if holder is not write.buffer and not (coincides and _gives_way(holder, write)):
                    self._report(cell, Conflict(write.point, write.op, writer, victim, holder))

    def _report(self, cell: Cell, conflict: Conflict) -> None:
        self.conflicts.setdefault(frozenset((conflict.writer, conflict.victim)), conflict)
        # Its data is gone. Forgetting it keeps n values in one slot from giving n * n errors.
        cell.drop(conflict.victim, conflict.holder)


def _gives_way(holder: Buffer, write: Write) -> bool:
    """Whether the op works in place on `holder`, and so may write over it."""
    if holder not in write.in_place:
        return False
    return write.kind is WriteKind.COPY or not covers(holder.live, write.point + 1)


def _has_fresh_arena(buffer: Buffer) -> bool:
    """Whether `buffer` is a view whose arena is allocated anew whenever the view is made."""
    if buffer.arena is None or not buffer.arena.is_owner:
        return False
    view, arena = buffer.value.owner, buffer.arena.value.owner
    return isinstance(arena, Operation) and arena.parent is view.parent
