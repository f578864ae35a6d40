"""Sums of products: `dot_general`, its older forms, and convolutions."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple, TypeVar

from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineExpr

from ...dialects.check import Term, term
from ...semantics import CannotExpand, is_for_comparison
from ...verifiers import Requirements
from ..toolkit.attributes import integer, integers, reject_attribute, text
from ..toolkit.contractions import contracted
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import flipped, padded, reshaped
from ..toolkit.scalars import Index, at_least_f32, constant
from ..toolkit.shapes import (
    Sizes,
    element_of,
    evaluate,
    expect_axes,
    expect_fields,
    expect_rank,
    rank_of,
)
from ..toolkit.tensors import Subscripts, Tensor, elementwise, full, loops
from .common import dilated, entries, fields, operation, short_name, window_counts
from .scalars import add, converted

_Entry = TypeVar("_Entry")
_LAYOUTS = re.compile(r"\[([^\]]*)\]\s*x\s*\[([^\]]*)\]\s*->\s*\[([^\]]*)\]")
_EQUATION = re.compile(r"([a-zA-Z]*)(?:,([a-zA-Z]*))?->([a-zA-Z]*)")


def _sum_products(
    op: Operation,
    count: int,
    left: tuple[Tensor, Subscripts],
    right: tuple[Tensor, Subscripts],
    sizes: Sequence[Index],
) -> Tensor:
    """Narrow floats are summed in `f32`, as hardware does, though a pass need not keep to that."""
    type = element_of(op.results[0])
    wide = type if is_for_comparison() else at_least_f32(type)
    left, right = ((_as_type(tensor, wide), subscripts) for tensor, subscripts in (left, right))
    return _as_type(contracted(count, left, right, sizes, constant(0, wide), add), type)


def _as_type(tensor: Tensor, type: Attribute) -> Tensor:
    return tensor if tensor.element == type else elementwise(partial(converted, type=type), tensor)


class _DotLoops(NamedTuple):
    """The loop for each axis of the two operands. The first `kept` loops are the result's axes."""

    left: list[int]
    right: list[int]
    kept: int


def _dot_loops(op: Operation) -> _DotLoops:
    ranks = [rank_of(each) for each in op.operands]
    if short_name(op) == "dot":
        for number, rank in enumerate(ranks):
            expect_rank(op, f"operand {number}", rank, min(max(rank, 1), 2))
        batches, summed = [list[int](), list[int]()], [[ranks[0] - 1], [0]]
    else:
        numbers = fields(op, "dot_dimension_numbers")
        batches, summed = (
            [numbers.get(f"{side}_{role}_dimensions", []) for side in ("lhs", "rhs")]
            for role in ("batching", "contracting")
        )
        are_paired = all(len(left) == len(right) for left, right in (batches, summed))
        expect_fields(op, "dot_dimension_numbers", are_paired, "pair the axes of both sides")
    for rank, own_batches, own_summed in zip(ranks, batches, summed, strict=True):
        expect_axes(op, [*own_batches, *own_summed], rank)
    kept = sum(ranks) - len(batches[0]) - 2 * len(summed[0])
    free = iter(range(len(batches[0]), kept))
    sides: list[list[int]] = []
    for rank, own_batches, own_summed in zip(ranks, batches, summed, strict=True):
        named = {axis: loop for loop, axis in enumerate(own_batches)}
        named |= {axis: loop for loop, axis in enumerate(own_summed, kept)}
        sides.append([named[axis] if axis in named else next(free) for axis in range(rank)])
    return _DotLoops(sides[0], sides[1], kept)


def _einsum_loops(op: Operation) -> _DotLoops:
    equation = _EQUATION.fullmatch(text(op, "einsum_config").replace(" ", ""))
    if equation is None:
        raise CannotExpand("only an equation of letters, with its result stated, is supported")
    left, right, result = (each or "" for each in equation.groups())
    for number, (operand, letters) in enumerate(zip(op.operands, (left, right), strict=False)):
        expect_rank(op, f"operand {number}", rank_of(operand), len(letters))
    is_sound = len(set(result)) == len(result) and set(result) <= set(left + right)
    is_sound &= (equation[2] is None) == (len(op.operands) == 1)
    expect_fields(op, "einsum_config", is_sound, "name each operand, and each result axis once")
    order = list(dict.fromkeys(result + left + right))
    return _DotLoops([*map(order.index, left)], [*map(order.index, right)], len(result))


def _loops_of(op: Operation) -> _DotLoops:
    return _einsum_loops(op) if short_name(op).endswith("einsum") else _dot_loops(op)


def _dot_shape(op: Operation, require: Requirements) -> Sizes:
    left, right, kept = _loops_of(op)
    lengths: dict[int, Term] = {}
    for number, (operand, own) in enumerate(zip(op.operands, (left, right), strict=False)):
        for axis, (loop, size) in enumerate(zip(own, require.shape(operand), strict=True)):
            expected = lengths.setdefault(loop, size)
            require.same_size(size, expected, f"operand {number} has the wrong size", axis)
            if size.constant is not None:
                lengths[loop] = size
    return [lengths[loop] for loop in range(kept)]


@operation(
    "dot_general", "_ _ -> _", _dot_shape, "dot_dimension_numbers precision_config? algorithm?"
)
@operation("dot", "_ _ -> _", _dot_shape, "precision_config?")
@operation("einsum", "_ _ -> _", _dot_shape, "einsum_config")
@operation("unary_einsum", "_ -> _", _dot_shape, "einsum_config")
def dot(op: Operation, left: Tensor, right: Tensor | None = None) -> Tensor:
    left_loops, right_loops, _ = _loops_of(op)
    count = len({*left_loops, *right_loops})
    return _sum_products(
        op,
        count,
        (left, [AffineExpr.dimension(loop) for loop in left_loops]),
        (
            right or full(constant(1, left.element), []),
            [AffineExpr.dimension(loop) for loop in right_loops],
        ),
        result_sizes(op),
    )


class _ConvolutionAxes(NamedTuple):
    """The axes of a convolution's input or result, or of its kernel."""

    outer: int
    """The batch, or the kernel's output features."""
    features: int
    spatial: list[int]

    def arranged(self, outer: _Entry, features: _Entry, spatial: Sequence[_Entry]) -> list[_Entry]:
        """The entries in the order of the axes."""
        axes = [self.outer, self.features, *self.spatial]
        by_axis = dict(zip(axes, [outer, features, *spatial], strict=True))
        return [by_axis[axis] for axis in range(len(axes))]


def _layouts(op: Operation) -> list[_ConvolutionAxes]:
    """Of the input, the kernel and the result: `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`."""
    rank = rank_of(op.operands[0])
    expect_rank(op, "the kernel", rank_of(op.operands[1]), rank)
    found = _LAYOUTS.search(str(op.get_attr_or_prop("dimension_numbers")))
    layouts: list[_ConvolutionAxes] = []
    for number, letters in enumerate(("bf", "oi", "bf")):
        labels = found[number + 1].replace(" ", "").split(",") if found else []
        wanted = [*letters, *map(str, range(rank - 2))]
        if sorted(labels) != sorted(wanted) or rank < 2:
            reject_attribute(op, "dimension_numbers", f"label each of the {rank} axes once")
        outer, features, *spatial = map(labels.index, wanted)
        layouts.append(_ConvolutionAxes(outer, features, spatial))
    return layouts


def _steps(op: Operation, name: str) -> list[int]:
    return integers(op, name, rank_of(op.operands[0]) - 2, least=1, default=1)


def _pads(op: Operation, require: Requirements) -> list[Term]:
    count = 2 * (rank_of(op.operands[0]) - 2)
    if short_name(op) == "dynamic_conv":
        return entries(op, require, 2, count)
    return [term(each) for each in integers(op, "padding", count, default=0)]


def _groups(op: Operation) -> tuple[int, int]:
    """Into how many groups the features are split, and the batch."""
    features, batches = integer(op, "feature_group_count"), integer(op, "batch_group_count")
    must = "be at least 1, and so must 'batch_group_count', and one of the two must be 1"
    expect_fields(op, "feature_group_count", min(features, batches) == 1, must)
    return features, batches


def _convolution_shape(op: Operation, require: Requirements) -> Sizes:
    (source, kernel, result), (feature_groups, batch_groups) = _layouts(op), _groups(op)
    sizes, weights = map(require.shape, op.operands[:2])
    integers(op, "window_reversal", len(source.spatial), default=0)
    expected, reason = weights[kernel.features] * feature_groups, "the input has the wrong features"
    require.same_size(sizes[source.features], expected, reason, source.features)
    batch, outputs = sizes[source.outer], weights[kernel.outer]
    for what, size, groups in (
        ("batch", batch, batch_groups),
        ("output features", outputs, feature_groups * batch_groups),
    ):
        reason, detail = f"the groups do not divide the {what}", "{size} by {groups}"
        require.that((size % groups).equals(0), reason, detail, size=size, groups=groups)
    spread = map(dilated, (sizes[axis] for axis in source.spatial), _steps(op, "lhs_dilation"))
    extents = map(dilated, (weights[axis] for axis in kernel.spatial), _steps(op, "rhs_dilation"))
    counts = window_counts([*spread], _pads(op, require), [*extents], _steps(op, "window_strides"))
    return result.arranged(batch // batch_groups, outputs, counts)


def _split(
    tensor: Tensor, subscripts: Subscripts, axis: int, groups: int, group: AffineExpr
) -> tuple[Tensor, Subscripts]:
    """With an axis for the group before `axis`."""
    sizes = list(tensor.sizes)
    sizes[axis : axis + 1] = [groups, sizes[axis] // groups]
    return reshaped(tensor, sizes), [*subscripts[:axis], group, *subscripts[axis:]]


_WINDOW = (
    "window_strides? lhs_dilation? rhs_dilation? window_reversal? dimension_numbers "
    "feature_group_count batch_group_count precision_config?"
)


@operation("convolution", "_ _ -> _", _convolution_shape, f"{_WINDOW} padding?")
@operation("dynamic_conv", "_ _ I2 -> _", _convolution_shape, f"{_WINDOW} padding?")
def convolution(op: Operation, values: Tensor, weights: Tensor, *_: Tensor) -> Tensor:
    (source, kernel, result), (feature_groups, batch_groups) = _layouts(op), _groups(op)
    sizes, groups = result_sizes(op), feature_groups * batch_groups
    if 0 in sizes:
        return full(constant(0, element_of(op.results[0])), sizes)
    pads = evaluate(lambda require: _pads(op, require))
    lows, highs = (source.arranged(0, 0, pads[side::2]) for side in (0, 1))
    steps = source.arranged(1, 1, _steps(op, "lhs_dilation"))
    values = padded(values, constant(0, values.element), lows, highs, steps)
    reversals = integers(op, "window_reversal", len(kernel.spatial), default=0)
    weights = flipped(weights, list(compress(kernel.spatial, reversals)))

    # The loops are the result's axes, with the group before the features, and then a window's.
    rank, has_groups = len(sizes), groups > 1
    every = loops(2 * rank - 1 + has_groups)
    kept, (*offsets, feature) = every[: rank + has_groups], every[rank + has_groups :]
    group = kept.pop(result.features) if has_groups else None
    places = [kept[axis] for axis in result.spatial]
    rows = zip(
        places, _steps(op, "window_strides"), offsets, _steps(op, "rhs_dilation"), strict=True
    )
    window = [place * stride + offset * dilation for place, stride, offset, dilation in rows]
    left = values, source.arranged(kept[result.outer], feature, window)
    right = weights, kernel.arranged(kept[result.features], feature, offsets)
    if group is None:
        return _sum_products(op, len(every), left, right, sizes)
    left = _split(*left, source.features if feature_groups > 1 else source.outer, groups, group)
    right = _split(*right, kernel.outer, groups, group)
    grouped = list(sizes)
    grouped[result.features : result.features + 1] = [groups, sizes[result.features] // groups]
    return reshaped(_sum_products(op, len(every), left, right, grouped), sizes)
