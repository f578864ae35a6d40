"""Slots and arenas as ranges of bytes, with an index of the ranges that are in use."""

from bisect import bisect_left
from dataclasses import dataclass, field

from ....analysis.buffers.record import TracedBuffer

UNBOUNDED = 2**63


@dataclass(eq=False, slots=True)
class Cell:
    """The bytes from `start` up to `end` of a space: a whole slot, or those of one arena view.

    The cell of a view of unknown size is *elastic*: it gives way to every cell above it that is in
    use at the same time, and what is left is the view's capacity.
    """

    space: "Space"
    start: int
    end: int
    is_elastic: bool = False
    index: int = 0
    # For each owner in this cell, the live buffers that may be that owner.
    holders: dict[TracedBuffer, dict[TracedBuffer, None]] = field(default_factory=lambda: {})

    def hold(self, owner: TracedBuffer, holder: TracedBuffer) -> None:
        """Note that `holder`, which may be `owner`, is live from now on."""
        was_free = not self.holders
        self.holders.setdefault(owner, {})[holder] = None
        if was_free:
            self.space.update(self)

    def drop(self, owner: TracedBuffer, holder: TracedBuffer) -> None:
        """Undo `hold`."""
        if (holders := self.holders.get(owner)) is not None:
            holders.pop(holder, None)
            if not holders:
                del self.holders[owner]
                if not self.holders:
                    self.space.update(self)


@dataclass(eq=False, slots=True)
class Space:
    """A slot, or an arena. `capacity` is None for an arena of unknown size."""

    name: str
    capacity: int | None
    is_arena: bool = False
    cells: list[Cell] = field(default_factory=list[Cell])
    _starts: list[int] = field(default_factory=list[int])
    # A heap-shaped tree over the cells by start: the highest end of a held cell below each node.
    _ends: list[int] = field(default_factory=list[int])

    def add(self, start: int, end: int, *, is_elastic: bool = False) -> Cell:
        """A new cell, which may overlap others."""
        self.cells.append(Cell(self, start, end, is_elastic))
        return self.cells[-1]

    def build_index(self) -> None:
        """Call it after the last `add`."""
        self.cells.sort(key=lambda cell: cell.start)
        for index, cell in enumerate(self.cells):
            cell.index = index
        self._starts = [cell.start for cell in self.cells]
        self._ends = [-UNBOUNDED] * (2 << (len(self.cells) - 1).bit_length())

    def update(self, cell: Cell) -> None:
        """Call it when the end of `cell` has changed, or whether it is held."""
        ends = self._ends
        node = len(ends) // 2 + cell.index
        end = cell.end if cell.holders else -UNBOUNDED
        while node and ends[node] != end:
            ends[node] = end
            end = max(end, ends[node ^ 1])
            node //= 2

    def held_between(self, start: int, end: int) -> list[Cell]:
        """The held cells that share a byte with this range, in O(log n) each."""
        ends = self._ends
        leaves = len(ends) // 2
        limit = leaves + bisect_left(self._starts, end)
        # The subtrees that together hold the cells which start before `end`.
        pending = [1] if limit == len(ends) else []
        while 1 < limit < len(ends):
            if limit % 2:
                pending.append(limit - 1)
            limit //= 2
        found: list[Cell] = []
        while pending:
            if ends[node := pending.pop()] > start:
                if node >= leaves:
                    found.append(self.cells[node - leaves])
                else:
                    pending += (2 * node + 1, 2 * node)
        return found
