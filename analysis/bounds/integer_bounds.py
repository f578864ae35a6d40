"""Value-bounds rules for integer arithmetic: the arith, index and affine dialects."""

from functools import reduce
from math import prod
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr
from xdsl.ir import Operation, SSAValue

from ...dialects.check import FALSE, TRUE, Condition, Term
from ...dialects.check.ranges import wrapped
from ...dialects.check.terms import ONE, ZERO, negation, term
from ...dialects.types import element_type_of, shape_of, width_of
from ...semantics.affine_ops import applied_map
from ...semantics.integer_ops import (
    ARITHMETIC_OPS,
    integer_operation,
    picks_a_whole_value,
    predicate_of,
)
from ...semantics.table import add_rule, rule
from .interface import Bounds, ValueBounds
from .prover import Definition

if TYPE_CHECKING:
    from ...dialects.mlir.affine_bases import DelinearizeIndexOp, LinearizeIndexOp

_MOST_ELEMENTS = 16


@rule(ValueBounds, "arith.constant", "index.constant", "index.bool.constant")
def constant(op: Operation, facts: Bounds) -> None:
    """An integer, or the elements of a short integer tensor."""
    value, result = op.properties["value"], op.results[0]
    if isinstance(value, IntegerAttr):
        facts.define_wrapping(result, term(value.value.data))
        if width_of(result.type) == 1:
            facts.define_condition(result, TRUE if value.value.data else FALSE)
    elif isinstance(value, DenseIntOrFPElementsAttr):
        width = width_of(element_type_of(result.type))
        if width and len(value.get_shape()) <= 1 and prod(value.get_shape()) <= _MOST_ELEMENTS:
            facts.define_elements(
                result, [term(wrapped(int(n), width)) for n in value.get_values()]
            )


def _compare(predicate: str, left: Term, right: Term, facts: Bounds) -> Condition | None:
    if predicate in ("eq", "ne"):
        return left.equals(right) if predicate == "eq" else left.differs(right)
    if predicate[1] == "g":
        left, right = right, left
    in_order = left < right if predicate[2] == "t" else left <= right
    if predicate[0] == "s":
        return in_order
    # Read as unsigned, a negative number is greater than all others.
    if facts.proves(right >= 0):
        return (left >= 0) & in_order
    return (right < 0) | in_order if facts.proves(left >= 0) else None


def _logic(name: str, op: Operation, facts: Bounds) -> Condition | None:
    if name not in ("and", "or", "xor", "select"):
        return None
    first, second, *third = map(facts.condition, op.operands)
    if name in ("and", "or"):
        return first & second if name == "and" else first | second
    not_first, not_second = negation(first), negation(second)
    assert not_first is not None
    assert not_second is not None
    if name == "xor":
        return (first & not_second) | (not_first & second)
    return (first & second) | (not_first & third[0])


def _unsigned(value: SSAValue, facts: Bounds) -> Term:
    if (width := width_of(value.type) or 0) == 1:
        return facts.select(facts.condition(value), ONE, ZERO)
    signed = facts.value(value)
    if facts.proves(signed >= 0):
        return signed
    cases = (signed >= 0, signed), (signed < 0, signed + (1 << width))
    return facts.symbol((0, (1 << width) - 1), Definition(cases=cases))


def _divide(name: str, left: Term, right: Term, facts: Bounds) -> Term | None:
    if not facts.proves(right >= 1):
        return None
    if name not in ("floordivs", "ceildivs") and not facts.proves(left >= 0):
        highs = (right - 1,)
        lows = {"remu": (ZERO,), "rems": (1 - right,)}.get(name)
        most = facts.prover.range_of(right)[1]
        return lows and facts.symbol((-most, most), Definition(lows=lows, highs=highs))
    if name.startswith("rem"):
        return facts.apply("mod", left, right)
    return facts.apply("floordiv", left + right - 1 if "ceil" in name else left, right)


def _binary(name: str, left: Term, right: Term, width: int, facts: Bounds) -> Term | None:
    def are_natural(*terms: Term) -> bool:
        return all(facts.proves(each >= 0) for each in terms)

    shift = right.constant if right.constant in range(width) else None
    match name:
        case "add":
            return left + right
        case "sub":
            return left - right
        case "mul":
            return left * right
        case "mins" | "maxs":
            return facts.apply(name[:3], left, right)
        case "minu" | "maxu" if are_natural(left, right):
            return facts.apply(name[:3], left, right)
        case "and" | "minu":
            highs = tuple(filter(are_natural, (left, right)))
            limits = 0, (1 << width - 1) - 1
            return facts.symbol(limits, Definition(lows=(ZERO,), highs=highs)) if highs else None
        case "shl" if shift is not None:
            return left * (1 << shift)
        case "shrs" | "shru" if shift is not None and (name == "shrs" or are_natural(left)):
            return facts.apply("floordiv", left, term(1 << shift))
        case _:
            return _divide(name, left, right, facts) if "div" in name or "rem" in name else None


def arithmetic(op: Operation, facts: Bounds) -> None:
    """Scalar integer ops give terms and conditions; a select keeps the sizes that agree."""
    result, operands, name = op.results[0], op.operands, integer_operation(op)
    if (width := width_of(result.type)) is None:
        if picks_a_whole_value(op) and shape_of(result.type):
            facts.define_either_shape(result, operands[1], operands[2])
        return
    if name is None:
        return
    if width == 1:
        if name == "cmp":
            left, right = facts.values(operands)
            condition = _compare(predicate_of(op), left, right, facts)
        else:
            condition = _logic(name, op, facts)
        if condition is not None:
            facts.define_condition(result, condition)
        return
    match name:
        case "casts":
            exact = facts.value(operands[0])
        case "castu":
            exact = _unsigned(operands[0], facts)
        case "select":
            chosen, other = facts.values(operands[1:])
            exact = facts.select(facts.condition(operands[0]), chosen, other, result)
        case _:
            left, right = facts.values(operands)
            exact = _binary(name, left, right, width, facts)
    if exact is not None:
        facts.define_wrapping(result, exact)


add_rule(ValueBounds(arithmetic), *(op.name for op in ARITHMETIC_OPS if "constant" not in op.name))


@rule(ValueBounds, "affine.apply", "affine.min", "affine.max")
def affine_map(op: Operation, facts: Bounds) -> None:
    """The map's result, or the least or greatest of its results. Each wraps by itself."""
    function = op.name.removeprefix("affine.")
    results = [facts.wrap(result) for result in facts.affine_map(*applied_map(op))]
    facts.define(op.results[0], reduce(lambda a, b: facts.apply(function, a, b), results))


@rule(ValueBounds, "affine.delinearize_index")
def delinearize(op: "DelinearizeIndexOp", facts: Bounds) -> None:
    """From the last, each result is a remainder; the first is the quotient that is left."""
    basis = facts.mixed(op.static_basis, op.dynamic_basis)
    rest = facts.value(op.operands[0])
    for result, size in zip(op.results[:0:-1], reversed(basis), strict=False):
        facts.define(result, facts.apply("mod", rest, size))
        rest = facts.apply("floordiv", rest, size)
    facts.define(op.results[0], rest)


@rule(ValueBounds, "affine.linearize_index")
def linearize(op: "LinearizeIndexOp", facts: Bounds) -> None:
    """The row-major position, wrapped to an index."""
    total, *rest = facts.values(op.multi_index)
    basis = facts.mixed(op.static_basis, op.dynamic_basis)
    for position, size in zip(rest, basis[len(basis) - len(rest) :], strict=True):
        total = facts.wrap(total) * size + position
    facts.define_wrapping(op.results[0], total)
