"""What a call does to its caller's memory: a summary of the callee, replayed at the call.

The views that a callee makes into a global or an argument become views of the caller, which exist
for the time of the call. So they are held against the caller's own views by the same rules.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects.names import name_of
from ...semantics.buffer_effects import Access, BufferEffects, BufferTrait, Origin, is_memref
from ...semantics.definedness import MakesCall
from ...semantics.functions import callee_name
from ...semantics.table import rule_of
from .carving import base_of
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
    Write,
    WriteKind,
)
from .recorder import Recorder
from .timeline import TimeScope


class Global(NamedTuple):
    """A `memref.global`, and a value that takes it, for reports."""

    symbol: Operation
    value: SSAValue


# How a callee reaches memory of its caller: by an argument's number, or by a global.
Route = int | Global


class ArgumentUse(NamedTuple):
    """What a callee does to a memref argument, other than through arena views."""

    access: Access
    is_input: Certainty = Certainty.MAYBE
    overwrites: bool = False
    frees: Certainty = Certainty.NO
    casts: tuple[SSAValue, ...] = ()


class TouchedBytes(NamedTuple):
    """A view that a callee makes into memory of its caller. `value` is that view."""

    route: Route
    offset: int | None
    size: int | None
    value: SSAValue
    access: Access
    is_input: Certainty = Certainty.NO
    is_output: bool = False
    overwrites: bool = False
    returned_as: tuple[int, ...] = ()


class Result(NamedTuple):
    """What a memref result may be, besides a region. With `is_whole`, it is all of its routes."""

    routes: tuple[Route, ...] = ()
    is_new: bool = False
    is_opaque: bool = False
    is_whole: bool = True


@dataclass
class Summary:
    """What a function does to its caller's memory. The last four are as in `FunctionStorage`."""

    arguments: dict[int, ArgumentUse] = field(default_factory=dict[int, ArgumentUse])
    results: dict[int, Result] = field(default_factory=dict[int, Result])
    regions: list[TouchedBytes] = field(default_factory=list[TouchedBytes])
    # The globals that it writes, other than through arena views.
    globals: dict[Global, Access] = field(default_factory=dict[Global, Access])
    unknown_ops: dict[str, Operation] = field(default_factory=dict[str, Operation])
    external_call: Operation | None = None
    opaque_arena: Operation | None = None
    unsettled_call: Operation | None = None

    def pass_gaps_to(self, caller: "FunctionStorage | Summary") -> None:
        """What could not be followed in the callee is not followed in its caller either."""
        caller.unknown_ops = self.unknown_ops | caller.unknown_ops
        caller.external_call = caller.external_call or self.external_call
        caller.opaque_arena = caller.opaque_arena or self.opaque_arena
        caller.unsettled_call = caller.unsettled_call or self.unsettled_call


def is_call(op: Operation) -> bool:
    """Whether the op calls a function, in any dialect, and no rule says what it does instead."""
    if rule_of(op, MakesCall) is not None:
        return True
    return callee_name(op) is not None and rule_of(op, BufferTrait) is None


def call_arguments(call: Operation) -> Sequence[SSAValue]:
    """The operands of a call, without the function value of an indirect one."""
    trait = rule_of(call, MakesCall)
    return call.operands if trait is None else call.operands[trait.first_argument :]


def assumed_summary(call: Operation) -> Summary:
    """The summary of code that is not in the module, which is that of an unknown op."""
    memrefs = tuple(n for n, value in enumerate(call_arguments(call)) if is_memref(value))
    results = [n for n, value in enumerate(call.results) if is_memref(value)]
    return Summary(
        dict.fromkeys(memrefs, ArgumentUse(Access.UPDATE)),
        dict.fromkeys(results, Result(memrefs, is_new=True, is_opaque=True, is_whole=False)),
        unknown_ops={name_of(call): call} if memrefs or results else {},
        external_call=call,
    )


def combined(accesses: Iterable[Access]) -> Access:
    """One access that covers several, any of which may or may not happen."""
    found = set(accesses) - {Access.NONE}
    if Access.ESCAPE in found:
        return Access.ESCAPE
    if found & WRITES:
        return Access.UPDATE if found & READS else Access.WRITE
    return Access.READ if found else Access.NONE


def any_of(summaries: Sequence[Summary]) -> Summary:
    """The summary of a call that goes to one of several functions."""
    if len(summaries) == 1:
        return summaries[0]
    joined = Summary()
    for summary in summaries:
        summary.pass_gaps_to(joined)
        joined.regions += [region._replace(overwrites=False) for region in summary.regions]
        for key, access in summary.globals.items():
            joined.globals[key] = combined([access, joined.globals.get(key, access)])
        for number, use in summary.arguments.items():
            other = joined.arguments.get(number, use)
            joined.arguments[number] = ArgumentUse(
                combined([use.access, other.access]),
                max(use.is_input, other.is_input),
                use.overwrites and other.overwrites,
                max(use.frees, other.frees),
                tuple(dict.fromkeys(other.casts + use.casts)),
            )
        for number, result in summary.results.items():
            earlier = joined.results.get(number, result)
            joined.results[number] = Result(
                tuple(dict.fromkeys(earlier.routes + result.routes)),
                result.is_new or earlier.is_new,
                result.is_opaque or earlier.is_opaque,
                result.is_whole and earlier.is_whole,
            )
    return joined


def record_call(recorder: Recorder, call: Operation, summary: Summary, scope: TimeScope) -> None:
    """Replay `summary` at `call`."""
    storage, arguments = recorder.storage, call_arguments(call)
    first = len(call.operands) - len(arguments)
    summary.pass_gaps_to(storage)
    effects = BufferEffects(call)
    if not (effects.accesses or effects.origins or summary.regions or summary.globals):
        return
    before = recorder.moment(scope)
    certainties: dict[int, Certainty] = {}
    passed = [recorder.reference(value).buffer for value in filter(is_memref, arguments)]
    for number, use in summary.arguments.items():
        buffer, same_bytes = recorder.reference(arguments[number])
        effects.access(first + number, use.access)
        certainties[first + number] = use.is_input
        if use.overwrites and same_bytes and passed.count(buffer) == 1:
            buffer.kills.append(before)
        if use.frees:
            effects.frees(first + number, is_certain=use.frees is Certainty.YES)
        storage.casts += [(cast, buffer) for cast in use.casts]
    returned = {number for region in summary.regions for number in region.returned_as}
    for number, result in summary.results.items():
        _describe_result(recorder, effects, number, result, is_region=number in returned)
    point = recorder.apply(effects, scope, certainties=certainties)
    if summary.unknown_ops:
        storage.unknown_points.add(point)

    def may_return(source: TracedBuffer, number: int) -> None:
        touch = Touch(point, call, source.value, Access.READ, Certainty.MAYBE)
        target = recorder.reference(call.results[number]).buffer
        recorder.hand_over(Handover(source, target, touch), same_bytes=False)

    for key, access in summary.globals.items():
        buffer = recorder.global_buffer(*key)
        recorder.touch_buffer(buffer, Touch(point, call, key.value, access, Certainty.MAYBE))
        storage.writes.append(Write(point, call, buffer, WriteKind.UPDATE))
    for region in summary.regions:
        view = _record_region(recorder, call, region, before, point)
        for number in region.returned_as:
            may_return(view, number)
    for number, result in summary.results.items():
        if call.results[number] in effects.origins:
            recorder.reference(call.results[number]).buffer.is_opaque = result.is_opaque
            for route in result.routes:
                if isinstance(route, Global):
                    may_return(recorder.global_buffer(*route), number)


def _describe_result(
    recorder: Recorder, effects: BufferEffects, number: int, result: Result, *, is_region: bool
) -> None:
    value, arguments = effects.op.results[number], call_arguments(effects.op)
    match result:
        case Result([Global() as route], False, False, True) if not is_region:
            del effects.origins[value]
            buffer = recorder.global_buffer(route.symbol, value)
            recorder.storage.references[value] = Reference(buffer, True)
        case _:
            aliases = [arguments[route] for route in result.routes if isinstance(route, int)]
            origin = Origin.CHOSEN if result.routes or is_region else Origin.OUTSIDE
            effects.origin(value, Origin.COMPUTED if result.is_new else origin, *aliases)


def _record_region(
    recorder: Recorder, call: Operation, region: TouchedBytes, before: int, point: int
) -> TracedBuffer:
    if isinstance(region.route, Global):
        parent, base, route = recorder.global_buffer(*region.route), 0, region.route.symbol
    else:
        argument, route = call_arguments(call)[region.route], region.route
        parent = recorder.reference(argument).buffer
        base = base_of(argument, parent)
    offset = None if base is None or region.offset is None else base + region.offset
    view = TracedBuffer(region.value, Origin.UNINITIALIZED, definitions=[before])
    recorder.storage.buffers.append(view)
    place = BufferPlace(parent, offset, region.size, call=call, route=route)
    place.is_input, place.is_output = region.is_input, region.is_output
    recorder.place(view, place)
    recorder.touch_buffer(view, Touch(point, call, region.value, region.access, region.is_input))
    if region.overwrites:
        view.kills.append(before)
    if region.access in WRITES:
        recorder.storage.writes += [
            Write(before, call, view, WriteKind.ALLOCATE),
            Write(point, call, view, WriteKind.UPDATE),
        ]
    return view
