"""Bounds on the integers of a run, which show that nearly no affine map can overflow.

They may be far tighter than the prover's, since they need only hold in a run that really takes
place: no array has 2^48 elements, and no loop lives to take 2^44 steps.
"""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from ...dialects.check import Condition, Term
from ...dialects.check.ranges import Range, product_range, range_of, signed_range, widths_of
from ...dialects.check.terms import AllOf, AnyOf, Compare, TooManySummands
from ...dialects.types import INDEX_WIDTH, is_shaped, shape_of, width_of
from ...semantics.definedness import IndexFormula, ReadsNoElements
from ...semantics.integer_ops import constant_of, integer_operation
from ...semantics.loops import AppliedMap, Bound, Loop, Size, loops_of
from ...semantics.symbols import NumberedSymbols
from ...semantics.table import rule_of

_LARGEST_SIZE = 1 << 48
_MOST_STEPS = 1 << 44


class Operands(NumberedSymbols):
    """Gives terms, and remembers the values that they read."""

    @property
    def read_values(self) -> list[SSAValue]:
        """In the order of their numbers."""
        return list(self._numbers)


class IndexRanges:
    """The least and greatest value of each integer in a module, found in one pass."""

    def __init__(self, ops: Iterable[Operation]) -> None:
        self._ranges: dict[SSAValue, Range] = {}
        for op in ops:
            try:
                self._visit(op)
            except TooManySummands:
                continue

    def always_holds(self, condition: Condition, terms: Operands) -> bool:
        """Whether the ranges settle the condition."""
        match condition:
            case Compare(difference, ">="):
                return self.of_term(difference, terms)[0] >= 0
            case AllOf(parts):
                return all(self.always_holds(part, terms) for part in parts)
            case AnyOf(parts):
                return any(self.always_holds(part, terms) for part in parts)
            case _:
                return False

    def is_exact(self, op: Operation, *, without_sign: bool) -> bool:
        """Whether a sum, difference or product never wraps; if asked, as unsigned too."""
        if op.results[0] not in self._ranges:
            return False
        return not without_sign or all(self._of(v)[0] >= 0 for v in (*op.operands, *op.results))

    def _of(self, value: SSAValue) -> Range:
        if (number := constant_of(value)) is not None:
            return number, number
        return self._ranges.get(value) or signed_range(width_of(value.type) or INDEX_WIDTH)

    def of_term(self, term: Term, terms: Operands) -> Range:
        """Its least and greatest value."""
        values = terms.read_values
        known = [self._of(value) for value in values]
        return range_of(term, widths_of(value.type for value in values), known)

    def _note(self, value: SSAValue, found: Range | None) -> None:
        """A range that does not fit the type tells nothing, since the value may have wrapped."""
        low, high = signed_range(width_of(value.type) or INDEX_WIDTH)
        if found is not None and low <= found[0] <= found[1] <= high:
            self._ranges[value] = found

    def _visit(self, op: Operation) -> None:
        for loop in loops_of(op) or ():
            for variable in loop.variables:
                self._note(variable, self._of_loop(loop))
        if (formula := rule_of(op, IndexFormula)) is not None:
            terms = Operands()
            for result, term in zip(op.results, formula.rule(op, terms), strict=True):
                # What overflows here is poison, so no defined value lies outside the type.
                (low, high), (least, most) = self.of_term(term, terms), signed_range(INDEX_WIDTH)
                self._note(result, (max(low, least), min(high, most)))
        elif len(op.results) == 1 and width_of(op.results[0].type):
            self._note(op.results[0], self._of_result(op))

    def _of_result(self, op: Operation) -> Range | None:
        if rule_of(op, ReadsNoElements) and op.operands and is_shaped(op.operands[0].type):
            return 0, _LARGEST_SIZE
        operation = integer_operation(op)
        if operation is None:
            return None
        return _of_operation(operation, [self._of(operand) for operand in op.operands])

    def _of_loop(self, loop: Loop) -> Range | None:
        starts, ends = self._of_bound(loop.lower), self._of_bound(loop.upper)
        [(shortest_step, longest_step)] = self._of_bound(loop.step)
        if loop.is_unsigned or longest_step <= 0:
            return None
        reach = max(high for _, high in starts) + longest_step * _MOST_STEPS
        last = min(high for _, high in ends) - 1
        first = max(low for low, _ in starts)
        if starts == [(first, first)] and shortest_step == longest_step:
            # It stops at a whole number of steps.
            last -= (last - first) % longest_step
        return first, min(reach, last)

    def _of_bound(self, bound: Bound) -> list[Range]:
        """A map has a range for each of its results."""
        if isinstance(bound, int):
            return [(bound, bound)]
        if isinstance(bound, Size):
            size = (shape_of(bound.value.type) or ())[bound.dimension]
            return [(0, _LARGEST_SIZE) if size < 0 else (size, size)]
        if isinstance(bound, AppliedMap):
            terms = Operands()
            return [self.of_term(each, terms) for each in terms.affine_map(*bound)]
        return [self._of(bound)]


def _of_operation(operation: str, operands: Sequence[Range]) -> Range | None:
    lows, highs = zip(*operands, strict=True)
    match operation:
        case "add":
            return sum(lows), sum(highs)
        case "sub":
            return lows[0] - highs[1], highs[0] - lows[1]
        case "mul":
            return product_range(*operands)
        case "mins":
            return min(lows), min(highs)
        case "maxs":
            return max(lows), max(highs)
        case "select":
            return min(lows[1:]), max(highs[1:])
        case "casts":
            return operands[0]
        case "divs" | "ceildivs" | "floordivs" | "rems":
            largest = max(-lows[0], highs[0])
            return (0 if min(lows) >= 0 else -largest), largest
        case "castu" | "divu" | "ceildivu" | "remu" if lows[0] >= 0:
            return 0, highs[0]
        case _:
            return None
