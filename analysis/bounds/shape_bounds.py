"""Value-bounds rules for the ops that read a size, or move integers in and out of tensors."""

from xdsl.dialects import memref, tensor
from xdsl.ir import Operation

from ...dialects.types import element_type_of, width_of
from ...semantics.table import rule
from .interface import Bounds, ValueBounds


@rule(ValueBounds, "tensor.dim", "memref.dim")
def dim(op: tensor.DimOp | memref.DimOp, facts: Bounds) -> None:
    """The size in that dimension, which is never negative."""
    shape, dimension = facts.known_shape(op.source), facts.value(op.index).constant
    if shape is not None and dimension is not None and 0 <= dimension < len(shape):
        facts.define(op.result, shape[dimension])
    else:
        facts.assume(facts.value(op.result) >= 0)


@rule(ValueBounds, "tensor.rank", "memref.rank")
def rank(op: Operation, facts: Bounds) -> None:
    """The source's rank."""
    facts.define(op.results[0], facts.rank(op.operands[0]))


@rule(ValueBounds, "memref.extract_strided_metadata")
def strided_metadata(op: memref.ExtractStridedMetaDataOp, facts: Bounds) -> None:
    """Its sizes are the source's."""
    for result, size in zip(op.sizes, facts.shape(op.source), strict=True):
        facts.define(result, size)


@rule(ValueBounds, "tensor.from_elements")
def from_elements(op: tensor.FromElementsOp, facts: Bounds) -> None:
    """The elements of an integer tensor of rank 0 or 1 are the operands."""
    if width_of(element_type_of(op.result.type)) and len(op.result.type.get_shape()) <= 1:
        facts.define_elements(op.result, facts.values(op.elements))


@rule(ValueBounds, "tensor.extract")
def extract(op: tensor.ExtractOp, facts: Bounds) -> None:
    """An integer element is the same wherever it is read."""
    if width_of(op.result.type):
        facts.define_read(op.result, op.tensor, facts.values(op.indices))
