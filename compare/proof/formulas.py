"""Reads the formulas of `semantics/scalars` as terms."""

from collections.abc import Sequence

from ...semantics.scalars import DERIVED, Bits
from ...semantics.scalars.bits import FLOAT_TESTS
from .terms import BitVector, applied, number


class Evaluator:
    """Some formulas over the same operands, as a list of steps with basic operators alone.

    A float is an unknown function of the operands. `floats` gives its name and its width, by the
    position of the result.
    """

    def __init__(self, formulas: Sequence[Bits], floats: Sequence[tuple[str, int]] = ()) -> None:
        self._floats = floats
        self._steps: list[tuple[str, int, list[int], int]] = []
        self._places: dict[Bits, int] = {}
        self._results = [self._place(formula) for formula in formulas]

    def __len__(self) -> int:
        return len(self._steps)

    def _place(self, root: Bits) -> int:
        # The definition of an operator on many bits is deeper than Python may recurse.
        pending, definitions = [root], dict[Bits, Bits]()
        while pending:
            formula = pending[-1]
            if formula.operator in DERIVED and formula not in definitions:
                definitions[formula] = DERIVED[formula.operator](*formula.arguments)
            parts = (definitions[formula],) if formula in definitions else formula.arguments
            if missing := [part for part in parts if part not in self._places]:
                pending += missing
                continue
            pending.pop()
            if formula in definitions:
                self._places[formula] = self._places[definitions[formula]]
            elif formula not in self._places:
                self._places[formula] = len(self._steps)
                self._steps.append(self._step(formula))
        return self._places[root]

    def _step(self, formula: Bits) -> tuple[str, int, list[int], int]:
        operator, width = formula.operator, formula.width
        if operator == "float":
            name, width = self._floats[formula.number]
            operator = f"@{name}"
        elif operator in FLOAT_TESTS:
            # The same bits are another number in another type, which that name includes.
            operator = f"@{operator} {formula.number} in {self._floats[0][0]}"
            operator += f" of {formula.arguments[0].operator} {formula.arguments[0].number}"
        return operator, width, [self._places[each] for each in formula.arguments], formula.number

    def __call__(self, operands: Sequence[BitVector]) -> list[BitVector]:
        """A term for each formula."""
        terms: list[BitVector] = []
        for operator, width, places, constant in self._steps:
            if operator == "operand":
                terms.append(operands[constant])
            elif operator == "constant":
                terms.append(number(constant, width))
            else:
                terms.append(applied(operator, width, [terms[place] for place in places]))
        return [terms[place] for place in self._results]
