"""Convolutions and pooling. A tensor's first dimension is the batch, and its last the channels."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, Operation

from ...dialects.check import Term
from ...semantics import is_for_comparison
from ...verifiers import Requirements
from ..toolkit.attributes import integers, reject_attribute
from ..toolkit.contractions import contracted, reduced_windows
from ..toolkit.definitions import result_sizes
from ..toolkit.movement import flipped, padded, reshaped, stretched
from ..toolkit.scalars import (
    Index,
    Scalar,
    clamp,
    constant,
    is_float,
    is_integer,
    limits,
    maximum,
    minimum,
)
from ..toolkit.shapes import Sizes, element_of
from ..toolkit.tensors import Tensor, converted, elementwise, loops, position
from .common import (
    add,
    error_if,
    greater,
    narrowed,
    operator,
    poison_unless_finite,
    zero_point,
    zero_point_rule,
)
from .quantization import scaled
from .reductions import accumulator_for, centered_all, start_of_maximum, with_infinities

_CONVOLUTION = "pad stride dilation acc_type local_bound?"


def _accumulator(op: Operation) -> Attribute:
    type = op.get_attr_or_prop("acc_type")
    if type is None or not (is_float(type) or is_integer(type)):
        reject_attribute(op, "acc_type", "be an integer type or a float type")
    return accumulator_for(type)


def _window_counts(
    op: Operation, require: Requirements, sizes: Sizes, extents: Sequence[Term | int]
) -> list[Term]:
    """For each spatial dimension, how many windows there are. They must end with the padding."""
    pads = integers(op, "pad", 2 * len(sizes), least=0)
    strides = integers(op, "stride", len(sizes), least=1)
    counts: list[Term] = []
    for axis, (size, extent, stride) in enumerate(zip(sizes, extents, strides, strict=True)):
        whole = size + pads[2 * axis] + pads[2 * axis + 1]
        require.that(
            (whole >= extent) & ((whole - extent) % stride).equals(0),
            "the windows do not fill the padded input",
            "size {size} in dimension {dimension}, for windows of {window} at stride {stride}",
            size=whole,
            dimension=axis + 1,
            window=extent,
            stride=stride,
        )
        counts.append((whole - extent) // stride + 1)
    return counts


def _with_margins(values: Tensor, filler: Scalar, pads: Sequence[Index]) -> Tensor:
    return padded(values, filler, [0, *pads[::2], 0], [0, *pads[1::2], 0])


def _channels_rule(op: Operation, require: Requirements, inputs: Term, outputs: Term) -> None:
    """The weights are for these numbers of channels."""
    values, _, bias, input_zero, weight_zero = op.operands
    *others, channels = require.shape(values)
    require.same_size(channels, inputs, "the input and the weights differ in channels", len(others))
    length = require.dim(bias, 0)
    require.that(
        length.equals(outputs) | length.equals(1),
        "the bias has the wrong size",
        "size {size}, expected {expected} or 1",
        size=length,
        expected=outputs,
    )
    zero_point_rule(require, input_zero, "the input's zero point")
    zero_point_rule(require, weight_zero, "the weights' zero point")
    _accumulator(op)


def _convolved_sizes(op: Operation, require: Requirements, kernel: Sizes) -> list[Term]:
    batch, *sizes, _ = require.shape(op.operands[0])
    dilations = integers(op, "dilation", len(sizes), least=1)
    extents = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    return [batch, *_window_counts(op, require, sizes, extents)]


def _convolution_shape(op: Operation, require: Requirements) -> Sizes:
    outputs, *kernel, inputs = require.shape(op.operands[1])
    _channels_rule(op, require, inputs, outputs)
    return [*_convolved_sizes(op, require, kernel), outputs]


def _depthwise_shape(op: Operation, require: Requirements) -> Sizes:
    *kernel, inputs, multiplier = require.shape(op.operands[1])
    _channels_rule(op, require, inputs, inputs * multiplier)
    return [*_convolved_sizes(op, require, kernel), inputs * multiplier]


def _factors(op: Operation, operands: Sequence[Tensor]) -> tuple[Tensor, Tensor, Scalar]:
    """The input and the weights as they are multiplied, and the zero that sums start from."""
    values, weights, _, input_zero, weight_zero = operands
    type = _accumulator(op)
    return (
        centered_all(values, zero_point(op, 3, input_zero), type),
        centered_all(weights, zero_point(op, 4, weight_zero), type),
        constant(0, type),
    )


def _biased(op: Operation, sums: Tensor, bias: Tensor) -> Tensor:
    type = element_of(op.results[0])

    def with_bias(total: Scalar, offset: Scalar) -> Scalar:
        return add(narrowed(total, type), offset.to(type))

    return elementwise(with_bias, sums, stretched(bias, sums.sizes[-1:]))


def _convolve(
    op: Operation,
    factors: tuple[Tensor, Tensor, Scalar],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Tensor:
    """Of a padded input, with weights that have the output channel first."""
    values, weights, zero = factors
    spatial = values.rank - 2
    every = loops(2 * spatial + 3)
    batch, *places, output = every[: spatial + 2]
    *offsets, channel = every[spatial + 2 :]
    rows = zip(places, strides, offsets, dilations, strict=True)
    window = [place * stride + offset * dilation for place, stride, offset, dilation in rows]
    left, right = (values, [batch, *window, channel]), (weights, [output, *offsets, channel])
    return contracted(len(every), left, right, result_sizes(op), zero, add)


@operator("conv2d", "T4 U4 _1 T1 U1 -> _4", _convolution_shape, _CONVOLUTION)
@operator("conv3d", "T5 U5 _1 T1 U1 -> _5", _convolution_shape, _CONVOLUTION)
def convolution(op: Operation, *operands: Tensor) -> Tensor:
    values, weights, zero = _factors(op, operands)
    values = _with_margins(values, zero, integers(op, "pad"))
    sums = _convolve(op, (values, weights, zero), integers(op, "stride"), integers(op, "dilation"))
    return _biased(op, sums, operands[2])


@operator("depthwise_conv2d", "T4 U4 _1 T1 U1 -> _4", _depthwise_shape, _CONVOLUTION)
def depthwise_convolution(op: Operation, *operands: Tensor) -> Tensor:
    values, weights, zero = _factors(op, operands)
    values = _with_margins(values, zero, integers(op, "pad"))
    strides, dilations = integers(op, "stride"), integers(op, "dilation")
    batch, y, x, channel, copy, dy, dx = loops(7)
    window = [y * strides[0] + dy * dilations[0], x * strides[1] + dx * dilations[1]]
    left, right = (values, [batch, *window, channel]), (weights, [dy, dx, channel, copy])
    sizes = result_sizes(op)
    sums = contracted(7, left, right, [*sizes[:3], *weights.sizes[2:]], zero, add)
    return _biased(op, reshaped(sums, sizes), operands[2])


def _transposed_shape(op: Operation, require: Requirements) -> Sizes:
    batch, *sizes, _ = require.shape(op.operands[0])
    outputs, *kernel, inputs = require.shape(op.operands[1])
    _channels_rule(op, require, inputs, outputs)
    pads, strides = integers(op, "out_pad", 4), integers(op, "stride", 2, least=1)
    for axis, extent in enumerate(kernel):
        before, after = pads[2 * axis : 2 * axis + 2]
        sizes[axis] = (sizes[axis] - 1) * strides[axis] + before + after + extent
        require.that(
            (extent > -min(before, after)) & (sizes[axis] >= 1),
            "out_pad cuts off too much",
            "{pad} in dimension {dimension}, with a kernel of {kernel}",
            pad=min(before, after),
            dimension=axis + 1,
            kernel=extent,
        )
    return [batch, *sizes, outputs]


@operator(
    "transpose_conv2d",
    "T4 U4 _1 T1 U1 -> _4",
    _transposed_shape,
    "out_pad stride acc_type local_bound?",
)
def transposed_convolution(op: Operation, *operands: Tensor) -> Tensor:
    """It is a convolution, by the mirrored kernel, of the input with its elements spread out."""
    values, weights, zero = _factors(op, operands)
    if is_float(weights.element) and is_for_comparison():
        # An implementation may multiply the gaps by the weights or not, which shows if one is NaN.
        weights = elementwise(poison_unless_finite, weights)
    pads = integers(op, "out_pad")
    lows = [size - 1 + pad for size, pad in zip(weights.sizes[1:3], pads[::2], strict=True)]
    highs = [size - 1 + pad for size, pad in zip(weights.sizes[1:3], pads[1::2], strict=True)]
    values = padded(values, zero, [0, *lows, 0], [0, *highs, 0], [1, *integers(op, "stride"), 1])
    sums = _convolve(op, (values, flipped(weights, [1, 2]), zero), [1, 1], [1, 1])
    return _biased(op, sums, operands[2])


def _pool_shape(op: Operation, require: Requirements) -> Sizes:
    batch, *sizes, channels = require.shape(op.operands[0])
    kernel = integers(op, "kernel", 2, least=1)
    for at, pad in enumerate(integers(op, "pad", 4)):
        extent = kernel[at // 2]
        error_if(require, pad >= extent, f"padding {pad} must be less than the kernel's {extent}")
    return [batch, *_window_counts(op, require, sizes, kernel), channels]


def _pooled(op: Operation, values: Tensor, start: Scalar, combine: partial[Scalar]) -> Tensor:
    values = _with_margins(values, start, integers(op, "pad"))
    window, strides = [1, *integers(op, "kernel"), 1], [1, *integers(op, "stride"), 1]
    return reduced_windows([values], [start], result_sizes(op), window, strides, combine)[0]


@operator("max_pool2d", "T4 -> T4", _pool_shape, "kernel stride pad nan_mode?")
def max_pool(op: Operation, values: Tensor) -> Tensor:
    wide = with_infinities(values)
    peaks = _pooled(op, wide, start_of_maximum(op, wide.element), partial(greater, op))
    return converted(peaks, values.element)


def _average_shape(op: Operation, require: Requirements) -> Sizes:
    zero_point_rule(require, op.operands[1], "the input's zero point")
    zero_point_rule(require, op.operands[2], "the output's zero point")
    is_other_kind = is_float(_accumulator(op)) != is_float(element_of(op.operands[0]))
    error_if(require, is_other_kind, "acc_type and the elements must both be floats or integers")
    return _pool_shape(op, require)


@operator("avg_pool2d", "T4 T1 T1 -> T4", _average_shape, "kernel stride pad acc_type")
def average_pool(op: Operation, values: Tensor, input_zero: Tensor, output_zero: Tensor) -> Tensor:
    """Padding does not count."""
    type, after = _accumulator(op), zero_point(op, 2, output_zero)
    terms = centered_all(values, zero_point(op, 1, input_zero), type)
    sums = _pooled(op, terms, constant(0, type), partial(add))
    kernel, strides, pads = (integers(op, name) for name in ("kernel", "stride", "pad"))

    def inside(axis: int) -> Scalar:
        start = position(axis + 1) * strides[axis] - pads[2 * axis]
        return minimum(start + kernel[axis], values.sizes[axis + 1]) - maximum(start, 0)

    def average(total: Scalar) -> Scalar:
        count = (inside(0) * inside(1)).to(i64)
        if is_float(type):
            return (total / count.to(type)).to(values.element)
        # Integers divide by multiplying with a reciprocal of 31 bits.
        log = 64 - (count - 1).apply("math.ctlz")
        reciprocal = (count.like((1 << 30) + 1) << log) / count
        result = scaled(total.to(i64), reciprocal, log + 30, rounds_twice=False)
        if after is not None:
            result += after.to(i64)
        return clamp(result, *limits(values.element)).to(values.element)

    return elementwise(average, sums)
