"""The tensor dialect."""

from math import prod

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, ShapedType
from xdsl.ir import Attribute, Operation
from xdsl.utils.type import get_element_type_or_self

from ....dialects.mlir.shapes import ranked_shape
from ....semantics.shapes import static_shape
from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import RegionArguments, Yields, expect_parent
from ..rule import Violation, counted, static_checks
from ..shapes import (
    expect_indices,
    expect_operands,
    expect_rank,
    expect_shape,
    may_equal,
    spelled,
)
from ..types import AxesInRange, SameElementType, expect_same_elements
from .shaped import Slice, check_reshape

add_rule(Slice(whole="source", part="result"), "tensor.extract_slice")
add_rule(Slice(whole="dest", part="source"), "tensor.insert_slice")
add_rule(Slice(whole="dest", part="source"), "tensor.parallel_insert_slice")
add_rule(AxesInRange("dim", of="result"), "tensor.concat")
add_rule(SameElementType("source", "result"), "tensor.pad")
add_rule(RegionArguments(lambda op: [IndexType()] * len(ranked_shape(op.result))), "tensor.pad")
add_rule(
    Yields(tensor.YieldOp, lambda op: [get_element_type_or_self(op.result.type)]), "tensor.pad"
)
add_rule(SameElementType("source", "result"), "tensor.reshape")


@static_checks("tensor.yield")
def yield_(op: tensor.YieldOp) -> None:
    """It stands in an op that takes an element from it."""
    parents = "tensor.pad", "tensor.generate"
    expect_parent(op, lambda parent: parent.name in parents, "a tensor.pad or tensor.generate")


@static_checks("tensor.extract")
def extract(op: tensor.ExtractOp) -> None:
    """An index for each dimension."""
    expect_indices(op, op.indices, op.tensor.type)


@static_checks("tensor.insert")
def insert(op: tensor.InsertOp) -> None:
    """An index for each dimension."""
    expect_indices(op, op.indices, op.dest.type)


@static_checks("tensor.empty")
def empty(op: tensor.EmptyOp) -> None:
    """An operand for each dynamic size."""
    expect_operands(op, "size", op.dynamic_sizes, ranked_shape(op.tensor))


@static_checks("tensor.splat")
def splat(op: tensor.SplatOp) -> None:
    """An operand for each dynamic size."""
    expect_operands(op, "size", op.dynamicSizes, ranked_shape(op.result))


@static_checks("tensor.from_elements")
def from_elements(op: tensor.FromElementsOp) -> None:
    """An operand for each element."""
    if DYNAMIC_INDEX in (shape := ranked_shape(op.result)):
        message = f"the result of '{op.name}' must have a static shape, not {spelled(shape)}"
        raise Violation(Code.SHAPE_MISMATCH, message)
    if len(op.elements) != prod(shape):
        wanted = counted(prod(shape), "element")
        message = f"{op.result.type} has {wanted}, but '{op.name}' gives {len(op.elements)}"
        raise Violation(Code.OPERAND_COUNT, message)


@static_checks("tensor.collapse_shape tensor.expand_shape")
def reassociate(op: tensor.CollapseShapeOp | tensor.ExpandShapeOp) -> None:
    """The groups and the sizes agree."""
    check_reshape(op)


@static_checks("tensor.cast")
def cast(op: tensor.CastOp) -> None:
    """The shapes can agree at run time."""
    expect_castable_shapes(op, op.source.type, op.dest.type)


def expect_castable_shapes(op: Operation, source: Attribute, target: Attribute) -> None:
    """The element types are equal, and the shapes can be."""
    expect_same_elements(op, source, target)
    if isinstance(source, ShapedType) and isinstance(target, ShapedType):
        old, new = source.get_shape(), target.get_shape()
        if len(old) != len(new) or not all(map(may_equal, old, new)):
            message = f"'{op.name}' cannot cast {source} to {target}: the shapes differ"
            raise Violation(Code.INVALID_CAST, message)


@static_checks("tensor.reshape")
def reshape(op: tensor.ReshapeOp) -> None:
    """The number of elements stays, and the shape operand has the result's rank."""
    lengths = ranked_shape(op.shape)
    expect_rank(op, "the shape operand", len(lengths), 1)
    source, result = op.source.type, op.result.type
    if not isinstance(result, ShapedType):  # pyright: ignore[reportUnnecessaryIsInstance]
        return
    old, new = ranked_shape(op.source), result.get_shape()
    is_static = isinstance(source, ShapedType) and DYNAMIC_INDEX not in (*old, *new)
    if is_static and prod(old) != prod(new):
        message = f"{source} has {counted(prod(old), 'element')}, but {result} has {prod(new)}"
        raise Violation(Code.SHAPE_MISMATCH, message)
    expect_shape(op, "the shape operand", lengths, [len(new)], exactly=True)


@static_checks("tensor.concat")
def concat(op: tensor.ConcatOp) -> None:
    """The inputs join along `dim`."""
    check_concatenation(op, op.dim.value.data)


def check_concatenation(op: Operation, axis: int) -> None:
    """Sizes add up along `axis`, and agree in every other dimension."""
    result = ranked_shape(op.results[0])
    joined, lengths = [DYNAMIC_INDEX] * len(result), list[int]()
    for number, value in enumerate(op.operands):
        shape = ranked_shape(value)
        joined[axis] = DYNAMIC_INDEX
        expect_shape(op, f"input {number}", shape, joined)
        joined = list(map(max, joined, shape))
        lengths.append(shape[axis])
    joined[axis] = DYNAMIC_INDEX if DYNAMIC_INDEX in lengths else sum(lengths)
    expect_shape(op, "the result", result, joined)


@static_checks("tensor.pad")
def pad(op: tensor.PadOp) -> None:
    """Each size of the result is low + size + high."""
    source, result = ranked_shape(op.source), ranked_shape(op.result)
    lows, highs = op.static_low.get_values(), op.static_high.get_values()
    for noun, static, operands in (("low pad", lows, op.low), ("high pad", highs, op.high)):
        if len(static) != len(source):
            message = f"'{op.name}' has the {noun}s {spelled(static)}, but needs {len(source)}"
            raise Violation(Code.INDEX_COUNT, message)
        expect_operands(op, noun, operands, static)
    expect_rank(op, "the result", len(result), len(source))
    rows = zip(result, static_shape(op), strict=True)
    padded = [size if known == DYNAMIC_INDEX else known for size, known in rows]
    expect_shape(op, "the result", result, padded, exactly=True)
