"""Loop nests that store each element of a buffer once, as a lowered elementwise op does.

In such a nest, a load of the element that is about to be stored still gives the old contents.
After it, the buffer holds what each iteration stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation

from ....dialects.check.terms import ONE, ZERO, Atom, Term, of_atom
from ....dialects.types import width_of
from ....semantics.loops import loops_of
from ....semantics.memory_ops import ElementAccess, element_access
from ..formulas import signed_width
from . import elements
from .contents import Contents
from .elements import Elements, Position
from .memory import SymbolicBuffer


@dataclass
class Sweep:
    """`store` is the only op in a nest that writes `buffer`, which held `old` before."""

    store: Operation
    buffer: SymbolicBuffer
    old: Elements | None
    outer_counters: int
    """How many counters belong to loops around the nest."""
    first_symbol: int
    new: Elements | None = None

    @cached_property
    def _access(self) -> ElementAccess:
        access = element_access(self.store)
        assert access is not None
        return access

    def rereads(self, op: Operation) -> bool:
        """Whether the op loads the element that the same iteration stores."""
        load, store = element_access(op), self._access
        return (
            load is not None
            and load.stored is None
            and op.parent is self.store.parent
            and load.memref is store.memref
            and (tuple(load.indices), load.map) == (tuple(store.indices), store.map)
        )

    def position(self, facts: Contents) -> Position:
        """Where in the buffer the store goes."""
        place = facts.memory.views[self._access.memref].place
        position = facts.position_of(self._access)
        return position if place is None else place(position)

    def counters_by_dimension(
        self, position: Position, counters: Sequence[tuple[Atom, Term]]
    ) -> list[tuple[Term, Term] | None] | None:
        """The counter and limit that each index follows; None unless they cover a block once."""
        unused = dict(counters[self.outer_counters :])
        found: list[tuple[Term, Term] | None] = []
        for index in position:
            each = next((atom for atom in index.atoms() if atom in unused), None)
            start, limit = (
                (index, ONE) if each is None else (index - of_atom(each), unused.pop(each))
            )
            if any(
                atom.level >= self.first_symbol for end in (start, limit) for atom in end.atoms()
            ):
                return None
            found.append(None if each is None else (of_atom(each), limit))
        return None if unused else found

    def record(self, counters: Sequence[tuple[Atom, Term]], facts: Contents) -> None:
        """At the store, work out what the buffer holds after the nest."""
        value, target = self.store.operands[:2]
        position, width = self.position(facts), signed_width(target.type) or 0
        if (found := self.counters_by_dimension(position, counters)) is None:
            return
        moving = [d for d, each in enumerate(found) if each]
        steps = [each[0] for each in found if each]
        starts = [
            index - (each[0] if each else 0) for index, each in zip(position, found, strict=True)
        ]
        sizes = [each[1] if each else ONE for each in found]
        stored = elements.tabulated(facts.value(value), steps, self.first_symbol, width, facts)
        new = stored.through(lambda at: [at[d] for d in moving])
        # Facts from inside the nest hold only if it ran, so the shapes are compared as written.
        is_whole = facts.memory.views[target].is_whole and sizes == facts.shape(target)
        if is_whole and all(start == ZERO for start in starts):
            self.new = new
        else:
            self.new = elements.with_block(self.old, new, starts, sizes, width, facts)


def is_sweep(store: Operation, nest: Operation, facts: Contents) -> bool:
    """Whether the store runs on each iteration of the nest, and uses each of its variables."""
    access = element_access(store)
    if access is None or access.stored is None or not width_of(access.stored.type):
        return False
    view = facts.memory.views.get(access.memref)
    if view is None or not (view.is_whole or view.place) or view.buffer.overlaps_itself:
        return False
    loop = store
    while loop is not nest:
        loop = loop.parent_op()
        assert loop is not None
        loops = loops_of(loop)
        if loops is None or any(set(each.variables).isdisjoint(store.operands) for each in loops):
            return False
    return True
