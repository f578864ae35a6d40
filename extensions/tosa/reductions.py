"""The ops that fold an axis: reductions, `argmax`, `matmul` and the Fourier transforms."""

from collections.abc import Callable
from functools import partial
from math import inf, nan, pi

from xdsl.dialects.builtin import bf16, f32, i64
from xdsl.ir import Attribute, Operation

from ...dialects.check import any_of, term
from ...verifiers import Requirements
from ..toolkit.attributes import flag, integer
from ..toolkit.contractions import contracted, reduced
from ..toolkit.definitions import result_sizes
from ..toolkit.scalars import (
    Scalar,
    as_scalar,
    bits,
    constant,
    is_float,
    is_integer,
    limits,
    minimum,
    select,
)
from ..toolkit.shapes import Sizes, alike, axis_in, best_known, element_of
from ..toolkit.tensors import (
    Tensor,
    converted,
    elementwise,
    full,
    generic,
    loops,
    position,
)
from .common import (
    add,
    centered,
    greater,
    ignores_nan,
    lesser,
    narrowed,
    operator,
    zero_point,
    zero_point_rule,
)


def with_infinities(tensor: Tensor) -> Tensor:
    """A float of 8 bits may have no infinity for a maximum to start from, so it is widened."""
    is_narrow = is_float(tensor.element) and bits(tensor.element) < 16
    return converted(tensor, f32) if is_narrow else tensor


def start_of_maximum(op: Operation, type: Attribute) -> Scalar:
    """What any element replaces."""
    if not is_float(type):
        return constant(limits(type)[0], type)
    return constant(nan if ignores_nan(op) else -inf, type)


def _start_of_minimum(op: Operation, type: Attribute) -> Scalar:
    if not is_float(type):
        return constant(limits(type)[1], type)
    return constant(nan if ignores_nan(op) else inf, type)


def _reduction_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = require.shape(op.operands[0])
    sizes[axis_in(op, "axis", len(sizes))] = term(1)
    return sizes


def _reduce(op: Operation, values: Tensor, start: Scalar, combine: Callable[..., Scalar]) -> Tensor:
    [result] = reduced([values], [start], [integer(op, "axis")], combine, keeps_axes=True)
    return converted(result, element_of(op.results[0]))


@operator("reduce_all", "T -> T", _reduction_shape, "axis")
def reduce_all(op: Operation, values: Tensor) -> Tensor:
    return _reduce(op, values, constant(-1, values.element), Scalar.__and__)


@operator("reduce_any", "T -> T", _reduction_shape, "axis")
def reduce_any(op: Operation, values: Tensor) -> Tensor:
    return _reduce(op, values, constant(0, values.element), Scalar.__or__)


@operator("reduce_max", "T -> T", _reduction_shape, "axis nan_mode?")
def reduce_max(op: Operation, values: Tensor) -> Tensor:
    values = with_infinities(values)
    return _reduce(op, values, start_of_maximum(op, values.element), partial(greater, op))


@operator("reduce_min", "T -> T", _reduction_shape, "axis nan_mode?")
def reduce_min(op: Operation, values: Tensor) -> Tensor:
    values = with_infinities(values)
    return _reduce(op, values, _start_of_minimum(op, values.element), partial(lesser, op))


@operator("reduce_product", "T -> T", _reduction_shape, "axis")
def reduce_product(op: Operation, values: Tensor) -> Tensor:
    return _reduce(op, values, constant(1, values.element), Scalar.__mul__)


@operator("reduce_sum", "T -> T", _reduction_shape, "axis")
def reduce_sum(op: Operation, values: Tensor) -> Tensor:
    """`bf16` is summed in `f32`."""
    if values.element == bf16:
        values = converted(values, f32)
    return _reduce(op, values, constant(0, values.element), add)


def _argmax_shape(op: Operation, require: Requirements) -> Sizes:
    sizes = require.shape(op.operands[0])
    del sizes[axis_in(op, "axis", len(sizes))]
    return sizes


@operator("argmax", "_ -> I", _argmax_shape, "axis nan_mode?")
def argmax(op: Operation, values: Tensor) -> Tensor:
    """The first position that holds the maximum, which may be a NaN."""
    axis, values = integer(op, "axis"), with_infinities(values)
    start = start_of_maximum(op, values.element)
    [peaks] = reduced([values], [start], [axis], partial(greater, op))
    beyond = as_scalar(values.sizes[axis]).to(i64)

    def earliest(value: Scalar, peak: Scalar, found: Scalar) -> Scalar:
        is_peak = value.equals(peak)
        if is_float(value.type):
            is_peak |= value.is_nan() & peak.is_nan()
        return minimum(found, select(is_peak, position(axis).to(i64), beyond))

    every = loops(values.rank)
    kept = every[:axis] + every[axis + 1 :]
    inputs = [(values, every), (peaks, kept)]
    [places] = generic(values.rank, inputs, [full(beyond, peaks.sizes)], kept, earliest)
    return narrowed_all(places, element_of(op.results[0]))


def accumulator_for(type: Attribute) -> Attribute:
    """The executor sums 64-bit integers faster than 48-bit ones."""
    return i64 if is_integer(type) and 32 < bits(type) < 64 else type


def narrowed_all(tensor: Tensor, type: Attribute) -> Tensor:
    return tensor if tensor.element == type else elementwise(partial(narrowed, type=type), tensor)


def centered_all(tensor: Tensor, zero: Scalar | None, type: Attribute) -> Tensor:
    if zero is None:
        return converted(tensor, type)
    return elementwise(partial(centered, zero=zero, type=type), tensor)


def _matmul_shape(op: Operation, require: Requirements) -> Sizes:
    (batch, rows, depth), (other_batch, other_depth, columns) = map(require.shape, op.operands[:2])
    require.same_size(other_batch, batch, "the operands have different batches", 0)
    require.same_size(other_depth, depth, "operand 1 needs a row for each column of operand 0", 1)
    zero_point_rule(require, op.operands[2], "the first zero point")
    zero_point_rule(require, op.operands[3], "the second zero point")
    return [*best_known([batch], [other_batch]), rows, columns]


@operator("matmul", "T3 U3 T1 U1 -> _3", _matmul_shape)
def matmul(op: Operation, left: Tensor, right: Tensor, *zeros: Tensor) -> Tensor:
    result_type = element_of(op.results[0])
    type = accumulator_for(result_type)
    left = centered_all(left, zero_point(op, 2, zeros[0]), type)
    right = centered_all(right, zero_point(op, 3, zeros[1]), type)
    batch, row, column, inner = loops(4)
    factors = (left, [batch, row, inner]), (right, [batch, inner, column])
    sums = contracted(4, *factors, result_sizes(op), constant(0, type), add)
    return narrowed_all(sums, result_type)


def _fft_shape(op: Operation, require: Requirements) -> Sizes:
    batch, height, width = alike(op, require)
    for dimension, size in ((1, height), (2, width)):
        powers = any_of(size.equals(1 << exponent) for exponent in range(31))
        detail = "size {size} in dimension {dimension}"
        require.that(powers, "a size is no power of two", detail, size=size, dimension=dimension)
    flag(op, "inverse")
    return [batch, height, width if len(op.operands) == 2 else width // 2 + 1]


@operator("fft2d", "F3 F3 -> F3 F3", _fft_shape, "inverse local_bound?")
@operator("rfft2d", "F3 -> F3 F3", _fft_shape, "local_bound?")
def fft(op: Operation, real: Tensor, *imaginary: Tensor) -> list[Tensor]:
    """Each result sums over the whole image, as the specification's does, so it rounds alike."""
    type, (_, height, width) = real.element, real.sizes
    turn = -2 * pi if flag(op, "inverse") else 2 * pi

    def fraction(output_loop: int, input_loop: int, size: Scalar) -> Scalar:
        return (position(output_loop) * position(input_loop) % size).to(type) / size.to(type)

    def accumulate(*elements: Scalar) -> list[Scalar]:
        *parts, real_sum, imaginary_sum = elements
        angle = (fraction(1, 3, as_scalar(height)) + fraction(2, 4, as_scalar(width))) * turn
        cosine, sine = angle.function("cos"), angle.function("sin")
        real_term, imaginary_term = parts[0] * cosine, -parts[0] * sine
        if imaginary:
            real_term, imaginary_term = (
                real_term + parts[1] * sine,
                imaginary_term + parts[1] * cosine,
            )
        return [real_sum + real_term, imaginary_sum + imaginary_term]

    batch, output_y, output_x, input_y, input_x = loops(5)
    inputs = [(each, [batch, input_y, input_x]) for each in (real, *imaginary)]
    zeros = full(constant(0, type), result_sizes(op))
    return generic(5, inputs, [zeros, zeros], [batch, output_y, output_x], accumulate)
