"""What is known about integers and shapes at one point of a program, as terms over symbols.

The term of a value equals that value exactly. Machine arithmetic becomes plain arithmetic only
where it provably does not wrap; elsewhere it becomes a symbol of its own.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce

from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineBinaryOpKind

from ...dialects.check.ranges import Range, product_range, signed_range, wrapped
from ...dialects.check.terms import (
    FUNCTIONS,
    TRUE,
    ZERO,
    Atom,
    Condition,
    Term,
    apply,
    compound,
    is_huge_product,
    negation,
    of_atom,
    product,
    subconditions,
    term,
)
from ...dialects.types import INDEX_MAX, INDEX_WIDTH, element_type_of, is_memref, shape_of, width_of
from ...semantics.symbols import Symbols
from .prover import Definition, Prover

# Larger terms and conditions are forgotten, so that time stays linear in the program.
_MOST_SUMMANDS = 8
_HIGHEST_DEGREE = 6
_MOST_CONDITIONS = 24
_STEPS_TO_SIMPLIFY = 8
_LONGEST_HARMLESS_STEP = 1 << 16


class Facts(Symbols):
    """The terms, conditions and shapes of the values so far, and a prover with their bounds."""

    def __init__(self) -> None:
        self.prover = Prover()
        self.origins: list[SSAValue | None] = []
        """By symbol number: the value that it stands for or reads, if there is one."""
        self._numbers: dict[SSAValue, int] = {}
        self._terms: dict[SSAValue, Term] = {}
        self._conditions: dict[SSAValue, Condition] = {}
        self._shapes: dict[SSAValue, Sequence[Term]] = {}
        self._elements: dict[SSAValue, Sequence[Term]] = {}
        self._shared: dict[Hashable, Term] = {}

    def assume(self, condition: Condition) -> None:
        """State what holds from here to the end of the enclosing region."""
        self.prover.assume(condition)

    def proves(self, condition: Condition) -> bool:
        """Whether the facts in scope imply it. False means only that no proof was found."""
        return self.prover.proves(condition)

    def define(self, value: SSAValue, exact: Term) -> None:
        """State that an integer value equals `exact`, which must fit in its type."""
        self._terms[value] = exact

    def define_wrapping(self, value: SSAValue, exact: Term) -> None:
        """State that an integer value is `exact`, wrapped to the width of its type."""
        self.define(value, self.wrap(exact, width_of(value.type) or INDEX_WIDTH, value))

    def define_condition(self, value: SSAValue, condition: Condition) -> None:
        """State that an i1 value is true just when `condition` holds."""
        if sum(1 for _ in subconditions(condition)) <= _MOST_CONDITIONS:
            self._conditions[value] = condition

    def define_shape(self, value: SSAValue, sizes: Sequence[Term]) -> None:
        """State the sizes of a shaped value."""
        if all(map(_is_small, sizes)):
            self._shapes[value] = sizes

    def define_either_shape(self, value: SSAValue, first: SSAValue, second: SSAValue) -> None:
        """State that a ranked value has the shape of one of two others."""
        rows = zip(self.shape(first), self.shape(second), self.shape(value), strict=True)
        resolve = self.prover.resolve
        self.define_shape(value, [a if resolve(a) == resolve(b) else own for a, b, own in rows])

    def define_elements(self, value: SSAValue, elements: Sequence[Term]) -> None:
        """State the contents of an integer tensor of rank 0 or 1."""
        self._elements[value] = elements

    def define_read(self, value: SSAValue, tensor: SSAValue, position: Sequence[Term]) -> None:
        """State that an integer value is the element of `tensor` at `position`."""
        element = self.element(tensor, position)
        if (atom := element.atom) and atom.kind == "value" and self.origins[atom.subject] is None:
            self.origins[atom.subject] = value
        self.define(value, element)

    def forget(self, value: SSAValue) -> None:
        """Drop what was stated of a value, so that it becomes a symbol of its own."""
        for table in (self._terms, self._conditions, self._shapes, self._elements):
            table.pop(value, None)

    def comes_before(self, value: SSAValue, symbol: int) -> bool:
        """Whether the value was defined when symbol number `symbol` was made."""
        return self._numbers.get(value, symbol) < symbol

    def number(self, value: SSAValue) -> int:
        """The value's symbol number. Values defined later have higher ones."""
        if (number := self._numbers.get(value)) is None:
            number = self._numbers[value] = len(self.origins)
            self.origins.append(value)
        return number

    def value(self, value: SSAValue) -> Term:
        """The term that was stated for an integer value, or else its own symbol."""
        if (known := self._terms.get(value)) is None:
            number = self.number(value)
            atom = Atom(number, 0, "value", number)
            self.prover.declare(atom, signed_range(width_of(value.type) or INDEX_WIDTH))
            known = self._terms[value] = of_atom(atom)
        return known

    def condition(self, value: SSAValue) -> Condition:
        """That an i1 value is true."""
        known = self._conditions.get(value)
        return self.value(value) < 0 if known is None else known

    def has_shape(self, value: SSAValue) -> bool:
        """Whether a shape was defined for it."""
        return value in self._shapes

    def known_shape(self, value: SSAValue) -> Sequence[Term] | None:
        """The sizes of a ranked value, or of an unranked one that was cast from it."""
        return self._shapes.get(value) if shape_of(value.type) is None else self.shape(value)

    def read(self, kind: str, value: SSAValue, *arguments: Term) -> Term:
        """A size, an element or the like: what was stated of it, or else a symbol."""
        shape = self._shapes.get(value)
        first = arguments[0].constant if arguments else 0
        if kind == "rank" and shape is not None:
            return term(len(shape))
        if kind == "dim" and shape is not None and first is not None and 0 <= first < len(shape):
            return shape[first]
        if kind in ("dim", "rank", "offset", "stride", "pointer") and first is not None:
            return compound(kind, self.number(value), *arguments)
        elements = self._elements.get(value, ())
        if kind == "element" and first is not None and 0 <= first < len(elements):
            return elements[first]
        width = width_of(element_type_of(value.type)) if kind == "element" else None
        limits = (0, INDEX_MAX) if kind == "dim" else signed_range(width or INDEX_WIDTH)
        # The contents of a memref can change between two reads.
        key = None if is_memref(value.type) else (kind, value, arguments)
        return self._shared.get(key) or self.symbol(limits, key=key)

    def symbol(
        self,
        limits: Range,
        definition: Definition | None = None,
        *,
        key: Hashable = None,
        origin: SSAValue | None = None,
    ) -> Term:
        """A new symbol. Within this scope, `key` finds it again."""
        number = len(self.origins)
        self.origins.append(origin)
        atom = Atom(number, 0, "value", number)
        symbol = of_atom(atom)
        self.prover.declare(atom, limits)
        if key is not None:
            self.prover.remember(self._shared, key, symbol)
        if definition is not None:
            self.prover.definitions[atom] = definition
            for low in definition.lows if definition.lows_need is TRUE else ():
                self.assume(symbol >= low)
            for high in definition.highs:
                self.assume(symbol <= high)
        return symbol

    def product(self, factors: Iterable[Term]) -> Term:
        """One that is too long to multiply out becomes a symbol with the same range."""
        if not is_huge_product(factors := tuple(factors)):
            return product(factors)
        limits = reduce(product_range, map(self.prover.range_of, factors))
        return self._shared.get(factors) or self.symbol(limits, key=factors)

    def invariant(self, name: str, limits: Range, origin: SSAValue) -> Term:
        """A number that is the same throughout a run. `origin` is a value that holds it."""
        return self._shared.get(name) or self.symbol(limits, key=name, origin=origin)

    def wrap(self, exact: Term, width: int = INDEX_WIDTH, origin: SSAValue | None = None) -> Term:
        """`exact`, wrapped to a signed integer of `width` bits."""
        if (known := exact.constant) is not None:
            return term(wrapped(known, width))
        low, high = limits = signed_range(width)
        least, most = self.prover.range_of(exact)
        if _is_small(exact) and low <= least and most <= high:
            return exact
        if not _is_small(exact):
            return self.symbol(limits, origin=origin)
        if self.proves(exact <= high) and self.proves(exact >= low):
            return exact
        # Wrapping commutes with + and *, so inner wraps need not be kept.
        unwrapped = exact.replace(lambda atom: self._unwrapped(atom, width), self.product)
        unwrapped = Term(
            tuple((key, w) for key, n in unwrapped.summands if (w := wrapped(n, width)))
        )
        if unwrapped != exact:
            return self.wrap(unwrapped, width, origin)
        key = "wrap", self.prover.resolve(exact), width
        definition = Definition("wrap", (exact,), width)
        return self._shared.get(key) or self.symbol(limits, definition, key=key, origin=origin)

    def _unwrapped(self, atom: Atom, width: int) -> Term:
        definition = self.prover.definitions.get(atom)
        if definition is not None and definition.function == "wrap" and definition.width >= width:
            return definition.arguments[0]
        return of_atom(atom)

    def apply(self, function: str, left: Term, right: Term) -> Term:
        """floordiv, mod, min or max, as the check dialect means them."""
        left, right = self.prover.resolve(left), self.prover.resolve(right)
        if function in ("min", "max"):
            return self._extreme(function, left, right)
        return apply(function, left, right).replace(self._division)

    def _extreme(self, function: str, left: Term, right: Term) -> Term:
        key = function, frozenset((left, right))
        if known := self._shared.get(key):
            return known
        is_min = function == "min"
        for smaller, greater in ((left, right), (right, left)):
            if self.prover.proves(smaller <= greater, _STEPS_TO_SIMPLIFY):
                return smaller if is_min else greater
        both = left, right
        if is_min:
            cases = (left <= right, left), (right <= left, right)
            definition = Definition(function, both, highs=both, cases=cases)
        else:
            cases = (left <= right, right), (right <= left, left)
            definition = Definition(function, both, lows=both, cases=cases)
        lows, highs = zip(*map(self.prover.range_of, both), strict=True)
        pick = min if is_min else max
        return self.symbol((pick(lows), pick(highs)), definition, key=key)

    def _division(self, atom: Atom) -> Term:
        if atom.kind not in FUNCTIONS:
            return of_atom(atom)
        if known := self._shared.get(atom):
            return known
        dividend, divisor = atom.terms
        is_natural, is_positive = self.proves(dividend >= 0), self.proves(divisor >= 1)
        if is_natural and self.proves(dividend < divisor):
            return dividend if atom.kind == "mod" else ZERO
        low, high = self.prover.range_of(dividend)
        lows, highs = ((ZERO,), (dividend,)) if is_natural else ((), ())
        arguments = dividend, divisor
        if atom.kind == "mod":
            limits = 0, max(self.prover.range_of(divisor)[1] - 1, 0)
            highs = (divisor - 1, *highs) if is_positive else highs
            definition = Definition("mod", arguments, lows=(ZERO,), highs=highs)
            return self.symbol(limits, definition, key=atom)
        if (known := divisor.constant) is None:
            definition = Definition("floordiv", arguments, lows=lows, highs=highs)
            return self.symbol((min(low, 0), max(high, 0)), definition, key=atom)
        definition = Definition("floordiv", arguments)
        quotient = self.symbol((low // known, high // known), definition, key=atom)
        self.assume((dividend - quotient * known).is_index_of(known))
        return quotient

    def select(
        self, condition: Condition, chosen: Term, other: Term, origin: SSAValue | None = None
    ) -> Term:
        """`chosen` if `condition` holds, and `other` if not."""
        opposite = negation(condition)
        assert opposite is not None
        if chosen == other or self.proves(condition):
            return chosen
        if self.proves(opposite):
            return other
        key = "select", condition, chosen, other
        lows, highs = zip(*map(self.prover.range_of, (chosen, other)), strict=True)
        definition = Definition(cases=((condition, chosen), (opposite, other)))
        return self._shared.get(key) or self.symbol(
            (min(lows), max(highs)), definition, key=key, origin=origin
        )

    def induction(
        self, lows: Sequence[Term], ends: Sequence[Term], step: Term, width: int = INDEX_WIDTH
    ) -> Term:
        """A loop variable that starts at the greatest of `lows` and stays below all `ends`."""
        stride = step.constant
        if (fits := self._step_fits(lows[0], ends[0], step, width)) is not TRUE:
            highs = tuple(end - 1 for end in ends)
            definition = Definition(lows=tuple(lows), highs=highs, lows_need=fits)
            return self.symbol(signed_range(width), definition)
        if stride is None or stride <= 1 or len(lows) > 1:
            definition = Definition(lows=tuple(lows), highs=tuple(end - 1 for end in ends))
            limits = self.prover.range_of(lows[0])[0], self.prover.range_of(ends[0])[1]
            return self.symbol(limits, definition)
        last_trips = tuple(self.apply("floordiv", end - lows[0] - 1, step) for end in ends)
        most = self.prover.range_of(last_trips[0])[1]
        trip = self.symbol((0, max(most, 0)), Definition(lows=(ZERO,), highs=last_trips))
        for end in ends:
            self.assume(lows[0] + trip * stride < end)
        return lows[0] + trip * stride

    def _step_fits(self, low: Term, end: Term, step: Term, width: int) -> Condition:
        """What keeps the last `i + step` from wrapping, which in native code restarts the loop."""
        if width == INDEX_WIDTH:
            is_short = 0 < (step.constant or 0) <= _LONGEST_HARMLESS_STEP
            # From 0 a step is at most as long as the way so far, and no size comes near 2^62.
            if is_short or (low == ZERO and end.is_never_negative and end.constant is None):
                return TRUE
        fits = end + step - 1 <= signed_range(width)[1]
        return TRUE if self.proves(fits) else fits

    def affine_operation(self, kind: AffineBinaryOpKind, left: Term, right: Term) -> Term:
        """Sums and products are left for the caller to wrap; a division sees wrapped operands."""
        if kind in (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul):
            return super().affine_operation(kind, left, right)
        left, right = self.wrap(left), self.wrap(right)
        if kind is AffineBinaryOpKind.CeilDiv:
            return self.apply("floordiv", left + right - 1, right)
        return self.apply("mod" if kind is AffineBinaryOpKind.Mod else "floordiv", left, right)


def _is_small(polynomial: Term) -> bool:
    summands = polynomial.summands
    return len(summands) <= _MOST_SUMMANDS and all(
        len(key) <= _HIGHEST_DEGREE for key, _ in summands
    )
