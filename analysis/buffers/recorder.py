"""Notes what single ops do to buffers. `trace` decides in which order they run."""

from collections import ChainMap, Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from math import prod

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator

from ...dialects.plan import ReleaseOp
from ...dialects.types import shape_of
from ...semantics.buffer_effects import Access, BufferEffects, Origin, Subscripts, is_memref
from ...semantics.buffer_rules import element_bits
from ...semantics.integer_ops import picks_a_whole_value
from ...semantics.views import ViewKind, made_as, slice_lists, view_kind
from .. import control_flow
from .carving import base_of
from .constants import Constants
from .elementwise import loads_in_step
from .extents import RESIZING, SLICING, is_whole_view, span_of, static_size
from .overwrites import Tile, fills_memref
from .record import (
    READS,
    WRITES,
    BufferPlace,
    Certainty,
    FunctionStorage,
    Handover,
    Reference,
    Touch,
    TracedBuffer,
    Transfer,
    Write,
    WriteKind,
    roots_of,
)
from .timeline import TimeScope

# The number of an operand, or -1 for a value that the op's body uses; the value; and its access.
_Use = tuple[int, SSAValue, Access]


class Recorder:
    """Fills in a `FunctionStorage`.

    `stored` names values that get storage of their own although they could do without: arguments,
    constants, and tensors that control flow hands on, which are then copied. `carved` names the
    subviews that count as views into an arena.
    """

    def __init__(
        self,
        function: Operation,
        stored: Collection[SSAValue],
        carved: Collection[SSAValue],
        *,
        packed: bool,
    ) -> None:
        self.storage = FunctionStorage(function)
        self.timeline = self.storage.timeline
        self.stored = stored
        self.carved = carved
        self.packed = packed
        self.constants = Constants()
        # For each enclosing op whose regions may run at once, the buffers that it has touched.
        self.concurrent: list[dict[TracedBuffer, None]] = []
        # The point of each write that dominates the current op, by its memref and subscripts.
        # Without subscripts, all of the memref is written.
        self.written = ChainMap[tuple[SSAValue, Subscripts | None], int]()
        self.tiles: list[Tile] = []
        self._globals: dict[Operation, TracedBuffer] = {}
        # For each buffer, its reads and handovers: their point, and that of the write they see.
        self._reads: dict[TracedBuffer, list[tuple[int, int]]] = {}
        self._constant_stores: dict[tuple[SSAValue, object], dict[Subscripts, int]] = {}
        self._has_tensors_in_arenas = False

    def moment(self, scope: TimeScope) -> int:
        """A point for some accesses. The next point stands for the time right after them."""
        point = self.timeline.point(scope)
        self.timeline.point(scope)
        return point

    def step(self, op: Operation, scope: TimeScope) -> int:
        """A moment for `op`, which reports and pictures count as one step."""
        self.storage.steps.append((point := self.moment(scope), op))
        return point

    def apply(
        self,
        effects: BufferEffects,
        scope: TimeScope,
        inner: Iterable[tuple[SSAValue, Access]] = (),
        certainties: Mapping[int, Certainty] | None = None,
    ) -> int:
        """Note an op's effects, with the `inner` accesses of its body, and return its point."""
        op = effects.op
        point = self.step(op, scope)
        uses = [(index, op.operands[index], access) for index, access in effects.accesses.items()]
        uses += [(-1, value, access) for value, access in inner]
        for index, value, access in uses:
            certainty = (certainties or {}).get(index, Certainty.YES)
            self.touch(value, access, op, point, certainty, effects.elements.get(index))
        for index, value, access in uses:
            if access in WRITES:
                self._write(effects, uses, index, value, point)
                self._note_coverage(op, value, access, effects.elements.get(index), point)
                if block := effects.blocks.get(index):
                    self._note_block(Tile(point, op, value, *block))
        for index, is_certain in effects.freed.items():
            certainty = Certainty.YES if is_certain else Certainty.MAYBE
            self.storage.frees.append(
                Touch(point, op, op.operands[index], Access.RELEASE, certainty)
            )
        if tag := effects.tag:
            moved = [self.reference(op.operands[index]).buffer for index in effects.transferred]
            self.storage.transfers.append(Transfer(point, op, *tag, tuple(moved)))
        self._results(effects, uses, point, scope)
        for value, (source, same_bytes) in effects.views.items():
            self._view(value, source, op, point, same_bytes=same_bytes)
        return point

    def _in_place(
        self, effects: BufferEffects, uses: list[_Use], target: SSAValue
    ) -> tuple[TracedBuffer, ...]:
        """The buffers of which every access agrees with writing `target` over them."""
        if not effects.in_place_pairs:
            return ()
        agrees: dict[TracedBuffer, bool] = {}
        for index, value, access in uses:
            if access is not Access.NONE:
                buffer, same_bytes = self.reference(value)
                allowed = same_bytes and (index, target) in effects.in_place_pairs
                if allowed and self.packed:
                    allowed = element_bits(value, packed=True) == element_bits(target, packed=True)
                agrees[buffer] = allowed and agrees.get(buffer, True)
        return tuple([buffer for buffer, allowed in agrees.items() if allowed])

    def _write(
        self, effects: BufferEffects, uses: list[_Use], index: int, value: SSAValue, point: int
    ) -> None:
        buffer, same_bytes = self.reference(value)
        in_place = self._in_place(effects, uses, value) if same_bytes else ()
        write = Write(point, effects.op, buffer, WriteKind.UPDATE, in_place)
        self.storage.writes.append(write)
        if index < 0 or effects.tag:
            return
        for other, operand, access in uses:
            is_input = access is Access.READ and (other, value) not in effects.in_place_pairs
            if is_input and (operand is value or (same_bytes and self._is_all_of(operand, buffer))):
                return self.storage.self_overlaps.append(write)

    def _is_all_of(self, value: SSAValue, buffer: TracedBuffer) -> bool:
        if isinstance(value, OpResult) and made_as(value) is ViewKind.TRANSPOSE:
            value = value.op.operands[0]
        return self.reference(value) == (buffer, True)

    def _results(
        self, effects: BufferEffects, uses: list[_Use], point: int, scope: TimeScope
    ) -> None:
        op = effects.op
        for result, origin in effects.origins.items():
            aliases = effects.aliases.get(result, ())
            if origin is Origin.CHOSEN:
                is_copy = result in self.stored and not is_memref(result)
                buffer = self.add(result, Origin.COMPUTED if is_copy else origin)
                buffer.definitions.append(after := self.moment(scope))
                for alias in aliases:
                    self.move(alias, buffer, op, point, after)
            else:
                in_place = self._in_place(effects, uses, result)
                buffer = self.define(result, origin, op, point, in_place)
                buffer.is_opaque = origin is Origin.OUTSIDE
                for alias in aliases:
                    self._alias(alias, buffer, op, point)
        if not self._has_tensors_in_arenas:
            return
        for index, result in effects.destinations.items():
            # Bufferization puts the result where its destination is, here into an arena view.
            behind = self.reference(op.operands[index]).buffer
            if views := [root for root in roots_of(behind) if root.arena]:
                for view in views:
                    self.touch_buffer(view, Touch(point, op, view.value, Access.WRITE))
                    self.storage.writes.append(Write(point, op, view, WriteKind.UPDATE))
                    self.reference(result).buffer.may_be(view, same_bytes=False)

    def _view(
        self, value: SSAValue, source: SSAValue, op: Operation, point: int, *, same_bytes: bool
    ) -> None:
        root, kind = self.reference(source), view_kind(op)
        if kind is ViewKind.BYTES:
            base, shift = base_of(source, root.buffer), self.constants(op.operands[1])
            offset = None if base is None or shift is None else base + shift
            place = BufferPlace(root.buffer, offset, static_size(value, packed=self.packed))
        elif value in self.carved and (span := span_of(value, self.constants, packed=self.packed)):
            place = BufferPlace(root.buffer, span[0], span[1] - span[0], is_subview=True)
        else:
            same_bytes = same_bytes and root.same_bytes
            if kind in SLICING:
                same_bytes = is_whole_view(value, root.buffer.value)
            self.storage.references[value] = Reference(root.buffer, same_bytes)
            if kind in RESIZING and is_memref(value):
                self.storage.casts.append((value, root.buffer))
            elif root.buffer.arena and not is_memref(value):
                self._has_tensors_in_arenas = True
            return
        self.place(self.define(value, Origin.UNINITIALIZED, op, point), place)

    def place(self, view: TracedBuffer, place: BufferPlace) -> None:
        """Make `view` a view into an arena."""
        view.place, view.arena = place, place.parent.arena or place.parent
        view.arena.arena_views.append(view)
        view.may_be(view.arena, same_bytes=True)

    def move(
        self, value: SSAValue, target: TracedBuffer, op: Operation, before: int, after: int
    ) -> None:
        """Hand `value` on to `target`, which is a copy if it has storage of its own."""
        source, same_bytes = self.reference(value)
        if target.origin is Origin.CHOSEN:
            self._alias(value, target, op, before)
        else:
            self.touch(value, Access.READ, op, before)
            in_place = (source,) if same_bytes else ()
            self.storage.writes.append(Write(after, op, target, WriteKind.COPY, in_place))

    def _alias(self, value: SSAValue, target: TracedBuffer, op: Operation, point: int) -> None:
        source, same_bytes = self.reference(value)
        # What an op or a callee returns may be any part of its operand.
        is_passed_on = picks_a_whole_value(op) or op.get_trait(IsTerminator) is not None
        is_passed_on = is_passed_on or control_flow.is_followed(op)
        touch = Touch(point, op, value, Access.READ, Certainty.MAYBE)
        self.hand_over(Handover(source, target, touch), same_bytes=same_bytes and is_passed_on)

    def hand_over(self, handover: Handover, *, same_bytes: bool) -> None:
        """Note that one buffer may become another, without a copy."""
        source, target, touch = handover
        target.may_be(source, same_bytes=same_bytes)
        self.storage.handovers.append(handover)
        self._reads.setdefault(source, []).append((touch.point, -1))
        for touched in self.concurrent:
            touched[source] = None

    def define(
        self,
        value: SSAValue,
        origin: Origin,
        op: Operation,
        point: int,
        in_place: tuple[TracedBuffer, ...] = (),
    ) -> TracedBuffer:
        """Add the buffer that `op` defines at `point`."""
        if origin is Origin.OUTSIDE and value in self.stored:
            origin = Origin.COMPUTED
        buffer = self.add(value, origin)
        buffer.definitions.append(point)
        if origin is not Origin.OUTSIDE:
            kind = WriteKind.DEFINE if origin is Origin.COMPUTED else WriteKind.ALLOCATE
            self.storage.writes.append(Write(point, op, buffer, kind, in_place))
        return buffer

    def add(self, value: SSAValue, origin: Origin) -> TracedBuffer:
        """Add a buffer, with no definition yet."""
        buffer = TracedBuffer(value, origin)
        self.storage.buffers.append(buffer)
        self.storage.references[value] = Reference(buffer, True)
        return buffer

    def global_buffer(self, symbol: Operation, value: SSAValue) -> TracedBuffer:
        """The one buffer of a global, however it is reached. `value` names it in reports."""
        if symbol not in self._globals:
            self._globals[symbol] = TracedBuffer(value, Origin.OUTSIDE, symbol=symbol)
            self.storage.buffers.append(self._globals[symbol])
        return self._globals[symbol]

    def reference(self, value: SSAValue) -> Reference:
        """The buffer behind `value`. One that has no definition so far comes from outside."""
        if value not in self.storage.references:
            self.add(value, Origin.OUTSIDE)
        return self.storage.references[value]

    def touch(
        self,
        value: SSAValue,
        access: Access,
        op: Operation,
        point: int,
        certainty: Certainty = Certainty.YES,
        subscripts: Subscripts | None = None,
    ) -> None:
        """Note an access through `value`, to one element if there are `subscripts`."""
        if access is Access.NONE:
            return
        buffer, same_bytes = self.reference(value)
        if access is Access.RELEASE:
            events = self.storage.releases if isinstance(op, ReleaseOp) else self.storage.frees
            return events.append(Touch(point, op, value, access))
        if access is Access.OVERWRITE and not same_bytes:
            access = Access.WRITE
        seen = -1
        if access is Access.ESCAPE:
            certainty = min(certainty, Certainty.MAYBE)
        elif access in READS and is_memref(value):
            seen = max(self.written.get((value, key), -1) for key in (subscripts, None))
        certainty = certainty if seen < 0 else Certainty.NO
        self.touch_buffer(buffer, Touch(point, op, value, access, certainty), seen)

    def touch_buffer(self, buffer: TracedBuffer, touch: Touch, seen: int = -1) -> None:
        """Note an access. `seen` is the point of a write that gives a read all that it needs."""
        buffer.touches.append(touch)
        if touch.access in READS and is_memref(buffer.value):
            self._reads.setdefault(buffer, []).append((touch.point, seen))
        for touched in self.concurrent:
            touched[buffer] = None

    def _note_coverage(
        self,
        op: Operation,
        value: SSAValue,
        access: Access,
        subscripts: Subscripts | None,
        point: int,
    ) -> None:
        """Keep track of writes that may add up to all of a memref."""
        if access is Access.OVERWRITE:
            self.written[value, None] = point
            view = value.owner
            if (
                isinstance(view, Operation)
                and is_memref(value)
                and made_as(value) is ViewKind.SLICE
            ):
                offsets, sizes, strides = slice_lists(view)
                if all(self.constants(stride) == 1 for stride in strides):
                    self.tiles.append(Tile(point, op, view.operands[0], offsets, sizes))
        elif access is Access.WRITE and subscripts is not None:
            self.written[value, subscripts] = point
            self.tiles.append(Tile(point, op, value, subscripts, [1] * len(subscripts)))
            shape = shape_of(value.type) or ()
            pairs = zip(subscripts, shape, strict=False)
            if all(isinstance(index, int) and 0 <= index < size for index, size in pairs):
                stores = self._constant_stores.setdefault((value, op.parent), {})
                stores[subscripts] = point
                if len(stores) == prod(shape):
                    self.written[value, None] = first = min(stores.values())
                    self._kill(value, first)
                    stores.clear()

    def _note_block(self, tile: Tile) -> None:
        self.tiles.append(tile)
        if fills_memref(tile, tile.op, self.constants):
            self.written[tile.memref, None] = tile.point
            self._kill(tile.memref, tile.point)

    def finish_loop(self, loop: Operation, begin: int, scope: TimeScope) -> None:
        """Note the memrefs that `loop`, which has just been traced from `begin`, overwrites."""
        self._note_in_place(loop, begin, scope)
        filled: set[SSAValue] = set()
        for tile in reversed(self.tiles):
            if tile.point < begin:
                break
            if tile.memref not in filled and fills_memref(tile, loop, self.constants):
                filled.add(tile.memref)
                if not loop.is_ancestor(tile.memref.owner):
                    self._kill(tile.memref, begin)

    def _note_in_place(self, loop: Operation, begin: int, scope: TimeScope) -> None:
        """If the only write in `loop` is a store, note which memrefs it may replace."""
        writes, store = self.storage.writes, self.tiles[-1]
        is_only_write = [w.point for w in writes[-2:] if w.point >= begin] == [store.point]
        if not is_only_write or not self.reference(store.memref).same_bytes:
            return
        loaded = map(self.reference, loads_in_step(store, loop, self.constants, packed=self.packed))
        in_place: list[TracedBuffer] = []
        for buffer, count in Counter(buffer for buffer, is_all in loaded if is_all).items():
            reads = takewhile(lambda read: read[0] >= begin, reversed(self._reads[buffer]))
            owners = (buffer.value.owner, writes[-1].buffer.value.owner)
            is_steady = not any(map(loop.is_ancestor, owners))
            if is_steady and len(list(reads)) == count:
                in_place.append(buffer)
        if in_place:
            writes[-1] = writes[-1]._replace(in_place=tuple(in_place), loop_end=self.moment(scope))

    def _kill(self, value: SSAValue, point: int) -> None:
        """All of `value` is written since `point`: what it held is dead, unless read since."""
        buffer, same_bytes = self.reference(value)
        for read, seen in reversed(self._reads.get(buffer, ())):
            if read < point:
                break
            if seen < point:
                return
        if same_bytes:
            buffer.kills.append(point)
