"""The bufferization dialect."""

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import ShapedType, TensorType, UnrankedTensorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ....dialects.mlir.shapes import ranked_shape
from ....dialects.types import shape_of
from ..codes import Code
from ..rule import Violation, listed, static_checks
from ..shapes import expect_operands, expect_shape
from ..types import expect_same_elements


@static_checks("bufferization.alloc_tensor")
def alloc_tensor(op: bufferization.AllocTensorOp) -> None:
    """An operand for each dynamic size, unless the sizes are those of `copy`."""
    expect_operands(op, "size", op.dynamic_sizes, () if op.copy else ranked_shape(op.tensor))


@static_checks("bufferization.to_tensor bufferization.to_buffer")
def convert(op: Operation) -> None:
    """The tensor and the buffer have one shape and element type."""
    source, result = op.operands[0].type, op.results[0].type
    expect_same_elements(op, source, result)
    expect_shape(op, "the result", shape_of(result) or (), shape_of(source) or (), exactly=True)


@static_checks("bufferization.materialize_in_destination")
def materialize(op: bufferization.MaterializeInDestinationOp) -> None:
    """A tensor destination is returned, and a memref destination is `writable`."""
    source, target = op.operand_types
    expect_same_elements(op, source, target)
    if isinstance(source, ShapedType) and isinstance(target, ShapedType):
        expect_shape(op, "the destination", target.get_shape(), source.get_shape())
    elif isinstance(source, ShapedType) or isinstance(target, ShapedType):
        raise Violation(Code.RANK_MISMATCH, f"only one of {source} and {target} has a rank")
    into_tensor = isa(target, TensorType | UnrankedTensorType)
    if tuple(op.result_types) != (expected := (target,) if into_tensor else ()):
        message = f"'{op.name}' must return {listed(expected)}, not {listed(op.result_types)}"
        raise Violation(Code.TYPE_MISMATCH, message)
    if (op.writable is None) != into_tensor or (into_tensor and op.restrict is not None):
        message = (
            "a memref destination needs 'writable'; a tensor takes neither that nor 'restrict'"
        )
        raise Violation(Code.INVALID_ATTRIBUTE, message)
