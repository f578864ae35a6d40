"""What many TOSA ops share: their demands, zero points, NaN modes and overflow."""

from collections.abc import Callable, Collection
from math import inf

from xdsl.dialects import arith
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.check import FALSE, Term, term
from ...verifiers import Requirements
from ..toolkit.attributes import choice, constant_elements
from ..toolkit.definitions import Expand, defines
from ..toolkit.scalars import (
    Number,
    Scalar,
    assert_that,
    bits,
    constant,
    is_float,
    is_integer,
    is_unsigned,
    maximum,
    minimum,
    poison_unless,
)
from ..toolkit.shapes import ShapeRule, Sizes, element_of, rank_of
from ..toolkit.tensors import Tensor


def operator(
    names: str, signature: str, shape: ShapeRule, attributes: str = ""
) -> Callable[[Expand], Expand]:
    """Define these TOSA ops, none of which takes an empty tensor."""

    def rule(op: Operation, require: Requirements) -> Sizes | None:
        for number, operand in enumerate(op.operands):
            for dimension, size in enumerate(require.shape(operand)):
                detail = "size {size} in dimension {dimension}"
                reason = f"operand {number} is empty"
                require.that(size >= 1, reason, detail, size=size, dimension=dimension)
        if "nan_mode" in attributes:
            ignores_nan(op)
        return shape(op, require)

    return defines(" ".join(f"tosa.{name}" for name in names.split()), signature, rule, attributes)


def error_if(require: Requirements, is_wrong: bool, reason: str) -> None:
    """An `ERROR_IF` that types and attributes settle."""
    if is_wrong:
        require.that(FALSE, reason)


def ignores_nan(op: Operation) -> bool:
    return choice(op, "nan_mode", ("PROPAGATE", "IGNORE"), "PROPAGATE") == "IGNORE"


def greater(op: Operation, first: Scalar, second: Number) -> Scalar:
    """The greater of the two, under the op's NaN mode."""
    if is_float(first.type) and ignores_nan(op):
        return first.apply("arith.maxnumf", second)
    return maximum(first, second)


def lesser(op: Operation, first: Scalar, second: Number) -> Scalar:
    """The lesser of the two, under the op's NaN mode."""
    if is_float(first.type) and ignores_nan(op):
        return first.apply("arith.minnumf", second)
    return minimum(first, second)


def _no_overflow(type: Attribute) -> Attribute:
    flag = arith.IntegerOverflowFlag.NUW if is_unsigned(type) else arith.IntegerOverflowFlag.NSW
    return arith.IntegerOverflowAttr([flag])


def add(first: Scalar, second: Scalar) -> Scalar:
    """A sum that its integer type cannot hold is poison."""
    if not is_integer(first.type):
        return first + second
    return first.apply("arith.addi", second, overflowFlags=_no_overflow(first.type))


def subtract(first: Scalar, second: Scalar) -> Scalar:
    """A difference that its integer type cannot hold is poison."""
    if not is_integer(first.type):
        return first - second
    return first.apply("arith.subi", second, overflowFlags=_no_overflow(first.type))


def narrowed(value: Scalar, type: Attribute) -> Scalar:
    """An integer that the narrower type cannot hold is poison."""
    if is_integer(type) and is_integer(value.type) and bits(type) < bits(value.type):
        return value.cast("arith.trunci", type, overflowFlags=_no_overflow(type))
    return value.to(type)


def poison_unless_finite(value: Scalar) -> Scalar:
    return poison_unless(value.function("absf") < inf, value)


def one_element(require: Requirements, value: SSAValue, what: str) -> None:
    for dimension, size in enumerate(require.shape(value)):
        require.same_size(size, 1, f"{what} must have one element", dimension)


def integer_in(require: Requirements, value: SSAValue) -> Term:
    """The one element of a tensor of integers."""
    if known := constant_elements(value):
        return term(known[0])
    return require.element(value, [0] * rank_of(value))


def zero_point_rule(
    require: Requirements, value: SSAValue, what: str, allowed: Collection[int] = (0,)
) -> None:
    """Only 8-bit integers may have a zero point other than those `allowed`."""
    one_element(require, value, what)
    element = element_of(value)
    reason = f"{what} must be {' or '.join(map(str, sorted(set(map(abs, allowed)))))} for {element}"
    if not is_integer(element):
        error_if(require, any(constant_elements(value) or ()), reason)
    elif bits(element) != 8:
        found, holds = integer_in(require, value), FALSE
        for number in allowed:
            holds |= found.equals(number)
        require.that(holds, reason, "it is {found}", found=found)


def scalar_operand(op: Operation, number: int, tensor: Tensor) -> Scalar:
    """The one element of this operand, as a constant where it is one."""
    if known := constant_elements(op.operands[number]):
        return constant(known[0], tensor.element)
    return tensor.only_element()


def zero_point(op: Operation, number: int, tensor: Tensor) -> Scalar | None:
    """This operand's element, or None if it is sure to be zero."""
    known = constant_elements(op.operands[number])
    if known and known[0] == 0:
        return None
    value = scalar_operand(op, number, tensor)
    if is_integer(value.type):
        return value
    # A shape rule cannot read a float.
    assert_that(value.equals(0), f"a zero point must be 0 for {value.type}")
    return None


def centered(value: Scalar, zero: Scalar | None, type: Attribute) -> Scalar:
    """The value less its zero point, in a type that is wide enough."""
    return value.to(type) if zero is None else value.to(type) - zero.to(type)
