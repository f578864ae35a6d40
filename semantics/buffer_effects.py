"""What one op does to tensors and memrefs, and the traits by which a dialect declares it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType, TensorType, UnrankedMemRefType, UnrankedTensorType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import OpTrait

_MEMREFS = frozenset[type]((MemRefType, UnrankedMemRefType))
_BUFFERS = _MEMREFS | frozenset[type]((TensorType, UnrankedTensorType))


# The position of one element. A subscript that is a constant is given as a number.
Subscripts = tuple[int | SSAValue, ...]


def is_buffer(value: SSAValue) -> bool:
    """Whether `value` is a tensor or a memref."""
    return type(value.type) in _BUFFERS


def is_memref(value: SSAValue) -> bool:
    """Whether `value` is a memref, ranked or not."""
    return type(value.type) in _MEMREFS


class Access(Enum):
    """What an op does to the elements of an operand."""

    NONE = auto()  # It looks at the shape at most.
    READ = auto()
    WRITE = auto()  # It writes some elements and reads none.
    OVERWRITE = auto()  # It writes every element and reads none.
    UPDATE = auto()  # It may read and write.
    ESCAPE = auto()  # It keeps the address, so anything may happen until the function ends.
    RELEASE = auto()


class Origin(Enum):
    """Where the storage of a value that is no view comes from."""

    COMPUTED = auto()  # New storage, which the defining op fills.
    UNINITIALIZED = auto()  # New storage with undefined elements.
    CHOSEN = auto()  # That of one of several other values.
    OUTSIDE = auto()  # An argument, a constant or a global.


class View(NamedTuple):
    """What a view is made from, and whether it is all of that in the same order."""

    source: SSAValue
    same_bytes: bool


class BufferEffects:
    """Starts from what is safe for any op: it reads its tensors, updates its memrefs, computes its
    results, and a memref result may also be any memref operand. Methods narrow that down.
    """

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.accesses = {
            index: Access.UPDATE if is_memref(operand) else Access.READ
            for index, operand in enumerate(op.operands)
            if is_buffer(operand)
        }
        self.origins: dict[SSAValue, Origin] = {
            result: Origin.COMPUTED for result in op.results if is_buffer(result)
        }
        self.aliases: dict[SSAValue, list[SSAValue]] = {
            result: list(filter(is_memref, op.operands))
            for result in self.origins
            if is_memref(result)
        }
        self.views: dict[SSAValue, View] = {}
        self.in_place_pairs: set[tuple[int, SSAValue]] = set()
        # Pairs that would work in place under one layout: each element needs only its like.
        self.in_step_pairs: set[tuple[int, SSAValue]] = set()
        # By operand: the one element that is accessed, the tensor result that bufferizes into it,
        # and whether it is deallocated for certain.
        self.elements: dict[int, Subscripts] = {}
        self.destinations: dict[int, SSAValue] = {}
        self.freed: dict[int, bool] = {}
        # By operand: a block of which every element is accessed, as its first corner and its sizes.
        self.blocks: dict[int, tuple[Subscripts, list[int]]] = {}
        # For a DMA or a wait: the element that pairs the two, and the operands in transfer.
        self.tag: tuple[SSAValue, Subscripts | None] | None = None
        self.transferred: tuple[int, ...] = ()

    def access(self, operand: int, access: Access) -> None:
        """Say what the op does to operand number `operand`. A scalar operand is ignored."""
        if operand in self.accesses:
            self.accesses[operand] = access

    def origin(self, result: SSAValue, origin: Origin, *aliases: SSAValue) -> None:
        """Say where the storage of `result` comes from, and which values it may be instead."""
        if is_buffer(result):
            self.views.pop(result, None)
            self.origins[result] = origin
            self.aliases[result] = list(aliases)

    def view(self, value: SSAValue, source: SSAValue, *, same_bytes: bool = False) -> None:
        """`value` owns nothing. With `same_bytes`, it is all of `source`, in the same order."""
        self.origins.pop(value, None)
        self.views[value] = View(source, same_bytes)

    def in_place(self, operand: int, target: SSAValue) -> None:
        """The op may write `target` (a result or a memref operand) over this operand."""
        self.in_place_pairs.add((operand, target))

    def destination(self, operand: int, result: SSAValue) -> None:
        """The tensor `result` is this operand with changes, as for the `outs` of a linalg op."""
        self.destinations[operand] = result
        self.in_place(operand, result)

    def frees(self, operand: int, *, is_certain: bool = True) -> None:
        """After its accesses, the op deallocates this operand, or may do so."""
        self.freed[operand] = is_certain


class BufferTrait(OpTrait, ABC):
    """The base of the traits that say what an op does to buffers. An op may have several."""

    @abstractmethod
    def describe(self, op: Operation, effects: BufferEffects) -> None:
        """Narrow `effects` down to what `op` does."""


@dataclass(frozen=True)
class ViewOf(BufferTrait):
    """The result is a zero-copy view of the operand.

    Set `same_bytes` for a reshape or a cast, but not for a slice or a transpose.
    """

    operand: int = 0
    result: int = 0
    same_bytes: bool = False

    def describe(self, op: Operation, effects: BufferEffects) -> None:
        effects.access(self.operand, Access.NONE)
        effects.view(op.results[self.result], op.operands[self.operand], same_bytes=self.same_bytes)


@dataclass(frozen=True)
class WorksInPlace(BufferTrait):
    """The result may take the storage of the operand, if nothing reads the operand afterwards."""

    operand: int = 0
    result: int = 0

    def describe(self, op: Operation, effects: BufferEffects) -> None:
        effects.in_place(self.operand, op.results[self.result])


@dataclass(frozen=True)
class OwnsResults(BufferTrait):
    """Every result is new storage, apart from that of the operands."""

    def describe(self, op: Operation, effects: BufferEffects) -> None:
        for result in op.results:
            effects.origin(result, Origin.COMPUTED)


@dataclass(frozen=True)
class Accesses(BufferTrait):
    """The op does no more than `access` to the operand."""

    operand: int
    access: Access

    def describe(self, op: Operation, effects: BufferEffects) -> None:
        effects.access(self.operand, self.access)
