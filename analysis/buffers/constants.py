"""Computes integers from known operands, by the ops' own `ScalarSemantics`."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineMap

from ...dialects.check.ranges import wrapped
from ...dialects.types import INDEX_WIDTH, width_of
from ...semantics.integer_ops import constant_of, integer_operation
from ...semantics.loops import AppliesMap
from ...semantics.scalars import DERIVED, Bits, meaning_of
from ...semantics.table import rule_of

Evaluator = Callable[[Sequence[int]], int | None]
"""From an op's operands to its result, all signed. None if that is poison or undefined."""


def _toward_zero(dividend: int, divisor: int) -> int:
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


def _remainder(dividend: int, divisor: int) -> int:
    return dividend - divisor * _toward_zero(dividend, divisor)


def _select(condition: int, chosen: int, other: int) -> int:
    return chosen if condition else other


_ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
_ON_SIGNED: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": int.__and__,
    "or": int.__or__,
    "xor": int.__xor__,
    "eq": operator.eq,
    "ne": operator.ne,
    "divs": _toward_zero,
    "rems": _remainder,
    "shl": int.__lshift__,
    "shrs": int.__rshift__,
    "casts": int,
    "select": _select,
    **{f"s{name}": function for name, function in _ORDERS.items()},
}
_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    "divu": int.__floordiv__,
    "remu": operator.mod,
    "shru": int.__rshift__,
    "castu": int,
    **{f"u{name}": function for name, function in _ORDERS.items()},
}


def _compiled(formula: Bits) -> Callable[[Sequence[int]], int]:
    name, width = formula.operator, formula.width
    if name == "operand":
        return operator.itemgetter(formula.number)
    if name == "constant":
        return lambda _: formula.number
    if name in DERIVED:
        return _compiled(DERIVED[name](*formula.arguments))
    parts = [_compiled(each) for each in formula.arguments]
    if name in _ON_SIGNED:
        function = _ON_SIGNED[name]
        return lambda operands: wrapped(function(*[part(operands) for part in parts]), width)
    function, period = _ON_UNSIGNED[name], 1 << formula.arguments[0].width
    return lambda operands: wrapped(function(*[part(operands) % period for part in parts]), width)


def evaluate_map(map: AffineMap, operands: Sequence[int]) -> Sequence[int] | None:
    """The results of `map`. None if it divides by zero."""
    try:
        return map.eval(operands[: map.num_dims], operands[map.num_dims :])
    except ZeroDivisionError:
        return None


def _apply_map(trait: AppliesMap, map: AffineMap, operands: Sequence[int]) -> int | None:
    results = evaluate_map(map, operands)
    if not results or any(wrapped(each, INDEX_WIDTH) != each for each in results):
        return None
    return trait.combine(results)


def is_arithmetic(value: SSAValue) -> bool:
    """Whether `value` is an integer that `evaluator_of` computes from the operands of its op."""
    if not isinstance(value, OpResult) or not width_of(value.type):
        return False
    return integer_operation(value.op) is not None or rule_of(value.op, AppliesMap) is not None


def evaluator_of(op: Operation) -> Evaluator:
    """For the op of a value that `is_arithmetic`."""
    if (trait := rule_of(op, AppliesMap)) is not None:
        return partial(_apply_map, trait, trait.map_of(op))
    if integer_operation(op) == "select":
        return lambda operands: _select(*operands)
    meaning = meaning_of(op)
    assert meaning is not None
    value = _compiled(meaning.values[0])
    faults = [_compiled(~each.holds) for each in meaning.preconditions]
    faults += [_compiled(each) for each in meaning.poison.values()]

    def evaluate(operands: Sequence[int]) -> int | None:
        if faults and any(fault(operands) for fault in faults):
            return None
        return value(operands)

    return evaluate


class Constants:
    """The values of constant arithmetic on integers."""

    def __init__(self) -> None:
        self._known: dict[SSAValue, int | None] = {}
        self._evaluators: dict[Operation, Evaluator] = {}

    def given(self, values: Mapping[SSAValue, int]) -> "Constants":
        """What is known if these values are taken as constants too."""
        constants = Constants()
        constants._known, constants._evaluators = dict(values), self._evaluators
        return constants

    def __call__(self, value: SSAValue | int) -> int | None:
        if isinstance(value, int):
            return value
        # A stack of our own, since a chain of arithmetic may be longer than Python's is deep.
        pending, entered = [value], set[SSAValue]()
        while pending:
            current = pending.pop()
            if current in self._known:
                continue
            if not isinstance(current, OpResult) or not is_arithmetic(current):
                number, width = constant_of(current), width_of(current.type)
                self._known[current] = wrapped(number, width) if number and width else number
            elif current not in entered:
                entered.add(current)
                pending += (current, *current.op.operands)
            else:
                self._known[current] = self._result_of(current.op)
        return self._known[value]

    def _result_of(self, op: Operation) -> int | None:
        operands = [number for each in op.operands if (number := self._known.get(each)) is not None]
        if len(operands) < len(op.operands):
            return None
        if op not in self._evaluators:
            self._evaluators[op] = evaluator_of(op)
        return self._evaluators[op](operands)

    def of_all(self, values: Sequence[SSAValue | int]) -> list[int] | None:
        """None unless every one is known."""
        known = [number for number in map(self, values) if number is not None]
        return known if len(known) == len(values) else None


def inputs_of(*values: SSAValue | int) -> set[SSAValue]:
    """The values, and all from which arithmetic computes them."""
    found: set[SSAValue] = set()
    pending = [value for value in values if isinstance(value, SSAValue)]
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            if isinstance(value, OpResult) and is_arithmetic(value):
                pending += value.op.operands
    return found
