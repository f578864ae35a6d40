"""Scaling of integers by a multiplier and a shift."""

from xdsl.dialects.builtin import IntegerType, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ...semantics import CannotExpand
from ...verifiers import Requirements
from ..toolkit.attributes import choice, flag
from ..toolkit.definitions import defines, refuses
from ..toolkit.scalars import (
    Scalar,
    bits,
    clamp,
    is_unsigned,
    limits,
    poison_unless,
    select,
    signless,
    unsigned,
)
from ..toolkit.shapes import Sizes, alike, element_of
from ..toolkit.tensors import Tensor, elementwise
from .common import add, error_if, narrowed, operator, zero_point, zero_point_rule

_ROUNDING_MODES = ("SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND")


def _rounds_twice(op: Operation) -> bool:
    return choice(op, "rounding_mode", _ROUNDING_MODES) == "DOUBLE_ROUND"


def scaled(value: Scalar, multiplier: Scalar, shift: Scalar, *, rounds_twice: bool) -> Scalar:
    """`value * multiplier / 2 ** shift`, with halves rounded up. All are `i64`."""
    half = (value.like(1) << shift).apply("arith.shrui", 1)
    if rounds_twice:
        nudge = select(value >= 0, value.like(1 << 30), -(1 << 30))
        half += select(shift > 31, nudge, 0)
    return (value * multiplier + half) >> shift


def _read_as(op: Operation, side: str, type: Attribute) -> Attribute:
    """The type of the input or the output, with the sign that the op's attribute gives it."""
    return unsigned(bits(type)) if flag(op, f"{side}_unsigned") else type


def _rescale_shape(op: Operation, require: Requirements) -> Sizes:
    values, multipliers, shifts, input_zero, output_zero = op.operands
    source = _read_as(op, "input", element_of(values))
    target = _read_as(op, "output", element_of(op.results[0]))
    for side, type, zero in (("input", source, input_zero), ("output", target, output_zero)):
        is_other_type = signless(element_of(zero)) != signless(type)
        error_if(require, is_other_type, f"the {side}'s zero point must have the {side}'s type")
        allowed = (0, 32768, -32768) if type == unsigned(16) else (0,)
        zero_point_rule(require, zero, f"the {side}'s zero point", allowed)
    has_unsigned = is_unsigned(source) or is_unsigned(target)
    is_wide, has_32_bits = max(bits(source), bits(target)) > 16, flag(op, "scale32")
    are_both_unsigned = flag(op, "input_unsigned") and flag(op, "output_unsigned")
    error_if(require, are_both_unsigned, "the input and the output cannot both be unsigned")
    error_if(require, has_unsigned and is_wide, "unsigned values need 8 or 16 bits on both sides")
    error_if(require, has_32_bits and bits(source) == 48, "scale32 cannot take 48-bit values")
    error_if(require, _rounds_twice(op) and not has_32_bits, "DOUBLE_ROUND needs scale32")
    width = 32 if has_32_bits else 16
    is_other_width = bits(element_of(multipliers)) != width
    error_if(require, is_other_width, f"the multipliers must have {width} bits")

    sizes = require.shape(values)
    error_if(require, flag(op, "per_channel") and not sizes, "per_channel needs a dimension")
    channels = sizes[-1] if flag(op, "per_channel") and sizes else 1
    for what, each in (("multipliers", multipliers), ("shifts", shifts)):
        require.same_size(require.dim(each, 0), channels, f"the number of {what} is wrong", 0)
    return sizes


@operator(
    "rescale",
    "I M1 N1 _1 _1 -> J",
    _rescale_shape,
    "scale32 rounding_mode per_channel input_unsigned output_unsigned",
)
def rescale(
    op: Operation,
    values: Tensor,
    multipliers: Tensor,
    shifts: Tensor,
    input_zero: Tensor,
    output_zero: Tensor,
) -> Tensor:
    result_type = element_of(op.results[0])
    source, target = _read_as(op, "input", values.element), _read_as(op, "output", result_type)
    before, after = zero_point(op, 3, input_zero), zero_point(op, 4, output_zero)

    def rescaled(element: Scalar, multiplier: Scalar, shift: Scalar) -> Scalar:
        value = element.read_as(source).to(i64)
        multiplier, shift = multiplier.to(i64), shift.to(i64)
        if before is not None:
            value -= before.read_as(source).to(i64)
        result = scaled(value, multiplier, shift, rounds_twice=_rounds_twice(op))
        result = poison_unless(
            (multiplier >= 0) & (shift >= 2) & (shift <= 62), narrowed(result, i32)
        )
        if flag(op, "scale32"):
            bound = value.like(1) << (shift - 1)
            result = poison_unless((value >= -bound) & (value < bound), result)
        if after is not None:
            result = add(result, after.read_as(target).to(i32))
        if bits(target) < 32:
            result = clamp(result, *limits(target))
        return result.to(result_type)

    if flag(op, "per_channel"):
        return elementwise(rescaled, values, multipliers, shifts)
    multiplier, shift = multipliers.only_element(), shifts.only_element()

    def with_one_scale(element: Scalar) -> Scalar:
        return rescaled(element, multiplier, shift)

    return elementwise(with_one_scale, values)


def _apply_scale_shape(op: Operation, require: Requirements) -> Sizes:
    _rounds_twice(op)
    return alike(op, require)


@defines("tosa.apply_scale", "any any any -> any", _apply_scale_shape, "rounding_mode")
def apply_scale(op: Operation, *operands: Tensor | SSAValue) -> Tensor | Scalar:
    """MLIR lowers `mul` to it too, so it wraps, and has none of `rescale`'s limits."""

    def applied(*parts: Scalar) -> Scalar:
        value, multiplier, shift = (each.to(i64) for each in parts)
        result = scaled(value, multiplier, shift, rounds_twice=_rounds_twice(op))
        return result.to(element_of(op.results[0]))

    tensors = [each for each in operands if isinstance(each, Tensor)]
    if len(tensors) == len(operands):
        return elementwise(applied, *tensors)
    if not all(isinstance(type, IntegerType) for type in op.operand_types):
        raise CannotExpand("only its forms on scalars and on tensors are supported")
    return applied(*(Scalar(each, each.type) for each in op.operands))


refuses(
    "tosa.matmul_t_block_scaled tosa.cast_from_block_scaled tosa.cast_to_block_scaled",
    "block-scaled formats are not supported",
    "block_size",
)
