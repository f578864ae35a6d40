"""The ops that compute each element from those at the same position."""

from xdsl.ir import Operation

from ...dialects.check import term
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import integer, reject_attribute
from ..toolkit.definitions import result_sizes
from ..toolkit.scalars import Scalar, bits, part_type, unsigned
from ..toolkit.shapes import Sizes, alike, element_of, expect_rank, rank_of
from ..toolkit.tensors import Tensor, generate, generic, loops, position
from .common import operation, short_name
from .scalars import APPROXIMATE, PLAIN, as_bits, from_bits, relation_of, scalar_function

_MAY_BE_SCALARS = {"select": (0,), "clamp": (0, 2)}
"""The operands that may have rank 0, and then serve every position."""


def _same_shape(op: Operation, require: Requirements) -> Sizes:
    name = short_name(op)
    if name in ("abs", "real", "imag", "complex"):
        source, result = (part_type(element_of(each)) for each in (op.operands[0], op.results[0]))
        if source != result:
            message = f"the result of 'stablehlo.{name}' must be made of {source}, not of {result}"
            raise Violation(Code.ELEMENT_TYPE, message)
    spared = _MAY_BE_SCALARS.get(name, ())
    whole = [each for at, each in enumerate(op.operands) if at not in spared or rank_of(each)]
    return alike(op, require, whole)


def map_elements(op: Operation, *operands: Tensor) -> Tensor:
    function = scalar_function(op, short_name(op))
    assert function is not None
    return generate(result_sizes(op), function, *operands)


for _signature, _functions in PLAIN.items():
    operation(" ".join(_functions), _signature, _same_shape)(map_elements)
operation(" ".join(APPROXIMATE), "C -> C", _same_shape, "result_accuracy?")(map_elements)
operation("convert", "_ -> _", _same_shape)(map_elements)


def _compare_shape(op: Operation, require: Requirements) -> Sizes:
    relation_of(op)
    return alike(op, require)


def _precision_shape(op: Operation, require: Requirements) -> Sizes:
    for name, least in (("exponent_bits", 1), ("mantissa_bits", 0)):
        if integer(op, name) < least:
            reject_attribute(op, name, f"be at least {least}")
    return alike(op, require)


operation("compare", "T T -> B", _compare_shape, "comparison_direction compare_type?")(map_elements)
operation("reduce_precision", "F -> F", _precision_shape, "exponent_bits mantissa_bits")(
    map_elements
)


def _bitcast_shape(op: Operation, require: Requirements) -> Sizes:
    """A last dimension holds the narrow elements that make one wide element."""
    sizes = require.shape(op.operands[0])
    source, target = bits(element_of(op.operands[0])), bits(element_of(op.results[0]))
    if max(source, target) % min(source, target):
        message = f"'stablehlo.bitcast_convert' cannot make {target} bits of {source}"
        raise Violation(Code.INVALID_CAST, message)
    if source > target:
        sizes.append(term(source // target))
    elif source < target:
        expect_rank(op, "the operand", len(sizes), max(len(sizes), 1))
        require.same_size(sizes.pop(), target // source, "the bits do not add up", len(sizes))
    return sizes


@operation("bitcast_convert", "_ -> _", _bitcast_shape)
def bitcast_convert(op: Operation, values: Tensor) -> Tensor:
    """The first of the narrow elements has the lowest bits."""
    type, sizes = element_of(op.results[0]), result_sizes(op)
    source, target, rank = bits(values.element), bits(type), len(sizes)
    if source == target:
        return map_elements(op, values)

    def piece(whole: Scalar) -> Scalar:
        raw = as_bits(whole)
        return from_bits(raw >> (position(rank - 1) * target).to(raw.type), type)

    if source > target:
        return generic(rank, [(values, loops(rank - 1))], sizes, loops(rank), piece)[0]

    def joined() -> Scalar:
        place = [position(loop) for loop in range(rank)]
        pieces = (values.at(*place, number) for number in range(target // source))
        raw, *others = (as_bits(each).to(unsigned(target)) for each in pieces)
        for number, other in enumerate(others, 1):
            raw |= other << number * source
        return from_bits(raw, type)

    return generate(sizes, joined)
