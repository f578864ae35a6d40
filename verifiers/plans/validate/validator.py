"""The validator. It takes nothing on trust from a planner: all it reads is the IR and the plan.

Invariants, by error code:
- plan-missing-slot, plan-unknown-slot, plan-slot-too-small: each owner has a slot that it fits.
- plan-mixed-memory-spaces: the values of one slot are in one memory space.
- plan-duplicate-slot, plan-duplicate-assignment, plan-not-an-owner: the plan says one thing.
- plan-outside-arena, plan-misaligned, plan-unknown-offset: each arena view has a sound place.
- plan-constant-arena: no view into a constant global is written.
- plan-overlap, plan-not-in-place, plan-carried-overlap: no write hits bytes that are still needed.
- plan-view-outlives-source, plan-use-after-release: storage lasts as long as its users.
- plan-cycle, plan-use-before-definition: the ops are in an order in which they can run.
- plan-over-capacity: the plan takes no more bytes than the device has.
- plan-unknown-contents, plan-unknown-effect: nothing that matters is beyond the analysis.

Every branch on data counts as possible, and a slice of a tensor keeps all of its root alive. What
else the verdict rests on is in the report's notes.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from ....analysis.buffers.liveness import Liveness
from ....analysis.garbage_collection import collector_paused
from ....diagnostics import Diagnostic, Note
from ....diagnostics.diagnostic import symbol_around
from ....diagnostics.render import printable
from ....dialects.names import name_of
from ..names import defining_op, value_name
from ..plan import (
    BufferPlan,
    StatedPlan,
    arguments_of,
    functions_in,
    insert_limit,
    only_function,
    read_plan,
    resolve,
)
from ..sizes import SizeOracle, check_alignment
from .assumptions import assumptions, unfollowed
from .capacity import capacity_errors
from .conflicts import Conflict, find_conflicts
from .explain import explain
from .hazards import races, self_overlaps, shared_global_errors
from .order import order_errors
from .placement import Placement
from .releases import early_releases, kept_after_call, returned_stack_views
from .usage import Usage, capacity_of, measure

# These errors say that we cannot tell, not that the plan is wrong.
UNDECIDED = ("plan-unknown-offset", "plan-unknown-contents", "plan-unknown-effect")


@dataclass(frozen=True)
class UnknownSize:
    """The plan is only valid if `value` takes at most `capacity` bytes at run time.

    The capacity is None for a view that only the end of an arena of unknown size bounds.
    """

    value: SSAValue
    capacity: int | None
    packed: bool = False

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
    # Every size that the run must check: the unknown ones, and those that the oracle gave.
    size_limits: list[UnknownSize] = field(default_factory=list[UnknownSize])

    @property
    def is_undecided(self) -> bool:
        """Whether there are errors, and all of them say that the validator cannot tell."""
        return bool(self.errors) and all(error.code in UNDECIDED for error in self.errors)


def validate_plan(
    op: Operation,
    plan: BufferPlan | None = None,
    *,
    sizes: SizeOracle | None = None,
    include_arguments: bool = False,
    alignment: int = 1,
    capacity: int | None = None,
    packed: bool = False,
) -> PlanReport:
    """Validate the `plan` ops and the arenas of a module or a function, and leave it unchanged.

    With `plan`, validate that in place of the `plan` ops; `op` must then be or hold one function.
    `sizes` is asked for each size that the types leave open. With `include_arguments`, arguments
    need slots too. Every arena view must be aligned to `alignment` bytes, and to its element type.
    No arena, nor a function's slots together, may take more than `capacity` bytes. With `packed`,
    elements below 8 bits share bytes.
    """
    if plan is None:
        plans = {function: read_plan(function) for function in functions_in(op)}
    else:
        plans = {only_function(op): resolve(only_function(op), plan)}
    return validate_stated(plans, sizes, include_arguments, alignment, capacity, packed)


@collector_paused()
def validate_stated(
    plans: Mapping[Operation, StatedPlan],
    sizes: SizeOracle | None,
    include_arguments: bool,
    alignment: int,
    capacity: int | None,
    packed: bool,
) -> PlanReport:
    """Validate a plan for each of some functions, with the options of `validate_plan`."""
    check_alignment(alignment)
    report, liveness = PlanReport(), Liveness(packed=packed)
    placements: list[Placement] = []
    for function, plan in plans.items():
        stored = {*plan.assignments, *plan.external, *plan.offsets}
        if include_arguments:
            stored.update(arguments_of(function))
        storage = liveness.of(
            function, stored=stored, releases=plan.releases, finds_subview_arenas=True
        )
        placements.append(Placement(storage, plan, sizes, alignment, packed))
        _validate(placements[-1], liveness, capacity, report)
    report.errors += shared_global_errors([each.storage for each in placements], liveness)
    # A callee's faults are seen again from each of its callers.
    report.errors = list(dict.fromkeys(report.errors)) if len(plans) > 1 else report.errors
    report.notes = list(dict.fromkeys(report.notes))
    return report


def insert_size_checks(unknown_sizes: Iterable[UnknownSize]) -> None:
    """Add a `plan.limit` for each value that no `plan` op limits that far yet."""
    for unknown in unknown_sizes:
        is_assigned = any(use.operation.name == "plan.assign" for use in unknown.value.uses)
        if unknown.capacity is not None and not is_assigned:
            insert_limit(unknown.value, unknown.capacity, packed=unknown.packed)


def render_note(note: Note) -> str:
    """A note of a report, as a line of text."""
    return printable(
        f"{note.position}: note: {note.message}" if note.position else f"note: {note.message}"
    )


def _validate(
    placement: Placement, liveness: Liveness, capacity: int | None, report: PlanReport
) -> None:
    storage, plan = placement.storage, placement.plan
    has_plan = plan.has_slots or bool(placement.arenas)
    disorder = order_errors(storage)
    errors = [*plan.errors, *placement.errors, *disorder]
    conflicts: list[Conflict] = []
    if not disorder:
        conflicts = find_conflicts(placement)
        errors += [explain(conflict, placement) for conflict in conflicts]
        errors += [*early_releases(placement), *kept_after_call(placement, liveness)]
        errors += [*returned_stack_views(storage), *self_overlaps(storage), *races(placement)]
        if has_plan:
            errors += unfollowed(placement)
        if capacity is not None:
            errors += capacity_errors(placement, capacity)
    report.errors += sorted(errors, key=_place_in_text)
    if has_plan:
        report.notes += [*placement.notes, *assumptions(placement)]
        report.usage.append(measure(placement, is_valid=not errors))
        report.layouts.append((placement, conflicts))
        for limit, is_unknown in _size_limits(placement):
            report.size_limits.append(limit)
            if is_unknown:
                report.unknown_sizes.append(limit)
    elif any(buffer.needs_storage for buffer in storage.buffers):
        name = symbol_around(storage.function)
        subject = f"@{name}" if name else name_of(storage.function)
        report.notes.append(Note.at(storage.function, f"{subject} has no plan and no arena"))


def _place_in_text(error: Diagnostic) -> tuple[int, int]:
    return (error.position.line, error.position.column) if error.position else (0, 0)


def _size_limits(placement: Placement) -> Iterator[tuple[UnknownSize, bool]]:
    """Each size that the types leave open, and whether the oracle does so too."""
    packed, oracle = placement.packed, placement.oracle
    for owner in placement.sizes:
        if not (owner.place and owner.place.size is not None):
            value = owner.value
            if placement.static_size(value) is None:
                is_unknown = oracle is None or oracle(value) is None
                yield UnknownSize(value, capacity_of(owner, placement), packed), is_unknown
    for cast, owner in placement.dynamic_casts:
        if placement.storage.function.is_ancestor(defining_op(cast)):
            yield UnknownSize(cast, capacity_of(owner, placement), packed), True
