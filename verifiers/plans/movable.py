"""Which memrefs can move into an arena without changing what the program does."""

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ...analysis.buffers.record import FunctionStorage, Purpose, TracedBuffer, roots_of
from ...analysis.control_flow import is_followed
from ...dialects.names import name_of
from ...semantics.buffer_effects import Origin
from ...semantics.buffer_rules import element_size
from ...semantics.definedness import allocates_on
from ...semantics.flow import terminators_of
from ...semantics.layouts import has_identity_layout
from ...semantics.memory_ops import Deallocates
from ...semantics.table import rule_of
from .create.needs import Needs
from .names import defining_op


def allocations_of(storage: FunctionStorage) -> list[TracedBuffer]:
    """The results of `memref.alloc`, used or not."""
    owners = (buffer for buffer in storage.buffers if buffer.is_owner and buffer.arena is None)
    return [buffer for buffer in owners if _is_plain_allocation(buffer)]


def _is_plain_allocation(buffer: TracedBuffer) -> bool:
    is_empty = buffer.origin is Origin.UNINITIALIZED
    return is_empty and allocates_on(defining_op(buffer.value), "heap")


def returned_roots(storage: FunctionStorage, terminator: Operation) -> list[list[TracedBuffer]]:
    """For each memref or tensor that `terminator` returns, the buffers that it may lie in."""
    values = (value for value in terminator.operands if value in storage.references)
    return [roots_of(storage.references[value].buffer) for value in values]


def immovable(needs: Needs, *, is_called: bool) -> dict[TracedBuffer, str]:
    """Each allocation that must stay as it is, with the reason.

    `is_called` says that the module calls the function, and so may deallocate its results.
    """
    storage = needs.lives.storage
    allocations = dict.fromkeys(allocations_of(storage))
    reasons = {b: reason for b in allocations if (reason := _obstacle(b.value, storage.function))}

    def keep(buffers: list[TracedBuffer], reason: str) -> None:
        reasons.update({b: reason for b in buffers if b in allocations and b not in reasons})

    keep([buffer for buffer in allocations if buffer.arena_views], "it is an arena already")
    for buffer in storage.buffers:
        if buffer.hold and buffer.hold.purpose is Purpose.ESCAPED:
            keep(roots_of(buffer), "its address escapes")
    keep(needs.external, "it is still needed when it is allocated again")
    for write in storage.self_overlaps:
        keep([write.buffer], f"{name_of(write.op)} has it both as an input and as an output")
    # An arena is deallocated as a whole, so what one op frees must lie all in it, or none.
    groups: list[list[TracedBuffer]] = []
    for free in storage.frees:
        groups.append(roots_of(storage.references[free.value].buffer))
        if (trait := rule_of(free.op, Deallocates)) is None:
            keep(groups[-1], f"{name_of(free.op)} may deallocate it")
        elif not trait.is_certain:
            keep(groups[-1], f"{name_of(free.op)} may deallocate it, and has to be lowered first")
    for last in terminators_of(storage.function):
        results = returned_roots(storage, last)
        groups += results
        owned = [roots for roots in results if any(root in allocations for root in roots)]
        if is_called and len(owned) > 1:
            keep([root for roots in owned for root in roots], "it is one of several results")
    count = -1
    while count < len(reasons):
        count = len(reasons)
        for roots in groups:
            if any(root in reasons or root not in allocations for root in roots):
                keep(roots, "it is deallocated or returned through a value that may be another")
    return reasons


def _obstacle(value: SSAValue, function: Operation) -> str | None:
    if not isa(value.type, MemRefType) or not has_identity_layout(value.type):
        return "memref.view cannot give its layout"
    if element_size(value) is None:
        return "the size of its elements is not known"
    op = defining_op(value).parent_op()
    while op is not None and op is not function:
        if not is_followed(op):
            return f"it is made inside {name_of(op)}, whose body may run several times at once"
        op = op.parent_op()
    return None
