"""What the analysis cannot follow: as errors, or as notes on what a verdict takes for granted."""

from collections.abc import Iterator

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ....analysis.buffers.calls import is_call
from ....analysis.buffers.contents import is_private, needs_earlier_contents
from ....analysis.buffers.record import Certainty, Purpose, TracedBuffer, reachable
from ....diagnostics import Diagnostic, Note
from ....dialects.names import name_of
from ....semantics.buffer_effects import Origin
from ....semantics.loops import is_parallel_loop
from ..names import defining_op, value_name
from .placement import Placement


def address_keeper(buffer: TracedBuffer) -> Operation | None:
    """An op that keeps the address of `buffer` itself, rather than that of a view into it."""
    names = reachable([buffer], lambda b: [sink for sink in b.sinks if sink.arena is None])
    kept = (Purpose.ESCAPED, Purpose.IN_TRANSFER)
    return next((name.hold.op for name in names if name.hold and name.hold.purpose in kept), None)


def unfollowed(placement: Placement) -> Iterator[Diagnostic]:
    """An error for each op that may reach planned memory in a way that we cannot see."""
    storage = placement.storage
    arenas = [buffer for buffer in storage.buffers if buffer.arena_views]
    for arena in arenas:
        if op := address_keeper(arena):
            message = (
                f"cannot validate the views into {value_name(arena.value)}: "
                f"{name_of(op)} keeps the address of the whole arena"
            )
            yield Diagnostic.at(op, "plan-unknown-effect", message)
    if op := storage.opaque_arena:
        others = [
            arena
            for arena in arenas
            if (arena.is_opaque or arena.origin is Origin.OUTSIDE) and arena.value.owner is not op
        ]
        if others or sum(arena.value.owner is op for arena in arenas) > 1:
            other = value_name(others[0].value) if others else "another of its results"
            message = (
                f"cannot validate the views into the result of {name_of(op)}: "
                f"only the run knows whether it is the same memory as {other}"
            )
            yield Diagnostic.at(op, "plan-unknown-offset", message)
    if op := storage.unsettled_call:
        message = f"cannot validate {name_of(op)}: what this recursion touches grows with its depth"
        yield Diagnostic.at(op, "plan-unknown-effect", message)


def assumptions(placement: Placement) -> Iterator[Note]:
    """What a verdict takes for granted. The manual lists each kind."""
    storage = placement.storage
    for name, op in storage.unknown_ops.items():
        regions = ", and its regions to be over when it is" if op.regions else ""
        yield Note.at(
            op,
            f"nothing is known about {name}: it is taken to read its operands, to write its "
            f"memrefs, and to own its results{regions}",
        )
    arenas = [buffer for buffer in storage.buffers if buffer.arena_views]
    exposed = [a for a in arenas if a.is_opaque or (a.symbol and not is_private(a.symbol))]
    if exposed and (call := storage.external_call):
        name = value_name(exposed[0].value)
        yield Note.at(call, f"code outside the module is taken not to touch the arena {name}")
    outside = [arena for arena in arenas if arena.origin is Origin.OUTSIDE]
    has_argument = any(isinstance(arena.value, BlockArgument) for arena in outside)
    if len(outside) > 1 and has_argument and not is_private(storage.function):
        names = ", ".join(value_name(arena.value) for arena in outside)
        yield Note.at(storage.function, f"the arenas {names} are taken to be distinct memory")
    if storage.unknown_points and outside:
        message = "a view that an unknown op touches first or last is taken to be a temporary"
        yield Note.at(next(iter(storage.unknown_ops.values())), message)
    yield from _handovers(placement)
    yield from _undefined_reads(placement)
    slices = (
        view
        for arena in outside
        for view in arena.arena_views
        if arena.symbol or is_private(storage.function)
    )
    if view := next(
        (v for v in slices if v.place and v.place.is_subview and v.place.needs_entry_contents), None
    ):
        message = (
            f"other functions are taken not to slice scratch space out of {value_name(view.value)}"
        )
        yield Note.at(defining_op(view.value), message)
    for cast, owner in placement.dynamic_casts:
        if not storage.function.is_ancestor(op := defining_op(cast)):
            yield Note.at(
                op, f"{value_name(cast)} is taken to stay within {value_name(owner.value)}"
            )
    # The first owner speaks for all in its block.
    first_owners: dict[Block | None, TracedBuffer] = {}
    for owner in placement.cells:
        if owner.arena is None and owner.needs_storage:
            first_owners.setdefault(_block_of(owner.value), owner)
    for owner in first_owners.values():
        if loop := parallel_loop_around(owner.value):
            yield Note.at(
                loop,
                f"values inside parallel loops, such as {value_name(owner.value)}, are planned: "
                "iterations that run at the same time each need their own copy of that storage",
            )
            break


def _handovers(placement: Placement) -> Iterator[Note]:
    """One note for all the views that are taken to pass data on by lying in the same bytes."""
    for view in placement.cells:
        reads = min((touch.point for touch in view.touches), default=0)
        producers = [
            (touch.point, touch.op)
            for producer in (view.place.producers if view.place else ())
            for touch in producer.touches
            if touch.point < reads and (producer.place or is_call(touch.op))
        ]
        if producers:
            _, op = max(producers, key=lambda pair: pair[0])
            yield Note.at(
                op,
                f"{value_name(view.value)} is read before it is written: such views are taken to "
                f"be meant to read what was last left in their bytes, here by {name_of(op)}",
            )
            return


def _undefined_reads(placement: Placement) -> Iterator[Note]:
    """One note for views of a new arena that may be meant to read an earlier view."""
    seen: set[object] = set()
    for view in placement.cells:
        place, arena = view.place, view.arena
        if not (place and arena and arena.origin is Origin.UNINITIALIZED and view.touches):
            continue
        bytes = arena, place.offset, place.size
        is_open = bytes in seen and not place.producers and not view.call
        if is_open and needs_earlier_contents(placement.storage, view) is Certainty.YES:
            yield Note.at(
                defining_op(view.value),
                f"{value_name(view.value)} is read before it is written: it is taken not to need "
                "what an earlier view left in the same bytes; if it does, make the two one view",
            )
            return
        seen.add(bytes)


def _block_of(value: SSAValue) -> Block | None:
    return value.owner.parent if isinstance(value.owner, Operation) else value.owner


def parallel_loop_around(value: SSAValue) -> Operation | None:
    """The innermost parallel loop in which `value` is defined."""
    op = block.parent_op() if (block := _block_of(value)) else None
    while op is not None and not is_parallel_loop(op):
        op = op.parent_op()
    return op
