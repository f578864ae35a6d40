"""The slot planner.

An owner joins an operand that it can overwrite in place, or a value that control flow merges it
with. The runs of owners that this gives are packed into slots by best fit.
"""

from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation, SSAValue

from ....analysis.buffers.liveness import Liveness
from ....analysis.buffers.record import TracedBuffer
from ..plan import BufferPlan, functions_in, only_function, state_plan
from ..sizes import SizeOracle, memory_space_of
from .needs import DEFAULT_UNKNOWN_SIZE, Lives, Needs, needs_of
from .packing import Request, pack


def create_plan(
    op: Operation,
    *,
    sizes: SizeOracle | None = None,
    include_arguments: bool = False,
    unknown_size: int = DEFAULT_UNKNOWN_SIZE,
    packed: bool = False,
) -> BufferPlan:
    """A plan for a function, or for a module's only function. The IR stays as it is.

    A value whose size neither its type nor `sizes` gives is allowed `unknown_size` bytes.
    """
    liveness = Liveness(packed=packed)
    return _plan(needs_of(only_function(op), liveness, sizes, include_arguments, unknown_size))


def plan_module(
    module: Operation,
    *,
    sizes: SizeOracle | None = None,
    include_arguments: bool = False,
    unknown_size: int = DEFAULT_UNKNOWN_SIZE,
    packed: bool = False,
) -> None:
    """Write a new plan into each function."""
    liveness = Liveness(packed=packed)
    for function in functions_in(module):
        needs = needs_of(function, liveness, sizes, include_arguments, unknown_size)
        state_plan(function, _plan(needs), packed=packed)


def _plan(needs: Needs) -> BufferPlan:
    by_space: dict[Attribute, dict[TracedBuffer, int]] = {}
    for owner, size in needs.sizes.items():
        by_space.setdefault(memory_space_of(owner.value), {})[owner] = size
    slots: dict[str, int] = {}
    assignments: dict[SSAValue, str] = {}
    for in_space in by_space.values():
        runs = runs_of(needs.lives, in_space)
        capacities, numbers = pack([Request(run.start, run.end, run.size) for run in runs])
        names = [f"s{len(slots) + number}" for number in range(len(capacities))]
        slots.update(zip(names, capacities, strict=True))
        for run, number in zip(runs, numbers, strict=True):
            assignments.update((owner.value, names[number]) for owner in run.owners)
    return BufferPlan(slots, assignments, external=[owner.value for owner in needs.external])


@dataclass(eq=False)
class Run:
    """Owners that follow one another in one slot."""

    start: int
    end: int = 0
    size: int = 0
    owners: list[TracedBuffer] = field(default_factory=list[TracedBuffer])
    unfinished: list[TracedBuffer] = field(default_factory=list[TracedBuffer])


def runs_of(lives: Lives, needs: dict[TracedBuffer, int]) -> list[Run]:
    """Join each owner, in the order of their starts, to the run of a partner that has room."""
    run_of: dict[TracedBuffer, Run] = {}
    for owner, size in needs.items():
        start = lives.start(owner)
        for run in dict.fromkeys(filter(None, map(run_of.get, lives.partners(owner)))):
            run.unfinished = [other for other in run.unfinished if lives.end(other) >= start]
            if run.unfinished and not any(lives.clash(owner, other) for other in run.unfinished):
                break
        else:
            run = Run(start)
        run.end, run.size = max(run.end, lives.end(owner)), max(run.size, size)
        run.owners.append(owner)
        run.unfinished.append(owner)
        run_of[owner] = run
    return list(dict.fromkeys(run_of.values()))
