"""Rewrites each `memref.alloc` into a `memref.view` of one allocation per memory space."""

from collections.abc import Iterator

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, NoneAttr, i8, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ....analysis.buffers.extents import static_size
from ....analysis.buffers.record import TracedBuffer, roots_of
from ....diagnostics import Note
from ....semantics.buffer_effects import is_memref
from ....semantics.flow import terminators_of
from ..movable import returned_roots
from ..names import defining_op, value_name
from ..plan import MAX_CAPACITY, StatedPlan, erase_plan, insert_limit
from .offsets import FunctionProblem, OffsetProblem, Offsets


def require_bufferized(problem: OffsetProblem) -> None:
    """Raise ValueError if a tensor needs storage: only memrefs can be views of an arena."""
    for function in problem.functions:
        for owner in function.sizes:
            if not is_memref(owner.value):
                raise ValueError(
                    f"{value_name(owner.value)} is a tensor, and an arena holds memrefs: bufferize "
                    "the program first, as mlir-opt --one-shot-bufferize does"
                )


def write_arenas(problem: OffsetProblem, offsets: Offsets) -> list[Note]:
    """Move the allocations to these offsets, and return a note on each that stays as it is.

    A note also names results that come to share an arena, since that changes who frees what.
    Each dynamic size gets a `plan.limit`. An arena is deallocated when its function returns, unless
    a result lies in it. Any plan of slots is erased, and `problem` is of no further use.
    """
    require_bufferized(problem)
    plans = problem.resolve(offsets)
    notes: list[Note] = []
    for function in problem.functions:
        plan = plans[function.function]
        for owner, reason in function.immovable.items():
            name = value_name(owner.value)
            if owner.value in plan.offsets:
                raise ValueError(f"{name} cannot move into an arena: {reason}")
            notes.append(Note.at(defining_op(owner.value), f"{name} is not in the arena: {reason}"))
        for owner in function.sizes:
            if owner.value not in plan.offsets:
                raise ValueError(f"{value_name(owner.value)} has no offset")
            if plan.offsets[owner.value] + plan.rooms[owner.value] > MAX_CAPACITY:
                raise ValueError(f"no arena is large enough for {value_name(owner.value)}")
    for function in problem.functions:
        notes += _shared_results(function)
        _rewrite(problem, function, plans[function.function])
    return notes


def _shared_results(function: FunctionProblem) -> Iterator[Note]:
    """A caller that went on freeing each of these results would free the arena twice."""
    storage = function.needs.lives.storage
    for last in terminators_of(function.function):
        for owners in function.by_space().values():
            names = [
                value_name(value)
                for value in filter(is_memref, last.operands)
                if value in storage.references
                and any(root in owners for root in roots_of(storage.references[value].buffer))
            ]
            if len(names) > 1:
                yield Note.at(
                    last,
                    f"the results {', '.join(names)} now lie in one allocation: the caller must "
                    "free only one of them, once it is done with all",
                )


def _rewrite(problem: OffsetProblem, function: FunctionProblem, plan: StatedPlan) -> None:
    storage = function.needs.lives.storage
    erase_plan(function.function)
    for free in storage.frees:
        if any(root in function.sizes for root in roots_of(storage.references[free.value].buffer)):
            Rewriter.erase_op(free.op)
    returned = {
        last: {root for roots in returned_roots(storage, last) for root in roots}
        for last in terminators_of(function.function)
        if last.has_trait(IsTerminator)
    }
    for space, owners in function.by_space().items():
        arena = _allocate(problem, function.function, plan, space, list(owners))
        for last, roots in returned.items():
            if roots.isdisjoint(owners):
                Rewriter.insert_op(memref.DeallocOp.get(arena), InsertPoint.before(last))
        for owner in owners:
            _make_view(owner.value, arena, plan, packed=problem.packed)


def _allocate(
    problem: OffsetProblem,
    function: Operation,
    plan: StatedPlan,
    space: Attribute,
    owners: list[TracedBuffer],
) -> SSAValue:
    values = [owner.value for owner in owners]
    size = max(plan.offsets[value] + _room(value, plan, problem.packed) for value in values)
    needed = max(max(problem.alignment_of(value), plan.alignments[value]) for value in values)
    alignment = IntegerAttr(needed, i64)
    op = memref.AllocOp([], [], MemRefType(i8, [size], NoneAttr(), space), alignment)
    op.location = function.location
    op.memref.name_hint = "arena"
    Rewriter.insert_op(op, InsertPoint.at_start(function.regions[0].blocks[0]))
    return op.memref


def _room(value: SSAValue, plan: StatedPlan, packed: bool) -> int:
    size = static_size(value, packed=packed)
    return plan.rooms[value] if size is None else size


def _make_view(value: SSAValue, arena: SSAValue, plan: StatedPlan, *, packed: bool) -> None:
    allocation = defining_op(value)
    assert isinstance(allocation, memref.AllocOp)
    offset = arith.ConstantOp(IntegerAttr(plan.offsets[value], IndexType()))
    offset.result.name_hint = "offset"
    view = memref.ViewOp.build(
        operands=[arena, offset, allocation.dynamic_sizes], result_types=[value.type]
    )
    offset.location = view.location = allocation.location
    view.result.name_hint = value.name_hint
    is_dynamic = static_size(value, packed=packed) is None
    Rewriter.replace_op(allocation, [offset, view])
    if is_dynamic:
        insert_limit(view.result, plan.rooms[value], packed=packed)
