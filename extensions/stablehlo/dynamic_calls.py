"""The custom calls that `jax.export` prints for ops that have no dynamic form of their own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, SymbolRefAttr, TensorType
from xdsl.ir import Operation, Region
from xdsl.traits import SymbolTable
from xdsl.utils.hints import isa

from ...dialects.check import Term
from ...semantics import CannotExpand, function_of
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import reject_attribute
from ..toolkit.contractions import reduced_windows
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import padded, sliced
from ..toolkit.regions import expect_types
from ..toolkit.scalars import Scalar, is_float
from ..toolkit.shapes import ShapeRule, Sizes, alike, element_of, expect_rank, rank_of, result_has
from ..toolkit.tensors import Tensor, generate, position
from .bodies import run_body, scalar_in, scalar_types
from .common import dilated, entries, entry_values, window_counts
from .random_bits import random_bits
from .scalars import total_order_key
from .sorting import sorted_along

_WINDOW_LISTS = 5
"""The window's sizes, strides, base dilations and window dilations, and then the padding."""


class DynamicCall(NamedTuple):
    shape: ShapeRule
    expand: Callable[..., Sequence[Tensor]]


def _expect_counts(op: Operation, operands: int, results: int) -> None:
    are_ranked = all(isinstance(each, TensorType) for each in (*op.operand_types, *op.result_types))
    if (len(op.operands), len(op.results)) != (operands, results) or not are_ranked:
        message = f"this '{op.name}' must take {operands} ranked tensors, and give {results}"
        raise Violation(Code.OPERAND_COUNT, message)


def _reducer(op: Operation) -> Region:
    called = op.get_attr_or_prop("called_computations")
    symbol = None
    if isa(called, ArrayAttr[SymbolRefAttr]) and len(called) == 1:
        symbol = SymbolTable.lookup_symbol(op, called.data[0])
    function = None if symbol is None else function_of(symbol)
    if function is None or len(function.body.blocks) != 1:
        reject_attribute(op, "called_computations", "name one function of one block")
    types = scalar_types([element_of(each) for each in op.results])
    expect_types(op, "the reducer's arguments", function.argument_types, [*types, *types])
    expect_types(op, "the reducer's results", function.result_types, types)
    return function.body


def _window_lists(op: Operation, require: Requirements) -> list[list[Term]]:
    rank, first = rank_of(op.operands[0]), len(op.operands) - _WINDOW_LISTS
    counts = [rank, rank, rank, rank, 2 * rank]
    return [entries(op, require, first + at, count) for at, count in enumerate(counts)]


def _constant_steps(terms: Sequence[Term]) -> list[int]:
    steps = [each.constant or 0 for each in terms]
    if min(steps, default=1) < 1:
        raise CannotExpand("its strides and dilations must be positive constants")
    return steps


def _reduce_window_shape(op: Operation, require: Requirements) -> Sizes:
    count = max(len(op.results), 1)
    _expect_counts(op, 2 * count + _WINDOW_LISTS, count)
    _reducer(op)
    elements = [element_of(each) for each in op.results]
    expect_types(
        op, "the start values", op.operand_types[count : 2 * count], scalar_types(elements)
    )
    window, strides, bases, dilations, pads = _window_lists(op, require)
    for size in window:
        require.that(size >= 1, "the window is empty", "size {size}", size=size)
    spread = list(map(dilated, alike(op, require, op.operands[:count]), bases))
    extents = list(map(dilated, window, dilations))
    return window_counts(spread, pads, extents, _constant_steps(strides))


def _reduce_window(op: Operation, *operands: Tensor) -> Sequence[Tensor]:
    count, rank = len(op.results), operands[0].rank
    strides, bases, dilations = map(_constant_steps, _window_lists(op, Requirements())[1:4])
    window, pads = entry_values(op, 2 * count, rank), entry_values(op, len(operands) - 1, 2 * rank)
    starts = [scalar_in(each) for each in op.operands[count : 2 * count]]
    pairs = zip(operands, starts, strict=False)
    inputs = [padded(each, start, pads[::2], pads[1::2], bases) for each, start in pairs]
    combine = partial(run_body, _reducer(op))
    return reduced_windows(inputs, starts, result_sizes(op), window, strides, combine, dilations)


def _top_k_shape(op: Operation, require: Requirements) -> Sizes:
    _expect_counts(op, 2, 2)
    sizes, [k] = require.shape(op.operands[0]), entries(op, require, 1, 1)
    expect_rank(op, "operand 0", len(sizes), max(len(sizes), 1))
    holds = (k >= 0) & (k <= sizes[-1])
    require.that(holds, "k is out of range", "{k} of {size}", k=k, size=sizes[-1])
    return [*sizes[:-1], k]


def _top_k(op: Operation, values: Tensor, _: Tensor) -> Sequence[Tensor]:
    def is_greater(first: Sequence[Scalar], second: Sequence[Scalar]) -> Scalar:
        if is_float(values.element):
            return total_order_key(first[0]) > total_order_key(second[0])
        return first[0] > second[0]

    axis, sizes = values.rank - 1, result_sizes(op)
    places = generate(values.sizes, lambda: position(axis).to(element_of(op.results[1])))
    ordered = sorted_along([values, places], axis, is_greater, [True, False])
    return [sliced(each, [0] * values.rank, sizes) for each in ordered]


def _random_bits_shape(op: Operation, require: Requirements) -> None:
    _expect_counts(op, 2, 2)
    sizes = entries(op, require, 1, rank_of(op.results[1]))
    require.sizes(sizes)
    result_has(op, require, 0, require.shape(op.operands[0]))
    result_has(op, require, 1, sizes)


def _random_bits(op: Operation, state: Tensor, _: Tensor) -> Sequence[Tensor]:
    return random_bits(op, state, entry_values(op, 1, rank_of(op.results[1])))


DYNAMIC_CALLS = {
    "stablehlo.dynamic_reduce_window": DynamicCall(_reduce_window_shape, _reduce_window),
    "stablehlo.dynamic_top_k": DynamicCall(_top_k_shape, _top_k),
    "stablehlo.dynamic_rng_bit_generator": DynamicCall(_random_bits_shape, _random_bits),
}
