"""The validator. It takes nothing on trust from a planner: all it reads is the IR and the plan.

Invariants, by error code:
- plan-missing-slot, plan-unknown-slot, plan-slot-too-small: each owner has a slot that it fits.
- plan-mixed-memory-spaces: the values of one slot are in one memory space.
- plan-duplicate-slot, plan-duplicate-assignment, plan-not-an-owner: the plan says one thing.
- plan-outside-arena, plan-misaligned, plan-unknown-offset: each arena view has a sound place.
- plan-overlap, plan-not-in-place, plan-carried-overlap: no write hits bytes that are still needed.
- plan-view-outlives-source, plan-use-after-release: storage lasts as long as its users.
- plan-cycle, plan-use-before-definition: the ops are in an order in which they can run.

Known gaps: every branch counts as possible, a slice keeps all of its root alive, and the iterations
of a parallel loop count as running one after another.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from ...analysis.buffers.liveness import Liveness
from ...analysis.garbage_collection import collector_paused
from ...diagnostics import Diagnostic, Note
from ...diagnostics.diagnostic import function_of, name_of
from ...diagnostics.render import printable
from ...dialects.plan import LimitOp
from ...semantics.loops import is_parallel_loop
from .conflicts import Conflict, find_conflicts
from .explain import explain
from .names import defining_op, value_name
from .order import order_errors
from .placement import Placement
from .plan import (
    BufferPlan,
    arguments_of,
    functions_in,
    insert_after_definition,
    only_function,
    read_plan,
    resolve,
)
from .releases import early_releases
from .sizes import SizeOracle
from .usage import Usage, capacity_of, measure


@dataclass(frozen=True)
class UnknownSize:
    """The plan is only valid if `value` takes at most `capacity` bytes at run time.

    The capacity is None for a view that only the end of an arena of unknown size bounds.
    """

    value: SSAValue
    capacity: int | None

    def __str__(self) -> str:
        limit = "its arena" if self.capacity is None else f"{self.capacity} bytes"
        return f"the size of {value_name(self.value)} is unknown: it must fit in {limit}"


@dataclass
class PlanReport:
    """The plan is valid if `errors` is empty. `notes` name what the validator had to assume."""

    errors: list[Diagnostic] = field(default_factory=list[Diagnostic])
    notes: list[Note] = field(default_factory=list[Note])
    unknown_sizes: list[UnknownSize] = field(default_factory=list[UnknownSize])
    # One for each function that has a plan or an arena.
    usage: list[Usage] = field(default_factory=list[Usage])
    # What `plot_plan` draws.
    layouts: list[tuple[Placement, list[Conflict]]] = field(default_factory=lambda: [], repr=False)


@collector_paused()
def validate_plan(
    op: Operation,
    plan: BufferPlan | None = None,
    *,
    sizes: SizeOracle | None = None,
    include_arguments: bool = False,
    alignment: int = 1,
) -> PlanReport:
    """Validate the `plan` ops and the arenas of a module or a function, and leave it unchanged.

    With `plan`, validate that in place of the `plan` ops; `op` must then be or hold one function.
    `sizes` is asked for each size that the types leave open. With `include_arguments`, arguments
    need slots too. Every arena view must be aligned to `alignment` bytes, and to its element type.
    """
    if alignment < 1 or alignment & (alignment - 1):
        raise ValueError(f"the alignment must be a power of two, but is {alignment}")
    report, liveness = PlanReport(), Liveness()
    for function in functions_in(op) if plan is None else [only_function(op)]:
        stated = read_plan(function) if plan is None else resolve(function, plan)
        stored = {*stated.assignments, *stated.external}
        if include_arguments:
            stored.update(arguments_of(function))
        storage = liveness.of(function, stored=stored, releases=stated.releases)
        _validate(Placement(storage, stated, sizes, alignment), liveness, report)
    return report


def insert_size_checks(unknown_sizes: Iterable[UnknownSize]) -> None:
    """Add a `plan.limit` for each value that no `plan` op limits that far yet."""
    for unknown in unknown_sizes:
        users = [use.operation for use in unknown.value.uses]
        if unknown.capacity is not None and not any(
            user.name == "plan.assign"
            or (isinstance(user, LimitOp) and user.capacity.value.data <= unknown.capacity)
            for user in users
        ):
            insert_after_definition(LimitOp(unknown.value, unknown.capacity), unknown.value)


def render_note(note: Note) -> str:
    return printable(f"{note.position or '<unknown>'}: note: {note.message}")


def _validate(placement: Placement, liveness: Liveness, report: PlanReport) -> None:
    storage, plan = placement.storage, placement.plan
    disorder = order_errors(storage)
    errors = [*plan.errors, *placement.errors, *disorder]
    conflicts: list[Conflict] = []
    if not disorder:
        conflicts = find_conflicts(placement, liveness.globals_named_by)
        errors += [explain(conflict, placement) for conflict in conflicts]
        errors += early_releases(placement)
    report.errors += sorted(errors, key=_place_in_text)
    if plan.has_slots or placement.arenas:
        report.notes += _assumptions(placement)
        report.usage.append(measure(placement))
        report.layouts.append((placement, conflicts))
        report.unknown_sizes += [
            UnknownSize(owner.value, capacity_of(owner, placement))
            for owner, size in placement.sizes.items()
            if size is None
        ]
    elif any(buffer.needs_storage for buffer in storage.buffers):
        name = function_of(storage.function)
        subject = f"@{name}" if name else name_of(storage.function)
        report.notes.append(Note.at(storage.function, f"{subject} has no plan and no arena"))


def _place_in_text(error: Diagnostic) -> tuple[int, int]:
    return (error.position.line, error.position.column) if error.position else (0, 0)


def _assumptions(placement: Placement) -> Iterator[Note]:
    unknown: dict[str, Operation] = {}
    for op in placement.storage.unknown_ops:
        unknown.setdefault(name_of(op), op)
    for name, op in unknown.items():
        yield Note.at(
            op,
            f"nothing is known about {name}: it is taken to read its operands, to write its "
            "memrefs, and to own its results",
        )
    for owner in placement.cells:
        if owner.needs_storage and (loop := _parallel_loop_around(owner.value)):
            yield Note.at(
                loop,
                f"values inside parallel loops, such as {value_name(owner.value)}, are planned: "
                "iterations that run at the same time each need their own copy of that storage",
            )
            break


def _parallel_loop_around(value: SSAValue) -> Operation | None:
    op = defining_op(value).parent_op()
    while op is not None and not is_parallel_loop(op):
        op = op.parent_op()
    return op
