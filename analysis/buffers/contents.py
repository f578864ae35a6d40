"""Contents that pass between a view and its arena: inputs, state and outputs.

Making a view moves no data, so a view that is read before it is written shows what was there
before. That is live from where it was put there: the start of the function, a write to the arena
itself, or a *producer*. A producer is a view of the same bytes in another function, whose last
access is a write: that is how layer functions hand their results on.

Where only some elements are known to be written before a read, the rest *may* be an input. It is
then kept by a hold that is not certain, and a conflict with that is one that we cannot decide.
"""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from ...semantics.buffer_effects import Access, Origin
from .record import READS, WRITES, Certainty, FunctionStorage, Hold, Purpose, Touch, TracedBuffer
from .timeline import covers, intersection


def needs_earlier_contents(storage: FunctionStorage, buffer: TracedBuffer) -> Certainty:
    """Whether `buffer` reads elements that it has not written itself."""
    reads = _open_reads(buffer)
    if not reads or not covers(storage.timeline.leading_to(reads, buffer.overwrites()), 0):
        return Certainty.NO
    first = min(buffer.touches, key=lambda touch: (touch.point, touch.access not in READS))
    if _is_guessed(storage, first):
        return Certainty.NO
    return max(first.certainty, Certainty.MAYBE) if first.access in READS else Certainty.MAYBE


def is_overwritten(storage: FunctionStorage, buffer: TracedBuffer) -> bool:
    """Whether every path through the function writes all of `buffer` before it reads any."""
    if not (overwrites := buffer.overwrites()):
        return False
    reads = [touch.point for touch in buffer.touches if touch.access in READS]
    return not covers(storage.timeline.leading_to([*reads, storage.end], overwrites), 0)


def last_write(buffer: TracedBuffer) -> int | None:
    """The last point in the order of the text at which `buffer` is written."""
    return max((touch.point for touch in _writes(buffer)), default=None)


def is_private(symbol: Operation) -> bool:
    """Whether a function or a global is hidden from code outside the module."""
    return symbol.get_attr_or_prop("sym_visibility") == StringAttr("private")


def follow_contents(storage: FunctionStorage, arena: TracedBuffer) -> set[TracedBuffer]:
    """Keep the inputs, state and outputs of one arena alive. Return the views that are inputs.

    Call it once each view has the live range that its own writes and reads give.
    """
    views = [view for view in arena.arena_views if view.touches]
    outputs: dict[object, list[TracedBuffer]] = {}
    for view in views:
        assert view.place
        if view.call is None:
            last = max(view.touches, key=lambda touch: (touch.point, touch.access in WRITES))
            is_write = last.access in WRITES and last.access is not Access.ESCAPE
            view.place.is_output = is_write and not _is_guessed(storage, last)
        if view.place.is_output:
            outputs.setdefault((view.place.offset, view.place.size), []).append(view)
    is_prefilled = arena.origin is not Origin.UNINITIALIZED
    is_shared = any(v.call or (v.place and v.place.is_subview) for v in views)
    is_written = bool(_writes(arena))
    inputs: set[TracedBuffer] = set()
    consumers: dict[TracedBuffer, list[int]] = {}
    for view in views:
        place = view.place
        assert place
        parents = [place.parent] if place.parent.place and _writes(place.parent) else []
        if not (is_prefilled or is_shared or is_written or parents):
            continue
        if view.call is None:
            place.is_input = needs_earlier_contents(storage, view)
        if not place.is_input:
            continue
        inputs.add(view)
        candidates = outputs.get((place.offset, place.size), ())
        place.producers = {other for other in candidates if _may_hand_on(other, view)}
        for producer in place.producers:
            consumers.setdefault(producer, []).extend(_open_reads(view))
        place.producers.update(parents, [arena] if is_written else [])
        _keep_input(storage, view, arena)
    arena_reads = [touch.point for touch in arena.touches if touch.access in READS]
    is_for_caller = arena.origin is Origin.OUTSIDE and not (
        arena.symbol or is_private(storage.function)
    )
    for view in views:
        _keep_state(storage, view, arena, is_consumed=view in consumers)
        readers = consumers.get(view, []) + arena_reads
        if is_for_caller and view.call is None and view not in consumers:
            readers.append(storage.end)
        _keep_output(storage, view, readers)
        if readers or arena.origin is Origin.OUTSIDE:
            _keep_unfinished_output(storage, view)
    return inputs


def _is_guessed(storage: FunctionStorage, touch: Touch) -> bool:
    """An unknown op may read or write a view. A note says that it counts as a temporary."""
    is_open = touch.access is Access.UPDATE and touch.certainty is not Certainty.YES
    return is_open and touch.point in storage.unknown_points


def _open_reads(buffer: TracedBuffer) -> list[int]:
    return [t.point for t in buffer.touches if t.access in READS and t.certainty]


def _writes(buffer: TracedBuffer) -> list[Touch]:
    return [touch for touch in buffer.touches if touch.access in WRITES]


def _may_hand_on(producer: TracedBuffer, consumer: TracedBuffer) -> bool:
    """Within one function, a value is passed by its view, unless the bytes change their type."""
    assert producer.place
    assert consumer.place
    changes_type = producer.place.is_subview != consumer.place.is_subview
    return producer.call is not consumer.call or changes_type


def _keep_input(storage: FunctionStorage, view: TracedBuffer, arena: TracedBuffer) -> None:
    place, timeline = view.place, storage.timeline
    assert place
    # The point after a producer's write is the first at which the contents are the view's.
    given = [touch.point + 1 for producer in place.producers for touch in _writes(producer)]
    wholly_given = [point + 1 for producer in place.producers for point in producer.overwrites()]
    barriers = view.overwrites() + arena.definitions
    reads = _open_reads(view)
    op = next(touch.op for touch in view.touches if touch.point == reads[0])
    has_source = place.producers or arena.origin is not Origin.UNINITIALIZED
    if not has_source and place.is_input is Certainty.MAYBE:
        return
    possible = timeline.leading_to(reads, barriers + wholly_given)
    if covers(possible, max(arena.definitions, default=0)):
        place.needs_entry_contents = Certainty.MAYBE
    if place.is_input is Certainty.YES and has_source:
        every_read = [touch.point for touch in view.touches if touch.access in READS]
        view.live = timeline.leading_to(every_read, barriers + given)
        if covers(view.live, max(arena.definitions, default=0)):
            place.needs_entry_contents = Certainty.YES
    if possible != view.live:
        storage.keep(Hold(view, Purpose.INPUT, op, is_certain=False), possible)


def _keep_state(
    storage: FunctionStorage, view: TracedBuffer, arena: TracedBuffer, *, is_consumed: bool
) -> None:
    """What a function finds in a view and then changes, its next call will look for again."""
    place = view.place
    assert place
    if not place.needs_entry_contents or arena.origin is not Origin.OUTSIDE:
        return
    is_changed, is_hidden = bool(_writes(view)), bool(arena.symbol and is_private(arena.symbol))
    if is_changed:
        # Otherwise it may be an input that the host puts there anew, and that is used up in place.
        is_certain = (place.is_output and not is_consumed) or is_hidden
        is_state = is_certain or arena.symbol is not None
    else:
        # The host cannot fill a private global: an entry point reads its initial value.
        is_state = is_certain = is_hidden and not is_private(storage.function)
    if is_state:
        replaced = [point + 1 for producer in place.producers for point in producer.overwrites()]
        is_certain = is_certain and place.needs_entry_contents is Certainty.YES
        hold = Hold(view, Purpose.STATE, view.touches[0].op, is_certain)
        storage.keep(hold, storage.timeline.leading_to([storage.end], view.overwrites() + replaced))


def _keep_output(storage: FunctionStorage, view: TracedBuffer, readers: list[int]) -> None:
    """A last write that nothing reads through the view is meant for one of `readers`."""
    assert view.place
    if view.place.is_output and (point := last_write(view)) is not None:
        last = next(touch for touch in view.touches if touch.point == point)
        if any(reader > point for reader in readers):
            barriers = [*readers, *view.definitions, *view.overwrites()]
            hold = Hold(view, Purpose.OUTPUT, last.op, is_certain=False)
            storage.keep(hold, storage.timeline.following([point], barriers))


def _keep_unfinished_output(storage: FunctionStorage, view: TracedBuffer) -> None:
    """If the last write to an output is partial, what was written before belongs to it too."""
    assert view.place
    writes = _writes(view)
    if view.call is not None or not view.place.is_output or not writes:
        return
    last = max(writes, key=lambda touch: touch.point)
    if last.access is Access.OVERWRITE:
        return
    timeline = storage.timeline
    written = timeline.following([touch.point for touch in writes], view.definitions)
    unfinished = timeline.leading_to([last.point], view.definitions + view.overwrites())
    hold = Hold(view, Purpose.OUTPUT, writes[0].op, is_certain=False)
    storage.keep(hold, intersection(written, unfinished))
