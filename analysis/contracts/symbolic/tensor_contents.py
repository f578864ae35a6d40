"""The `TensorContents` interface: the integers in an op's result, from those of its operands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xdsl.dialects import arith, tensor
from xdsl.ir import Operation
from xdsl.traits import OpTrait

from ....dialects.check.terms import ONE, ZERO
from ....dialects.types import is_tensor, shape_of
from ....semantics.table import rule
from ....semantics.views import kept_by
from ..formulas import signed_width
from . import elements
from .elements import Elements

if TYPE_CHECKING:
    from .contents import Contents


@dataclass(frozen=True)
class TensorContents(OpTrait):
    """`rule(op, facts)` gives the elements of a ranked result, or None if it cannot tell.

    A view and an elementwise op need no such rule.
    """

    rule: "Callable[[Any, Contents], Elements | None]"


def _width(op: Operation) -> int:
    return signed_width(op.results[0].type) or 0


@rule(TensorContents, "arith.constant")
def constant(op: arith.ConstantOp, facts: "Contents") -> Elements | None:
    """Those of its attribute."""
    return elements.of_constant(op.value, op.result.type, facts)


@rule(TensorContents, "tensor.from_elements")
def from_elements(op: Operation, facts: "Contents") -> Elements:
    """Its operands, in row-major order."""
    return elements.listed(facts.values(op.operands), shape_of(op.results[0].type) or (), facts)


@rule(TensorContents, "tensor.splat")
def splat(op: Operation, facts: "Contents") -> Elements | None:
    """Its scalar, everywhere."""
    return facts.elements_of(op.operands[0])


@rule(TensorContents, "bufferization.alloc_tensor")
def alloc_tensor(op: Operation, facts: "Contents") -> Elements | None:
    """Those of the tensor that it copies, if it has one."""
    copied = next((operand for operand in op.operands if is_tensor(operand.type)), None)
    return None if copied is None else facts.elements_of(copied)


@rule(TensorContents, "tensor.insert")
def insert(op: tensor.InsertOp, facts: "Contents") -> Elements | None:
    """The destination's, with one of them replaced."""
    scalar, position = facts.value(op.scalar), facts.values(op.indices)
    return elements.with_element(facts.elements_of(op.dest), position, scalar, _width(op), facts)


@rule(TensorContents, "tensor.insert_slice")
def insert_slice(op: tensor.InsertSliceOp, facts: "Contents") -> Elements | None:
    """The destination's, with a block replaced. A strided slice is not followed."""
    offsets, sizes, strides = elements.slice_of(op, facts)
    if any(stride != ONE for stride in strides):
        return None
    part, kept = facts.elements_of(op.source), kept_by(op, op.source)
    if part is not None:
        part = part.through(lambda position: [position[d] for d in kept])
    return elements.with_block(facts.elements_of(op.dest), part, offsets, sizes, _width(op), facts)


@rule(TensorContents, "tensor.concat")
def concat(op: tensor.ConcatOp, facts: "Contents") -> Elements | None:
    """Each input is a block that starts where the one before has ended."""
    axis, (first, *others) = op.dim.value.data, op.inputs
    contents, start = facts.elements_of(first), facts.dim(first, axis)
    for part in others:
        sizes = facts.shape(part)
        starts = [start if d == axis else ZERO for d in range(len(sizes))]
        new = facts.elements_of(part)
        contents = elements.with_block(contents, new, starts, sizes, _width(op), facts)
        start += sizes[axis]
    return contents
