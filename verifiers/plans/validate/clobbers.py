"""Does a memref really read bytes that another has written over? It asks element by element.

A live range treats a buffer as a whole. So a view that a loop overwrites piece by piece looks
live throughout, and so does one of which only a slice is read. The replay here marks each byte
that the writer leaves in the victim, unmarks it when the victim is written there, and looks for a
read of a marked byte.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import BlockArgument, Operation, SSAValue

from ....analysis.buffers.constants import Constants, evaluate_map, is_arithmetic
from ....analysis.buffers.footprints import Footprint
from ....analysis.buffers.record import READS, WRITES, Touch, TracedBuffer
from ....analysis.buffers.replay import Known, Marks, Replay
from ....semantics.buffer_effects import Access, BufferEffects, Subscripts
from ....semantics.buffer_rules import describe
from ....semantics.loops import loops_of
from ....semantics.memory_ops import ElementAccess, element_access

_BITS_IN_A_STEP = 1 << 15


class Tenant(NamedTuple):
    """One of the two buffers, where it lies, and its accesses under any name."""

    root: TracedBuffer
    start: int
    size: int
    element_size: int
    touches: Sequence[Touch]


class ReadsClobbered(Exception):
    """On some path, the victim reads what the writer has left in place of its own contents."""


@dataclass
class _Use:
    """How one op uses a value that is, or may be, the writer or the victim."""

    value: SSAValue
    tenant: Tenant
    reads: bool
    writes: bool
    is_whole: bool = False
    """Whether it surely accesses every element of the value."""
    element: ElementAccess | None = None
    block: tuple[Subscripts, list[int]] | None = None
    in_step_with: tuple[SSAValue, ...] = ()
    """The outputs of which each element needs only the same element of this value."""


class ClobberReplay(Replay):
    """`run` raises `ReadsClobbered`, or else leaves in `may_read_clobbered` whether that may be.

    A mark stands for as many bytes as all elements and both starts are multiples of.
    """

    def __init__(
        self,
        function: Operation,
        writer: Tenant,
        victim: Tenant,
        given: Mapping[SSAValue, Known],
        constants: Constants,
        order: Mapping[Operation, int],
        steps: int,
    ) -> None:
        self.may_read_clobbered = False
        self._writer, self._victim = writer, victim
        self._unit = gcd(writer.element_size, victim.element_size, writer.start - victim.start)
        self._start = max(writer.start, victim.start)
        end = min(writer.start + writer.size, victim.start + victim.size)
        self._count = max(0, -((self._start - end) // self._unit))
        self._shared = (1 << self._count) - 1
        place = victim.root.place
        self._filled = self._shared if place is not None and place.is_input else 0
        """The marks at which the victim may ever have held anything."""
        self._uses: dict[Operation, list[_Use]] = {}
        self._around_writer: set[Operation] = set()
        self._around_victim: set[Operation] = set()
        self._add_uses(writer, self._around_writer)
        self._add_uses(victim, self._around_victim)
        super().__init__(function, self._uses, given, constants, order, steps)

    def _add_uses(self, tenant: Tenant, around: set[Operation]) -> None:
        by_op: dict[Operation, list[Touch]] = {}
        for touch in tenant.touches:
            by_op.setdefault(touch.op, []).append(touch)
        for op, touches in by_op.items():
            uses = _uses_of(op, touches, tenant)
            if tenant is self._writer:
                uses = [use for use in uses if use.writes]
            if uses:
                self._uses.setdefault(op, []).extend(uses)
                outer: Operation | None = op
                while outer is not None and outer not in around:
                    around.add(outer)
                    outer = outer.parent_op()

    def skips(self, loop: Operation) -> bool:
        if loop not in self._around_writer and not self.marks.maybe:
            if loop in self._around_victim:
                self._filled = self._shared
            return True
        return loop not in self._around_victim and self.marks.surely == self._shared

    def visit(self, op: Operation) -> None:
        """The op's accesses may come in any order, unless it works element for element."""
        self.steps_left -= 1 + self._count // _BITS_IN_A_STEP
        uses = self._uses[op]
        clobbers = [use for use in uses if use.tenant is self._writer]
        reads = [use for use in uses if use.tenant is self._victim and use.reads]
        refills = [use for use in uses if use.tenant is self._victim and use.writes]
        late_reads: list[_Use] = []
        for use in reads:
            if all(self._is_in_step(use, clobber) for clobber in clobbers):
                self._read(use)
            else:
                late_reads.append(use)
        for use in clobbers:
            self._clobber(use)
        for use in late_reads:
            self._read(use)
        for use in refills:
            maybe, surely = self._marks_of(use)
            self._filled |= maybe
            self.marks = Marks(self.marks.maybe & ~surely, self.marks.surely & ~maybe)
        for use in clobbers if refills else ():
            self._clobber(use)

    def _is_in_step(self, read: _Use, write: _Use) -> bool:
        source, target = self.values.get(read.value), self.values.get(write.value)
        if not (isinstance(source, Footprint) and isinstance(target, Footprint)):
            return False
        if source.root is not self._victim.root or target.root is not self._writer.root:
            return False
        size = self._victim.element_size
        return (
            write.value in read.in_step_with
            and size == self._writer.element_size
            and self._victim.start + source.offset * size
            == self._writer.start + target.offset * size
            and list(source.sizes) == list(target.sizes)
            and list(source.strides) == list(target.strides)
        )

    def _clobber(self, use: _Use) -> None:
        maybe, surely = self._marks_of(use)
        self.marks = Marks(self.marks.maybe | maybe, self.marks.surely | (surely & self._filled))

    def _read(self, use: _Use) -> None:
        if not self.marks.maybe:
            return
        maybe, surely = self._marks_of(use)
        if surely & self.marks.surely:
            raise ReadsClobbered
        if maybe & self.marks.maybe:
            self.may_read_clobbered = True
            if maybe & self.marks.surely and self._may_choose_any(use):
                raise ReadsClobbered

    def _may_choose_any(self, use: _Use) -> bool:
        """Whether it is a load whose every index comes straight from data."""
        if use.element is None or use.element.map is not None:
            return False
        if not isinstance(self.values.get(use.value), Footprint):
            return False
        return all(map(self._is_data, use.element.indices))

    def _is_data(self, index: SSAValue) -> bool:
        if self.values.get(index) is not None or is_arithmetic(index):
            return False
        if isinstance(index, BlockArgument):
            return index.block is self._function.regions[0].first_block
        return isinstance(index.owner, Operation) and not index.owner.regions

    def _marks_of(self, use: _Use) -> Marks:
        """The shared bytes that the use may access, and those that it surely does."""
        view = self.values.get(use.value)
        if not isinstance(view, Footprint):
            return Marks(self._shared, 0)
        if view.root is not use.tenant.root:
            return Marks()
        part, is_all = self._part_of(view, use)
        surely = None if part is None else self._shared_bits(part, use.tenant)
        if surely is not None and is_all:
            return Marks(surely, surely)
        maybe = self._shared_bits(view, use.tenant)
        return Marks(self._shared if maybe is None else maybe, surely or 0)

    def _part_of(self, view: Footprint, use: _Use) -> tuple[Footprint | None, bool]:
        """The elements that are surely accessed, and whether no others are."""
        if use.element is not None:
            position = self.numbers(use.element.indices)
            if position is not None and use.element.map is not None:
                position = evaluate_map(use.element.map, position)
            return None if position is None else view.block(position, [1] * len(position)), True
        if use.block is not None:
            corner, sizes = self.numbers(use.block[0]), use.block[1]
            part = None if corner is None else view.block(corner, sizes)
            return part, part is not None and list(part.sizes) == sizes
        return view if use.is_whole else None, True

    def _shared_bits(self, view: Footprint, tenant: Tenant) -> int | None:
        bits = view.bits(tenant.element_size // self._unit, tenant.size // tenant.element_size)
        if bits is None:
            return None
        return (bits >> (self._start - tenant.start) // self._unit) & self._shared


def _uses_of(op: Operation, touches: Sequence[Touch], tenant: Tenant) -> list[_Use]:
    """The touches of one op, with what its effects tell of the elements."""
    effects = BufferEffects(op)
    is_known = describe(op, effects)
    values = {touch.value for touch in touches}
    operands = [
        (index, access)
        for index, access in effects.accesses.items()
        if op.operands[index] in values and (access in READS or access in WRITES)
    ]
    if not is_known or len(operands) != len(touches):
        # It is a call or an unknown op, or its body has accesses of its own.
        return [_Use(t.value, tenant, t.access in READS, t.access in WRITES) for t in touches]
    element = element_access(op)
    has_indices = any(isinstance(type, IndexType) for type in op.operand_types)
    uses: list[_Use] = []
    for index, access in operands:
        use = _Use(op.operands[index], tenant, access in READS, access in WRITES)
        if access is Access.ESCAPE:
            pass
        elif element is not None:
            use.element = element
        elif index in effects.blocks:
            use.block = effects.blocks[index]
        elif access is Access.READ:
            use.is_whole = not has_indices
        else:
            use.is_whole = access is Access.OVERWRITE
        use.in_step_with = tuple(to for source, to in effects.in_step_pairs if source == index)
        uses.append(use)
    return uses


def innermost_loop(op: Operation) -> Operation | None:
    """The nearest loop around the op."""
    outer = op.parent_op()
    while outer is not None and loops_of(outer) is None:
        outer = outer.parent_op()
    return outer
