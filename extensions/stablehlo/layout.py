"""Constants, and the ops that move elements to places that sizes and attributes give.

A dynamic form takes as operands what the static form has in attributes or in its result's type.
"""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import TensorType, i32
from xdsl.ir import Operation

from ...dialects.check import Term, term
from ...semantics import CannotExpand
from ...verifiers import Requirements
from ..toolkit.attributes import integer, integers
from ..toolkit.constants import constant_rule, constant_tensor
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import (
    broadcast,
    concatenated,
    flipped,
    padded,
    reshaped,
    sliced,
    stretched,
    transposed,
)
from ..toolkit.scalars import Index, as_scalar, limits
from ..toolkit.shapes import (
    Sizes,
    axis_in,
    concatenation,
    element_of,
    evaluate,
    expect_axes,
    like_first,
    rank_of,
    same_count,
    static_result,
    transposition,
)
from ..toolkit.tensors import Tensor, from_elements, generate, position
from .bodies import scalar_in
from .common import dilated, entries, operation, short_name

operation("constant", "-> _", partial(constant_rule, attribute="value"), "value")(
    partial(constant_tensor, attribute="value")
)


def _stated_sizes(op: Operation, require: Requirements) -> Sizes:
    """The result's sizes: in the last operand of a dynamic form, and else in the type."""
    if not short_name(op).startswith("dynamic_"):
        return static_result(op)
    if not isinstance(op.results[0].type, TensorType):
        raise CannotExpand("its result is unranked")
    sizes = entries(op, require, len(op.operands) - 1, rank_of(op.results[0]))
    require.sizes(sizes)
    return sizes


def _iota_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = _stated_sizes(op, require)
    axis_in(op, "iota_dimension", len(sizes))
    return sizes


@operation("iota", "-> _", _iota_shape, "iota_dimension")
@operation("dynamic_iota", "I1 -> _", _iota_shape, "iota_dimension")
def iota(op: Operation, *_: Tensor) -> Tensor:
    axis, type = integer(op, "iota_dimension"), element_of(op.results[0])
    return generate(result_sizes(op), lambda: position(axis).to(type))


def _reshape_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = _stated_sizes(op, require)
    same_count(require, like_first(op, require), sizes)
    return sizes


@operation("reshape", "T -> T", _reshape_shape)
@operation("dynamic_reshape", "T I1 -> T", _reshape_shape)
def reshape(op: Operation, values: Tensor, *_: Tensor) -> Tensor:
    return reshaped(values, result_sizes(op))


def _broadcast_in_dim_shape(op: Operation, require: Requirements) -> Sizes:
    source, sizes = like_first(op, require), _stated_sizes(op, require)
    axes = integers(op, "broadcast_dimensions", len(source))
    expect_axes(op, axes, len(sizes))
    for dimension, (size, axis) in enumerate(zip(source, axes, strict=True)):
        require.that(
            size.equals(sizes[axis]) | size.equals(1),
            "the operand does not broadcast",
            "size {size} in dimension {dimension}, expected {expected} or 1",
            size=size,
            dimension=dimension,
            expected=sizes[axis],
        )
    return sizes


@operation("broadcast_in_dim", "T -> T", _broadcast_in_dim_shape, "broadcast_dimensions")
@operation(
    "dynamic_broadcast_in_dim",
    "T I1 -> T",
    _broadcast_in_dim_shape,
    "broadcast_dimensions known_expanding_dimensions? known_nonexpanding_dimensions?",
)
def broadcast_in_dim(op: Operation, values: Tensor, *_: Tensor) -> Tensor:
    axes, sizes = integers(op, "broadcast_dimensions"), result_sizes(op)
    return broadcast(stretched(values, [sizes[axis] for axis in axes]), axes, sizes)


def _broadcast_shape(op: Operation, require: Requirements) -> Sizes:
    return [*map(term, integers(op, "broadcast_sizes", least=0)), *like_first(op, require)]


@operation("broadcast", "T -> T", _broadcast_shape, "broadcast_sizes")
def broadcast_(op: Operation, values: Tensor) -> Tensor:
    sizes = result_sizes(op)
    return broadcast(values, range(len(sizes) - values.rank, len(sizes)), sizes)


@operation("concatenate", "T* -> T", partial(concatenation, attribute="dimension"), "dimension")
def concatenate(op: Operation, *parts: Tensor) -> Tensor:
    return concatenated(parts, integer(op, "dimension"), result_sizes(op))


@operation("transpose", "T -> T", partial(transposition, attribute="permutation"), "permutation")
def transpose(op: Operation, values: Tensor) -> Tensor:
    return transposed(values, integers(op, "permutation"))


def _reverse_shape(op: Operation, require: Requirements) -> Sizes:
    expect_axes(op, integers(op, "dimensions"), rank_of(op.operands[0]))
    return like_first(op, require)


@operation("reverse", "T -> T", _reverse_shape, "dimensions")
def reverse(op: Operation, values: Tensor) -> Tensor:
    return flipped(values, integers(op, "dimensions"))


def _three_lists(op: Operation, require: Requirements, attributes: str) -> list[list[Term]]:
    """An entry for each dimension: in these attributes, or in a dynamic form's last operands."""
    rank, count = rank_of(op.operands[0]), len(op.operands)
    if count > 3:
        return [entries(op, require, number, rank) for number in range(count - 3, count)]
    return [list(map(term, integers(op, name, rank))) for name in attributes.split()]


def _list_values(op: Operation, attributes: str) -> list[Sequence[Index]]:
    """The same in an expansion."""
    rank = rank_of(op.operands[0])
    flat = evaluate(lambda require: [x for xs in _three_lists(op, require, attributes) for x in xs])
    return [flat[:rank], flat[rank : 2 * rank], flat[2 * rank :]]


_SLICE = "start_indices limit_indices strides"
_PAD = "edge_padding_low edge_padding_high interior_padding"


def _slice_shape(op: Operation, require: Requirements) -> Sizes:
    sizes: list[Term] = []
    rows = zip(like_first(op, require), *_three_lists(op, require, _SLICE), strict=True)
    for dimension, (size, start, limit, stride) in enumerate(rows):
        require.that(
            (start >= 0) & (start <= limit) & (limit <= size) & (stride >= 1),
            "the slice does not fit",
            "{start} to {limit} by {stride} in dimension {dimension} of size {size}",
            start=start,
            limit=limit,
            stride=stride,
            dimension=dimension,
            size=size,
        )
        sizes.append((limit - start).ceil_div(stride))
    return sizes


@operation("slice", "T -> T", _slice_shape, _SLICE)
@operation("real_dynamic_slice", "T I1 I1 I1 -> T", _slice_shape)
def slice_(op: Operation, values: Tensor, *_: Tensor) -> Tensor:
    starts, _ends, strides = _list_values(op, _SLICE)
    return sliced(values, starts, result_sizes(op), strides)


def _pad_shape(op: Operation, require: Requirements) -> Sizes:
    sizes: list[Term] = []
    rows = zip(like_first(op, require), *_three_lists(op, require, _PAD), strict=True)
    for dimension, (size, low, high, interior) in enumerate(rows):
        reason, detail = "interior padding is negative", "{padding} in dimension {dimension}"
        require.that(interior >= 0, reason, detail, padding=interior, dimension=dimension)
        sizes.append(low + dilated(size, interior + 1) + high)
    require.sizes(sizes)
    return sizes


@operation("pad", "T T0 -> T", _pad_shape, _PAD)
@operation("dynamic_pad", "T T0 I1 I1 I1 -> T", _pad_shape)
def pad(op: Operation, values: Tensor, *_: Tensor) -> Tensor:
    lows, highs, interiors = _list_values(op, _PAD)
    steps = [interior + 1 for interior in interiors]
    return padded(values, scalar_in(op.operands[1]), lows, highs, steps)


def _dimension_size_shape(op: Operation, require: Requirements) -> Sizes:
    size = require.dim(op.operands[0], axis_in(op, "dimension", rank_of(op.operands[0])))
    reason = "the size does not fit in 32 bits"
    require.that(size <= limits(i32)[1], reason, "it is {size}", kind="arithmetic", size=size)
    return []


@operation("get_dimension_size", "_ -> I0", _dimension_size_shape, "dimension")
def get_dimension_size(op: Operation, values: Tensor) -> Tensor:
    size = as_scalar(values.sizes[integer(op, "dimension")])
    return from_elements([size.to(i32).to(element_of(op.results[0]))])


def _set_size_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = require.shape(op.operands[0])
    axis = axis_in(op, "dimension", len(sizes))
    [size] = entries(op, require, 1, 1)
    require.that(
        (size >= 0) & (size <= sizes[axis]),
        "the new size is out of range",
        "{size} of {bound}",
        kind="bounds",
        size=size,
        bound=sizes[axis],
    )
    sizes[axis] = size
    return sizes


@operation("set_dimension_size", "T I0 -> T", _set_size_shape, "dimension")
def set_dimension_size(op: Operation, values: Tensor, _: Tensor) -> Tensor:
    return sliced(values, [0] * values.rank, result_sizes(op))
