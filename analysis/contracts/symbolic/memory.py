"""Which buffer each memref names, what integers it holds, and whether it is still alive.

No `check` op tells that a buffer was freed, or must not be written: only the executor sees that.
So each use that is not plainly right is reported as a doubt, which leaves a check open.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import inf

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ....dialects.check import RequireOp, Term
from ....semantics.buffer_effects import Access, is_buffer, is_memref
from ....semantics.buffer_rules import effects_of
from ....semantics.definedness import EndsStackBuffers, MakesCall, ReadOnlyWith, allocates_on
from ....semantics.expansions import expansion_of
from ....semantics.flow import edges_of
from ....semantics.functions import callee_name, function_of
from ....semantics.layouts import has_identity_layout, strided_layout
from ....semantics.memory_ops import ExposesTensor, NamesGlobal, only_deallocates
from ....semantics.table import rule_of
from ....semantics.unstated import WaitsForOthers
from ..formulas import signed_width
from .elements import Elements, Place, Position

_WRITES = (Access.WRITE, Access.OVERWRITE, Access.UPDATE, Access.ESCAPE)


class SymbolicStorage(Enum):
    ARGUMENT = auto()
    HEAP = auto()
    STACK = auto()
    GLOBAL = auto()
    CONSTANT = auto()
    TENSOR = auto()  # A tensor's own memory, from `to_buffer`.


_OWN_STORAGE = (SymbolicStorage.ARGUMENT, SymbolicStorage.HEAP, SymbolicStorage.STACK)


@dataclass(eq=False)
class SymbolicBuffer:
    storage: SymbolicStorage
    block: Block | None = None
    """Where it was allocated."""
    elements: Elements | None = None
    is_read_only: bool = False
    sizes: Sequence[Term] | None = None
    """Its shape, if its elements lie in row-major order from offset 0."""
    is_freed: bool = False
    is_lost: bool = False
    """Whether a value that is not known to be a view of it may name it."""
    has_escaped: bool = False
    """Whether any op may write it."""
    overlaps_itself: bool = False
    """Whether a write at one position may change another, as under a stride of 0."""


@dataclass(frozen=True)
class SymbolicSlice:
    starts: Position
    sizes: Position
    kept: Sequence[int]
    """The dimensions that the view has."""


@dataclass(frozen=True)
class SymbolicView:
    """A memref, or a tensor that names a memref's memory."""

    buffer: SymbolicBuffer
    place: Place | None = None
    """Where its elements lie in the buffer, if that is known and it is not the whole."""
    is_whole: bool = False
    block: SymbolicSlice | None = None
    """For a slice of the whole buffer with strides of 1."""
    keeps_base: bool = True
    """Whether its offset counts from the buffer's start, in elements of the buffer's type."""


def storage_made_by(op: Operation) -> SymbolicStorage | None:
    """Where the op's result lies, if that is a memref that is no view of another."""
    if not op.results or not is_memref(op.results[0]):
        return None
    if allocates_on(op, "heap"):
        return SymbolicStorage.HEAP
    if allocates_on(op, "stack"):
        return SymbolicStorage.STACK
    if rule_of(op, NamesGlobal):
        return SymbolicStorage.GLOBAL
    return SymbolicStorage.TENSOR if rule_of(op, ExposesTensor) else None


def is_read_only(op: Operation) -> bool:
    """Whether nothing may write the memory that the op gives or defines."""
    trait = rule_of(op, ReadOnlyWith)
    return trait is not None and trait.property in op.properties


def is_indirect_call(op: Operation) -> bool:
    return rule_of(op, MakesCall) is not None and callee_name(op) is None


def written_by(op: Operation) -> list[SSAValue]:
    """The memrefs that the op itself may write, apart from the ops in its regions."""
    exposure = rule_of(op, ExposesTensor)
    if exposure is not None and exposure.written is not None:
        return [op.operands[exposure.written]]
    if not any(map(is_memref, op.operands)) or edges_of(op) or isinstance(op, RequireOp):
        return []
    accesses = effects_of(op).accesses.items()
    return [op.operands[index] for index, access in accesses if access in _WRITES]


def _passes_to_a_frame(op: Operation) -> bool:
    """Whether the op hands its operands to a callee, or out of what has a stack of its own."""
    if rule_of(op, MakesCall) is not None:
        return not is_indirect_call(op)
    parent = op.parent_op()
    is_exit = op.next_op is None and not op.successors and op.get_trait(IsTerminator) is not None
    return is_exit and parent is not None and rule_of(parent, EndsStackBuffers) is not None


def _may_overlap_itself(type: Attribute) -> bool:
    """False if each stride is known to clear all that the shorter ones span."""
    if not isa(type, MemRefType) or has_identity_layout(type):
        return False
    if (layout := strided_layout(type)) is None:
        return True
    rows = zip(layout[1], type.get_shape(), strict=True)
    span = 1.0
    for stride, size in sorted((abs(stride or 0), size) for stride, size in rows if size != 1):
        if stride < span:
            return True
        span += stride * (size - 1 if size >= 0 else inf)
    return False


def _may_write_globals(op: Operation) -> bool:
    """Whether a module with this op has a way to write memory that a callee was not given."""
    if allocates_on(op, "global"):
        return not is_read_only(op)
    function = function_of(op)
    return is_indirect_call(op) or (function is not None and function.is_declaration)


class SymbolicMemory:
    """With `arguments_overlap`, a write to a memref argument or a global may change any argument.

    `doubt` gets the op, the kind of fault, and why it is suspected. Of the ops in `without_rule`
    we do not know what they write.
    """

    def __init__(
        self,
        module: Operation,
        doubt: Callable[[Operation, str, str], None],
        without_rule: Collection[Operation],
        *,
        arguments_overlap: bool,
    ) -> None:
        self.views: dict[SSAValue, SymbolicView] = {}
        self.tensors_changed = False
        """Whether the memory of some tensor may have been written in place."""
        self.takes_arguments_apart = False
        """Whether it mattered that a memref argument overlaps no other, and no global."""
        self._exposes_tensors = any(
            rule_of(op, ExposesTensor) and signed_width(op.operands[0].type) for op in module.walk()
        )
        self._calls_change_arguments = arguments_overlap and (
            bool(without_rule) or any(map(_may_write_globals, module.walk()))
        )
        self._without_rule = without_rule
        self._doubt = doubt
        self._arguments_overlap = arguments_overlap
        self._buffers: list[SymbolicBuffer] = []
        self._blind_writes: list[Operation] = []
        self._writers: dict[Operation, list[Operation]] = {}

    def allocate(self, value: SSAValue, buffer: SymbolicBuffer) -> None:
        buffer.overlaps_itself = _may_overlap_itself(value.type)
        self._buffers.append(buffer)
        self.views[value] = SymbolicView(buffer, is_whole=True)

    def elements(self, value: SSAValue) -> Elements | None:
        """What the memref holds now."""
        view = self.views.get(value)
        if view is None or (elements := view.buffer.elements) is None:
            return None
        return elements if view.is_whole else view.place and elements.through(view.place)

    def set_elements(self, buffer: SymbolicBuffer, elements: Elements | None) -> None:
        if not (buffer.has_escaped or buffer.overlaps_itself) and buffer.storage in _OWN_STORAGE:
            buffer.elements = elements

    def buffer_of(self, value: SSAValue) -> SymbolicBuffer | None:
        """Also for a value that the walk has not reached. One that it will allocate is new."""
        while value not in self.views:
            if not isinstance(value, OpResult):
                return None
            storage = storage_made_by(value.op)
            # A reallocation may keep the memory of its operand.
            if storage and storage is not SymbolicStorage.TENSOR and not effects_of(value.op).freed:
                return SymbolicBuffer(storage)
            if (view := effects_of(value.op).views.get(value)) is None:
                return None
            value = view.source
        return self.views[value].buffer

    def writes_in(self, ops: Iterable[Operation]) -> dict[SymbolicBuffer | None, list[Operation]]:
        """The ops that write each buffer, or let other threads do so. None stands for any."""
        writes: dict[SymbolicBuffer | None, list[Operation]] = {}
        for op in ops:
            for buffer in (*self._written_by(op), *self.written_meanwhile(op)):
                writes.setdefault(buffer, []).append(op)
        return writes

    def _written_by(self, op: Operation) -> list[SymbolicBuffer | None]:
        buffers = [self.buffer_of(value) for value in written_by(op)]
        if rule_of(op, MakesCall) or op in self._without_rule:
            buffers += self._written_unseen()
        return buffers

    def written_meanwhile(self, op: Operation) -> set[SymbolicBuffer | None]:
        """What other threads may write while this one waits at the op."""
        if (threads := self._threads_around(op)) is None:
            return set()
        if threads not in self._writers:
            self._writers[threads] = [each for each in threads.walk() if self._written_by(each)]
        return {buffer for each in self._writers[threads] for buffer in self._written_by(each)}

    def _threads_around(self, op: Operation) -> Operation | None:
        """What holds the code that may run while this op waits. An unknown op may be a barrier."""
        if (trait := rule_of(op, WaitsForOthers)) is not None:
            return trait.around(op)
        outermost = None
        around = op.parent_op() if op in self._without_rule else None
        while around is not None:
            if around in self._without_rule or expansion_of(around):
                outermost = around
            around = around.parent_op()
        return outermost

    def _written_unseen(self) -> list[SymbolicBuffer | None]:
        """What a call may write besides the memrefs that it is given."""
        if self._exposes_tensors:
            return [None]
        return [SymbolicBuffer(SymbolicStorage.GLOBAL)] if self._calls_change_arguments else []

    def overlaps_itself(self, value: SSAValue) -> bool:
        """Whether two positions of the memref may name one element."""
        view = self.views.get(value)
        if view is not None and (view.is_whole or view.block):
            return view.buffer.overlaps_itself
        return _may_overlap_itself(value.type)

    def may_overlap(self, first: SSAValue, second: SSAValue) -> bool:
        """Whether a write to the memref `second` may change the elements of `first`."""
        if first not in self.views:
            return is_memref(first) or (is_buffer(first) and self._exposes_tensors)
        buffers = [self.buffer_of(first), self.buffer_of(second)]
        return buffers[0] is buffers[1] or not self.stand_apart(buffers)

    def stand_apart(self, buffers: Collection[SymbolicBuffer | None]) -> bool:
        """Whether a write to one of these different buffers leaves the others as they are.

        If that takes arguments not to overlap, `takes_arguments_apart` is set.
        """
        kinds = [buffer and buffer.storage for buffer in buffers]
        if None in kinds or SymbolicStorage.TENSOR in kinds:
            return False
        if kinds.count(SymbolicStorage.ARGUMENT) > (0 if SymbolicStorage.GLOBAL in kinds else 1):
            self.takes_arguments_apart = not self._arguments_overlap
            return self.takes_arguments_apart
        return True

    def _may_be_one(self, known: SymbolicBuffer, written: SymbolicBuffer | None) -> bool:
        return known.storage is SymbolicStorage.ARGUMENT and not self.stand_apart([known, written])

    def forget(self, buffers: Iterable[SymbolicBuffer | None]) -> None:
        """These buffers may have been written."""
        for buffer in buffers:
            storage = None if buffer is None else buffer.storage
            changed = [buffer] if buffer else []
            if storage in (None, SymbolicStorage.TENSOR):
                self.tensors_changed |= self._exposes_tensors
                changed = self._buffers
            elif (
                storage in (SymbolicStorage.ARGUMENT, SymbolicStorage.GLOBAL)
                and not self.takes_arguments_apart
            ):
                others = [each for each, _ in self.state() if each is not buffer]
                changed += [each for each in others if self._may_be_one(each, buffer)]
            for each in changed:
                if each.storage is not SymbolicStorage.CONSTANT:
                    each.elements = None

    def state(self) -> list[tuple[SymbolicBuffer, Elements | None]]:
        return [(each, each.elements) for each in self._buffers if each.elements is not None]

    def restore(self, state: list[tuple[SymbolicBuffer, Elements | None]]) -> None:
        """Go back to what was known at `state`, as another branch starts from there."""
        known = dict(state)
        for buffer in self._buffers:
            if buffer.storage is not SymbolicStorage.CONSTANT:
                buffer.elements = None if buffer.has_escaped else known.get(buffer)

    def use(self, op: Operation) -> None:
        """Follow what an op does to the buffers of its operands, but for the values it writes."""
        if not any(map(is_buffer, op.operands)):
            return
        buffers = {n: self.views[v].buffer for n, v in enumerate(op.operands) if v in self.views}
        if any(buffer.is_freed for buffer in buffers.values()):
            self._doubt(op, "lifetime", "it uses a buffer after its end")
        if _passes_to_a_frame(op):
            return
        effects = effects_of(op)
        for index, access in effects.accesses.items():
            buffer = buffers.get(index)
            if access is Access.RELEASE or index in effects.freed:
                self._free(op, buffer, is_certain=effects.freed.get(index, only_deallocates(op)))
            elif buffer is not None and access is Access.ESCAPE:
                buffer.has_escaped = buffer.is_lost = True
        for value in written_by(op):
            view = self.views.get(value)
            if view is not None and view.buffer.is_read_only:
                self._doubt(op, "read-only", "it writes to read-only memory")
            elif view is None or view.buffer.storage is SymbolicStorage.TENSOR:
                self._blind_writes.append(op)
            self.forget([view and view.buffer])
        is_last = op.parent is not None and op is op.parent.last_op
        makes_tensor = any(
            is_memref(view.source) and not is_memref(value) for value, view in effects.views.items()
        )
        hands_on = is_last or edges_of(op) or makes_tensor
        if hands_on or any(effects.aliases.get(each) for each in effects.origins):
            self.lose(op.operands)

    def lose(self, values: Iterable[SSAValue]) -> None:
        for value in values:
            if (view := self.views.get(value)) is not None:
                view.buffer.is_lost = True

    def _free(self, op: Operation, buffer: SymbolicBuffer | None, *, is_certain: bool) -> None:
        is_own = buffer and buffer.storage is SymbolicStorage.HEAP and buffer.block is op.parent
        if buffer and is_certain and is_own and not buffer.is_lost:
            buffer.is_freed, buffer.elements = True, None
        else:
            self._doubt(op, "lifetime", "only a run tells whether the buffer may be freed here")

    def mark(self) -> int:
        """How many buffers there are so far."""
        return len(self._buffers)

    def end_stack(self, mark: int, exits: Sequence[Operation], *, is_last: bool = False) -> None:
        """End each `alloca` since `mark` at these terminators. With `is_last`, no op follows."""
        handed_on = [value for exit in exits for value in exit.operands if is_buffer(value)]
        named = [self.views[value].buffer for value in handed_on if value in self.views]
        for buffer in self._buffers[mark:]:
            if buffer.storage is SymbolicStorage.STACK and not buffer.is_freed:
                buffer.is_freed = True
                if buffer in named or (buffer.is_lost and exits and (handed_on or not is_last)):
                    self._doubt(exits[0], "lifetime", "a buffer on the stack may outlive it")

    def move(self, mark: int, callee: Block, caller: Block | None) -> None:
        """What a callee allocated since `mark` now counts as allocated at the call."""
        for buffer in self._buffers[mark:]:
            if buffer.block is callee:
                buffer.block = caller

    def give_away(self, values: Iterable[SSAValue]) -> None:
        """Code that we cannot see gets these values."""
        for value in filter(is_buffer, values):
            if (view := self.views.get(value)) is not None:
                view.buffer.has_escaped = view.buffer.is_lost = True
            self.forget([view and view.buffer] if view or is_memref(value) else [])
        self.forget(self._written_unseen())

    def finish(self) -> None:
        """Doubt the writes to unknown buffers, if one of those may be read-only."""
        if any(each.is_lost and each.is_read_only for each in self._buffers):
            for op in self._blind_writes:
                self._doubt(op, "read-only", "it may write to read-only memory")
