"""Plans as byte offsets: live ranges for any planner, and its offsets back to be validated."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Operation, SSAValue

from ....analysis.buffers.liveness import Liveness
from ....analysis.buffers.record import TracedBuffer
from ....analysis.buffers.timeline import Segment, merged
from ....diagnostics.diagnostic import symbol_around
from ....semantics.buffer_effects import is_memref
from ..movable import allocations_of, immovable
from ..names import value_name, written_name
from ..plan import StatedPlan, Value, buffers_of, functions_in, is_byte_count
from ..sizes import SizeOracle, check_alignment, memory_space_of, required_alignment, size_of
from ..validate.validator import PlanReport, validate_stated
from .needs import DEFAULT_UNKNOWN_SIZE, Needs, needs_of
from .offset_packing import (
    DEFAULT_TIME_BUDGET,
    SOLVERS,
    ByteBlock,
    pack_by_omnimalloc,
    pack_greedily,
)
from .planner import runs_of


@dataclass(frozen=True)
class LiveRange:
    """The buffer `id` needs `size` bytes from the time `lower` until just before `upper`.

    `id` is the name of `value` in the text, after `@function/` if the module has several.
    """

    id: str
    lower: int
    upper: int
    size: int
    offset: int | None = None
    alignment: int = 1
    value: SSAValue | None = field(default=None, compare=False, repr=False)


# Offsets by value or by id, or live ranges that have them.
Offsets = Mapping[SSAValue, int] | Mapping[str, int] | Iterable[LiveRange]


class _GivenPlace(NamedTuple):
    """What another planner says of one buffer."""

    offset: int | None
    room: int | None = None
    alignment: int = 1


@dataclass
class FunctionProblem:
    """The buffers of one function that need an offset, and the allocations that get none."""

    function: Operation
    needs: Needs
    sizes: dict[TracedBuffer, int]
    immovable: dict[TracedBuffer, str]

    def by_space(self) -> dict[Attribute, dict[TracedBuffer, int]]:
        """The sizes again, for each memory space: each has an arena of its own."""
        spaces: dict[Attribute, dict[TracedBuffer, int]] = {}
        for owner, size in self.sizes.items():
            spaces.setdefault(memory_space_of(owner.value), {})[owner] = size
        return spaces

    def busy(self, owner: TracedBuffer) -> list[Segment]:
        """When its bytes are in use. A buffer that nothing touches is so after the function."""
        end = len(self.needs.lives.storage.timeline)
        return self.needs.lives.busy(owner) or [(end, end)]


class OffsetProblem:
    """Where to put the tensors and the allocated memrefs of a module or a function.

    `sizes` is asked for each size that the types leave open; failing that, a buffer is allowed
    `unknown_size` bytes. Each is aligned to its elements, its allocation and `alignment`. With
    `packed`, elements below 8 bits share bytes. The IR must not change while this object is in use.
    """

    def __init__(
        self,
        op: Operation,
        *,
        sizes: SizeOracle | None = None,
        unknown_size: int = DEFAULT_UNKNOWN_SIZE,
        alignment: int = 1,
        packed: bool = False,
    ) -> None:
        check_alignment(alignment)
        self.oracle, self.alignment, self.packed = sizes, alignment, packed
        self.functions: list[FunctionProblem] = []
        liveness = Liveness(packed=packed)
        for function in functions_in(op):
            needs = needs_of(function, liveness, sizes, False, unknown_size)
            staying = immovable(needs, is_called=liveness.is_called(function))
            allocations = dict.fromkeys(allocations_of(needs.lives.storage))
            placed = {
                owner: size
                for owner, size in needs.sizes.items()
                if not is_memref(owner.value) or (owner in allocations and owner not in staying)
            }
            for unused in (b for b in allocations if not b.needs_storage and b not in staying):
                size = size_of(unused.value, sizes, packed=packed)
                placed[unused] = unknown_size if size is None else size
            self.functions.append(FunctionProblem(function, needs, placed, staying))

    def live_ranges(self) -> list[LiveRange]:
        """A range for each buffer, without offsets.

        Each function and memory space has an arena of its own. Their ranges follow one another in
        time, so that one run of a planner lays them all out.
        """
        ranges: list[LiveRange] = []
        clock = 0
        for problem in self.functions:
            for sizes in problem.by_space().values():
                spans = {b: (busy[0][0], busy[-1][1]) for b in sizes if (busy := problem.busy(b))}
                points = sorted({point for span in spans.values() for point in span})
                times = {point: clock + number for number, point in enumerate(points)}
                clock += len(points)
                for owner, (first, last) in spans.items():
                    id, alignment = self._ids[owner.value], self.alignment_of(owner.value)
                    lower, upper, size = times[first], times[last] + 1, sizes[owner]
                    ranges.append(LiveRange(id, lower, upper, size, None, alignment, owner.value))
        return ranges

    def solve(
        self, solver: str = "greedy", time_budget: float = DEFAULT_TIME_BUDGET
    ) -> list[LiveRange]:
        """The live ranges with offsets. `omnimalloc` searches for up to `time_budget` seconds.

        Two ranges may overlap in time and bytes, where an op works in place or one has a gap.
        """
        if solver not in SOLVERS:
            raise ValueError(f"the solver must be {' or '.join(SOLVERS)}, but is {solver!r}")
        arenas = [(each, sizes) for each in self.functions for sizes in each.by_space().values()]
        offsets: dict[SSAValue | None, int] = {}
        for problem, sizes in arenas:
            budget = time_budget / len(arenas) if solver == "omnimalloc" else None
            found = min(
                self._layouts(problem, sizes, budget),
                key=lambda layout, sizes=sizes: max(layout[b] + size for b, size in sizes.items()),
            )
            offsets.update((owner.value, offset) for owner, offset in found.items())
        return [replace(each, offset=offsets[each.value]) for each in self.live_ranges()]

    def _layouts(
        self, problem: FunctionProblem, sizes: dict[TracedBuffer, int], time_budget: float | None
    ) -> Iterator[dict[TracedBuffer, int]]:
        """Packings of one arena. Working in place saves bytes at once, but ties buffers together
        for longer, so it is tried both wherever it can be and only where there is room.
        """
        lives = problem.needs.lives
        busy = {owner: problem.busy(owner) for owner in sizes}
        runs = runs_of(lives, sizes)
        blocks = [
            ByteBlock(
                merged(segment for owner in run.owners for segment in busy[owner]),
                run.size,
                max(self.alignment_of(owner.value) for owner in run.owners),
            )
            for run in runs
        ]
        packings = [pack_greedily(blocks)]
        if time_budget is not None:
            packings.append(pack_by_omnimalloc(blocks, time_budget))
        for offsets in packings:
            yield {b: at for run, at in zip(runs, offsets, strict=True) for b in run.owners}
        numbers = {owner: number for number, owner in enumerate(sizes)}
        partners = {owner: set[int]() for owner in sizes}
        for owner in sizes:
            for other in lives.partners(owner):
                if other in sizes and other is not owner and not lives.clash(owner, other):
                    partners[owner].add(numbers[other])
                    partners[other].add(numbers[owner])
        blocks = [
            ByteBlock(busy[b], sizes[b], self.alignment_of(b.value), partners[b]) for b in sizes
        ]
        yield dict(zip(sizes, pack_greedily(blocks), strict=True))

    def validate(self, offsets: Offsets, *, capacity: int | None = None) -> PlanReport:
        """Validate offsets against the IR. Only their ids are taken on trust, and not their times.

        The size of a live range is the room that a buffer of dynamic size may fill, and its
        alignment adds to what the IR asks for. Data that names no buffer raises ValueError.
        """
        plans = self.resolve(offsets)
        return validate_stated(plans, self.oracle, False, self.alignment, capacity, self.packed)

    def resolve(self, offsets: Offsets) -> dict[Operation, StatedPlan]:
        """The plan that `offsets` state for each function."""
        given = self._by_value(offsets)
        plans: dict[Operation, StatedPlan] = {}
        for problem in self.functions:
            plan = plans[problem.function] = StatedPlan()
            sizes = {owner.value: size for owner, size in problem.sizes.items()}
            for value in buffers_of(problem.function):
                place = given.pop(value, None)
                if place is None or place.offset is None:
                    continue
                plan.offsets[value] = place.offset
                plan.alignments[value] = place.alignment
                room = sizes.get(value) if place.room is None else place.room
                if room is not None:
                    plan.rooms[value] = room
            owners = (owner.value for owner in problem.needs.lives.owners)
            plan.external = [v for v in owners if v not in sizes and v not in plan.offsets]
            plan.has_slots = bool(sizes or plan.offsets)
        if given:
            raise ValueError(
                f"{value_name(next(iter(given)))} is no tensor or memref of this program"
            )
        return plans

    def alignment_of(self, value: SSAValue) -> int:
        """What the offset of `value` must be a multiple of."""
        return max(self.alignment, required_alignment(value))

    def _by_value(self, offsets: Offsets) -> dict[SSAValue, _GivenPlace]:
        rows: list[tuple[Value, _GivenPlace]] = []
        for key in offsets:
            if isinstance(key, LiveRange):
                rows.append((key.value or key.id, _GivenPlace(key.offset, key.size, key.alignment)))
            else:
                rows.append((key, _GivenPlace(cast("Mapping[Value, int]", offsets)[key])))
        values = {id: value for value, id in self._ids.items()}
        given: dict[SSAValue, _GivenPlace] = {}
        for key, (offset, room, alignment) in rows:
            value = values.get(key) if isinstance(key, str) else key
            if value is None:
                raise ValueError(f"no tensor or memref has the id {key!r}")
            name = key if isinstance(key, str) else value_name(key)
            if value in given:
                raise ValueError(f"{name} is placed twice")
            for what, number in (("offset", offset), ("size", room), ("alignment", alignment)):
                if number is not None and not is_byte_count(number):
                    raise ValueError(f"{name} has the {what} {number!r}, no number of bytes")
            if int(alignment).bit_count() != 1:
                raise ValueError(f"{name} has the alignment {alignment}, no power of two")
            # A planner may hand over NumPy's integers.
            given[value] = _GivenPlace(_as_int(offset), _as_int(room), int(alignment))
        return given

    @cached_property
    def _ids(self) -> dict[SSAValue, str]:
        """Names recur in sibling regions, so the second `%a` is `%a~2`."""
        ids: dict[SSAValue, str] = {}
        seen = Counter[str]()
        for problem in self.functions:
            prefix = f"@{symbol_around(problem.function)}/" if len(self.functions) > 1 else ""
            for value in buffers_of(problem.function):
                seen[name := prefix + (written_name(value) or "%")] += 1
                ids[value] = name if seen[name] == 1 else f"{name}~{seen[name]}"
        return ids


def _as_int(number: int | None) -> int | None:
    return None if number is None else int(number)
