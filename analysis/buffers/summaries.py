"""From the record of a function to the summary that its callers replay."""

from collections.abc import Iterator
from itertools import groupby

from xdsl.dialects.builtin import i8
from xdsl.ir import SSAValue

from ...dialects.types import element_type_of, shape_of
from ...semantics.buffer_effects import Access, Origin, is_memref
from ...semantics.flow import terminators_of
from .calls import ArgumentUse, Global, Result, Route, Summary, TouchedBytes, combined
from .contents import is_overwritten, last_write, needs_earlier_contents
from .record import WRITES, Certainty, FunctionStorage, TracedBuffer, reachable, roots_of

# A callee's further outputs count as scratch, which keeps a long chain of calls linear.
MAX_OUTPUTS = 32


def summarize(storage: FunctionStorage) -> Summary:
    """What the function of `storage` does to the memory of its callers."""
    arguments = storage.function.regions[0].blocks[0].args
    routes: dict[TracedBuffer, Route] = {
        storage.references[value].buffer: value.index for value in arguments if is_memref(value)
    }
    routes.update((b, Global(b.symbol, b.value)) for b in storage.buffers if b.symbol)
    summary = Summary(
        unknown_ops=storage.unknown_ops,
        external_call=storage.external_call,
        opaque_arena=storage.opaque_arena,
        unsettled_call=storage.unsettled_call,
    )
    returned_as = _results(storage, routes, summary)
    for buffer, route in routes.items():
        if isinstance(route, int):
            summary.arguments[route] = _argument_use(storage, buffer)
        elif _may_be_an_arena(buffer.value) and (access := _access_to(buffer)) in WRITES:
            summary.globals[route] = access
        summary.regions += _regions(storage, buffer, route, returned_as)
    return summary


def _may_be_an_arena(value: SSAValue) -> bool:
    return len(shape_of(value.type) or ()) == 1 or element_type_of(value.type) == i8


def _names_of(buffer: TracedBuffer) -> list[TracedBuffer]:
    """`buffer` and all that control flow makes of it, without its arena views."""
    return reachable([buffer], lambda b: [sink for sink in b.sinks if sink.arena is not buffer])


def _access_to(buffer: TracedBuffer) -> Access:
    return combined(touch.access for name in _names_of(buffer) for touch in name.touches)


def _argument_use(storage: FunctionStorage, argument: TracedBuffer) -> ArgumentUse:
    names = {*_names_of(argument), *argument.arena_views}
    frees = Certainty.NO
    for free in storage.frees:
        if (freed := storage.references[free.value].buffer) in names:
            is_direct = freed.origin is not Origin.CHOSEN
            frees = max(frees, free.certainty if is_direct else Certainty.MAYBE)
    return ArgumentUse(
        _access_to(argument),
        needs_earlier_contents(storage, argument),
        is_overwritten(storage, argument),
        frees,
        tuple(dict.fromkeys(c for c, b in storage.casts if b in names and b.arena is None)),
    )


def _results(
    storage: FunctionStorage, routes: dict[TracedBuffer, Route], summary: Summary
) -> dict[TracedBuffer, list[int]]:
    """Fill in the results, and return the numbers of those that each arena view may be."""
    returned_as: dict[TracedBuffer, list[int]] = {}
    for last in terminators_of(storage.function):
        for number, value in enumerate(last.operands):
            if not is_memref(value) or value not in storage.references:
                continue
            buffer, same_bytes = storage.references[value]
            found, is_new, is_opaque, is_whole = summary.results.get(number, Result())
            is_whole = is_whole and same_bytes and buffer in routes
            roots = roots_of(buffer)
            for view in (root for root in roots if root.arena in routes):
                returned_as.setdefault(view, []).append(number)
            roots = [root for root in roots if root.arena not in routes]
            for root in (r for each in roots for r in roots_of(each.arena or each)):
                found += (routes[root],) if root in routes else ()
                is_new = is_new or (root.is_owner and root not in routes)
                is_opaque = is_opaque or root.is_opaque
            summary.results[number] = Result(
                tuple(dict.fromkeys(found)), is_new, is_opaque, is_whole
            )
    return returned_as


def _regions(
    storage: FunctionStorage,
    arena: TracedBuffer,
    route: Route,
    returned_as: dict[TracedBuffer, list[int]],
) -> list[TouchedBytes]:
    """One region for each view that matters as such, and the fewest for all that is scratch."""
    outputs = set(_surviving_outputs(arena))
    distinct: dict[object, TouchedBytes] = {}
    scratch: list[TouchedBytes] = []
    for view in arena.arena_views:
        assert view.place
        access = _access_to(view)
        region = TouchedBytes(
            route,
            view.place.offset,
            view.place.size,
            view.value,
            # The caller keeps the bytes for the whole call, as it does for what an op reads.
            Access.UPDATE if access is Access.WRITE else access,
            view.place.needs_entry_contents,
            view in outputs,
            view in outputs and is_overwritten(storage, view),
            tuple(dict.fromkeys(returned_as.get(view, ()))),
        )
        is_distinct = region.is_input or region.is_output or region.returned_as
        if is_distinct or access is Access.ESCAPE or None in (region.offset, region.size):
            if access is not Access.NONE:
                key = region._replace(value=arena.value) if region.size else region
                distinct.setdefault(key, region)
        elif access in WRITES:
            scratch.append(region._replace(overwrites=bool(view.overwrites())))
    merged: list[TouchedBytes] = []
    for region in sorted(scratch, key=_span):
        if merged and _span(region)[0] <= _span(merged[-1])[1]:
            start, end = _span(merged[-1])
            merged[-1] = merged[-1]._replace(size=max(end, _span(region)[1]) - start)
        else:
            merged.append(region)
    return [*distinct.values(), *merged]


def _span(region: TouchedBytes) -> tuple[int, int]:
    return region.offset or 0, (region.offset or 0) + (region.size or 0)


def _surviving_outputs(arena: TracedBuffer) -> Iterator[TracedBuffer]:
    """The views whose last write is for the caller, and lies under no later write."""
    written = [(point, v) for v in arena.arena_views if (point := last_write(v)) is not None]
    written.sort(key=lambda pair: -pair[0])
    later: set[tuple[int, int]] = set()
    count = 0
    for _, together in groupby(written, key=lambda pair: pair[0]):
        spans: list[tuple[int, int]] = []
        for _, view in together:
            place = view.place
            assert place
            start = place.offset or 0
            end = 2**63 if place.size is None else start + place.size
            spans.append((start, end))
            is_for_caller = place.is_output or place.needs_entry_contents is Certainty.YES
            if is_for_caller and not any(start < high and low < end for low, high in later):
                yield view
                count += 1
                if count == MAX_OUTPUTS:
                    return
        later.update(spans)
