"""Whether an overlap of two live ranges does harm: a plan is wrong only if it does.

Two memrefs are replayed element by element, which proves them harmless or finds the harm. Where
that settles nothing, an overlap counts as harmful only if a read follows with no write in between
that could have mended it. Any other is one that we cannot decide.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import product

from xdsl.ir import Operation, OpResult, SSAValue

from ....analysis.buffers.constants import Constants, inputs_of, is_arithmetic
from ....analysis.buffers.footprints import whole_footprint
from ....analysis.buffers.liveness import is_made_within
from ....analysis.buffers.record import (
    READS,
    WRITES,
    Purpose,
    Touch,
    TracedBuffer,
    Write,
    WriteKind,
    reachable,
)
from ....analysis.buffers.replay import Known, TooManySteps
from ....analysis.buffers.timeline import covers
from ....dialects.types import width_of
from ....semantics.buffer_effects import Origin, is_memref
from ....semantics.buffer_rules import element_size
from ....semantics.memory_ops import element_access
from .clobbers import ClobberReplay, ReadsClobbered, Tenant, innermost_loop
from .placement import Placement

# A step takes a few microseconds. The budgets are counted, so no verdict depends on the machine.
_STEPS_FOR_A_PAIR = 600_000
_STEPS_FOR_A_FUNCTION = 1_500_000
_MORE_STEPS_FOR_EACH_OP = 200
_MOST_BYTES = 1 << 28
_MOST_CONDITIONS = 4


class Harm(Enum):
    """What an overlap does."""

    NONE = auto()
    SEEN = auto()
    UNKNOWN = auto()  # It depends on values that only a run tells.
    DOUBTFUL = auto()  # It depends on paths that may exclude each other.


class Evidence:
    """Judges the overlaps in one function, and remembers each pair."""

    def __init__(self, placement: Placement) -> None:
        self._placement, self._storage = placement, placement.storage
        self._constants = Constants()
        self._steps_left = _STEPS_FOR_A_FUNCTION
        self._steps_left += _MORE_STEPS_FOR_EACH_OP * len(self._storage.steps)
        self._harms: dict[tuple[TracedBuffer, TracedBuffer], Harm] = {}
        self._touches: dict[TracedBuffer, list[Touch] | None] = {}

    def judge(
        self, write: Write, writer: TracedBuffer, victim: TracedBuffer, holder: TracedBuffer
    ) -> Harm:
        """`NONE`, `SEEN` or `UNKNOWN`, for a write that hits `victim` while `holder` is live."""
        if holder.hold is not None and holder.hold.purpose is not Purpose.INPUT:
            return Harm.SEEN
        if covers(holder.live, self._storage.end):
            return Harm.SEEN
        if writer is victim:
            is_unwritten = write.kind is WriteKind.ALLOCATE and not _is_written_early(victim)
            return Harm.UNKNOWN if is_unwritten else Harm.SEEN
        clobbers, accesses = self._touches_of(writer), self._touches_of(victim)
        if clobbers is None or accesses is None:
            return Harm.SEEN
        clobbers = [touch for touch in clobbers if touch.access in WRITES]
        clobber = next((touch for touch in clobbers if touch.point == write.point), None)
        if clobber is None:
            return Harm.SEEN  # The writer is read before anything has written it.
        if (writer, victim) not in self._harms:
            self._harms[writer, victim] = self._replay_pair(writer, clobbers, victim, accesses)
        harm = self._harms[writer, victim]
        if harm is not Harm.SEEN and self._run_at_once(clobbers, victim, accesses):
            # The replay took the iterations of a parallel loop one after the other.
            if not self._is_partial(clobber):
                return Harm.SEEN
            harm = Harm.UNKNOWN
        if harm is Harm.UNKNOWN and self._is_read_next(clobber, victim, accesses):
            return Harm.SEEN
        return Harm.UNKNOWN if harm is Harm.DOUBTFUL else harm

    @cached_property
    def _order(self) -> dict[Operation, int]:
        return {op: number for number, op in enumerate(self._storage.function.walk())}

    @cached_property
    def _handovers(self) -> set[int]:
        """The touches that access nothing. By identity, since a call's own read may equal one."""
        return {id(handover.touch) for handover in self._storage.handovers}

    def _touches_of(self, root: TracedBuffer) -> list[Touch] | None:
        """Every access under any name. None for a buffer that is more than its accesses."""
        if root not in self._touches:
            names = reachable([root], lambda buffer: buffer.sinks)
            purposes = {name.hold.purpose for name in names if name.hold is not None}
            is_plain = (
                is_memref(root.value)
                and root.origin is Origin.UNINITIALIZED
                and root.call is None
                and not root.arena_views
                and purposes.isdisjoint((Purpose.ESCAPED, Purpose.IN_TRANSFER))
            )
            touches = [t for name in names for t in name.touches if id(t) not in self._handovers]
            self._touches[root] = touches if is_plain else None
        return self._touches[root]

    def _tenant(self, root: TracedBuffer, touches: Sequence[Touch]) -> Tenant | None:
        size, element = self._placement.sizes[root], element_size(root.value)
        if size is None or not element or size > _MOST_BYTES or self._placement.packed:
            return None
        return Tenant(root, self._placement.cells[root].start, size, element, touches)

    def _replay_pair(
        self,
        writer: TracedBuffer,
        clobbers: Sequence[Touch],
        victim: TracedBuffer,
        accesses: Sequence[Touch],
    ) -> Harm:
        first, second = self._tenant(writer, clobbers), self._tenant(victim, accesses)
        if first is None or second is None:
            return Harm.UNKNOWN
        harm, selectors = self._replay(first, second, {})
        if harm is not Harm.UNKNOWN:
            return harm
        # Two branches on one condition go the same way, so try each of its values.
        conditions = _conditions_behind(selectors, self._constants)
        entry = self._storage.function.regions[0].first_block
        steady = [each for each in conditions if _block_of(each) is entry][:_MOST_CONDITIONS]
        harms: set[Harm] = set()
        for values in product((0, -1), repeat=len(steady)) if steady else ():
            harms.add(self._replay(first, second, dict(zip(steady, values, strict=True)))[0])
        if harms == {Harm.NONE}:
            return Harm.NONE
        if _are_related(conditions, self._constants):
            return Harm.DOUBTFUL
        return Harm.SEEN if Harm.SEEN in harms else Harm.UNKNOWN

    def _replay(
        self, writer: Tenant, victim: Tenant, conditions: Mapping[SSAValue, int]
    ) -> tuple[Harm, list[SSAValue]]:
        """What one replay finds, and the selectors that it did not know."""
        self._steps_left -= len(writer.touches) + len(victim.touches)
        steps = min(self._steps_left, _STEPS_FOR_A_PAIR)
        if steps <= 0:
            return Harm.UNKNOWN, []
        given: dict[SSAValue, Known] = dict(conditions)
        for root in (*self._roots_beside(writer.root), *self._roots_beside(victim.root)):
            given[root.value] = whole_footprint(root, self._constants)
        replay = ClobberReplay(
            self._storage.function, writer, victim, given, self._constants, self._order, steps
        )
        try:
            replay.run()
        except ReadsClobbered:
            return Harm.SEEN, []
        except TooManySteps:
            return Harm.UNKNOWN, []
        finally:
            self._steps_left -= steps - replay.steps_left
        harm = Harm.UNKNOWN if replay.may_read_clobbered else Harm.NONE
        return harm, list(replay.open_conditions)

    @staticmethod
    def _roots_beside(root: TracedBuffer) -> list[TracedBuffer]:
        """The buffer, and the others with storage of their own that control flow merges it with."""
        names = reachable([root], lambda buffer: buffer.sinks)
        behind = reachable(names, lambda buffer: [] if buffer.arena else buffer.sources)
        others = [each for each in behind if not each.sources or each.arena]
        return [each for each in others if each.origin is Origin.UNINITIALIZED and not each.call]

    def _run_at_once(
        self, clobbers: Sequence[Touch], victim: TracedBuffer, accesses: Sequence[Touch]
    ) -> bool:
        for _, (first, last), _ in self._storage.concurrency:
            if is_made_within(victim.arena or victim, first):
                continue
            has_clobber = any(first <= touch.point <= last for touch in clobbers)
            if has_clobber and any(first <= touch.point <= last for touch in accesses):
                return True
        return False

    def _is_read_next(
        self, clobber: Touch, victim: TracedBuffer, accesses: Sequence[Touch]
    ) -> bool:
        """Whether a path leads from the clobber to a read, past no write of the victim."""
        reads = [touch for touch in accesses if touch.access in READS]
        if self._is_partial(clobber):
            # A loop may well write each part of one only after it has read that of the other.
            loop = innermost_loop(clobber.op) or clobber.op
            reads = [t for t in reads if not (self._is_partial(t) and loop.is_ancestor(t.op))]
        writes = [touch.point for touch in accesses if touch.access in WRITES]
        barriers = [point for point in writes if point != clobber.point] + victim.kills
        # A loop that writes the victim may run whenever that matters, though we cannot tell.
        stops = sorted([clobber.point, *(touch.point for touch in reads)])
        for point in writes:
            for construct in self._storage.timeline.constructs_around(point):
                is_read_first = bisect_left(stops, construct.begin) < bisect_right(stops, point)
                if is_read_first or construct.begin < clobber.point < construct.end:
                    break
                if construct.is_loop:
                    barriers.append(construct.begin)
        unmended = self._storage.timeline.leading_to([touch.point for touch in reads], barriers)
        return covers(unmended, clobber.point)

    def _is_partial(self, touch: Touch) -> bool:
        reference = self._storage.references.get(touch.value)
        is_slice = reference is not None and not reference.same_bytes
        return is_slice or element_access(touch.op) is not None


def _is_written_early(root: TracedBuffer) -> bool:
    """Whether a buffer that is made again is written while another name for it is live."""
    if not is_memref(root.value) or root.call is not None or root.arena_views:
        return True
    names = reachable([root], lambda buffer: buffer.sinks)
    return any(
        covers(other.live, touch.point)
        for name in names
        for touch in name.touches
        if touch.access in WRITES
        for other in names[1:]
        if other is not name
    )


def _block_of(value: SSAValue) -> object:
    return value.op.parent if isinstance(value, OpResult) else value.owner


def _conditions_behind(selectors: Iterable[SSAValue], constants: Constants) -> list[SSAValue]:
    """The unknown bits from which logical ops compute the selectors."""
    conditions: list[SSAValue] = []
    seen = list(selectors)
    for value in seen:
        if width_of(value.type) != 1 or constants(value) is not None:
            continue
        operands = value.op.operands if isinstance(value, OpResult) and is_arithmetic(value) else ()
        if operands and all(width_of(each.type) == 1 for each in operands):
            seen += [each for each in operands if each not in seen]
        else:
            conditions.append(value)
    return conditions


def _are_related(conditions: Sequence[SSAValue], constants: Constants) -> bool:
    """Whether two conditions look at the same integer, as `n < 4` and `n >= 4` do."""
    seen: set[SSAValue] = set()
    for condition in conditions:
        inputs = {value for value in inputs_of(condition) if constants(value) is None}
        if not seen.isdisjoint(inputs):
            return True
        seen |= inputs
    return False
