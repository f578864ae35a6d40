"""Run-time rules of the arith, math and index dialects."""

from collections.abc import Sequence
from itertools import product as every

from xdsl.dialects.builtin import ShapedType, VectorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ...dialects.check import FALSE, TRUE, Condition, Term, counter, for_all
from ...dialects.check.ranges import wrapped
from ...dialects.check.terms import term, variable
from ...dialects.types import INDEX_WIDTH, is_tensor, width_of
from ...semantics.integer_ops import ARITHMETIC_OPS, picks_a_whole_value
from ...semantics.scalars import Bits, ScalarSemantics, meaning_of
from ...semantics.table import add_rule, rule_of
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from .shaped import same_shape

_MOST_UNROLLED_LANES = 4
_RELATIONS = {
    "eq": Term.equals,
    "ne": Term.differs,
    "slt": Term.__lt__,
    "sle": Term.__le__,
    "sgt": Term.__gt__,
    "sge": Term.__ge__,
}


def divides(op: Operation | type[Operation]) -> bool:
    """Whether it is a scalar op that can be undefined, as an integer division can."""
    semantics = rule_of(op, ScalarSemantics)
    return semantics is not None and semantics.may_be_undefined


def _as_term(formula: Bits | int, operands: Sequence[Term]) -> Term:
    if isinstance(formula, int):
        return term(formula)
    return operands[formula.number] if formula.operator == "operand" else term(formula.number)


def _as_condition(formula: Bits, operands: Sequence[Term]) -> Condition:
    if formula.operator in ("and", "or"):
        first, second = (_as_condition(each, operands) for each in formula.arguments)
        return first & second if formula.operator == "and" else first | second
    left, right = (_as_term(each, operands) for each in formula.arguments)
    return _RELATIONS[formula.operator](left, right)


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
    """Require the preconditions of `op`, for each value of the counters under `limits`."""
    shown, numbers = named_lane(lane)
    place = f" in lane {shown}" if lane else ""
    meaning, operands = meaning_of(op), (dividend, divisor)
    assert meaning is not None
    for precondition in meaning.preconditions:
        values = {name: _as_term(each, operands) for name, each in precondition.values.items()}
        require.that(
            excused | for_all(limits, _as_condition(precondition.holds, operands)),
            precondition.reason,
            precondition.detail + place,
            kind="arithmetic",
            **values,
            **numbers,
        )


def elementwise(op: Operation, require: Requirements) -> None:
    """Tensor operands have the same shape."""
    if is_tensor(op.results[0].type) and not picks_a_whole_value(op):
        tensors = list(dict.fromkeys(value for value in op.operands if is_tensor(value.type)))
        for other in tensors[1:]:
            same_shape(tensors[0], other, "operand sizes differ along dimension {}", require)


def _is_always_defined(op: Operation, divisors: set[int]) -> bool:
    """Whether each of these second operands settles the preconditions, whatever the first is."""
    meaning = meaning_of(op)
    assert meaning is not None
    return all(
        _as_condition(precondition.holds, (variable(0), term(divisor))) is TRUE
        for precondition in meaning.preconditions
        for divisor in divisors
    )


def _divides_lanes(op: Operation, type: VectorType, require: Requirements) -> None:
    from ...dialects.mlir.vector.dimensions import dimensions_of
    from .vector.lanes import constant_lanes, lengths

    left, right = op.operands
    divisors, width = constant_lanes(right), width_of(type.element_type) or INDEX_WIDTH
    if divisors is not None and _is_always_defined(op, {wrapped(each, width) for each in divisors}):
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
    """divisor != 0; no signed INT_MIN / -1, and no 0 to a negative power. In every element."""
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
