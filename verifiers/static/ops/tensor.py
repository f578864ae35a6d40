"""The tensor dialect."""

from math import prod

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, ShapedType
from xdsl.ir import Attribute, Operation
from xdsl.utils.type import get_element_type_or_self

from ....dialects.mlir import tensor as more
from ....semantics.table import attach
from ..codes import Code
from ..control_flow import RegionArguments, Yields, expect_parent
from ..rule import Violation, counted, static_checks
from ..shapes import (
    expect_indices,
    expect_operands,
    expect_rank,
    expect_shape,
    may_equal,
    shape_of,
    spelled,
)
from ..types import AxesInRange, SameElementType, expect_same_elements
from .shaped import Slice, check_reshape

attach(tensor.ExtractSliceOp, Slice(whole="source", part="result"))
attach(tensor.InsertSliceOp, Slice(whole="dest", part="source"))
attach(more.ParallelInsertSliceOp, Slice(whole="dest", part="source"))
attach(tensor.ConcatOp, AxesInRange("dim", of="result"))
attach(tensor.PadOp, SameElementType("source", "result"))
attach(tensor.PadOp, RegionArguments(lambda op: [IndexType()] * len(shape_of(op.result.type))))
attach(tensor.PadOp, Yields(tensor.YieldOp, lambda op: [get_element_type_or_self(op.result.type)]))
attach(tensor.ReshapeOp, SameElementType("source", "result"))


@static_checks(tensor.YieldOp)
def yield_(op: tensor.YieldOp) -> None:
    parents = tensor.PadOp, more.GenerateOp
    expect_parent(op, lambda parent: isinstance(parent, parents), "a tensor.pad or tensor.generate")


@static_checks(tensor.ExtractOp)
def extract(op: tensor.ExtractOp) -> None:
    expect_indices(op, op.indices, op.tensor.type)


@static_checks(tensor.InsertOp)
def insert(op: tensor.InsertOp) -> None:
    expect_indices(op, op.indices, op.dest.type)


@static_checks(tensor.EmptyOp)
def empty(op: tensor.EmptyOp) -> None:
    expect_operands(op, "size", op.dynamic_sizes, shape_of(op.tensor.type))


@static_checks(tensor.SplatOp)
def splat(op: tensor.SplatOp) -> None:
    expect_operands(op, "size", op.dynamicSizes, shape_of(op.result.type))


@static_checks(tensor.FromElementsOp)
def from_elements(op: tensor.FromElementsOp) -> None:
    if DYNAMIC_INDEX in (shape := shape_of(op.result.type)):
        message = f"the result of '{op.name}' must have a static shape, not {spelled(shape)}"
        raise Violation(Code.SHAPE_MISMATCH, message)
    if len(op.elements) != prod(shape):
        wanted = counted(prod(shape), "element")
        message = f"{op.result.type} has {wanted}, but '{op.name}' gives {len(op.elements)}"
        raise Violation(Code.OPERAND_COUNT, message)


@static_checks(tensor.CollapseShapeOp, tensor.ExpandShapeOp)
def reassociate(op: tensor.CollapseShapeOp | tensor.ExpandShapeOp) -> None:
    check_reshape(op)


@static_checks(tensor.CastOp)
def cast(op: tensor.CastOp) -> None:
    expect_castable_shapes(op, op.source.type, op.dest.type)


def expect_castable_shapes(op: Operation, source: Attribute, target: Attribute) -> None:
    expect_same_elements(op, source, target)
    if isinstance(source, ShapedType) and isinstance(target, ShapedType):
        old, new = source.get_shape(), target.get_shape()
        if len(old) != len(new) or not all(map(may_equal, old, new)):
            message = f"'{op.name}' cannot cast {source} to {target}: the shapes differ"
            raise Violation(Code.INVALID_CAST, message)


@static_checks(tensor.ReshapeOp)
def reshape(op: tensor.ReshapeOp) -> None:
    lengths = shape_of(op.shape.type)
    expect_rank(op, "the shape operand", len(lengths), 1)
    source, result = op.source.type, op.result.type
    if not isinstance(result, ShapedType):  # pyright: ignore[reportUnnecessaryIsInstance]
        return
    old, new = shape_of(source), result.get_shape()
    is_static = isinstance(source, ShapedType) and DYNAMIC_INDEX not in (*old, *new)
    if is_static and prod(old) != prod(new):
        message = f"{source} has {counted(prod(old), 'element')}, but {result} has {prod(new)}"
        raise Violation(Code.SHAPE_MISMATCH, message)
    expect_shape(op, "the shape operand", lengths, [len(new)], exactly=True)


@static_checks(tensor.ConcatOp)
def concat(op: tensor.ConcatOp) -> None:
    check_concatenation(op, op.dim.value.data)


def check_concatenation(op: Operation, axis: int) -> None:
    result = shape_of(op.results[0].type)
    joined, lengths = [DYNAMIC_INDEX] * len(result), list[int]()
    for number, value in enumerate(op.operands):
        shape = shape_of(value.type)
        joined[axis] = DYNAMIC_INDEX
        expect_shape(op, f"input {number}", shape, joined)
        joined = list(map(max, joined, shape))
        lengths.append(shape[axis])
    joined[axis] = DYNAMIC_INDEX if DYNAMIC_INDEX in lengths else sum(lengths)
    expect_shape(op, "the result", result, joined)


@static_checks(tensor.PadOp)
def pad(op: tensor.PadOp) -> None:
    source, result = shape_of(op.source.type), shape_of(op.result.type)
    lows, highs = op.static_low.get_values(), op.static_high.get_values()
    for noun, static, operands in (("low pad", lows, op.low), ("high pad", highs, op.high)):
        if len(static) != len(source):
            message = f"'{op.name}' has the {noun}s {spelled(static)}, but needs {len(source)}"
            raise Violation(Code.INDEX_COUNT, message)
        expect_operands(op, noun, operands, static)
    expect_rank(op, "the result", len(result), len(source))
    rows = zip(result, zip(lows, source, highs, strict=True), strict=True)
    padded = [size if DYNAMIC_INDEX in parts else sum(parts) for size, parts in rows]
    expect_shape(op, "the result", result, padded, exactly=True)
