"""Conflicts that the sweep does not see: of a view with itself, and between entry points."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation

from ....analysis.buffers.calls import Global, TouchedBytes, is_call
from ....analysis.buffers.contents import is_private, needs_earlier_contents
from ....analysis.buffers.liveness import Liveness, is_made_within
from ....analysis.buffers.record import READS, WRITES, Certainty, FunctionStorage, TracedBuffer
from ....diagnostics import Diagnostic, Note
from ....diagnostics.diagnostic import symbol_around
from ....dialects.names import name_of
from ....semantics.functions import function_of
from ....semantics.loops import is_parallel_loop
from ..names import defining_op, value_name
from .assumptions import address_keeper
from .placement import Placement


def self_overlaps(storage: FunctionStorage) -> Iterator[Diagnostic]:
    """Ops that read and write one view. CSE makes them of two views at one offset."""
    for write in storage.self_overlaps:
        if write.buffer.arena is None:
            continue
        op, name = write.op, value_name(write.buffer.value)
        if is_call(op):
            message = (
                f"cannot validate {name_of(op)}: {name} is both an input and an output, "
                "and the callee may not work in place"
            )
            yield Diagnostic.at(op, "plan-unknown-effect", message)
        else:
            message = f"{name_of(op)} cannot write {name} in place over itself"
            yield Diagnostic.at(op, "plan-not-in-place", message)


def races(placement: Placement) -> Iterator[Diagnostic]:
    """Scratch views inside a parallel loop: all iterations have them in the same bytes."""
    storage = placement.storage
    seen: set[TracedBuffer] = set()
    for loop, (begin, _), buffers in storage.concurrency:
        if not is_parallel_loop(loop):
            continue
        for buffer in buffers:
            cell = placement.cells.get(buffer)
            if cell is None or not cell.space.is_arena or not is_made_within(buffer, begin):
                continue
            is_private_arena = buffer.arena and is_made_within(buffer.arena, begin)
            if is_private_arena or buffer in seen or not _is_scratch(buffer, storage):
                continue
            seen.add(buffer)
            name = value_name(buffer.value)
            note = Note.at(loop, "the parallel loop is here")
            op = buffer.call or defining_op(buffer.value)
            message = f"all iterations of a parallel loop write {name} to the same bytes"
            if buffer.arena is None or buffer.overwrites():
                yield Diagnostic.at(op, "plan-overlap", f"{message} of {cell.space.name}", [note])
            else:
                message = f"cannot validate {name_of(op)}: {message}, maybe to the same elements"
                yield Diagnostic.at(op, "plan-unknown-contents", message, [note])


def _is_scratch(buffer: TracedBuffer, storage: FunctionStorage) -> bool:
    """Whether it is written and read back, rather than a way to the loop's inputs or outputs."""
    accesses = {touch.access for touch in buffer.touches}
    if buffer.call and buffer.place:
        is_shared_data = buffer.place.is_output or buffer.place.is_input is Certainty.YES
        return bool(accesses & WRITES) and not is_shared_data
    is_written = bool(accesses & WRITES) or any(sink.hold is None for sink in buffer.sinks)
    is_input = needs_earlier_contents(storage, buffer) is Certainty.YES
    return is_written and bool(accesses & READS) and not is_input


def shared_global_errors(
    storages: Sequence[FunctionStorage], liveness: Liveness
) -> Iterator[Diagnostic]:
    """What one function does to a global arena that others use, with no call between them."""
    arenas = {b.symbol for each in storages for b in each.buffers if b.symbol and b.arena_views}
    if not arenas or len(storages) < 2:
        return
    for storage in storages:
        for buffer in storage.buffers:
            if (
                buffer.symbol in arenas
                and not buffer.arena_views
                and (op := address_keeper(buffer))
            ):
                message = (
                    f"cannot validate the views into {value_name(buffer.value)}: "
                    f"{name_of(op)} keeps the address of the whole arena"
                )
                yield Diagnostic.at(op, "plan-unknown-effect", message)
    for op, callback in liveness.callbacks(storages[0].function):
        summary = liveness.summary(callback)
        for route in (*summary.globals, *(region.route for region in summary.regions)):
            if isinstance(route, Global) and route.symbol in arenas:
                message = (
                    f"cannot validate the views into {value_name(route.value)}: {name_of(op)} may "
                    f"call @{symbol_around(callback)}, which uses that arena, at any time"
                )
                yield Diagnostic.at(op, "plan-unknown-effect", message)
                break
    functions = (storage.function for storage in storages)
    entries = [
        f for f in functions if function_of(f) and not liveness.is_called(f) and not is_private(f)
    ]
    if len(entries) > 1:
        yield from _lost_state({entry: liveness.summary(entry).regions for entry in entries})


def _lost_state(regions: dict[Operation, list[TouchedBytes]]) -> Iterator[Diagnostic]:
    """The host may call the entry points in any order, so each must spare the others' state."""
    for owner, states in regions.items():
        for state in states:
            if not (state.is_input is Certainty.YES and state.is_output):
                continue
            others = (
                r for function, found in regions.items() if function is not owner for r in found
            )
            if writer := next((region for region in others if _destroys(region, state)), None):
                name = value_name(state.value)
                message = (
                    f"cannot validate {value_name(writer.value)}: it takes the bytes of {name}, "
                    f"which @{symbol_around(owner)} may need again in its next call"
                )
                note = Note.at(defining_op(state.value), f"{name} is read, and then written")
                op = defining_op(writer.value)
                yield Diagnostic.at(op, "plan-unknown-contents", message, [note])


def _destroys(writer: TouchedBytes, state: TouchedBytes) -> bool:
    if not (isinstance(writer.route, Global) and isinstance(state.route, Global)):
        return False
    if writer.route.symbol is not state.route.symbol or writer.access not in WRITES:
        return False
    if writer.is_output and (writer.offset, writer.size) == (state.offset, state.size):
        return False
    low, high = sorted((writer, state), key=lambda region: region.offset or 0)
    return low.size is None or (low.offset or 0) + low.size > (high.offset or 0)
