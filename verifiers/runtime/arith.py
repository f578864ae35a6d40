"""Run-time rules of the arith, math and index dialects."""

from collections.abc import Sequence
from itertools import product as every

from xdsl.dialects.builtin import ShapedType, VectorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ...dialects.check import FALSE, Condition, Term, counter, for_all
from ...dialects.check.ranges import signed_range, wrapped
from ...dialects.check.terms import term
from ...dialects.types import INDEX_WIDTH, element_type_of, is_tensor, width_of
from ...semantics.integer_ops import ARITHMETIC_OPS, integer_operation, picks_a_whole_value
from ...semantics.table import add_rule
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from .shaped import same_shape

# The remainder of INT_MIN / -1 would fit, but LLVM leaves it undefined and x86 traps on it.
_MAY_OVERFLOW = ("divs", "ceildivs", "floordivs", "rems")
_DIVIDES = (*_MAY_OVERFLOW, "divu", "ceildivu", "remu")
_MOST_UNROLLED_LANES = 4


def divides(op: Operation | type[Operation]) -> bool:
    """Whether it is an integer division or remainder."""
    return integer_operation(op) in _DIVIDES


def named_lane(lane: Sequence[Term], name: str = "lane") -> tuple[str, dict[str, Term]]:
    """How a failure's detail shows a lane, `{lane}` or `[{lane0}, {lane1}]`, and its values."""
    if len(lane) == 1:
        return f"{{{name}}}", {name: lane[0]}
    values = {f"{name}{axis}": number for axis, number in enumerate(lane)}
    return f"[{', '.join(f'{{{each}}}' for each in values)}]", values


def can_divide(
    op: Operation,
    dividend: Term,
    divisor: Term,
    require: Requirements,
    limits: Sequence[Term] = (),
    excused: Condition = FALSE,
    lane: Sequence[Term] = (),
) -> None:
    """Require that the division `op` is defined, for each value of the counters under `limits`."""
    shown, numbers = named_lane(lane)
    place = f" in lane {shown}" if lane else ""
    require.that(
        excused | for_all(limits, divisor.differs(0)),
        "division by zero",
        "{dividend} divided by {divisor}" + place,
        kind="arithmetic",
        dividend=dividend,
        divisor=divisor,
        **numbers,
    )
    width = width_of(element_type_of(op.results[0].type))
    if width and integer_operation(op) in _MAY_OVERFLOW:
        require.that(
            excused
            | for_all(limits, divisor.differs(-1) | dividend.differs(signed_range(width)[0])),
            "signed division overflows",
            "{dividend} divided by {divisor} does not fit in {bits} bits" + place,
            kind="arithmetic",
            dividend=dividend,
            divisor=divisor,
            bits=width,
            **numbers,
        )


def elementwise(op: Operation, require: Requirements) -> None:
    """Tensor operands have the same shape."""
    if is_tensor(op.results[0].type) and not picks_a_whole_value(op):
        tensors = list(dict.fromkeys(value for value in op.operands if is_tensor(value.type)))
        for other in tensors[1:]:
            same_shape(tensors[0], other, "operand sizes differ along dimension {}", require)


def _divides_lanes(op: Operation, type: VectorType, require: Requirements) -> None:
    from ...dialects.mlir.vector.dimensions import dimensions_of
    from .vector.lanes import constant_lanes, lengths

    left, right = op.operands
    divisors, width = constant_lanes(right), width_of(type.element_type) or INDEX_WIDTH
    if divisors is not None and {wrapped(each, width) for each in divisors}.isdisjoint((0, -1)):
        return
    if any(type.get_scalable_dims()) or type.element_count() > _MOST_UNROLLED_LANES:
        limits = lengths(op, dimensions_of(type), require)
        lanes = [[counter(k) for k in range(len(limits))]]
    else:
        limits, lanes = (), [list(map(term, at)) for at in every(*map(range, type.get_shape()))]
    for lane in lanes:
        dividend, divisor = require.element(left, lane), require.element(right, lane)
        can_divide(op, dividend, divisor, require, limits, lane=lane)


def division(op: Operation, require: Requirements) -> None:
    """divisor != 0; a signed division is not INT_MIN / -1. In every element."""
    elementwise(op, require)
    left, right = op.operands
    if isa(left.type, VectorType):
        _divides_lanes(op, left.type, require)
    elif isinstance(left.type, ShapedType):
        shape = require.shape(left)
        position = [counter(k) for k in range(len(shape))]
        dividend, divisor = require.element(left, position), require.element(right, position)
        can_divide(op, dividend, divisor, require, shape, require.has_failed())
    elif is_tensor(left.type):
        require.cannot_check("the divisors in an unranked tensor")
    else:
        can_divide(op, require.value(left), require.value(right), require)


for _op in ARITHMETIC_OPS:
    if divides(_op):
        add_rule(RuntimeVerifiable(division), _op.name)
    elif _op.name.startswith("index.") or _op.name == "arith.constant":
        add_rule(CANNOT_FAIL, _op.name)
    else:
        add_rule(RuntimeVerifiable(elementwise), _op.name)
