"""Run-time rules of the plan dialect: a size that only the run knows must fit its capacity."""

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ...analysis.buffers.trace import is_function
from ...dialects.check import any_of, product
from ...dialects.plan import AssignOp, ExternalOp, LimitOp, ReleaseOp, SlotOp
from ...semantics.buffer_rules import element_size
from ...semantics.layouts import has_identity_layout
from ..runtime.interface import Requirements, needs_no_checks, runtime_checks
from .plan import ops_of
from .sizes import is_allocated, static_size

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
            return _fits(op.value, slot.capacity.value.data, "value does not fit its slot", require)
    require.cannot_check("a slot that does not exist")


@runtime_checks(LimitOp)
def limit(op: LimitOp, require: Requirements) -> None:
    """bytes of the value <= capacity."""
    _fits(op.value, op.capacity.value.data, "value does not fit its planned capacity", require)


def _fits(value: SSAValue, capacity: int, reason: str, require: Requirements) -> None:
    type = value.type
    if not isa(type, TensorType | MemRefType):
        return require.cannot_check("the size of an unranked value")
    if (width := element_size(value)) is None:
        return require.cannot_check("elements of unknown size")
    shape = require.shape(value)
    needed = product(shape) * width
    fits = needed <= capacity
    if isa(type, MemRefType) and not has_identity_layout(type) and is_allocated(value):
        if (layout := require.layout(value)) is None:
            return require.cannot_check("a layout that is not strided")
        # With a layout, the storage reaches as far as the last element.
        last, strides = layout
        for size, stride in zip(shape, strides, strict=True):
            last += (size - 1) * stride
        needed = (last + 1) * width
        fits = any_of([needed <= capacity, *(size.equals(0) for size in shape)])
    detail = "{bytes} bytes, but the plan has room for {capacity}"
    require.that(fits, reason, detail, kind="bounds", bytes=needed, capacity=capacity)
