"""The three ops of batch normalization. A statistic has one element for each feature."""

from xdsl.ir import Operation

from ...verifiers import Requirements
from ..toolkit.attributes import integer, number
from ..toolkit.contractions import reduced
from ..toolkit.scalars import Scalar, as_scalar, constant
from ..toolkit.shapes import Sizes, axis_in, like_first, result_has, same_sizes
from ..toolkit.tensors import Body, Tensor, element_count, elementwise, generic, loops
from .common import operation

_ATTRIBUTES = "epsilon feature_index"


def _rule(op: Operation, require: Requirements) -> Sizes | None:
    """After the first operand and the first result come statistics, and the gradient if any."""
    number(op, "epsilon")
    sizes = like_first(op, require)
    features = [sizes[axis_in(op, "feature_index", len(sizes))]]
    for at, operand in enumerate(op.operands[1:], 1):
        is_gradient = at == 4 and len(op.results) > 1
        expected = sizes if is_gradient else features
        same_sizes(op, require, f"operand {at}", require.shape(operand), expected)
    for at in range(len(op.results)):
        result_has(op, require, at, features if at else sizes)
    return None


def _by_feature(op: Operation, body: Body, wholes: list[Tensor], *statistics: Tensor) -> Tensor:
    every = loops(wholes[0].rank)
    feature = [every[integer(op, "feature_index")]]
    inputs = [*((each, every) for each in wholes), *((each, feature) for each in statistics)]
    return generic(len(every), inputs, wholes[0].sizes, every, body)[0]


def _other_axes(op: Operation, values: Tensor) -> list[int]:
    return [axis for axis in range(values.rank) if axis != integer(op, "feature_index")]


def _sum(op: Operation, values: Tensor) -> Tensor:
    zero = constant(0, values.element)
    return reduced([values], [zero], _other_axes(op, values), Scalar.__add__)[0]


def _count(op: Operation, values: Tensor) -> Scalar:
    """How many elements each feature has."""
    count = element_count([values.sizes[axis] for axis in _other_axes(op, values)])
    return as_scalar(count).to(values.element)


def _mean(op: Operation, values: Tensor) -> Tensor:
    count = _count(op, values)

    def divided(total: Scalar) -> Scalar:
        return total / count

    return elementwise(divided, _sum(op, values))


def _standardized(op: Operation, value: Scalar, mean: Scalar, variance: Scalar) -> Scalar:
    return (value - mean) / _deviation(op, variance)


def _deviation(op: Operation, variance: Scalar) -> Scalar:
    return (variance + number(op, "epsilon")).function("sqrt")


@operation("batch_norm_inference", "F F1 F1 F1 F1 -> F", _rule, _ATTRIBUTES)
def inference(op: Operation, values: Tensor, *statistics: Tensor) -> Tensor:
    def normalized(value: Scalar, scale: Scalar, offset: Scalar, *moments: Scalar) -> Scalar:
        return scale * _standardized(op, value, *moments) + offset

    return _by_feature(op, normalized, [values], *statistics)


@operation("batch_norm_training", "F F1 F1 -> F F1 F1", _rule, _ATTRIBUTES)
def training(op: Operation, values: Tensor, scale: Tensor, offset: Tensor) -> list[Tensor]:
    def squared_distance(value: Scalar, mean: Scalar) -> Scalar:
        return (value - mean) * (value - mean)

    mean = _mean(op, values)
    variance = _mean(op, _by_feature(op, squared_distance, [values], mean))
    return [inference(op, values, scale, offset, mean, variance), mean, variance]


@operation("batch_norm_grad", "F F1 F1 F1 F -> F F1 F1", _rule, _ATTRIBUTES)
def gradient(
    op: Operation, values: Tensor, scale: Tensor, mean: Tensor, variance: Tensor, incoming: Tensor
) -> list[Tensor]:
    def weighted(value: Scalar, slope: Scalar, *moments: Scalar) -> Scalar:
        return slope * _standardized(op, value, *moments)

    wholes, count = [values, incoming], _count(op, values)
    by_scale = _sum(op, _by_feature(op, weighted, wholes, mean, variance))
    by_offset = _sum(op, incoming)

    def by_value(value: Scalar, slope: Scalar, *statistics: Scalar) -> Scalar:
        own_scale, own_mean, own_variance, scale_slope, offset_slope = statistics
        standard = _standardized(op, value, own_mean, own_variance)
        centered = slope * count - offset_slope - standard * scale_slope
        return own_scale / _deviation(op, own_variance) / count * centered

    statistics = scale, mean, variance, by_scale, by_offset
    return [_by_feature(op, by_value, wholes, *statistics), by_scale, by_offset]
