"""Nothing touches storage after the plan has released it."""

from collections.abc import Iterator
from functools import cache

from ...analysis.buffers.liveness import reachable
from ...analysis.buffers.record import Buffer, Touch
from ...analysis.buffers.timeline import Segment, covers
from ...diagnostics import Diagnostic, Note
from ...semantics.buffer_effects import Origin
from .names import defining_op, value_name
from .placement import Placement

_DEALLOCATIONS = ("memref.dealloc", "bufferization.dealloc_tensor")


def early_releases(placement: Placement) -> Iterator[Diagnostic]:
    storage = placement.storage

    @cache
    def touched_later(buffer: Buffer) -> list[Segment]:
        points = (touch.point for touch in buffer.touches)
        return storage.timeline.leading_to(points, buffer.definitions)

    for release in storage.releases:
        released = storage.references[release.value].buffer
        for buffer in _sharing(released, release, placement):
            if covers(touched_later(buffer), release.point + 1):
                yield _explain(release, released, buffer)
                break


def _sharing(released: Buffer, release: Touch, placement: Placement) -> list[Buffer]:
    """The buffers that may be the storage that `released` has now."""
    if release.op.name in _DEALLOCATIONS and release.value in release.op.operands:
        # This is the program's doing. It may well guard it by a test of what aliases what.
        if released not in placement.cells and not released.arena_views:
            return []
        is_guarded = release.op.parent is not defining_op(released.value).parent
        return reachable(
            [released],
            lambda b: [
                sink
                for sink in b.sinks
                if sink.arena or (sink.origin is Origin.CHOSEN and not is_guarded)
            ],
        )

    sources = reachable([released], lambda b: b.sources if b.origin is Origin.CHOSEN else [])
    aliases = reachable([source for source in sources if source.is_owner], lambda b: b.sinks)
    # A source that a loop defines later has a newer value by then than the one that was handed on.
    older = [b for b in aliases if b is released or b.definitions[:1] <= released.definitions[:1]]
    return reachable(older, lambda b: b.sinks)


def _explain(release: Touch, released: Buffer, buffer: Buffer) -> Diagnostic:
    use = min(buffer.touches, key=lambda touch: (touch.point < release.point, touch.point))
    name, user = value_name(released.value), value_name(use.value)
    notes = [Note.at(use.op, f"{user} is used here")]
    if use.value is not buffer.value or (buffer.arena and buffer is not released):
        notes.insert(0, Note.at(defining_op(use.value), "the view is made here"))
        message = f"the view {user} outlives its source {name}, which is released here"
        return Diagnostic.at(release.op, "plan-view-outlives-source", message, notes)
    subject = "it" if use.value is released.value else f"{user}, which may share its storage,"
    message = f"{name} is released here, but {subject} is used afterwards"
    return Diagnostic.at(release.op, "plan-use-after-release", message, notes)
