"""Where each owner lies, and whether it fits there. Nothing here depends on time."""

from dataclasses import dataclass, field
from operator import add, mul, sub

from xdsl.dialects import affine, memref
from xdsl.dialects.builtin import ComplexType, IntegerAttr, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ...analysis.buffers.liveness import reachable
from ...analysis.buffers.record import Buffer, Storage
from ...diagnostics import Diagnostic, Note
from ...semantics.buffer_effects import Origin
from ...semantics.integer_ops import constant_of
from ...semantics.layouts import element_bytes, has_identity_layout
from .memory import UNBOUNDED, Cell, Space
from .names import defining_op, value_name
from .plan import StatedPlan
from .sizes import SizeOracle, memory_space_of, size_of

_ARITHMETIC = {"arith.addi": add, "arith.subi": sub, "arith.muli": mul}


@dataclass
class Placement:
    storage: Storage
    plan: StatedPlan
    oracle: SizeOracle | None
    alignment: int
    slots: dict[str, Space] = field(default_factory=dict[str, Space])
    # By the buffer, or by the name of a global, which several `memref.get_global`s may take.
    arenas: dict[Buffer | Attribute, Space] = field(default_factory=lambda: {})
    cells: dict[Buffer, Cell] = field(default_factory=dict[Buffer, Cell])
    sizes: dict[Buffer, int | None] = field(default_factory=dict[Buffer, int | None])
    errors: list[Diagnostic] = field(default_factory=list[Diagnostic])
    _first_tenants: dict[str, SSAValue] = field(default_factory=dict[str, SSAValue])
    _integers: dict[SSAValue, int | None] = field(default_factory=dict[SSAValue, int | None])

    def __post_init__(self) -> None:
        for name, capacity in self.plan.slots.items():
            self.slots[name] = Space(f'slot "{name}"', capacity)
            self.slots[name].add(0, UNBOUNDED)
        for value, slot in self.plan.assignments.items():
            self._assign(value, slot)
        placed = {*self.plan.assignments, *self.plan.external}
        for buffer in self.storage.buffers:
            if buffer.arena is not None:
                self._place_view(buffer, buffer.arena)
            elif self.plan.has_slots and buffer.needs_storage and buffer.value not in placed:
                self._missing(buffer)
        for space in (*self.slots.values(), *self.arenas.values()):
            space.build_index()

    def arena_of(self, buffer: Buffer) -> Space | None:
        """The space of the views into `buffer`, if it has any."""
        return self.arenas.get(_arena_key(buffer)) if self.arenas else None

    def _error(self, op: Operation, code: str, message: str, *notes: Note) -> None:
        self.errors.append(Diagnostic.at(op, code, message, notes))

    def _missing(self, buffer: Buffer) -> None:
        size = size_of(buffer.value, self.oracle)
        amount = "storage" if size is None else f"{size} bytes"
        message = f"{value_name(buffer.value)} owns {amount}, but has no slot"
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
        self.sizes[buffer] = size = size_of(value, self.oracle)
        if size is not None and size > self.plan.slots[slot]:
            message = (
                f"{value_name(value)} needs {size} bytes, but {space.name} holds {space.capacity}"
            )
            declaration = self.plan.statements.get(slot)
            notes = [Note.at(declaration, "the slot is declared here")] if declaration else []
            self._error(op, "plan-slot-too-small", message, *notes)

    def _assign_borrower(self, op: Operation, value: SSAValue, buffer: Buffer, slot: str) -> None:
        """A value that owns nothing may only repeat the slot of its roots."""
        for root in reachable([buffer], lambda b: b.sources if _borrows(b) else []):
            if not _borrows(root) and not (
                root.is_owner and self.plan.assignments.get(root.value) == slot
            ):
                home = "is a global" if root.value is value else f"lies in {value_name(root.value)}"
                message = f'{value_name(value)} cannot be in slot "{slot}": it {home}'
                note = Note.at(defining_op(root.value), "its storage comes from here")
                return self._error(op, "plan-not-an-owner", message, note)

    def _place_view(self, view: Buffer, arena: Buffer) -> None:
        op = defining_op(view.value)
        assert isinstance(op, memref.ViewOp)
        key = _arena_key(arena)
        if key not in self.arenas:
            capacity = size_of(arena.value, self.oracle)
            self.arenas[key] = Space(f"arena {value_name(arena.value)}", capacity, is_arena=True)
        space = self.arenas[key]
        shift, base = self._integer(op.byte_shift), self._offset(op.source, arena)
        if shift is None or base is None:
            message = (
                f"cannot validate {value_name(view.value)}: where it lies in {space.name} "
                "is only known at run time"
            )
            return self._error(op, "plan-unknown-offset", message)
        start = base + shift
        self.sizes[view] = size = size_of(view.value, self.oracle)
        room = size_of(op.source, self.oracle)
        if shift < 0 or (room is not None and shift + (size or 0) > room):
            amount = "" if size is None else f" with {size} bytes"
            limit = "" if room is None else f", which holds {room}"
            message = (
                f"{value_name(view.value)} at offset {shift}{amount} "
                f"lies outside {value_name(op.source)}{limit}"
            )
            note = Note.at(defining_op(op.source), "the arena is defined here")
            self._error(op, "plan-outside-arena", message, note)
        self._check_alignment(op, start, arena)
        if size is None:
            end = UNBOUNDED if room is None else max(base + room, start)
            self.cells[view] = space.add(start, end, is_elastic=True)
        else:
            self.cells[view] = space.add(start, start + size)

    def _check_alignment(self, op: memref.ViewOp, start: int, arena: Buffer) -> None:
        users = (use.operation for use in op.result.uses)
        assumed = [_alignment_of(user) for user in users if user.name == "memref.assume_alignment"]
        needed = max(self.alignment, _natural_alignment(op.result), *(n or 1 for n in assumed))
        if start % needed:
            cause = f"lies at offset {start}"
        elif (given := _alignment_of(defining_op(arena.value))) and given % needed:
            cause = f"its arena has only the alignment {given}"
        else:
            return
        message = f"{value_name(op.result)} must be aligned to {needed} bytes, but {cause}"
        self._error(op, "plan-misaligned", message)

    def _offset(self, value: SSAValue, arena: Buffer) -> int | None:
        """How many bytes into `arena` the source of a view starts.

        If it has the identity layout, no slice or cast on the way has moved its start.
        """
        if not isa(value.type, MemRefType) or not has_identity_layout(value.type):
            return None
        source = self.storage.references[value].buffer
        if source is not arena:
            return self.cells[source].start if source in self.cells else None
        return None if arena.origin is Origin.CHOSEN else 0

    def _integer(self, value: SSAValue) -> int | None:
        """The value of constant arithmetic."""
        pending, entered = [value], set[SSAValue]()
        while pending:
            current = pending.pop()
            op = current.owner
            if current in self._integers:
                continue
            if not isinstance(op, Operation) or not (
                op.name in _ARITHMETIC or isinstance(op, affine.ApplyOp)
            ):
                self._integers[current] = constant_of(current)
            elif current not in entered:
                entered.add(current)
                pending += (current, *op.operands)
            else:
                known = [n for v in op.operands if (n := self._integers.get(v)) is not None]
                is_known = len(known) == len(op.operands)
                self._integers[current] = _evaluate(op, known) if is_known else None
        return self._integers[value]


def _evaluate(op: Operation, operands: list[int]) -> int | None:
    if isinstance(op, affine.ApplyOp):
        dims = op.map.data.num_dims
        try:
            result = op.map.data.eval(operands[:dims], operands[dims:])[0]
        except ZeroDivisionError:
            return None
    else:
        result: int = _ARITHMETIC[op.name](*operands)
    return result if -UNBOUNDED <= result < UNBOUNDED else None


def _borrows(buffer: Buffer) -> bool:
    return buffer.origin is Origin.CHOSEN or buffer.arena is not None


def _arena_key(buffer: Buffer) -> Buffer | Attribute:
    op = buffer.value.owner
    return op.name_ if isinstance(op, memref.GetGlobalOp) else buffer


def _alignment_of(op: Operation) -> int | None:
    alignment = op.get_attr_or_prop("alignment")
    return alignment.value.data if isa(alignment, IntegerAttr) else None


def _natural_alignment(view: SSAValue) -> int:
    """An element's size, rounded up to a power of two. A complex number aligns like its parts."""
    assert isa(view.type, MemRefType)
    element = view.type.element_type
    size = element_bytes(element.element_type if isa(element, ComplexType) else element)
    return 1 << ((size or 1) - 1).bit_length()
