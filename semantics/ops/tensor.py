"""The result shapes and loops of the tensor dialect, and of the memref ops that mirror it."""

from typing import Any

from xdsl.dialects import memref, tensor
from xdsl.ir import Operation

from ...dialects.check.terms import ZERO
from ...dialects.types import shape_of
from ..buffer_effects import OwnsResults
from ..conventions import Gap, Unspecified
from ..loops import Loop, Loops, Size
from ..shapes import ResultShape, Shape, like_operand
from ..symbols import Symbols, groups_of, kept_dimensions
from ..table import add_rule, rule

add_rule(like_operand(0), "tensor.cast tensor.bitcast")
add_rule(like_operand(1), "tensor.insert tensor.insert_slice tensor.scatter")
add_rule(OwnsResults(), "tensor.generate tensor.pad")


@rule(
    ResultShape,
    "tensor.empty tensor.generate memref.alloc memref.alloca",
    checked_as="size",
    allocates=True,
)
def allocate(op: Operation, terms: Symbols) -> Shape:
    """The operands are the dynamic sizes."""
    return terms.sizes_of(op.results[0], op.operands)


@rule(ResultShape, "tensor.splat memref.realloc", checked_as="size", allocates=True)
def allocate_from(op: Operation, terms: Symbols) -> Shape:
    """The dynamic sizes follow the operand that gives the contents."""
    return terms.sizes_of(op.results[0], op.operands[1:])


@rule(ResultShape, "tensor.pad", checked_as="padded size", allocates=True)
def pad(op: tensor.PadOp, terms: Symbols) -> Shape:
    """low + size + high, in every dimension."""
    lows, highs = terms.mixed(op.static_low, op.low), terms.mixed(op.static_high, op.high)
    return [sum(row, ZERO) for row in zip(lows, terms.shape(op.source), highs, strict=True)]


@rule(Loops, "tensor.generate tensor.pad")
def each_position(op: Operation) -> list[Loop]:
    """The body gives an element of the result, from its position."""
    return [Loop([at], 0, Size(op.results[0], at.index)) for at in op.regions[0].block.args]


@rule(ResultShape, "tensor.extract_slice memref.subview")
def read_slice(op: tensor.ExtractSliceOp | memref.SubviewOp, terms: Symbols) -> Shape:
    """The slice's sizes, without the unit ones that the result's type drops."""
    sizes = terms.mixed(op.static_sizes, op.sizes)
    kept = kept_dimensions(op.static_sizes.get_values(), op.result.type.get_shape())
    return [sizes[dimension] for dimension in kept]


@rule(ResultShape, "tensor.expand_shape memref.expand_shape", checked_as="output shape")
def expand_shape(op: tensor.ExpandShapeOp | memref.ExpandShapeOp, terms: Symbols) -> Shape:
    """The sizes that it states."""
    return terms.mixed(op.static_output_shape, op.operands[1:])


@rule(
    ResultShape, "tensor.collapse_shape memref.collapse_shape", checked_as="product of input dims"
)
def collapse_shape(op: tensor.CollapseShapeOp | memref.CollapseShapeOp, terms: Symbols) -> Shape:
    """The product of each group."""
    shape = terms.shape(op.src)
    groups = groups_of(op.reassociation)
    return [terms.product(shape[member] for member in group) for group in groups]


@rule(ResultShape, "tensor.concat", allocates=True)
def concat(op: tensor.ConcatOp, terms: Symbols) -> Shape:
    """The sum along the joined dimension, and the first input's size along the others."""
    columns = enumerate(zip(*map(terms.shape, op.inputs), strict=True))
    return [sum(column, ZERO) if d == op.dim.value.data else column[0] for d, column in columns]


@rule(ResultShape, "tensor.reshape")
def reshape(op: tensor.ReshapeOp, terms: Symbols) -> Shape | None:
    """The elements of the shape operand."""
    shape = shape_of(op.result.type)
    return None if shape is None else [terms.element(op.shape, [d]) for d in range(len(shape))]


def _always(source: object) -> bool:
    return True


def _is_negative(amount: int) -> bool:
    return amount < 0


@rule(Unspecified, "tensor.pad")
def negative_padding(op: Any) -> list[Gap]:
    """We crop the tensor."""
    what = "pads by a negative amount"
    static = (*op.static_low.get_values(), *op.static_high.get_values())
    if any(-(1 << 63) < amount < 0 for amount in static):
        return [Gap(what, (0,), _always)]
    return [Gap(what, (number,), _is_negative) for number in range(1, len(op.operands))]
