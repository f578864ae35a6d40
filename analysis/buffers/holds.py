"""Keeps alive the buffers that a stored address or a DMA may still use."""

from xdsl.ir import SSAValue

from ...semantics.buffer_effects import Access
from ...semantics.memory_ops import only_deallocates
from .record import FunctionStorage, Hold, Purpose, Touch, TracedBuffer, Transfer
from .timeline import covers


def hold_escaped(storage: FunctionStorage, buffers: list[TracedBuffer]) -> None:
    """Once its address is stored, anything may use a buffer until it is deallocated."""
    freed_at: dict[TracedBuffer, list[int]] = {}
    for free in storage.frees:
        if only_deallocates(free.op):
            freed_at.setdefault(storage.references[free.value].buffer, []).append(free.point)
    for buffer in buffers:
        if escapes := [touch for touch in buffer.touches if touch.access is Access.ESCAPE]:
            points = [touch.point for touch in escapes]
            live = storage.timeline.following(points, freed_at.get(buffer.arena or buffer, ()))
            storage.keep(Hold(buffer, Purpose.ESCAPED, escapes[0].op, is_certain=True), live)


def hold_transferred(storage: FunctionStorage) -> None:
    """A DMA uses its source and its destination until a wait for its tag."""
    by_tag: dict[SSAValue, list[Transfer]] = {}
    for transfer in storage.transfers:
        by_tag.setdefault(transfer.tag, []).append(transfer)
    waits = [transfer for transfer in storage.transfers if not transfer.buffers]
    for start in (transfer for transfer in storage.transfers if transfer.buffers):
        on_tag = by_tag[start.tag]
        ends = [wait.point for wait in on_tag if not wait.buffers and _surely_ends(wait, start)]
        live = storage.timeline.following([start.point], ends)
        # One wait does not end two transfers.
        rivals = (t for t in on_tag if t.buffers and t is not start and _surely_ends(t, start))
        is_shared = any(
            covers(live, rival.point)
            or covers(storage.timeline.following([rival.point], ends), start.point)
            for rival in rivals
        )
        if is_shared:
            live = storage.timeline.following([start.point], ())
        may_end = (wait for wait in waits if covers(live, wait.point))
        is_certain = not any(is_shared or not _are_constant(wait, start) for wait in may_end)
        for buffer in start.buffers:
            holder = storage.keep(Hold(buffer, Purpose.IN_TRANSFER, start.op, is_certain), live)
            if covers(live, storage.end):
                # To a caller, a transfer that outlasts the call is a stored address.
                holder.touches.append(Touch(start.point, start.op, buffer.value, Access.ESCAPE))


def _are_constant(*transfers: Transfer) -> bool:
    return all(
        each.subscripts is not None and all(isinstance(n, int) for n in each.subscripts)
        for each in transfers
    )


def _surely_ends(wait: Transfer, start: Transfer) -> bool:
    """Equal subscripts that are no constants may still differ from one iteration to the next."""
    if wait.subscripts is None or wait.subscripts != start.subscripts:
        return False
    return _are_constant(wait) or (wait.op.parent is start.op.parent and wait.point > start.point)
