"""A plan as plain data, and its way into and out of the IR."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.buffers.trace import is_function
from ...diagnostics import Diagnostic, Note
from ...dialects.plan import AssignOp, ExternalOp, LimitOp, ReleaseOp, SlotOp
from ...semantics.buffer_effects import is_buffer
from .names import defining_op, value_name, written_name

MAX_CAPACITY = 2**63 - 1

# A value, or its name in the source text, such as "%3" or "%pair#1".
Value = SSAValue | str


@dataclass(frozen=True)
class BufferPlan:
    """The plan of one function.

    `slots` gives each slot's capacity in bytes, and `assignments` each value's slot. `releases`
    gives the op after which a value's storage is free. `external` values are allocated elsewhere.
    """

    slots: Mapping[str, int]
    assignments: Mapping[SSAValue, str] | Mapping[str, str] | Mapping[Value, str]
    releases: Mapping[SSAValue, Operation] | Mapping[str, Operation] = field(
        default_factory=dict[SSAValue, Operation]
    )
    external: Collection[Value] = ()


@dataclass
class StatedPlan:
    """A plan in either form, with names resolved, and with the ops that state it, if any."""

    slots: dict[str, int] = field(default_factory=dict[str, int])
    assignments: dict[SSAValue, str] = field(default_factory=dict[SSAValue, str])
    releases: dict[Operation, list[SSAValue]] = field(
        default_factory=dict[Operation, list[SSAValue]]
    )
    external: list[SSAValue] = field(default_factory=list[SSAValue])
    # For a plan of offsets: where each value starts, and the bytes that are set aside for some.
    offsets: dict[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    alignments: dict[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    rooms: dict[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    statements: dict[Value, Operation] = field(default_factory=dict[Value, Operation])
    errors: list[Diagnostic] = field(default_factory=list[Diagnostic])
    # False for a function that says nothing about slots. It may still have arenas.
    has_slots: bool = True


def functions_in(op: Operation) -> list[Operation]:
    """The functions in `op`, or `op` itself. A module with buffers of its own counts as one."""
    if not isinstance(op, ModuleOp):
        return [op]
    functions: list[Operation] = []
    has_buffers = False
    for inner in ops_of(op):
        has_buffers = has_buffers or any(map(is_buffer, inner.results))
        if is_function(inner) and any(region.blocks for region in inner.regions):
            functions += functions_in(inner)
    return [op, *functions] if has_buffers else functions


def only_function(op: Operation) -> Operation:
    """`op` if it is a function, or the one function in it."""
    functions = functions_in(op)
    if len(functions) != 1:
        raise ValueError(f"a plan belongs to one function, but the module has {len(functions)}")
    return functions[0]


def arguments_of(function: Operation) -> list[SSAValue]:
    """The tensors and memrefs among the arguments."""
    entries = [region.first_block for region in function.regions if region.first_block]
    return [argument for entry in entries for argument in entry.args if is_buffer(argument)]


def ops_of(function: Operation) -> Iterator[Operation]:
    """The ops in `function`, in order, without those inside the functions that it holds."""
    for region in function.regions:
        for block in region.blocks:
            for op in block.ops:
                yield op
                if op.regions and (not is_function(op) or op.operands or op.results):
                    yield from ops_of(op)


def read_plan(function: Operation) -> StatedPlan:
    """The plan that the `plan` ops of `function` state."""
    plan = StatedPlan()
    for op in ops_of(function):
        if isinstance(op, SlotOp):
            slot = op.slot.data
            if (first := plan.statements.setdefault(slot, op)) is op:
                plan.slots[slot] = op.capacity.value.data
            else:
                message = f'slot "{slot}" is declared twice'
                note = Note.at(first, "it is first declared here")
                plan.errors.append(Diagnostic.at(op, "plan-duplicate-slot", message, [note]))
        elif isinstance(op, AssignOp | ExternalOp):
            if (first := plan.statements.setdefault(op.value, op)) is not op:
                message = f"{value_name(op.value)} is placed twice"
                note = Note.at(first, "it is first placed here")
                plan.errors.append(Diagnostic.at(op, "plan-duplicate-assignment", message, [note]))
            elif isinstance(op, AssignOp):
                plan.assignments[op.value] = op.slot.data
            else:
                plan.external.append(op.value)
    plan.has_slots = bool(plan.statements)
    return plan


def resolve(function: Operation, plan: BufferPlan) -> StatedPlan:
    """Raises ValueError for data that does not describe `function` at all."""
    named: dict[str | None, list[SSAValue]] = {}

    def value_of(key: Value) -> SSAValue:
        if isinstance(key, str):
            if not named:
                for value in buffers_of(function):
                    named.setdefault(written_name(value), []).append(value)
            if len(found := named.get(key, [])) != 1:
                raise ValueError(f"{len(found) or 'no'} tensors or memrefs are named {key}")
            return found[0]
        if not is_buffer(key) or not function.is_ancestor(key.owner) or key.owner is function:
            raise ValueError(f"{value_name(key)} is no tensor or memref of this function")
        return key

    stated = StatedPlan()
    for slot, capacity in plan.slots.items():
        if not is_byte_count(capacity):
            raise ValueError(f'slot "{slot}" has the capacity {capacity!r}, no number of bytes')
        stated.slots[slot] = int(capacity)
    stated.assignments = {value_of(key): slot for key, slot in plan.assignments.items()}
    stated.external = [value_of(key) for key in plan.external]
    if len({*stated.assignments, *stated.external}) < len(plan.assignments) + len(plan.external):
        raise ValueError("the plan places a value twice")
    for key, op in plan.releases.items():
        value = value_of(key)
        if op is function or not function.is_ancestor(op) or op.next_op is None:
            raise ValueError(f"no op of this function follows the release of {value_name(value)}")
        stated.releases.setdefault(op, []).append(value)
    return stated


def write_plan(op: Operation, plan: BufferPlan, *, packed: bool = False) -> None:
    """State `plan` with `plan` ops in a function, or a module's only one. It replaces any other."""
    state_plan(only_function(op), plan, packed=packed)


def state_plan(function: Operation, plan: BufferPlan, *, packed: bool) -> None:
    """Replace the `plan` ops of one function."""
    stated = resolve(function, plan)
    erase_plan(function)
    for op, values in stated.releases.items():
        Rewriter.insert_op([ReleaseOp(value) for value in values], InsertPoint.after(op))
    ops = [AssignOp(value, slot) for value, slot in stated.assignments.items()]
    for op in ops if packed else ():
        op.packed = UnitAttr()
    for op in reversed([*ops, *map(ExternalOp, stated.external)]):
        insert_after_definition(op, op.value)
    slots = [SlotOp(slot, capacity) for slot, capacity in stated.slots.items()]
    Rewriter.insert_op(slots, InsertPoint.at_start(function.regions[0].blocks[0]))


def erase_plan(function: Operation) -> None:
    """Remove the `plan` ops about slots. Size limits stay."""
    for op in list(ops_of(function)):
        if isinstance(op, SlotOp | AssignOp | ReleaseOp | ExternalOp):
            Rewriter.erase_op(op)


def limit_of(value: SSAValue) -> int | None:
    """The most bytes that a `plan.limit` lets `value` take, if one guards all of its uses."""
    if not any(isinstance(use.operation, LimitOp) for use in value.uses):
        return None
    owner = value.owner
    op = owner.first_op if isinstance(owner, Block) else owner.next_op
    capacities: list[int] = []
    while op is not None and (op.name.startswith("plan.") or value not in op.operands):
        if isinstance(op, LimitOp) and op.value is value:
            capacities.append(op.capacity.value.data)
        elif op.regions or (capacities and not op.name.startswith("plan.")):
            break
        op = op.next_op
    return min(capacities, default=None)


def insert_limit(value: SSAValue, capacity: int, *, packed: bool) -> None:
    """Have the run check that `value` takes at most `capacity` bytes, unless it does already."""
    if (limit := limit_of(value)) is None or limit > capacity:
        op = LimitOp(value, capacity)
        if packed:
            op.packed = UnitAttr()
        insert_after_definition(op, value)


def insert_after_definition(op: Operation, value: SSAValue) -> None:
    """Put `op` at the first place where `value` exists."""
    owner = value.owner
    op.location = defining_op(value).location
    place = InsertPoint.at_start(owner) if isinstance(owner, Block) else InsertPoint.after(owner)
    Rewriter.insert_op(op, place)


def is_byte_count(number: object) -> bool:
    """Whether `number` can be a capacity or an offset."""
    return isinstance(number, Integral) and 0 <= int(number) <= MAX_CAPACITY


def buffers_of(function: Operation) -> Iterator[SSAValue]:
    """Every tensor and memref of `function`, in order."""
    for op in (function, *ops_of(function)):
        yield from filter(is_buffer, op.results)
        for region in op.regions:
            for block in region.blocks:
                yield from filter(is_buffer, block.args)
