"""How one function uses storage. `trace` fills the record in, `liveness` completes it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...semantics.buffer_effects import Access, Origin
from .timeline import Segment, Timeline

WRITES = frozenset((Access.WRITE, Access.OVERWRITE, Access.UPDATE, Access.ESCAPE))
READS = frozenset((Access.READ, Access.UPDATE, Access.ESCAPE))


class Certainty(IntEnum):
    """An answer that the analysis may not know."""

    NO = 0
    MAYBE = 1
    YES = 2


class Touch(NamedTuple):
    """`op` accesses a buffer through `value`, which is the buffer or a view of it.

    For a read, `certainty` says whether it needs elements that no earlier write is known to have
    given. For a deallocation, it says whether that happens.
    """

    point: int
    op: Operation
    value: SSAValue
    access: Access
    certainty: Certainty = Certainty.YES


class Purpose(Enum):
    """Why a buffer's contents are kept where none of its own uses needs them."""

    ESCAPED = auto()  # Its address is stored somewhere.
    IN_TRANSFER = auto()  # A DMA has started, and nothing has waited for it.
    INPUT = auto()  # A view reads what its arena held before.
    STATE = auto()  # The next call reads what this call leaves in a view.
    OUTPUT = auto()  # A view is written for someone else to read.


class Hold(NamedTuple):
    """Marks a buffer as a stand-in that keeps the contents of `kept` alive, because of `op`."""

    kept: "TracedBuffer"
    purpose: Purpose
    op: Operation
    is_certain: bool


@dataclass(eq=False, slots=True)
class BufferPlace:
    """Where a view lies in its arena, and how it exchanges contents with that arena."""

    parent: "TracedBuffer"
    """The arena, or the view of it from which this one is made."""
    offset: int | None
    size: int | None
    is_subview: bool = False
    call: Operation | None = None
    """For a view that a callee makes, the call."""
    route: object = None
    """The argument or global by which that callee reaches the arena."""
    is_input: Certainty = Certainty.NO
    """Whether it reads elements that it has not written."""
    needs_entry_contents: Certainty = Certainty.NO
    """Whether those elements were there when the function began."""
    is_output: bool = False
    """Whether the last thing that happens to it is a write."""
    producers: "set[TracedBuffer]" = field(default_factory=lambda: set())
    """The views, and the arena, whose writes it is meant to read."""


@dataclass(eq=False, slots=True)
class TracedBuffer:
    """A tensor or memref value that is no view. A view into an arena counts as one: it owns a part
    of that arena.
    """

    value: SSAValue
    origin: Origin
    definitions: list[int] = field(default_factory=list[int])
    touches: list[Touch] = field(default_factory=list[Touch])
    # Points from which a loop, a callee or several stores go on to write all of it.
    kills: list[int] = field(default_factory=list[int])
    # The buffers whose storage this one may be, and the reverse.
    sources: "list[TracedBuffer]" = field(default_factory=lambda: [])
    sinks: "list[TracedBuffer]" = field(default_factory=lambda: [])
    # The sources of which it may be a slice or a transpose, and whether any root is behind one.
    sliced: "list[TracedBuffer]" = field(default_factory=lambda: [])
    is_partial: bool = False
    # The `memref.global` that it is.
    symbol: Operation | None = None
    # Whether it may be any memory at all, like a memref that is loaded from another.
    is_opaque: bool = False
    arena: "TracedBuffer | None" = None
    place: BufferPlace | None = None
    arena_views: "list[TracedBuffer]" = field(default_factory=lambda: [])
    hold: Hold | None = None
    # Where it holds elements that something will still read.
    live: list[Segment] = field(default_factory=list[Segment])

    def may_be(self, source: "TracedBuffer", *, same_bytes: bool) -> None:
        """Note that this buffer may be the storage of `source`, or a part of it."""
        self.sources.append(source)
        source.sinks.append(self)
        if not same_bytes:
            self.sliced.append(source)

    @property
    def is_owner(self) -> bool:
        """Whether its definition gives it new storage."""
        return self.origin is Origin.COMPUTED or self.origin is Origin.UNINITIALIZED

    @property
    def needs_storage(self) -> bool:
        """False for a `tensor.empty` that only lends its shape, and for an unused allocation."""
        return self.origin is Origin.COMPUTED or (
            self.origin is Origin.UNINITIALIZED and bool(self.all_touches())
        )

    @property
    def call(self) -> Operation | None:
        """The call whose callee makes this view. None for a value of the function itself."""
        return self.place.call if self.place else None

    def all_touches(self) -> list[Touch]:
        """Its own touches, and for an arena those of its views."""
        if not self.arena_views:
            return self.touches
        return self.touches + [touch for view in self.arena_views for touch in view.touches]

    def overwrites(self) -> list[int]:
        """The points before which nothing that it held matters."""
        return self.kills + [t.point for t in self.touches if t.access is Access.OVERWRITE]


class Reference(NamedTuple):
    """The buffer behind a value, and whether the value is all of it, in the same order."""

    buffer: TracedBuffer
    same_bytes: bool


class Handover(NamedTuple):
    """`touch.value`, which lies in `source`, becomes `target` without a copy."""

    source: TracedBuffer
    target: TracedBuffer
    touch: Touch


class WriteKind(Enum):
    """How a write relates to the storage of its buffer."""

    DEFINE = auto()  # The buffer gets new storage and fills it.
    ALLOCATE = auto()  # It gets new storage, and writes nothing yet.
    UPDATE = auto()  # It writes to the storage that it has.
    COPY = auto()  # Like DEFINE, on an edge. A copy onto itself changes nothing.


class Write(NamedTuple):
    """`in_place` lists the buffers that the op may write over, if it is their last reader."""

    point: int
    op: Operation
    buffer: TracedBuffer
    kind: WriteKind
    in_place: tuple[TracedBuffer, ...] = ()
    loop_end: int | None = None
    """For a store in loops that work in place as a whole, a point right after those."""

    @property
    def done(self) -> int:
        """From this point on, nothing may need what was written over in place."""
        return self.point + 1 if self.loop_end is None else self.loop_end


class Transfer(NamedTuple):
    """The start of a DMA on `buffers`, or with none, a wait. `tag[subscripts]` pairs the two."""

    point: int
    op: Operation
    tag: SSAValue
    subscripts: tuple[int | SSAValue, ...] | None
    buffers: tuple[TracedBuffer, ...]


class Concurrency(NamedTuple):
    """The iterations or regions of `op` may use `buffers` at the same time."""

    op: Operation
    span: Segment
    buffers: list[TracedBuffer]


@dataclass(eq=False)
class FunctionStorage:
    """All that one function does to its buffers, on its timeline."""

    function: Operation
    timeline: Timeline = field(default_factory=Timeline)
    buffers: list[TracedBuffer] = field(default_factory=list[TracedBuffer])
    references: dict[SSAValue, Reference] = field(default_factory=dict[SSAValue, Reference])
    writes: list[Write] = field(default_factory=list[Write])
    handovers: list[Handover] = field(default_factory=list[Handover])
    # What the plan releases, and what the program itself deallocates.
    releases: list[Touch] = field(default_factory=list[Touch])
    frees: list[Touch] = field(default_factory=list[Touch])
    transfers: list[Transfer] = field(default_factory=list[Transfer])
    concurrency: list[Concurrency] = field(default_factory=list[Concurrency])
    # Casts that choose their own extent, each with the buffer behind it. Some stand in callees.
    casts: list[tuple[SSAValue, TracedBuffer]] = field(
        default_factory=list[tuple[SSAValue, TracedBuffer]]
    )
    # Writes to a memref by an op that reads the same memref, and does not work in place.
    self_overlaps: list[Write] = field(default_factory=list[Write])
    # The ops that touch buffers, each with its point, in the order of the points.
    steps: list[tuple[int, Operation]] = field(default_factory=list[tuple[int, Operation]])
    # A point that every path passes after the function's last op.
    end: int = 0
    # Here or in a callee: by name, the first of each op about which nothing is known; a call of
    # code that is not in the module; the op that gives an opaque arena; and a recursive call whose
    # effects could not be worked out.
    unknown_ops: dict[str, Operation] = field(default_factory=dict[str, Operation])
    external_call: Operation | None = None
    opaque_arena: Operation | None = None
    unsettled_call: Operation | None = None
    # The points of unknown ops, and of calls that reach one.
    unknown_points: set[int] = field(default_factory=set[int])
    # Ops with an operand that is only defined later.
    early_uses: list[tuple[Operation, SSAValue]] = field(
        default_factory=list[tuple[Operation, SSAValue]]
    )

    def keep(self, hold: Hold, live: list[Segment]) -> TracedBuffer:
        """Add a stand-in that holds another buffer's storage during `live`."""
        holder = TracedBuffer(hold.kept.value, Origin.CHOSEN, hold=hold, live=live)
        holder.may_be(hold.kept, same_bytes=True)
        holder.is_partial = hold.kept.is_partial
        self.buffers.append(holder)
        return holder


def reachable(
    starts: Iterable[TracedBuffer], links: Callable[[TracedBuffer], list[TracedBuffer]]
) -> list[TracedBuffer]:
    """`starts`, and every buffer that `links` lead to from them."""
    found = dict.fromkeys(starts)
    pending = list(found)
    while pending:
        for buffer in links(pending.pop()):
            if buffer not in found:
                found[buffer] = None
                pending.append(buffer)
    return list(found)


def roots_of(buffer: TracedBuffer) -> list[TracedBuffer]:
    """The buffers with storage of their own that `buffer` may be. An arena view is one."""
    behind = reachable([buffer], lambda each: [] if each.arena else each.sources)
    return [each for each in behind if each.origin is not Origin.CHOSEN]
