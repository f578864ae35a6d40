"""Constants, and the ops that move elements."""

from functools import partial

from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i64
from xdsl.ir import Operation, SSAValue

from ...dialects.check import Term, counter, for_all
from ...semantics import CannotExpand
from ...verifiers import Requirements
from ..toolkit.attributes import integer, integers
from ..toolkit.building import build_value
from ..toolkit.constants import constant_rule, constant_tensor
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import (
    broadcast,
    concatenated,
    flipped,
    padded,
    reshaped,
    sliced,
    transposed,
)
from ..toolkit.scalars import INDEX, Scalar, clamp, select
from ..toolkit.shapes import (
    Sizes,
    axis_in,
    best_known,
    concatenation,
    like_first,
    same_count,
    same_sizes,
    transposition,
)
from ..toolkit.tensors import Tensor, generic, loops, position
from .common import error_if, one_element, operator, scalar_operand
from .shape_values import entries, entry_values

_INFERRED = -1
"""In MLIR, an entry of a shape that the other sizes imply."""

operator("const", "-> _", partial(constant_rule, attribute="values"), "values")(
    partial(constant_tensor, attribute="values")
)


@operator("identity", "T -> T", like_first)
def identity(op: Operation, values: Tensor) -> Tensor:
    return values


@operator("concat", "T* -> T", partial(concatenation, attribute="axis"), "axis")
def concat(op: Operation, *parts: Tensor) -> Tensor:
    return concatenated(parts, integer(op, "axis"), result_sizes(op))


@operator("transpose", "T -> T", partial(transposition, attribute="perms"), "perms")
def transpose(op: Operation, values: Tensor) -> Tensor:
    return transposed(values, integers(op, "perms"))


def _reverse_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = like_first(op, require)
    axis_in(op, "axis", len(sizes))
    return sizes


@operator("reverse", "T -> T", _reverse_shape, "axis")
def reverse(op: Operation, values: Tensor) -> Tensor:
    return flipped(values, [integer(op, "axis")])


def _at_least(require: Requirements, found: Sizes, least: int, what: str) -> None:
    for number, entry in enumerate(found):
        reason, detail = f"{what} must be at least {least}", "entry {number} is {entry}"
        require.that(entry >= least, reason, detail, number=number, entry=entry)


def _stated_entries(op: Operation, require: Requirements, count: int) -> list[Term]:
    found = entries(op, require, 1, count)
    if any(entry.constant == _INFERRED for entry in found):
        raise CannotExpand("an entry of -1 does not say how large the result is")
    return found


def _pad_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = like_first(op, require)
    one_element(require, op.operands[2], "the padding value")
    pads = _stated_entries(op, require, 2 * len(sizes))
    _at_least(require, pads, 0, "padding")
    return [low + size + high for low, size, high in zip(pads[::2], sizes, pads[1::2], strict=True)]


@operator("pad", "T shape T1 -> T", _pad_shape)
def pad(op: Operation, values: Tensor, _: SSAValue, filler: Tensor) -> Tensor:
    sizes, pads = result_sizes(op), entry_values(op, 1)
    if _INFERRED in pads:
        raise CannotExpand("an entry of -1 does not say where the padding goes")
    return padded(values, scalar_operand(op, 2, filler), pads[::2], pads[1::2]).sized(sizes)


def _reshape_shape(op: Operation, require: Requirements) -> Sizes:
    before, sizes = like_first(op, require), entries(op, require, 1)
    inferred = [axis for axis, size in enumerate(sizes) if size.constant == _INFERRED]
    error_if(require, len(inferred) > 1, "only one size may be -1")
    if len(inferred) == 1:
        others = [size for axis, size in enumerate(sizes) if axis not in inferred]
        sizes[inferred[0]] = require.product(before) // require.product(others)
    _at_least(require, sizes, 1, "a size")
    same_count(require, before, sizes)
    return sizes


@operator("reshape", "T shape -> T", _reshape_shape)
def reshape(op: Operation, values: Tensor, _: SSAValue) -> Tensor:
    return reshaped(values, result_sizes(op))


def _slice_shape(op: Operation, require: Requirements) -> Sizes:
    whole = like_first(op, require)
    starts, sizes = (entries(op, require, number, len(whole)) for number in (1, 2))
    if any(start.constant == _INFERRED for start in starts):
        raise CannotExpand("a start of -1 does not say where the slice is")
    for axis, start in enumerate(starts):
        if sizes[axis].constant == _INFERRED:
            sizes[axis] = whole[axis] - start
        require.that(
            (start >= 0) & (sizes[axis] >= 1) & (start + sizes[axis] <= whole[axis]),
            "the slice is empty or leaves the input",
            "start {start} and size {size} in dimension {dimension} of size {whole}",
            start=start,
            size=sizes[axis],
            dimension=axis,
            whole=whole[axis],
        )
    return sizes


@operator("slice", "T shape shape -> T", _slice_shape)
def slice_(op: Operation, values: Tensor, *_: SSAValue) -> Tensor:
    starts = entry_values(op, 1)
    if _INFERRED in starts:
        raise CannotExpand("a start of -1 does not say where the slice is")
    return sliced(values, starts, result_sizes(op))


def _tile_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = like_first(op, require)
    multiples = _stated_entries(op, require, len(sizes))
    _at_least(require, multiples, 1, "a multiple")
    return [size * multiple for size, multiple in zip(sizes, multiples, strict=True)]


@operator("tile", "T shape -> T", _tile_shape)
def tile(op: Operation, values: Tensor, _: SSAValue) -> Tensor:
    """Each dimension gets one before it along which it repeats, and then joins with that."""
    multiples = entry_values(op, 1)
    if _INFERRED in multiples:
        raise CannotExpand("an entry of -1 does not say how large the result is")
    pairs = [size for pair in zip(multiples, values.sizes, strict=True) for size in pair]
    return reshaped(broadcast(values, range(1, len(pairs), 2), pairs), result_sizes(op))


def _indexed_sizes(op: Operation, require: Requirements) -> Sizes:
    """The sizes of the rows that operand 1 picks from operand 0. Each must exist."""
    (batch, rows, channels), picks = map(require.shape, op.operands[:2])
    require.same_size(picks[0], batch, "the values and the indices have different batches", 0)
    index = require.element(op.operands[1], [counter(0), counter(1)])
    require.that(
        require.has_failed() | for_all(picks, index.is_index_of(rows)),
        "an index is out of bounds",
        "index {index} of {rows} rows, at [{batch}, {place}]",
        kind="bounds",
        index=index,
        rows=rows,
        batch=counter(0),
        place=counter(1),
    )
    return [*best_known([batch], picks[:1]), picks[1], channels]


@operator("gather", "T3 I2 -> T3", _indexed_sizes)
def gather(op: Operation, values: Tensor, indices: Tensor) -> Tensor:
    def picked(row: Scalar) -> Scalar:
        # The op's rule has checked the index. The clamp spares the access a check of its own.
        inside = clamp(row.to(INDEX), 0, values.sizes[1] - 1)
        return values.at(position(0), inside, position(2))

    return generic(3, [(indices, loops(2))], result_sizes(op), loops(3), picked)[0]


def _scatter_shape(op: Operation, require: Requirements) -> Sizes:
    updates = require.shape(op.operands[2])
    same_sizes(op, require, "operand 2", updates, _indexed_sizes(op, require))
    return like_first(op, require)


@operator("scatter", "T3 I2 T3 -> T3", _scatter_shape)
def scatter(op: Operation, values: Tensor, indices: Tensor, updates: Tensor) -> SSAValue:
    """No row may be written twice, which `tensor.scatter` checks."""

    def coordinate(row: Scalar) -> Scalar:
        return select(position(2).equals(0), position(0), row.to(INDEX))

    sizes = [*indices.sizes, 2]
    [coordinates] = generic(3, [(indices, loops(2))], sizes, loops(3), coordinate)
    updates = updates.sized([*indices.sizes, values.sizes[2]])
    return build_value(
        "tensor.scatter",
        [updates.value, values.value, coordinates.value],
        values.value.type,
        scatter_dims=DenseArrayBase.from_list(i64, [0, 1]),
        unique=UnitAttr(),
    )
