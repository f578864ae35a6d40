"""Nothing touches storage after the plan has released it, or the program has deallocated it."""

from collections.abc import Iterator
from functools import cache

from xdsl.ir import Block, Operation

from ....analysis.buffers.liveness import Liveness
from ....analysis.buffers.record import (
    Certainty,
    FunctionStorage,
    Purpose,
    Touch,
    TracedBuffer,
    reachable,
    roots_of,
)
from ....analysis.buffers.timeline import Segment, covers
from ....diagnostics import Diagnostic, Note
from ....semantics.buffer_effects import Origin
from ....semantics.definedness import allocates_on
from ....semantics.flow import is_choice, terminators_of
from ..movable import returned_roots
from ..names import defining_op, value_name
from .placement import Placement


def early_releases(placement: Placement) -> Iterator[Diagnostic]:
    """An error for each release and each deallocation after which the storage is still used."""
    storage = placement.storage

    @cache
    def touched_later(buffer: TracedBuffer) -> list[Segment]:
        if buffer.hold:
            return buffer.live
        points = (touch.point for touch in buffer.all_touches())
        return storage.timeline.leading_to(points, buffer.definitions)

    events = [(release, _sharing) for release in storage.releases]
    events += [(free, _freed_with) for free in storage.frees if free.certainty is Certainty.YES]
    for release, affected in events:
        released = storage.references[release.value].buffer
        for buffer in affected(released, release, placement):
            if covers(touched_later(buffer), release.point + 1):
                yield _explain(release, released, buffer)
                break


def kept_after_call(placement: Placement, liveness: Liveness) -> Iterator[Diagnostic]:
    """A slot ends with its call, so no caller may be left with its address."""
    for owner, op in liveness.kept_after_call(placement.storage).items():
        if owner in placement.cells:
            message = (
                f"the address of {value_name(owner.value)} is kept here, but its place in "
                f"{placement.cells[owner].space.name} ends with the call"
            )
            yield Diagnostic.at(op, "plan-use-after-release", message)


def returned_stack_views(storage: FunctionStorage) -> Iterator[Diagnostic]:
    """An arena that is a `memref.alloca` ends with its function, so no result may lie in it."""
    if not any(buffer.arena_views for buffer in storage.buffers):
        return
    for last in terminators_of(storage.function):
        for view in (root for roots in returned_roots(storage, last) for root in roots):
            if view.arena and allocates_on(defining_op(view.arena.value), "stack"):
                message = (
                    f"the view {value_name(view.value)} outlives its source "
                    f"{value_name(view.arena.value)}, which is on the stack"
                )
                yield Diagnostic.at(last, "plan-view-outlives-source", message)


def _freed_with(freed: TracedBuffer, free: Touch, placement: Placement) -> list[TracedBuffer]:
    """The buffers that a deallocation in the program surely takes with it."""
    is_guarded = _is_conditional(free.op, defining_op(freed.value).parent)
    if freed.origin is Origin.CHOSEN:
        if len(roots := roots_of(freed)) != 1 or is_guarded:
            return []
        freed = roots[0]
    freed = freed.arena or freed  # A view shares its allocated pointer with its arena.
    if freed not in placement.cells and not freed.arena_views:
        return []

    def goes_along(sink: TracedBuffer) -> bool:
        if sink.hold:
            return sink.hold.purpose is Purpose.IN_TRANSFER and sink.hold.is_certain
        # The program may well guard a deallocation by a test of what aliases what.
        return sink.arena is not None or (sink.origin is Origin.CHOSEN and not is_guarded)

    return reachable([freed], lambda buffer: list(filter(goes_along, buffer.sinks)))


def _is_conditional(op: Operation, start: Block | None) -> bool:
    """Whether a branch between the block `start` and `op` decides if `op` runs."""
    while (block := op.parent) is not None and block is not start:
        branches = [source.last_op for source in block.predecessors() if source.last_op]
        if len(branches) == 1 and len(branches[0].successors) > 1:
            return True
        if (parent := block.parent_op()) is None or (start and block.parent is start.parent):
            break
        if is_choice(parent) and len(parent.regions) > 1:
            return True
        op = parent
    return False


def _sharing(released: TracedBuffer, release: Touch, placement: Placement) -> list[TracedBuffer]:
    """The buffers that may be the storage that `released` has now."""
    sources = reachable([released], lambda b: b.sources if b.origin is Origin.CHOSEN else [])
    aliases = reachable([source for source in sources if source.is_owner], _users)
    # A source that a loop defines later has a newer value by then than the one that was handed on.
    older = [b for b in aliases if b is released or b.definitions[:1] <= released.definitions[:1]]
    return reachable(older, _users)


def _users(buffer: TracedBuffer) -> list[TracedBuffer]:
    uses = (Purpose.ESCAPED, Purpose.IN_TRANSFER)
    return [sink for sink in buffer.sinks if sink.hold is None or sink.hold.purpose in uses]


def _explain(release: Touch, released: TracedBuffer, buffer: TracedBuffer) -> Diagnostic:
    if hold := buffer.hold:
        message = f"{value_name(released.value)} is released here, but may still be used"
        note = Note.at(hold.op, "this op keeps its address")
        return Diagnostic.at(release.op, "plan-use-after-release", message, [note])
    use = min(buffer.all_touches(), key=lambda touch: (touch.point <= release.point, touch.point))
    name, user = value_name(released.value), value_name(use.value)
    notes = [Note.at(use.op, f"{user} is used here")]
    if use.value is not buffer.value or (buffer.arena and buffer is not released):
        notes.insert(0, Note.at(defining_op(use.value), "the view is made here"))
        message = f"the view {user} outlives its source {name}, which is released here"
        return Diagnostic.at(release.op, "plan-view-outlives-source", message, notes)
    subject = "it" if use.value is released.value else f"{user}, which may share its storage,"
    message = f"{name} is released here, but {subject} is used afterwards"
    return Diagnostic.at(release.op, "plan-use-after-release", message, notes)
