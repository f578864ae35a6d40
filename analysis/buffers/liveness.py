"""When each buffer of a function holds data, and whose storage it may be.

A buffer is live at a point if some path from there reads it, directly or through a view, before it
is defined anew or wholly overwritten, and some path to there has written it. A value that control
flow hands on (a block argument, the result of a loop, a branch or a `select`) is a buffer with a
live range of its own, and stands for each of its *roots*: the owners whose storage it may be.

Where something other than a visible use needs a buffer (a stored address, a DMA under way, the
next call), a stand-in buffer with a `Hold` keeps it alive in the same way.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.symbol_table import SymbolTableCollection

from ...semantics.buffer_effects import Access, Origin, is_memref
from ...semantics.flow import edges_of
from ...semantics.functions import callee_name, function_of
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.memory_ops import NamesFunction, NamesGlobal, element_access
from ...semantics.table import rule_of
from .calls import Summary, any_of, assumed_summary, call_arguments, is_call
from .carving import carving_subviews
from .contents import follow_contents
from .holds import hold_escaped, hold_transferred
from .record import (
    READS,
    WRITES,
    FunctionStorage,
    Purpose,
    TracedBuffer,
    Write,
    WriteKind,
    reachable,
    roots_of,
)
from .recorder import Recorder
from .summaries import summarize
from .timeline import covers, intersection, merged
from .trace import BufferTracer

Key = TypeVar("Key", bound=Hashable)

# Recursive functions are summarized again until nothing changes, at most this often.
MAX_ROUNDS = 8


class Liveness:
    """Analyzes functions, and remembers what it learns about their callees.

    With `packed`, elements below 8 bits share bytes.
    """

    def __init__(self, *, packed: bool = False) -> None:
        self.packed = packed
        self._symbols = SymbolTableCollection()
        self._summaries: dict[Operation, Summary] = {}
        self._function_values: dict[Operation, list[Operation]] = {}
        self._called: dict[object, set[Operation]] = {}
        self._in_progress: set[Operation] = set()
        self._recursive_call: Operation | None = None

    def of(
        self,
        function: Operation,
        *,
        stored: Collection[SSAValue] = (),
        releases: Mapping[Operation, Sequence[SSAValue]] | None = None,
        finds_subview_arenas: bool = False,
    ) -> FunctionStorage:
        """The record of `function`, with live ranges. See `Recorder` and `BufferTracer`."""

        def trace(carved: Collection[SSAValue]) -> FunctionStorage:
            recorder = Recorder(function, stored, carved, packed=self.packed)
            return BufferTracer(recorder, self, releases or {}).trace()

        storage = trace(())
        if finds_subview_arenas and (carved := carving_subviews(storage, has_slots=bool(stored))):
            storage = trace(carved)
        _complete(storage)
        return storage

    def global_of(self, op: Operation) -> Operation | None:
        """The global that the op names, if it is such an op."""
        trait = rule_of(op, NamesGlobal)
        return None if trait is None else self._lookup(op, trait.property)

    def summary_of(self, call: Operation) -> Summary:
        """What `call` may do, whichever function it goes to."""
        callees, may_leave_module = self.callees_of(call)
        summaries = [assumed_summary(call)] if may_leave_module else []
        for callee in callees:
            if callee in self._in_progress:
                self._recursive_call = self._recursive_call or call
                summaries.append(self._summaries.get(callee) or _first_guess(call))
            else:
                summaries.append(self.summary(callee))
        return any_of(summaries)

    def summary(self, function: Operation) -> Summary:
        """What a call of `function` does to the memory of its caller."""
        if function in self._summaries:
            return self._summaries[function]
        order = self._callees_first(function)
        for _ in range(MAX_ROUNDS):
            self._in_progress, self._recursive_call, is_settled = set(order), None, True
            for each in order:
                summary = summarize(self.of(each))
                is_settled = is_settled and summary == self._summaries.get(each)
                self._summaries[each] = summary
                self._in_progress.remove(each)
            if is_settled or self._recursive_call is None:
                break
        else:
            for each in order:
                self._summaries[each].unsettled_call = self._recursive_call
        return self._summaries[function]

    def callees_of(self, call: Operation) -> tuple[list[Operation], bool]:
        """The functions with a body that `call` may go to, and whether it may go to other code."""
        targets: list[Operation | None]
        if callee_name(call) is not None:
            targets = [self._lookup(call, "callee")]
        elif isinstance(source := call.operands[0].owner, Operation) and (
            named := self._function_named(source)
        ):
            targets = [named]
        else:
            constants = self._function_constants(call.get_toplevel_object())
            fitting = (op for op in constants if op.results[0].type == call.operands[0].type)
            targets = [None, *dict.fromkeys(map(self._function_named, fitting))]
        bodies = [op for op in targets if op is not None and _has_body_for(op, call)]
        return bodies, len(bodies) < len(targets)

    def is_called(self, function: Operation) -> bool:
        """Whether a call in the module may go to `function`."""
        if (top := function.get_toplevel_object()) not in self._called:
            calls = (op for op in top.walk() if is_call(op))
            self._called[top] = {callee for call in calls for callee in self.callees_of(call)[0]}
        return function in self._called[top]

    def callbacks(self, within: Operation) -> Iterator[tuple[Operation, Operation]]:
        """Each op of the module that hands a function to unknown code, with what it may hand."""
        if not (constants := self._function_constants(top := within.get_toplevel_object())):
            return
        assert isinstance(top, Operation)
        by_type: dict[Attribute, dict[Operation, None]] = {}
        for constant in constants:
            if (function := self._function_named(constant)) and function.regions[0].first_block:
                by_type.setdefault(constant.results[0].type, {})[function] = None
        for op in top.walk():
            values = call_arguments(op)
            handed = [function for value in values for function in by_type.get(value.type, ())]
            is_passed_on = picks_a_whole_value(op) or op.get_trait(IsTerminator) or edges_of(op)
            if handed and (self.callees_of(op)[1] if is_call(op) else not is_passed_on):
                yield from ((op, function) for function in handed)

    def kept_after_call(self, storage: FunctionStorage) -> dict[TracedBuffer, Operation]:
        """The owners that a caller in the module can still reach by an address that an op kept."""
        kept: dict[TracedBuffer, Operation] = {}
        for holder in storage.buffers:
            if not (hold := holder.hold) or not covers(holder.live, storage.end):
                continue
            is_address = hold.purpose in (Purpose.ESCAPED, Purpose.IN_TRANSFER) and hold.is_certain
            if is_address and not _stores_locally(storage, hold.op):
                kept.update((root.arena or root, hold.op) for root in roots_of(holder))
        return kept if kept and self.is_called(storage.function) else {}

    def _function_constants(self, top: object) -> list[Operation]:
        if not isinstance(top, Operation):
            return []
        if top not in self._function_values:
            self._function_values[top] = [op for op in top.walk() if rule_of(op, NamesFunction)]
        return self._function_values[top]

    def _function_named(self, op: Operation) -> Operation | None:
        trait = rule_of(op, NamesFunction)
        return None if trait is None else self._lookup(op, trait.property)

    def _lookup(self, op: Operation, attribute: str) -> Operation | None:
        name = op.get_attr_or_prop(attribute)
        assert isinstance(name, SymbolRefAttr)
        return self._symbols.lookup_nearest_symbol_from(op, name)

    def _callees_first(self, function: Operation) -> list[Operation]:
        """The functions that `function` reaches and that have no summary yet, in postorder."""

        def callees(caller: Operation) -> Iterator[Operation]:
            calls = (op for op in caller.walk() if is_call(op))
            return (callee for call in calls for callee in self.callees_of(call)[0])

        order: list[Operation] = []
        seen, path = {function}, [(function, callees(function))]
        while path:
            if (callee := next(path[-1][1], None)) is None:
                order.append(path.pop()[0])
            elif callee not in seen and callee not in self._summaries:
                seen.add(callee)
                path.append((callee, callees(callee)))
        return order


def _has_body_for(callee: Operation, call: Operation) -> bool:
    """Nothing has checked that a call of an unknown dialect fits its callee."""
    function = function_of(callee)
    if function is None or function.is_declaration:
        return False
    passed = [value.type for value in call_arguments(call)]
    takes_them = passed == [argument.type for argument in function.args]
    return takes_them and tuple(call.result_types) == tuple(function.result_types)


def _stores_locally(storage: FunctionStorage, op: Operation) -> bool:
    """Whether `op` stores into a memref that the function allocates, and does not hand out."""
    if (store := element_access(op)) is None:
        return False
    roots = roots_of(storage.references[store.memref].buffer)
    touches = (t for name in reachable(roots, lambda b: b.sinks) for t in name.touches)
    is_only_stored_and_loaded = all(
        element_access(t.op) is not None and t.access is not Access.ESCAPE for t in touches
    )
    return is_only_stored_and_loaded and all(root.is_owner and not root.arena for root in roots)


def _first_guess(call: Operation) -> Summary:
    """Where the search for the summary of a recursive call starts. Any fixed point is sound."""
    assumed = assumed_summary(call)
    return Summary(assumed.arguments, assumed.results)


def roots_by(
    storage: FunctionStorage, key: Callable[[TracedBuffer], Key | None]
) -> dict[TracedBuffer, dict[Key, TracedBuffer]]:
    """For each buffer, one of its roots for each distinct key that is not None.

    A long chain of loops or branches has as many roots as links, but few distinct slots.
    """
    roots: dict[TracedBuffer, dict[Key, TracedBuffer]] = {buffer: {} for buffer in storage.buffers}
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


def first_reaching(
    ordered: Iterable[TracedBuffer], links: Callable[[TracedBuffer], list[TracedBuffer]]
) -> dict[TracedBuffer, TracedBuffer]:
    """For each buffer, the first of `ordered` that is it or leads to it. It takes linear time."""
    first: dict[TracedBuffer, TracedBuffer] = {}
    for start in ordered:
        pending = [start]
        while pending:
            if (buffer := pending.pop()) not in first:
                first[buffer] = start
                pending += links(buffer)
    return first


def _complete(storage: FunctionStorage) -> None:
    buffers = list(storage.buffers)
    for buffer in reachable((b for b in buffers if b.sliced), lambda b: b.sinks):
        buffer.is_partial = True
    # Handing a value on reads it only if something touches what it becomes.
    needed = set(reachable((b for b in buffers if b.touches), lambda b: b.sources))
    handed_on: dict[TracedBuffer, list[int]] = {}
    for source, target, touch in storage.handovers:
        if target in needed:
            source.touches.append(touch)
            handed_on.setdefault(source, []).append(touch.point)
    written = {write.buffer for write in storage.writes if write.kind is WriteKind.UPDATE}
    # The caller reads what the function writes to its arguments.
    outputs = set(reachable(written, lambda b: b.sources))
    for buffer in buffers:
        if buffer.origin is not Origin.OUTSIDE:
            is_output = buffer in outputs and _is_argument(buffer.value, storage.function)
            _find_live_range(storage, buffer, handed_on.get(buffer, []), is_output=is_output)
    inputs = {view for b in buffers if b.arena_views for view in follow_contents(storage, b)}
    for buffer in buffers:
        if buffer not in inputs and _is_read_unwritten(buffer, handed_on.get(buffer, ())):
            # It counts as written where it is made, so that it has bytes of its own to read.
            op, point = buffer.value.owner, buffer.definitions[0]
            assert isinstance(op, Operation)
            storage.writes.append(Write(point, op, buffer, WriteKind.UPDATE))
            _find_live_range(storage, buffer, [point], is_output=False)
        if buffer.arena_views and buffer.is_opaque and isinstance(buffer.value.owner, Operation):
            storage.opaque_arena = storage.opaque_arena or buffer.value.owner
    hold_escaped(storage, buffers)
    hold_transferred(storage)
    for _, span, touched in storage.concurrency:
        for buffer in touched:
            if not is_made_within(buffer.arena or buffer, span[0]):
                buffer.live = merged([*buffer.live, span])
    storage.writes.sort(key=lambda write: write.point)


def is_made_within(buffer: TracedBuffer, begin: int) -> bool:
    """Whether `buffer`, which an op that starts at `begin` touches, is defined inside that op."""
    return bool(buffer.definitions) and buffer.definitions[0] > begin


def _find_live_range(
    storage: FunctionStorage, buffer: TracedBuffer, filled_at: list[int], *, is_output: bool
) -> None:
    # A write through a value that was handed on may hit an older instance of its root. So that
    # instance keeps its storage until then, as if the write read it.
    is_alias = bool(buffer.sources) and buffer.arena is None
    touches = buffer.all_touches()
    reads = [touch.point for touch in touches if is_alias or touch.access in READS]
    if is_output:
        reads.append(storage.end)
    kills = [touch.point for touch in buffer.touches if touch.access is Access.OVERWRITE]
    kills += [] if is_alias else buffer.kills
    buffer.live = storage.timeline.leading_to(reads, buffer.definitions + kills)
    if buffer.origin is Origin.UNINITIALIZED:
        # `filled_at` has the handovers, since another name for a memref may write to it.
        writes = [touch.point for touch in touches if touch.access in WRITES]
        filled = storage.timeline.following(writes + filled_at, buffer.definitions)
        buffer.live = intersection(buffer.live, filled)


def _is_read_unwritten(buffer: TracedBuffer, handed_on: Collection[int]) -> bool:
    if buffer.origin is not Origin.UNINITIALIZED or not buffer.touches:
        return False
    if buffer.call or buffer.arena_views:
        return False
    if not is_memref(buffer.value):
        return True
    first = min(buffer.touches, key=lambda touch: (touch.point, touch.access in WRITES))
    return first.access not in WRITES and first.point not in handed_on


def _is_argument(value: SSAValue, function: Operation) -> bool:
    return (
        isinstance(value, BlockArgument)
        and value.block.parent_op() is function
        and value.block.prev_block is None
    )
