"""The ops that apply a region to elements: along axes, in windows, or one by one."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation

from ...dialects.check import term
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import integers
from ..toolkit.contractions import reduced, reduced_windows
from ..toolkit.control import branch
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import padded, reshaped
from ..toolkit.regions import expect_region
from ..toolkit.scalars import INDEX, Index, Scalar, constant, select
from ..toolkit.shapes import (
    Sizes,
    alike,
    element_of,
    expect_axes,
    expect_fields,
    expect_rank,
    like_first,
    rank_of,
    same_sizes,
)
from ..toolkit.tensors import Tensor, converted, element_count, full, generate, position
from .bodies import expect_combiner, run_body, scalar_in, scalar_types
from .common import dilated, operation, window_counts
from .indexing import for_each_position


def _input_sizes(op: Operation, require: Requirements) -> Sizes:
    """The first half of the operands are inputs of one shape, and the others their start values."""
    count, rest = divmod(len(op.operands), 2)
    if rest:
        raise Violation(Code.OPERAND_COUNT, f"'{op.name}' needs a start value for each input")
    expect_combiner(op, 0, count)
    for start in op.operands[count:]:
        expect_rank(op, "a start value", rank_of(start), 0)
    return alike(op, require, op.operands[:count])


def _inputs(op: Operation, operands: Sequence[Tensor]) -> tuple[list[Tensor], list[Scalar]]:
    """With their start values, in the types of the results, which may be wider."""
    types = [element_of(result) for result in op.results]
    starts = zip(op.operands[len(types) :], types, strict=True)
    inputs = [converted(each, type) for each, type in zip(operands, types, strict=False)]
    return inputs, [scalar_in(start).to(type) for start, type in starts]


def _reduce_shape(op: Operation, require: Requirements) -> Sizes:
    sizes, axes = _input_sizes(op, require), integers(op, "dimensions")
    expect_axes(op, axes, len(sizes))
    return [size for axis, size in enumerate(sizes) if axis not in axes]


@operation("reduce", "_* -> _*", _reduce_shape, "dimensions", regions=1)
def reduce(op: Operation, *operands: Tensor) -> list[Tensor]:
    inputs, starts = _inputs(op, operands)
    return reduced(inputs, starts, integers(op, "dimensions"), partial(run_body, op.regions[0]))


def _steps(op: Operation, name: str) -> list[int]:
    """Window sizes, strides or dilations: one for each dimension, and 1 by default."""
    return integers(op, name, rank_of(op.operands[0]), least=1, default=1)


def _pads(op: Operation) -> list[int]:
    return integers(op, "padding", 2 * rank_of(op.operands[0]), default=0)


def _windows_in(op: Operation, sizes: Sizes) -> Sizes:
    spread = list(map(dilated, sizes, _steps(op, "base_dilations")))
    window = map(term, _steps(op, "window_dimensions"))
    extents = list(map(dilated, window, _steps(op, "window_dilations")))
    return window_counts(spread, _pads(op), extents, _steps(op, "window_strides"))


def _fold_windows(
    op: Operation,
    inputs: Sequence[Tensor],
    starts: Sequence[Scalar],
    sizes: Sequence[Index],
    combine: partial[list[Scalar]],
) -> list[Tensor]:
    """The start values pad the inputs too."""
    if 0 in sizes:
        return [full(start, sizes) for start in starts]
    pads, steps = _pads(op), _steps(op, "base_dilations")
    pairs = zip(inputs, starts, strict=True)
    inputs = [padded(each, start, pads[::2], pads[1::2], steps) for each, start in pairs]
    window, strides = _steps(op, "window_dimensions"), _steps(op, "window_strides")
    dilations = _steps(op, "window_dilations")
    return reduced_windows(inputs, starts, sizes, window, strides, combine, dilations)


def _reduce_window_shape(op: Operation, require: Requirements) -> Sizes:
    return _windows_in(op, _input_sizes(op, require))


@operation(
    "reduce_window",
    "_* -> _*",
    _reduce_window_shape,
    "window_dimensions window_strides? base_dilations? window_dilations? padding?",
    regions=1,
)
def reduce_window(op: Operation, *operands: Tensor) -> list[Tensor]:
    inputs, starts = _inputs(op, operands)
    return _fold_windows(op, inputs, starts, result_sizes(op), partial(run_body, op.regions[0]))


def _select_and_scatter_shape(op: Operation, require: Requirements) -> Sizes:
    sizes, compared = like_first(op, require), scalar_types([element_of(op.operands[0])] * 2)
    expect_region(op, 0, compared, scalar_types([i1]), "stablehlo.return")
    expect_combiner(op, 1, 1)
    same_sizes(op, require, "the source", require.shape(op.operands[1]), _windows_in(op, sizes))
    return sizes


def _choose(
    op: Operation, best: Scalar, best_at: Scalar, value: Scalar, at: Scalar
) -> list[Scalar]:
    """The position -1 marks padding, which is never chosen."""
    [keeps] = run_body(op.regions[0], best, value)
    replaces = (at >= 0) & ((best_at < 0) | ~keeps)
    return [select(replaces, value, best), select(replaces, at, best_at)]


@operation(
    "select_and_scatter",
    "T T T0 -> _",
    _select_and_scatter_shape,
    "window_dimensions? window_strides? padding?",
    regions=2,
)
def select_and_scatter(op: Operation, values: Tensor, source: Tensor, _: Tensor) -> Tensor:
    """Find the row-major position that each window selects, and then update those in turn."""
    type = element_of(op.results[0])
    count = element_count(values.sizes)
    numbered = reshaped(generate([count], lambda: position(0)), values.sizes)
    starts = [constant(0, values.element), constant(-1, INDEX)]
    targets = _fold_windows(op, [values, numbered], starts, source.sizes, partial(_choose, op))[1]

    def update(place: list[Scalar], results: Sequence[Tensor]) -> Sequence[Tensor]:
        [result], target = results, targets.at(*place)

        def combined() -> list[Tensor]:
            [element] = run_body(op.regions[1], result.at(target), source.at(*place).to(type))
            return [result.updated([target], element)]

        # It is below `count` anyway. The test lets the prover see that.
        return branch((target >= 0) & (target < count), combined, lambda: results)

    start = full(scalar_in(op.operands[2]).to(type), [count])
    return reshaped(for_each_position(source.sizes, [start], update)[0], values.sizes)


def _map_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = alike(op, require)
    is_every_axis = integers(op, "dimensions") == list(range(len(sizes)))
    expect_fields(op, "dimensions", is_every_axis, "name every axis, in order")
    takes = scalar_types([element_of(each) for each in op.operands])
    expect_region(op, 0, takes, scalar_types([element_of(op.results[0])]), "stablehlo.return")
    return sizes


@operation("map", "_ _* -> _", _map_shape, "dimensions", regions=1)
def map_(op: Operation, *operands: Tensor) -> Tensor:
    return generate(result_sizes(op), partial(run_body, op.regions[0]), *operands)
