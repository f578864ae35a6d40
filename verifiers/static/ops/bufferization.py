"""The bufferization dialect."""

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import ShapedType, TensorType, UnrankedTensorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ..codes import Code
from ..rule import Violation, listed, static_checks
from ..shapes import expect_operands, expect_shape, shape_of
from ..types import expect_same_elements


@static_checks(bufferization.AllocTensorOp)
def alloc_tensor(op: bufferization.AllocTensorOp) -> None:
    expect_operands(op, "size", op.dynamic_sizes, () if op.copy else shape_of(op.tensor.type))


@static_checks(bufferization.ToTensorOp, bufferization.ToBufferOp)
def convert(op: Operation) -> None:
    source, result = op.operands[0].type, op.results[0].type
    expect_same_elements(op, source, result)
    expect_shape(op, "the result", shape_of(result), shape_of(source), exactly=True)


@static_checks(bufferization.MaterializeInDestinationOp)
def materialize(op: bufferization.MaterializeInDestinationOp) -> None:
    source, target = op.operand_types
    expect_same_elements(op, source, target)
    if isinstance(source, ShapedType) and isinstance(target, ShapedType):
        expect_shape(op, "the destination", target.get_shape(), source.get_shape())
    into_tensor = isa(target, TensorType | UnrankedTensorType)
    if tuple(op.result_types) != (expected := (target,) * into_tensor):
        message = f"'{op.name}' must return {listed(expected)}, not {listed(op.result_types)}"
        raise Violation(Code.TYPE_MISMATCH, message)
    if (op.writable is None) != into_tensor or (into_tensor and op.restrict is not None):
        message = (
            "a memref destination needs 'writable'; a tensor takes neither that nor 'restrict'"
        )
        raise Violation(Code.INVALID_ATTRIBUTE, message)
