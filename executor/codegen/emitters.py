"""The interface through which an op's code is written, and how the writer finds it for an op."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import OpTrait

from ...semantics.table import add_rule, rule_of
from ..registry import Executable

if TYPE_CHECKING:
    from .writer import Writer


class Storage(Enum):
    """Whose memory holds a tensor that an op gives."""

    NEW = auto()
    RESHAPED = auto()
    """That of the first operand, each element once."""
    SHARED = auto()
    """Possibly that of any tensor that the op reads, or of a constant."""
    CONSTANT = auto()


StorageOf = Callable[[OpResult], Storage | SSAValue]
"""A value in place of a `Storage` is the only tensor with which the result can share memory."""
Predicate = Callable[[Any], bool]
EmitT = TypeVar("EmitT", bound=Callable[[Any, "Writer"], None])


@dataclass(frozen=True)
class Emitter(OpTrait):
    """The interface of a built-in op: `emit` writes its code."""

    emit: Callable[[Any, "Writer"], None]
    native: bool | Predicate = False
    """Whether Numba can compile its code."""
    native_only: bool | Predicate = False
    """Whether, where `Writer.is_native`, it writes other code, which only Numba can run."""
    lanes: bool | Predicate = False
    """Whether it can run for all iterations of a structured op at once."""
    storage: Storage | StorageOf = Storage.NEW
    updates: int | None = None
    """The operand that it writes into, in place if nobody else sees that tensor."""
    guards: Callable[[Any, "Writer"], None] | None = None
    """Emits the checks that only the executor can make."""
    splits_elements: bool = False
    """Whether it can view any buffer in elements of another size, down to its bytes."""
    ends_buffers: bool = False
    """Whether it can end buffers that are not among its operands."""
    accesses: bool | Callable[[Any, "Writer"], Sequence[SSAValue]] = False
    """Whether it touches the elements of its memref operands, or else of which."""
    elementwise: bool = False
    """Whether each element of a result is computed from the same element of each operand."""
    overhangs: bool = False
    """Whether its result may reach outside its buffer. See `sanitizers/overhangs.py`."""
    position: Callable[[Any, "Writer"], list[str]] | None = None
    """Gives the indices, if it accesses one element of a memref."""
    rows: Callable[[Any, "Writer"], str] | None = None
    """For a vector access, gives the argument of `MemRef.first_rows`."""
    frees: Callable[[Any, "Writer"], str] | None = None
    """Gives an expression for the buffers that it deallocates."""


@dataclass(frozen=True)
class PoisonLanes(OpTrait):
    """For poison that no term can state, in an op that is not elementwise.

    `conditions(op, w)` gives the words for each cause, and code for the lanes in which it holds.
    """

    conditions: Callable[[Any, "Writer"], Sequence[tuple[str, str]]]
    applies: Callable[[Any], object]
    """Whether this very op can make poison."""


def emits(*op_names: str, **traits: Any) -> Callable[[EmitT], EmitT]:
    """Make the decorated function the `Emitter` of these ops, with the fields in `traits`."""

    def register(emit: EmitT) -> EmitT:
        add_rule(Emitter(emit, **traits), *op_names)
        return emit

    return register


def holds(flag: bool | Predicate, op: Operation) -> bool:
    return flag if isinstance(flag, bool) else flag(op)


def _emit_foreign(op: Operation, w: "Writer") -> None:
    w.unit.write_foreign(op, w)


def _accessed_by_foreign(op: Operation, w: "Writer") -> Sequence[SSAValue]:
    return w.unit.accessed_by_foreign(op)


FOREIGN = Emitter(_emit_foreign, storage=Storage.SHARED, accesses=_accessed_by_foreign)
"""For an op with a user's `Executable`, and for one that only xDSL's interpreter may know."""


def emitter_of(op: Operation) -> Emitter | None:
    """How the op runs, if that is known. A user's `Executable` goes before our own emitter."""
    return FOREIGN if rule_of(op, Executable) else rule_of(op, Emitter)


def has_own_emitter(op: Operation) -> bool:
    """Whether the op runs as code of ours."""
    return (emitter_of(op) or FOREIGN) is not FOREIGN


def accessed_operands(op: Operation, w: "Writer") -> Sequence[SSAValue]:
    """The operands whose elements the op reads or writes, if they are memrefs."""
    accesses = (emitter_of(op) or FOREIGN).accesses
    if callable(accesses):
        return accesses(op, w)
    return op.operands if accesses else ()
