"""How each op runs: the emitters of built-in ops, and the `Executable` interface for others."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import OpTrait

from ..semantics.table import attach

if TYPE_CHECKING:
    from .codegen.writer import Writer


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
class Emitter:
    emit: Callable[[Any, "Writer"], None]
    native: bool | Predicate = False
    """Whether Numba can compile its code."""
    lanes: bool | Predicate = False
    """Whether it can run for all iterations of a structured op at once."""
    storage: Storage | StorageOf = Storage.NEW
    updates: int | None = None
    """The operand that it writes into, in place if nobody else sees that tensor."""
    guards: Callable[[Any, "Writer"], None] | None = None
    """Emits the checks that only the executor can make, such as that a buffer is not freed."""


_EMITTERS: dict[str, Emitter] = {}


def emits(
    *op_names: str,
    native: bool | Predicate = False,
    lanes: bool | Predicate = False,
    storage: Storage | StorageOf = Storage.NEW,
    updates: int | None = None,
    guards: Callable[[Any, "Writer"], None] | None = None,
) -> Callable[[EmitT], EmitT]:
    def register(emit: EmitT) -> EmitT:
        emitter = Emitter(emit, native, lanes, storage, updates, guards)
        _EMITTERS.update(dict.fromkeys(op_names, emitter))
        return emit

    return register


def holds(flag: bool | Predicate, op: Operation) -> bool:
    return flag if isinstance(flag, bool) else flag(op)


@dataclass(frozen=True)
class Executable(OpTrait):
    """An op that runs as `function(op, *operands)`, on NumPy arrays and scalars.

    The function returns None, one value or a tuple, as the op has results.
    """

    function: Callable[..., Any]


FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def executes(*op_classes: type[Operation]) -> Callable[[FunctionT], FunctionT]:
    """Attach the decorated function to these op classes as their `Executable` interface."""

    def register(function: FunctionT) -> FunctionT:
        for op_class in op_classes:
            attach(op_class, Executable(function))
        return function

    return register


INTERFACE = "the Executable interface"


def emitter_of(op: Operation) -> Emitter | None:
    if op.get_trait(Executable) is not None:
        return _EMITTERS[INTERFACE]
    return _EMITTERS.get(op.name)
