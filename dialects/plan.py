"""The `plan` dialect: which slot holds each tensor or memref value of a function.

    plan.slot "a" capacity 64
    %0 = linalg.fill ins(%zero : f32) outs(%empty : tensor<16xf32>) -> tensor<16xf32>
    plan.assign %0 to "a" : tensor<16xf32>
    ...
    plan.release %0 : tensor<16xf32>

The ops have no results and compute nothing. They are ops, not attributes, because block arguments
have no attributes and several custom formats drop them. A slot is named by a string, so that a
plan that names a missing slot still parses and gets a report. This syntax is a stored format.
"""

from xdsl.dialects.builtin import (
    I64,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    UnrankedTensorType,
    i64,
)
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import AnyOf, IRDLOperation, irdl_op_definition, operand_def, opt_attr_def, prop_def
from xdsl.utils.exceptions import VerifyException

__all__ = ["AssignOp", "ExternalOp", "LimitOp", "Plan", "ReleaseOp", "SlotOp"]

_BUFFER = AnyOf.get(TensorType, MemRefType, UnrankedTensorType, UnrankedMemRefType)


def _verify_capacity(capacity: IntegerAttr[I64]) -> None:
    if capacity.value.data < 0:
        raise VerifyException(f"a capacity cannot be negative, but is {capacity.value.data}")


@irdl_op_definition
class SlotOp(IRDLOperation):
    """Declares a slot of `capacity` bytes, private to one call of the function around it."""

    name = "plan.slot"

    slot = prop_def(StringAttr)
    capacity = prop_def(IntegerAttr[I64])

    assembly_format = "$slot `capacity` $capacity attr-dict"

    def __init__(self, slot: str, capacity: int) -> None:
        super().__init__(
            properties={"slot": StringAttr(slot), "capacity": IntegerAttr(capacity, i64)}
        )

    def verify_(self) -> None:
        _verify_capacity(self.capacity)


@irdl_op_definition
class AssignOp(IRDLOperation):
    """`value` is stored at the start of `slot`. A dynamic size is checked here at run time.

    With `packed`, elements below 8 bits share bytes.
    """

    name = "plan.assign"

    value = operand_def(_BUFFER)
    slot = prop_def(StringAttr)
    packed = opt_attr_def(UnitAttr)

    assembly_format = "$value `to` $slot attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, slot: str) -> None:
        super().__init__(operands=[value], properties={"slot": StringAttr(slot)})


@irdl_op_definition
class ReleaseOp(IRDLOperation):
    """From here on, nothing may touch the storage of `value`. A plan needs no releases."""

    name = "plan.release"

    value = operand_def(_BUFFER)

    assembly_format = "$value attr-dict `:` type($value)"

    def __init__(self, value: SSAValue) -> None:
        super().__init__(operands=[value])


@irdl_op_definition
class ExternalOp(IRDLOperation):
    """`value` gets fresh storage from outside the plan, such as the heap, and needs no slot."""

    name = "plan.external"

    value = operand_def(_BUFFER)

    assembly_format = "$value attr-dict `:` type($value)"

    def __init__(self, value: SSAValue) -> None:
        super().__init__(operands=[value])


@irdl_op_definition
class LimitOp(IRDLOperation):
    """Checks at run time that `value` takes at most `capacity` bytes.

    It serves values that have no `plan.assign`: arena views, and plans kept outside the IR. A
    `memref.reinterpret_cast` must lie within that many bytes from its source's base pointer.
    """

    name = "plan.limit"

    value = operand_def(_BUFFER)
    capacity = prop_def(IntegerAttr[I64])
    packed = opt_attr_def(UnitAttr)

    assembly_format = "$value `to` $capacity attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, capacity: int) -> None:
        super().__init__(operands=[value], properties={"capacity": IntegerAttr(capacity, i64)})

    def verify_(self) -> None:
        _verify_capacity(self.capacity)


Plan = Dialect("plan", [SlotOp, AssignOp, ReleaseOp, ExternalOp, LimitOp])
