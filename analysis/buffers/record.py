"""How one function uses storage. `trace` fills the record in, `liveness` completes it."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...semantics.buffer_effects import Access, Origin
from .timeline import Segment, Timeline


class Touch(NamedTuple):
    """`op` accesses a buffer through `value`, which is the buffer or a view of it."""

    point: int
    op: Operation
    value: SSAValue
    access: Access


@dataclass(eq=False, slots=True)
class Buffer:
    """A tensor or memref value that is no view. A `memref.view` counts as one: it owns a part of
    its arena.
    """

    value: SSAValue
    origin: Origin
    definitions: list[int] = field(default_factory=list[int])
    touches: list[Touch] = field(default_factory=list[Touch])
    # The buffers whose storage this one may be, and the reverse.
    sources: "list[Buffer]" = field(default_factory=lambda: [])
    sinks: "list[Buffer]" = field(default_factory=lambda: [])
    # The sources of which it may be a slice or a transpose, and whether any root is behind one.
    sliced: "list[Buffer]" = field(default_factory=lambda: [])
    is_partial: bool = False
    arena: "Buffer | None" = None
    arena_views: "list[Buffer]" = field(default_factory=lambda: [])
    # Where it holds elements that something will still read.
    live: list[Segment] = field(default_factory=list[Segment])

    def may_be(self, source: "Buffer", *, same_bytes: bool) -> None:
        self.sources.append(source)
        source.sinks.append(self)
        if not same_bytes:
            self.sliced.append(source)

    @property
    def is_owner(self) -> bool:
        return self.origin is Origin.COMPUTED or self.origin is Origin.UNINITIALIZED

    @property
    def needs_storage(self) -> bool:
        """False for a `tensor.empty` that only lends its shape, and for an unused allocation."""
        return self.origin is Origin.COMPUTED or (
            self.origin is Origin.UNINITIALIZED and bool(self.touches)
        )


class Reference(NamedTuple):
    """The buffer behind a value, and whether the value is all of it, in the same order."""

    buffer: Buffer
    same_bytes: bool


class Handover(NamedTuple):
    """`touch.value`, which lies in `source`, becomes `target` without a copy."""

    source: Buffer
    target: Buffer
    touch: Touch


class WriteKind(Enum):
    DEFINE = auto()  # The buffer gets new storage and fills it.
    ALLOCATE = auto()  # It gets new storage, and writes nothing yet.
    UPDATE = auto()  # It writes to the storage that it has.
    COPY = auto()  # Like DEFINE, on an edge. A copy onto itself changes nothing.


class Write(NamedTuple):
    """`in_place` lists the buffers that the op may write over, if it is their last reader."""

    point: int
    op: Operation
    buffer: Buffer
    kind: WriteKind
    in_place: tuple[Buffer, ...] = ()


@dataclass(eq=False)
class Storage:
    function: Operation
    timeline: Timeline = field(default_factory=Timeline)
    buffers: list[Buffer] = field(default_factory=list[Buffer])
    references: dict[SSAValue, Reference] = field(default_factory=dict[SSAValue, Reference])
    writes: list[Write] = field(default_factory=list[Write])
    handovers: list[Handover] = field(default_factory=list[Handover])
    releases: list[Touch] = field(default_factory=list[Touch])
    # The ops that touch buffers, each with its point, in the order of the points.
    steps: list[tuple[int, Operation]] = field(default_factory=list[tuple[int, Operation]])
    # A point that every path passes after the function's last op.
    end: int = 0
    unknown_ops: list[Operation] = field(default_factory=list[Operation])
    # Ops with an operand that is only defined later.
    early_uses: list[tuple[Operation, SSAValue]] = field(
        default_factory=list[tuple[Operation, SSAValue]]
    )
