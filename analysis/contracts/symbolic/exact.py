"""Facts whose symbols can be written out as closed formulas.

The optimizer's facts only have to be true. A contract needs each value exactly, or else to know
that it has not got it: such a value is an unknown.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from ....dialects.check.ranges import Range, signed_range
from ....dialects.check.terms import (
    FUNCTIONS,
    ONE,
    ZERO,
    Atom,
    Condition,
    Monomial,
    Term,
    apply,
    map_terms,
    of_atom,
    product,
    term,
)
from ....dialects.types import INDEX_MAX, INDEX_WIDTH, width_of
from ....semantics.integer_ops import integer_operation, predicate_of
from ...bounds.interface import Bounds
from ...bounds.prover import Definition
from ..formulas import CHOICES, ContractSignature, alternatives, atom_of, choose, divided

_MOST_ATOMS = 600
"""A value whose formula is longer counts as an unknown."""
_SPARE_OVERLAYS = 256
_LEAST_OVERFLOWING_SIZES = 1 << 24


class ExactFacts(Bounds):
    """Sums and products of sizes are taken not to wrap, if `is_trusted` accepts their bound."""

    def __init__(self, signature: ContractSignature, *, is_trusted: Callable[[Term], bool]) -> None:
        super().__init__({}, keep_going=False, seeks_failures=False)
        self.signature = signature
        self.unknowns: dict[Atom, Range] = {}
        self.size_limits: dict[Term, None] = {}
        """The polynomials in the sizes that were taken to fit in 64 bits."""
        self.overlays_left = _SPARE_OVERLAYS
        """How many more writes a read may be traced through, if it may or may not see them."""
        self._is_trusted = is_trusted
        self._closed: dict[Atom, Term] = {}
        self._counters: dict[Atom, Term] = {}
        self._unwrapped_formulas: dict[Atom, Term] = {}

    def closed(self, open: Term) -> Term:
        """The term with each symbol that has an exact definition written out."""
        return open.replace(lambda atom: self._closed.get(atom) or of_atom(atom))

    def closed_condition(self, condition: Condition) -> Condition:
        return map_terms(condition, self.closed)

    def symbol(
        self,
        limits: Range,
        definition: Definition | None = None,
        *,
        key: Hashable = None,
        origin: SSAValue | None = None,
    ) -> Term:
        symbol = super().symbol(limits, definition, key=key, origin=origin)
        # An empty range, as in code that never runs, must not make every query contradictory.
        self.unknowns[atom_of(symbol)] = min(limits), max(limits)
        if definition is not None and (formula := self._formula(definition)) is not None:
            self._close(symbol, formula)
            if definition.function == "wrap" and formula.atom is not None:
                self._unwrapped_formulas[formula.atom] = self.closed(definition.arguments[0])
        return symbol

    def _close(self, symbol: Term, formula: Term) -> None:
        if sum(1 for _ in formula.atoms()) <= _MOST_ATOMS:
            self._closed[atom_of(symbol)] = formula

    def _formula(self, definition: Definition) -> Term | None:
        if definition.function in FUNCTIONS:
            return apply(definition.function, *map(self.closed, definition.arguments))
        if definition.function == "wrap":
            [exact], period = definition.arguments, 1 << definition.width
            low, high = signed_range(definition.width)
            (least, most), exact = self.prover.range_of(exact), self.closed(exact)
            if least < low - period or most > high + period:
                return choose((exact >= low) & (exact <= high), exact, (exact - low) % period + low)
            unless_high = choose(exact >= low, exact, exact + period) if least < low else exact
            return (
                choose(exact <= high, unless_high, exact - period) if most > high else unless_high
            )
        formula = None
        for condition, value in reversed(definition.cases):
            value = self.closed(value)
            formula = choose(self.closed_condition(condition), value, formula or value)
        return formula

    def named(self, formula: Term, limits: Range) -> Term:
        """A term for a closed formula, whose value lies within `limits`."""
        if all(atom.kind in ("value", "dim") for atom in formula.atoms()):
            return formula
        if (known := self._shared.get(formula)) is None:
            known = self.symbol(limits, key=formula)
            self._close(known, formula)
        return known

    def unknown(self, width: int | None) -> Term:
        return self.symbol(signed_range(width or INDEX_WIDTH))

    def counter(self, limit: Term) -> Term:
        """A symbol that takes each value from 0 to below `limit`, from here on."""
        most = max(self.prover.range_of(limit)[1] - 1, 0)
        symbol = self.symbol((0, most), Definition(lows=(ZERO,), highs=(limit - 1,)))
        self._counters[atom_of(symbol)] = self.closed(limit)
        return symbol

    def value(self, value: SSAValue) -> Term:
        if value not in self._terms and value in self._conditions:
            return self.select(self._conditions[value], term(-1), ZERO)
        is_new = value not in self._terms
        known = super().value(value)
        if is_new:
            self.unknowns[atom_of(known)] = signed_range(width_of(value.type) or INDEX_WIDTH)
        return known

    def renew(self, values: Iterable[SSAValue]) -> None:
        """Forget all about these values, since their function is about to run again."""
        for value in values:
            self.forget(value)
            self._numbers.pop(value, None)

    def apply(self, function: str, left: Term, right: Term) -> Term:
        if function in ("floordiv", "mod"):
            quotient, rest = divided(self.prover.resolve(left), self.prover.resolve(right))
            if quotient != ZERO and self.proves(rest.is_index_of(right)):
                return rest if function == "mod" else quotient
        return super().apply(function, left, right)

    def wrap(self, exact: Term, width: int = INDEX_WIDTH, origin: SSAValue | None = None) -> Term:
        (low, high), (least, most) = signed_range(width), self.prover.range_of(exact)
        if width >= INDEX_WIDTH and (least < low or most > high) and len(exact.summands) <= 16:
            bound = self.size_bound(exact)
            if (
                bound is not None
                and self._is_trusted(bound)
                and not self.proves((exact >= low) & (exact <= high))
            ):
                self.size_limits[bound] = None
                return exact
        return super().wrap(exact, width, origin)

    def size_bound(self, value: Term) -> Term | None:
        """A polynomial in the sizes, at least `abs(value)`, that only huge inputs overflow."""
        if (bound := self._magnitude(self.closed(self.prover.resolve(value)))) is None:
            return None
        scale = sum(coefficient for _, coefficient in bound.summands)
        return bound if scale * _LEAST_OVERFLOWING_SIZES <= INDEX_MAX else None

    def _magnitude(self, formula: Term) -> Term | None:
        total = ZERO
        for monomial, coefficient in formula.summands:
            factors = [bound for atom in monomial if (bound := self._bound(atom)) is not None]
            if len(factors) < len(monomial):
                return None
            total += product(factors) * abs(coefficient)
        return total

    def _bound(self, atom: Atom) -> Term | None:
        if atom.kind == "dim" and self.signature.is_known(atom):
            return of_atom(atom)
        if atom in self._counters:
            return self._magnitude(self._counters[atom])
        if atom in self._unwrapped_formulas:
            # Wrapping takes no number further from 0.
            return self._magnitude(self._unwrapped_formulas[atom])
        if atom.kind == "floordiv":
            return self._magnitude(atom.terms[0])
        if atom.kind == "mod":
            return self._magnitude(atom.terms[1])
        if atom.kind in (*CHOICES, "min", "max"):
            first, second = map(self._magnitude, alternatives(atom)[1:])
            if first is not None and second is not None:
                greatest: dict[Monomial, int] = dict(first.summands)
                for monomial, coefficient in second.summands:
                    greatest[monomial] = max(coefficient, greatest.get(monomial, 0))
                return Term(tuple(sorted(greatest.items())))
        return None

    def complete(self, op: Operation) -> None:
        """Define the result of an integer op for which the prover's rule gives only bounds."""
        name = integer_operation(op)
        if name is None or (width := width_of(op.results[0].type)) is None:
            return
        result = op.results[0]
        known = self._terms.get(result)
        if result in self._conditions or (known is not None and not self._is_bounded_only(known)):
            return
        bits = width_of(op.operands[0].type) or INDEX_WIDTH
        operands = self.values(op.operands)
        if name == "cmp":
            if (predicate := predicate_of(op))[0] == "u":
                left, right = (self._unsigned(each, bits) for each in operands)
                left, right = (right, left) if predicate[1] == "g" else (left, right)
                self.define_condition(
                    result, left < right if predicate[2] == "t" else left <= right
                )
        elif (exact := self._integer_result(name, operands, bits)) is not None:
            self.define(result, self.wrap(exact, width))

    def _is_bounded_only(self, value: Term) -> bool:
        definition = None if value.atom is None else self.prover.definitions.get(value.atom)
        return definition is not None and not (definition.function or definition.cases)

    def _unsigned(self, value: Term, bits: int) -> Term:
        return self.select(value >= 0, value, value + (1 << bits))

    def _floor(self, dividend: Term, divisor: Term) -> Term:
        if self.proves(divisor >= 0):
            return self.apply("floordiv", dividend, divisor)
        by_negative = self.apply("floordiv", -dividend, -divisor)
        return self.select(divisor >= 0, self.apply("floordiv", dividend, divisor), by_negative)

    def _integer_result(self, name: str, operands: Sequence[Term], bits: int) -> Term | None:
        if name in ("casts", "castu"):
            return operands[0] if name == "casts" else self._unsigned(operands[0], bits)
        if name == "select":
            return self.select(operands[0] < 0, operands[1], operands[2])
        left, right = operands
        if name.endswith("u"):
            left, right = self._unsigned(left, bits), self._unsigned(right, bits)
        mask, other = (left, right) if left.constant is not None else (right, left)
        match name:
            case "minu" | "maxu":
                return self.apply(name[:3], left, right)
            case "floordivs" | "divu":
                return self._floor(left, right)
            case "ceildivs" | "ceildivu":
                return -self._floor(-left, right)
            case "remu":
                return self.apply("mod", left, right)
            case "divs" | "rems":
                size = self.select(right >= 0, right, -right)
                function = "floordiv" if name == "divs" else "mod"
                positive, negative = (self.apply(function, each, size) for each in (left, -left))
                result = self.select(left >= 0, positive, -negative)
                return self.select(right >= 0, result, -result) if name == "divs" else result
            case "shru" if (shift := right.constant) is not None and shift < bits:
                return self.apply("floordiv", left, ONE * (1 << shift))
            case "and" if (ones := mask.constant) is not None:
                if ones >= 0 and (ones + 1).bit_count() == 1:
                    return self.apply("mod", other, mask + 1)
                is_high = ones < 0 and (-ones).bit_count() == 1
                return other - self.apply("mod", other, -mask) if is_high else None
            case "xor" if mask.constant == -1:
                return -other - 1
            case _:
                return None
