"""Where each owner lies, and whether it fits there. Nothing here depends on time."""

from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation, SSAValue

from ....analysis.buffers.constants import Constants
from ....analysis.buffers.extents import span_of, static_size
from ....analysis.buffers.record import (
    WRITES,
    BufferPlace,
    FunctionStorage,
    TracedBuffer,
    reachable,
    roots_of,
)
from ....diagnostics import Diagnostic, Note
from ....semantics.buffer_effects import Access, Origin
from ....semantics.views import ViewKind, view_kind
from ..names import defining_op, value_name
from ..plan import StatedPlan, limit_of
from ..sizes import (
    SizeOracle,
    memory_space_of,
    natural_alignment,
    required_alignment,
    stated_alignment,
)
from .memory import UNBOUNDED, Cell, Space

# What `memref.alloc` gives on common hosts if it is asked for no alignment.
MALLOC_ALIGNMENT = 16


@dataclass
class Placement:
    """The cell and the size of each owner that the plan places, and what is wrong with them."""

    storage: FunctionStorage
    plan: StatedPlan
    oracle: SizeOracle | None
    alignment: int
    packed: bool
    slots: dict[str, Space] = field(default_factory=dict[str, Space])
    # By the arena's buffer, or in a plan of offsets, by the memory space.
    arenas: dict[TracedBuffer | Attribute, Space] = field(default_factory=lambda: {})
    cells: dict[TracedBuffer, Cell] = field(default_factory=dict[TracedBuffer, Cell])
    sizes: dict[TracedBuffer, int | None] = field(default_factory=dict[TracedBuffer, int | None])
    # Casts whose extent only the run knows, each with an arena view that it must stay in.
    dynamic_casts: list[tuple[SSAValue, TracedBuffer]] = field(default_factory=lambda: [])
    errors: list[Diagnostic] = field(default_factory=list[Diagnostic])
    notes: list[Note] = field(default_factory=list[Note])
    _static_sizes: dict[SSAValue, int | None] = field(default_factory=lambda: {})
    _first_tenants: dict[str, SSAValue] = field(default_factory=dict[str, SSAValue])
    _arena_alignments: dict[TracedBuffer, int] = field(default_factory=dict[TracedBuffer, int])

    def __post_init__(self) -> None:
        for name, capacity in self.plan.slots.items():
            self.slots[name] = Space(f'slot "{name}"', capacity)
            self.slots[name].add(0, UNBOUNDED)
        for value, slot in self.plan.assignments.items():
            self._assign(value, slot)
        for value, offset in self.plan.offsets.items():
            self._place_at(value, offset)
        placed = {*self.plan.assignments, *self.plan.external, *self.plan.offsets}
        for buffer in self.storage.buffers:
            if buffer.arena is not None and buffer.place is not None:
                self._place_view(buffer, buffer.arena, buffer.place)
            elif self.plan.has_slots and buffer.needs_storage and buffer.value not in placed:
                self._missing(buffer)
        constants = Constants()
        for cast, buffer in self.storage.casts:
            for root in roots_of(buffer):
                if root in self.cells:
                    self._check_cast(cast, root, span_of(cast, constants, packed=self.packed))
        for space in (*self.slots.values(), *self.arenas.values()):
            space.build_index()

    def arena_of(self, buffer: TracedBuffer) -> Space | None:
        """The space of the views into `buffer`, if it has any."""
        return self.arenas.get(buffer)

    def static_size(self, value: SSAValue) -> int | None:
        """The bytes of `value`, if they are known before the run."""
        if value not in self._static_sizes:
            self._static_sizes[value] = static_size(value, packed=self.packed)
        return self._static_sizes[value]

    def _size(self, value: SSAValue) -> int | None:
        size = self.static_size(value)
        return self.oracle(value) if size is None and self.oracle else size

    def _error(self, op: Operation, code: str, message: str, *notes: Note) -> None:
        self.errors.append(Diagnostic.at(op, code, message, notes))

    def _missing(self, buffer: TracedBuffer) -> None:
        size = self._size(buffer.value)
        amount = "storage" if size is None else f"{size} bytes"
        home = "offset" if self.plan.offsets else "slot"
        message = f"{value_name(buffer.value)} owns {amount}, but has no {home}"
        self._error(defining_op(buffer.value), "plan-missing-slot", message)

    def _assign(self, value: SSAValue, slot: str) -> None:
        op = self.plan.statements.get(value) or defining_op(value)
        if (space := self.slots.get(slot)) is None:
            message = f'{value_name(value)} is assigned to slot "{slot}", which does not exist'
            return self._error(op, "plan-unknown-slot", message)
        if (reference := self.storage.references.get(value)) is None:
            return  # No path reaches its block.
        buffer = reference.buffer
        if buffer.value is not value or not buffer.is_owner or buffer.arena:
            return self._assign_borrower(op, value, buffer, slot)
        first = self._first_tenants.setdefault(slot, value)
        if memory_space_of(first) != memory_space_of(value):
            message = (
                f"{value_name(value)} and {value_name(first)} are in different memory spaces, "
                f"but share {space.name}"
            )
            note = Note.at(defining_op(first), f"{value_name(first)} is defined here")
            self._error(op, "plan-mixed-memory-spaces", message, note)
        self.cells[buffer] = space.cells[0]
        self.sizes[buffer] = size = self._size(value)
        if size is not None and size > self.plan.slots[slot]:
            message = (
                f"{value_name(value)} needs {size} bytes, but {space.name} holds {space.capacity}"
            )
            declaration = self.plan.statements.get(slot)
            notes = [Note.at(declaration, "the slot is declared here")] if declaration else []
            self._error(op, "plan-slot-too-small", message, *notes)

    def _assign_borrower(
        self, op: Operation, value: SSAValue, buffer: TracedBuffer, slot: str
    ) -> None:
        """A value that owns nothing may only repeat the slot of its roots."""
        for root in reachable([buffer], lambda b: b.sources if _borrows(b) else []):
            if not _borrows(root) and not (
                root.is_owner and self.plan.assignments.get(root.value) == slot
            ):
                home = "is a global" if root.symbol else f"lies in {value_name(root.value)}"
                message = f'{value_name(value)} cannot be in slot "{slot}": it {home}'
                note = Note.at(defining_op(root.value), "its storage comes from here")
                return self._error(op, "plan-not-an-owner", message, note)

    def _place_at(self, value: SSAValue, offset: int) -> None:
        """Place a value by a plan of offsets."""
        if (reference := self.storage.references.get(value)) is None:
            return
        buffer, op = reference.buffer, defining_op(value)
        if buffer.value is not value or not buffer.is_owner or buffer.arena:
            message = f"{value_name(value)} cannot have an offset: it has no storage of its own"
            return self._error(op, "plan-not-an-owner", message)
        space = self.arenas.setdefault(memory_space_of(value), Space("the arena", None, True))
        self._check_alignment(op, value, offset)
        self._add_cell(buffer, space, offset, self._bounded_size(op, value), UNBOUNDED)

    def _bounded_size(self, op: Operation, value: SSAValue) -> int | None:
        """The size of a value in an arena. One that only the run knows counts as its limit."""
        size = self._size(value)
        limit = self.plan.rooms.get(value, limit_of(value))
        if limit is not None and size is not None and size > limit:
            message = f"{value_name(value)} needs {size} bytes, but the plan has room for {limit}"
            self._error(op, "plan-slot-too-small", message)
        is_static = self.static_size(value) is not None
        return size if is_static or limit is None else limit

    def _add_cell(
        self, owner: TracedBuffer, space: Space, start: int, size: int | None, end: int
    ) -> None:
        self.sizes[owner] = size
        if size is None:
            self.cells[owner] = space.add(start, max(end, start), is_elastic=True)
        else:
            self.cells[owner] = space.add(start, start + size)

    def _place_view(self, view: TracedBuffer, arena: TracedBuffer, place: BufferPlace) -> None:
        op, name = place.call or defining_op(view.value), value_name(view.value)
        if arena not in self.arenas:
            capacity = self._size(arena.value)
            self.arenas[arena] = Space(f"arena {value_name(arena.value)}", capacity, is_arena=True)
        space = self.arenas[arena]
        if (start := place.offset) is None:
            message = (
                f"cannot validate {name}: where it lies in {space.name} is only known at run time"
            )
            return self._error(op, "plan-unknown-offset", message)
        size = self._bounded_size(op, view.value) if place.size is None else place.size
        source = op.operands[0] if view_kind(op) is ViewKind.BYTES else place.parent.value
        parent = place.parent.place
        base = (parent.offset or 0) if parent and not parent.is_subview else 0
        room = self._size(source)
        self._add_cell(view, space, start, size, UNBOUNDED if room is None else base + room)
        if isinstance(place.route, Operation):
            return  # The callee's own validation covers its place in a global.
        if start < base or (room is not None and start - base + (size or 0) > room):
            amount = "" if size is None else f" with {size} bytes"
            limit = "" if room is None else f", which holds {room}"
            message = (
                f"{name} at offset {start - base}{amount} lies outside {value_name(source)}{limit}"
            )
            note = Note.at(defining_op(source), "the arena is defined here")
            self._error(op, "plan-outside-arena", message, note)
        self._check_alignment(op, view.value, start, arena)
        if arena.symbol and arena.symbol.get_attr_or_prop("constant") is not None:
            self._check_unwritten(view, space)

    def _check_unwritten(self, view: TracedBuffer, space: Space) -> None:
        """An unknown op, or whoever keeps the address, may well only read a constant."""
        for touch in (t for name in reachable([view], lambda b: b.sinks) for t in name.touches):
            is_known = touch.point not in self.storage.unknown_points
            if touch.access in WRITES and touch.access is not Access.ESCAPE and is_known:
                message = f"{value_name(view.value)} is written, but {space.name} is a constant"
                return self._error(touch.op, "plan-constant-arena", message)

    def _check_alignment(
        self, op: Operation, value: SSAValue, start: int, arena: TracedBuffer | None = None
    ) -> None:
        needed = max(self.alignment, self.plan.alignments.get(value, 1), required_alignment(value))
        allocation = arena and (arena.symbol or defining_op(arena.value))
        given = allocation and stated_alignment(allocation)
        if start % needed:
            cause = f"lies at offset {start}"
        elif given and given % needed:
            cause = f"its arena has only the alignment {given}"
        else:
            if arena and allocation and not given:
                self._assume_alignment(arena, allocation, needed, natural_alignment(value))
            return
        message = f"{value_name(value)} must be aligned to {needed} bytes, but {cause}"
        self._error(op, "plan-misaligned", message)

    def _assume_alignment(
        self, arena: TracedBuffer, op: Operation, needed: int, natural: int
    ) -> None:
        """Note it if an arena that states no alignment needs more than it usually has."""
        is_usual = needed <= (MALLOC_ALIGNMENT if arena.is_owner else natural)
        if not is_usual and needed > self._arena_alignments.get(arena, 0):
            self._arena_alignments[arena] = max(needed, promised := required_alignment(arena.value))
            if needed > promised:
                name = value_name(arena.value)
                self.notes.append(
                    Note.at(op, f"{name} states no alignment: it is taken to be {needed}")
                )

    def _check_cast(
        self, cast: SSAValue, owner: TracedBuffer, span: tuple[int, int] | None
    ) -> None:
        """A cast must stay within the bytes of what it is made from."""
        op, cell, size = defining_op(cast), self.cells[owner], self.sizes[owner]
        is_subview = owner.place is not None and owner.place.is_subview
        if span is None or size is None:
            if view_kind(op) is not ViewKind.STRIDED or not cell.space.is_arena:
                return  # The op's own run-time checks keep it within its operand.
            if not is_subview:
                return self.dynamic_casts.append((cast, owner))
            message = (
                f"cannot validate {value_name(cast)}: where it lies in {cell.space.name} "
                "is only known at run time"
            )
            return self._error(op, "plan-unknown-offset", message)
        is_absolute = is_subview and view_kind(op) is ViewKind.STRIDED
        first, end = (byte - cell.start for byte in span) if is_absolute else span
        if span != (0, 0) and (first < 0 or end > size):
            message = (
                f"{value_name(cast)} takes bytes {first} to {end} of {value_name(owner.value)}, "
                f"which has {size}"
            )
            note = Note.at(defining_op(owner.value), f"{value_name(owner.value)} is defined here")
            self._error(op, "plan-outside-arena", message, note)
            cell.end = max(cell.end, cell.start + end)


def _borrows(buffer: TracedBuffer) -> bool:
    return buffer.origin is Origin.CHOSEN or buffer.arena is not None
