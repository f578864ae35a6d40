"""Where views into an arena start, and which subviews carve one rather than tile a buffer."""

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ...semantics.buffer_effects import Origin
from ...semantics.layouts import has_identity_layout
from ...semantics.views import ViewKind, view_kind
from .constants import Constants
from .extents import SLICING, span_of
from .record import READS, WRITES, FunctionStorage, TracedBuffer


def base_of(value: SSAValue, buffer: TracedBuffer) -> int | None:
    """How many bytes into its arena a memref starts, from which views are made.

    If it has the identity layout, no slice or cast on the way from `buffer` has moved its start.
    """
    if not isa(value.type, MemRefType) or not has_identity_layout(value.type):
        return None
    if buffer.place:
        return 0 if buffer.place.is_subview else buffer.place.offset
    return None if buffer.origin is Origin.CHOSEN or buffer.sources else 0


def carving_subviews(storage: FunctionStorage, *, has_slots: bool) -> set[SSAValue]:
    """The slices at constant offsets of each 1-D memref that is an arena.

    A memref is one if `memref.view`s are made of it too. In a function with no other plan, it is
    also one if it is only read through such slices, and they hold temporaries: two are written, and
    one of those is read again.
    """
    constants = Constants()
    pieces: dict[TracedBuffer, set[SSAValue]] = {}
    for value, (buffer, _) in storage.references.items():
        op = value.owner
        if isinstance(op, Operation) and _is_plain(buffer) and view_kind(op) in SLICING:
            source = op.operands[0]
            is_direct = storage.references[source].same_bytes and source.type == buffer.value.type
            is_viewed = any(view_kind(use.operation) is ViewKind.BYTES for use in value.uses)
            if is_direct and not is_viewed and span_of(value, constants, packed=False):
                pieces.setdefault(buffer, set()).add(value)
    has_plan = has_slots or any(buffer.arena_views for buffer in storage.buffers)
    return {
        value
        for buffer, values in pieces.items()
        if buffer.arena_views or (not has_plan and _holds_temporaries(storage, buffer, values))
        for value in values
    }


def _is_plain(buffer: TracedBuffer) -> bool:
    type = buffer.value.type
    is_flat = isa(type, MemRefType) and type.get_num_dims() == 1 and has_identity_layout(type)
    return is_flat and not buffer.sources


def _holds_temporaries(
    storage: FunctionStorage, buffer: TracedBuffer, pieces: set[SSAValue]
) -> bool:
    written: set[SSAValue] = set()
    read: set[SSAValue] = set()
    for touch in buffer.touches:
        value = touch.value
        while value not in pieces and isinstance(value.owner, Operation) and value.owner.operands:
            value = value.owner.operands[0]
            if value not in storage.references:
                break
        if value in pieces:
            if touch.access in WRITES:
                written.add(value)
            if touch.access in READS:
                read.add(value)
        elif touch.access in READS:
            return False
    return len(written) >= 2 and bool(written & read)
