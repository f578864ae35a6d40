"""When each buffer of a function holds data, and whose storage it may be.

A buffer is live at a point if some path from there reads it, directly or through a view, before it
is defined anew or wholly overwritten, and some path to there has written it. A value that control
flow hands on (a block argument, the result of a loop, a branch or a `select`) is a buffer with a
live range of its own, and stands for each of its *roots*: the owners whose storage it may be.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.utils.symbol_table import SymbolTableCollection

from ...semantics import buffer_rules
from ...semantics.buffer_effects import Access, BufferEffects, Origin, is_memref
from .record import Buffer, Storage, Write, WriteKind
from .timeline import intersection
from .trace import READS, WRITES, Tracer

Key = TypeVar("Key", bound=Hashable)

# Deeper calls count as unknown, which keeps the analysis within Python's stack.
MAX_CALL_DEPTH = 20


@dataclass(frozen=True)
class _Summary:
    """What a function does to its memref arguments, and what its results may be."""

    accesses: list[Access]
    returned_arguments: list[list[int]]
    returns_new_storage: list[bool]


class Liveness:
    """Analyzes functions, and remembers what it learns about their callees."""

    def __init__(self) -> None:
        self._symbols = SymbolTableCollection()
        self._summaries: dict[Operation, _Summary | None] = {}
        self._depth = 0

    def of(
        self,
        function: Operation,
        *,
        stored: Collection[SSAValue] = (),
        releases: Mapping[Operation, Sequence[SSAValue]] | None = None,
    ) -> Storage:
        storage = Tracer(function, self._describe, stored, releases or {}).trace()
        _complete(storage)
        return storage

    def globals_named_by(self, call: func.CallOp) -> set[SymbolRefAttr]:
        """The globals that the callee, or any function that it calls, takes."""
        names: set[SymbolRefAttr] = set()
        calls, seen = [call], set[Operation]()
        while calls:
            if (callee := self._callee(calls.pop())) and callee not in seen:
                seen.add(callee)
                for op in callee.walk():
                    if isinstance(op, func.CallOp):
                        calls.append(op)
                    elif isinstance(op, memref.GetGlobalOp):
                        names.add(op.name_)
        return names

    def _callee(self, call: func.CallOp) -> Operation | None:
        return self._symbols.lookup_nearest_symbol_from(call, call.callee)

    def _describe(self, op: Operation, effects: BufferEffects) -> bool:
        if not isinstance(op, func.CallOp):
            return buffer_rules.describe(op, effects)
        if not any(map(is_memref, (*op.operands, *op.results))):
            return True
        if (summary := self._summary(self._callee(op))) is None:
            return False
        for index, access in enumerate(summary.accesses):
            if is_memref(op.operands[index]):
                effects.access(index, access)
        for index, result in enumerate(op.results):
            if is_memref(result):
                aliases = [op.operands[i] for i in summary.returned_arguments[index]]
                origin = Origin.CHOSEN if aliases else Origin.OUTSIDE
                is_new = summary.returns_new_storage[index]
                effects.origin(result, Origin.COMPUTED if is_new else origin, *aliases)
        return True

    def _summary(self, callee: Operation | None) -> _Summary | None:
        if not isinstance(callee, func.FuncOp) or callee.is_declaration:
            return None
        if callee not in self._summaries and self._depth < MAX_CALL_DEPTH:
            self._summaries[callee] = None  # So a recursive call is unknown.
            self._depth += 1
            self._summaries[callee] = _summarize(callee, self.of(callee))
            self._depth -= 1
        return self._summaries.get(callee)


def _summarize(callee: func.FuncOp, storage: Storage) -> _Summary:
    arguments: dict[SSAValue, int] = {argument: argument.index for argument in callee.args}
    new = -1

    def argument_of(buffer: Buffer) -> int | None:
        is_new = buffer.is_owner and buffer.arena is None
        return new if is_new else arguments.get(buffer.value)

    roots = roots_by(storage, argument_of)
    accesses = [set[Access]() for _ in arguments]
    returned = [set[int]() for _ in callee.function_type.outputs]
    for buffer, indices in roots.items():
        for touch in buffer.touches:
            for index in indices.keys() - {new}:
                accesses[index].add(touch.access)
    for last in (block.last_op for block in callee.body.blocks):
        if isinstance(last, func.ReturnOp):
            for indices, value in zip(returned, last.operands, strict=False):
                if reference := storage.references.get(value):
                    indices.update(roots[reference.buffer])
    return _Summary(
        [_combined(found) for found in accesses],
        [sorted(indices - {new}) for indices in returned],
        [new in indices for indices in returned],
    )


def _combined(accesses: set[Access]) -> Access:
    if Access.ESCAPE in accesses:
        return Access.ESCAPE
    if accesses & WRITES:
        return Access.UPDATE if accesses & READS else Access.WRITE
    return Access.READ if accesses else Access.NONE


def roots_by(
    storage: Storage, key: Callable[[Buffer], Key | None]
) -> dict[Buffer, dict[Key, Buffer]]:
    """For each buffer, one of its roots for each distinct key that is not None.

    A long chain of loops or branches has as many roots as links, but few distinct slots.
    """
    roots: dict[Buffer, dict[Key, Buffer]] = {buffer: {} for buffer in storage.buffers}
    for root in storage.buffers:
        if root.origin is not Origin.CHOSEN and (found := key(root)) is not None:
            roots[root][found] = root
            pending = list(root.sinks)
            while pending:
                buffer = pending.pop()
                if found not in roots[buffer]:
                    roots[buffer][found] = root
                    pending += buffer.sinks
    return roots


def reachable(starts: Iterable[Buffer], links: Callable[[Buffer], list[Buffer]]) -> list[Buffer]:
    """`starts`, and every buffer that `links` lead to from them."""
    found = dict.fromkeys(starts)
    pending = list(found)
    while pending:
        for buffer in links(pending.pop()):
            if buffer not in found:
                found[buffer] = None
                pending.append(buffer)
    return list(found)


def first_reaching(
    ordered: Iterable[Buffer], links: Callable[[Buffer], list[Buffer]]
) -> dict[Buffer, Buffer]:
    """For each buffer, the first of `ordered` that is it or leads to it. It takes linear time."""
    first: dict[Buffer, Buffer] = {}
    for start in ordered:
        pending = [start]
        while pending:
            if (buffer := pending.pop()) not in first:
                first[buffer] = start
                pending += links(buffer)
    return first


def _complete(storage: Storage) -> None:
    buffers = storage.buffers
    for buffer in reachable((b for b in buffers if b.sliced), lambda b: b.sinks):
        buffer.is_partial = True
    # Handing a value on reads it only if something touches what it becomes.
    needed = set(reachable((b for b in buffers if b.touches), lambda b: b.sources))
    handed_on: dict[Buffer, list[int]] = {}
    for source, target, touch in storage.handovers:
        if target in needed:
            source.touches.append(touch)
            handed_on.setdefault(source, []).append(touch.point)
    written = {write.buffer for write in storage.writes if write.kind is WriteKind.UPDATE}
    # The caller reads what the function writes to its arguments.
    outputs = set(reachable(written, lambda b: b.sources))
    births = {b: _birth(storage, b, handed_on.get(b, ())) for b in buffers if b.touches}
    for buffer in buffers:
        for view in buffer.arena_views:
            buffer.touches += [
                touch._replace(access=Access.WRITE) if touch.access is Access.OVERWRITE else touch
                for touch in view.touches
            ]
        if buffer.origin is Origin.OUTSIDE:
            continue
        # A write through a value that was handed on may hit an older instance of its root. So that
        # instance keeps its storage until then, as if the write read it.
        is_alias = bool(buffer.sources) and buffer.arena is None
        reads = [touch.point for touch in buffer.touches if is_alias or touch.access in READS]
        is_output = buffer in outputs and _is_argument(buffer.value, storage.function)
        if is_output or any(touch.access is Access.ESCAPE for touch in buffer.touches):
            reads.append(storage.end)
        overwrites = [touch.point for touch in buffer.touches if touch.access is Access.OVERWRITE]
        buffer.live = storage.timeline.leading_to(reads, buffer.definitions + overwrites)
        if buffer.origin is Origin.UNINITIALIZED:
            # Another name for a memref may write to it.
            writes = [touch.point for touch in buffer.touches if touch.access in WRITES]
            writes += [*handed_on.get(buffer, ()), *births.get(buffer, ())]
            filled = storage.timeline.following(writes, buffer.definitions)
            buffer.live = intersection(buffer.live, filled)
    storage.writes.sort(key=lambda write: write.point)


def _birth(storage: Storage, buffer: Buffer, handed_on: Collection[int]) -> list[int]:
    """Where uninitialized storage counts as filled, if it is read before it is written."""
    if buffer.origin is not Origin.UNINITIALIZED:
        return []
    point = buffer.definitions[0]
    if is_memref(buffer.value):
        first = min(buffer.touches, key=lambda touch: (touch.point, touch.access in WRITES))
        if first.access in WRITES or first.point in handed_on:
            return []
        if (arena := buffer.arena) is not None:
            # The view shows what the arena held already, or was given since.
            fills = [t.point + 1 for t in arena.touches if t.access in WRITES]
            if fills or arena.origin is not Origin.UNINITIALIZED:
                return [max([point, *(fill for fill in fills if fill < first.point)])]
    op = buffer.value.owner
    assert isinstance(op, Operation)
    storage.writes.append(Write(point, op, buffer, WriteKind.UPDATE))
    return [point]


def _is_argument(value: SSAValue, function: Operation) -> bool:
    return (
        isinstance(value, BlockArgument)
        and value.block.parent_op() is function
        and value.block.prev_block is None
    )
