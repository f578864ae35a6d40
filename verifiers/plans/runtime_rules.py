"""Run-time rules of the plan dialect: a size that only the run knows must fit its capacity."""

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ...analysis.buffers.extents import static_size
from ...analysis.buffers.trace import is_function
from ...dialects.check import Term, all_of, any_of, product
from ...dialects.check.terms import apply, term
from ...dialects.plan import AssignOp, ExternalOp, LimitOp, ReleaseOp, SlotOp
from ...semantics.buffer_rules import element_bits
from ...semantics.layouts import has_identity_layout
from ...semantics.views import ViewKind, made_as
from ..runtime.interface import Requirements, needs_no_checks, runtime_checks
from .plan import ops_of
from .sizes import is_allocated

needs_no_checks(SlotOp, ReleaseOp, ExternalOp)


@runtime_checks(AssignOp)
def assign(op: AssignOp, require: Requirements) -> None:
    """bytes of the value <= capacity of the slot. Static sizes are left to the validator."""
    if static_size(op.value) is not None:
        return
    function: Operation = op
    while not is_function(function) and (parent := function.parent_op()):
        function = parent
    for slot in ops_of(function):
        if isinstance(slot, SlotOp) and slot.slot == op.slot:
            return _fits(op, slot.capacity.value.data, "value does not fit its slot", require)
    require.cannot_check("a slot that does not exist")


@runtime_checks(LimitOp)
def limit(op: LimitOp, require: Requirements) -> None:
    """bytes of the value <= capacity."""
    _fits(op, op.capacity.value.data, "value does not fit its planned capacity", require)


def _fits(op: AssignOp | LimitOp, capacity: int, reason: str, require: Requirements) -> None:
    value, type = op.value, op.value.type
    if not isa(type, TensorType | MemRefType):
        return require.cannot_check("the size of an unranked value")
    if (bits := element_bits(value, packed=op.packed is not None)) is None:
        return require.cannot_check("elements of unknown size")

    def bytes_of(elements: Term) -> Term:
        return (elements * bits).ceil_div(8) if bits % 8 else elements * (bits // 8)

    shape = require.shape(value)
    needed = bytes_of(product(shape))
    fits = needed <= capacity
    is_cast = made_as(value) is ViewKind.STRIDED
    if isa(type, MemRefType) and not has_identity_layout(type) and (is_cast or is_allocated(value)):
        if (layout := require.layout(value)) is None:
            return require.cannot_check("a layout that is not strided")
        offset, strides = layout
        # With a layout, the storage reaches from the lowest element to the highest.
        steps = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        lowest = sum((apply("min", step, term(0)) for step in steps), offset)
        highest = sum((apply("max", step, term(0)) for step in steps), offset)
        needed = bytes_of(highest + 1)
        is_inside = all_of([lowest >= 0, needed <= capacity])
        fits = any_of([is_inside, *(size.equals(0) for size in shape)])
    detail = "{bytes} bytes, but the plan has room for {capacity}"
    require.that(fits, reason, detail, kind="bounds", bytes=needed, capacity=capacity)
