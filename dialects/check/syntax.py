"""The text form of terms and conditions.

Conditions:
- `a < b`, `a <= b`, `a == b`, `a <> b`, `true` and `false` compare terms.
- `p and q`, `p or q` and `(p)` are read from left to right, and only as far as needed.
- `all [k0 < n, k1 < m] (p)` holds if `p` does for all counters from 0 up to these limits. A check
  has at most one.

Terms are sums of products, without parentheses, of:
- `%x` and `3`. Integers are read as signed.
- `floordiv(a, b)`, `mod(a, b)`, `min(a, b)` and `max(a, b)`. A divisor below 1 counts as 1.
- `rank(%v)`, `dim(%v, d)` and `element(%v, i, ...)` of a shaped value.
- `offset(%m)`, `stride(%m, d)` and `pointer(%m)` of a memref. For an unranked one the rank comes
  first: `stride(%m, 2, d)`.
- `count(%v)`, the number of elements, and `product(%v)`, that of a vector of sizes. Both are at
  most 2^63 - 1.
- `repeat(%v)`, the number of the first row that equals an earlier one, or -1.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.parser import AttrParser

from .terms import (
    FALSE,
    FUNCTIONS,
    READS,
    TRUE,
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Term,
    all_of,
    any_of,
    apply,
    compound,
    counter,
    for_all,
    ordering,
    product,
    sides,
    term,
    variable,
)

NamedTerms = tuple[tuple[str, Term], ...]


def format_polynomial(polynomial: Term, factors: Callable[[Sequence[Atom]], list[str]]) -> str:
    """A sum with its positive summands first and its constant last."""
    text = ""
    for monomial, coefficient in sorted(polynomial.summands, key=lambda s: (not s[0], s[1] < 0)):
        scale = [] if monomial and abs(coefficient) == 1 else [str(abs(coefficient))]
        sign = (" - " if text else "-") if coefficient < 0 else " + " if text else ""
        text += sign + " * ".join(factors(monomial) + scale)
    return text or "0"


@dataclass(frozen=True)
class TermFormatter:
    """Writes terms and conditions as text. `name_of` spells a value, from its number."""

    name_of: Callable[[int], str]

    def term(self, polynomial: Term) -> str:
        """Such as `%i * 2 + dim(%t, 0)`."""
        return format_polynomial(polynomial, lambda atoms: list(map(self._atom, atoms)))

    def _atom(self, atom: Atom) -> str:
        if atom.kind == "counter":
            return f"k{atom.subject}"
        if atom.kind == "value":
            return self.name_of(atom.subject)
        subject = [self.name_of(atom.subject)] if atom.kind in READS else []
        return f"{atom.kind}({', '.join([*subject, *map(self.term, atom.terms)])})"

    def named_terms(self, named: NamedTerms) -> str:
        """Such as `[index = %i]`."""
        return f"[{', '.join(f'{name} = {self.term(value)}' for name, value in named)}]"

    def condition(self, condition: Condition) -> str:
        """Such as `0 <= %i and %i < 4`."""
        match condition:
            case Compare(difference, ">="):
                smaller, relation, greater = ordering(difference)
                return f"{self.term(smaller)} {relation} {self.term(greater)}"
            case Compare(difference, relation):
                return f" {relation} ".join(map(self.term, sides(difference)))
            case AllOf(parts):
                return " and ".join(map(self._part, parts)) or "true"
            case AnyOf(parts):
                return " or ".join(map(self._part, parts)) or "false"
            case ForAll(limits, body):
                ranges = ", ".join(f"k{k} < {self.term(n)}" for k, n in enumerate(limits))
                return f"all [{ranges}] ({self.condition(body)})"

    def _part(self, part: Condition) -> str:
        text = self.condition(part)
        return f"({text})" if isinstance(part, AllOf | AnyOf) else text


@dataclass(frozen=True)
class TermParser:
    """Reads what `TermFormatter` writes."""

    parser: AttrParser
    parse_optional_value: Callable[[], int | None]
    """Reads the name of a value and gives its number."""

    def condition(self) -> Condition:
        """Comparisons joined by `and`, which binds tighter, and by `or`."""
        return any_of(self._joined("or", lambda: all_of(self._joined("and", self._part))))

    def _joined(self, keyword: str, parse_part: Callable[[], Condition]) -> list[Condition]:
        parts = [parse_part()]
        while self.parser.parse_optional_keyword(keyword):
            parts.append(parse_part())
        return parts

    def _part(self) -> Condition:
        parser = self.parser
        if (truth := parser.parse_optional_boolean()) is not None:
            return TRUE if truth else FALSE
        if parser.parse_optional_keyword("all"):
            ranges = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, self._range)
            if [name for name, _ in ranges] != [f"k{k}" for k in range(len(ranges))]:
                parser.raise_error("counters must be named k0, k1 and so on, in order")
            with parser.in_parens():
                return for_all([limit for _, limit in ranges], self.condition())
        if parser.parse_optional_punctuation("("):
            inner = self.condition()
            parser.parse_punctuation(")")
            return inner
        left = self.term()
        if parser.parse_optional_punctuation("="):
            parser.parse_punctuation("=")
            return left.equals(self.term())
        parser.parse_punctuation("<", " or '<=', '==', '<>' in a condition")
        if parser.parse_optional_punctuation(">"):
            return left.differs(self.term())
        return left <= self.term() if parser.parse_optional_punctuation("=") else left < self.term()

    def _range(self) -> tuple[str, Term]:
        name = self.parser.parse_identifier()
        self.parser.parse_punctuation("<")
        return name, self.term()

    def named_terms(self) -> NamedTerms:
        """Such as `[index = %i]`."""

        def named_term() -> tuple[str, Term]:
            name = self.parser.parse_identifier()
            self.parser.parse_punctuation("=")
            return name, self.term()

        square = self.parser.Delimiter.SQUARE
        return tuple(self.parser.parse_comma_separated_list(square, named_term))

    def term(self) -> Term:
        """A sum of products."""
        total = -self._product() if self.parser.parse_optional_punctuation("-") else self._product()
        while True:
            if self.parser.parse_optional_punctuation("+"):
                total += self._product()
            elif self.parser.parse_optional_punctuation("-"):
                total -= self._product()
            else:
                return total

    def _product(self) -> Term:
        factors = [self._factor()]
        while self.parser.parse_optional_punctuation("*"):
            factors.append(self._factor())
        return product(factors)

    def _factor(self) -> Term:
        parser = self.parser
        if (number := parser.parse_optional_integer(allow_boolean=False)) is not None:
            return term(number)
        if (number := self.parse_optional_value()) is not None:
            return variable(number)
        start = parser.pos
        name = parser.parse_identifier(context_msg=" in a term")
        if re.fullmatch(r"k\d+", name):
            return counter(int(name[1:]))
        if name not in (*READS, *FUNCTIONS):
            parser.raise_error(f"'{name}' is no function of the check dialect", start)
        arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, self.term)
        if name in FUNCTIONS and len(arguments) == 2:
            return apply(name, arguments[0], arguments[1])
        subject = arguments[0].atom if arguments else None
        if name in READS and subject and subject.kind == "value":
            return compound(name, subject.subject, *arguments[1:])
        parser.raise_error(f"wrong arguments for '{name}'", start)
