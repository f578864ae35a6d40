"""Closed formulas: terms and conditions that need no table of symbols to be read.

They are those of the `check` dialect, with one more kind of atom: a choice between two terms.
Their leaves are the function's arguments, loop counters, and unknowns.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...dialects.check.ranges import Range, signed_range
from ...dialects.check.terms import (
    ZERO,
    AllOf,
    AnyOf,
    Atom,
    Compare,
    Condition,
    ForAll,
    Term,
    all_of,
    any_of,
    compare,
    compound,
    counter,
    map_terms,
    negation,
    of_atom,
    rebuild,
    term,
)
from ...dialects.types import (
    INDEX_WIDTH,
    element_type_of,
    is_memref,
    is_tensor,
    shape_of,
    width_of,
)

CHOICES = ("if>=", "if==")
"""`if>=(test, a, b)` is `a` where `test >= 0`, and `b` elsewhere. `if==` tests for zero."""

MOST_ELEMENTS = 1 << 48
"""No tensor that fits in memory has more."""

Change = Callable[[Atom], Term | None]


def atom_of(single: Term) -> Atom:
    assert single.atom is not None
    return single.atom


def opposite(condition: Condition) -> Condition:
    """The negation of a condition without `for_all`."""
    result = negation(condition)
    assert result is not None
    return result


def choose(condition: Condition, chosen: Term, other: Term) -> Term:
    """`chosen` where the condition holds, and `other` elsewhere."""
    if chosen == other:
        return chosen
    match condition:
        case Compare(test, "<>"):
            return compound("if==", -1, test, other, chosen)
        case Compare(test, relation):
            return compound(f"if{relation}", -1, test, chosen, other)
        case AllOf(parts):
            for part in reversed(parts):
                chosen = choose(part, chosen, other)
            return chosen
        case AnyOf(parts):
            for part in reversed(parts):
                other = choose(part, chosen, other)
            return other
        case ForAll():
            raise ValueError("a choice cannot depend on a for_all")


def alternatives(atom: Atom) -> tuple[Condition, Term, Term]:
    """A choice, `min` or `max` as a condition, its value there, and its value elsewhere."""
    if atom.kind in CHOICES:
        test, chosen, other = atom.terms
        return compare(test, ">=" if atom.kind == "if>=" else "=="), chosen, other
    left, right = atom.terms
    return left <= right if atom.kind == "min" else left >= right, left, right


def rewrite(original: Term, change: Change) -> Term:
    """Replace each atom, at any depth, for which `change` gives a term."""

    def rewritten(atom: Atom) -> Term:
        if (changed := change(atom)) is not None:
            return changed
        old = atom.terms
        if (new := [part.replace(rewritten) for part in old]) == old:
            return of_atom(atom)
        if atom.kind in CHOICES:
            return choose(compare(new[0], ">=" if atom.kind == "if>=" else "=="), *new[1:])
        return rebuild(atom, atom.subject, new)

    return original.replace(rewritten)


def substituted(condition: Condition, values: Mapping[Atom, Term]) -> Condition:
    return map_terms(condition, lambda each: rewrite(each, values.get))


def divided(dividend: Term, divisor: Term) -> tuple[Term, Term]:
    """`quotient` and `rest`, where `dividend == quotient * divisor + rest`.

    The quotient takes the summands that are multiples of the divisor's highest one.
    """
    quotient, rest = ZERO, dividend
    if not divisor.summands:
        return quotient, rest
    leading, scale = max(divisor.summands, key=lambda summand: (len(summand[0]), summand[0]))
    for monomial, _ in sorted(dividend.summands, key=lambda summand: -len(summand[0])):
        coefficient = dict(rest.summands).get(monomial, 0)
        factors = list(monomial)
        if coefficient and coefficient % scale == 0 and divides(leading, monomial):
            for factor in leading:
                factors.remove(factor)
            part = Term(((tuple(factors), coefficient // scale),))
            quotient, rest = quotient + part, rest - part * divisor
    return quotient, rest


def divides(factors: Sequence[Atom], multiple: Sequence[Atom]) -> bool:
    return all(factors.count(factor) <= multiple.count(factor) for factor in factors)


def counters(count: int) -> list[Atom]:
    return [atom_of(counter(number)) for number in range(count)]


def within(limits: Mapping[Atom, Term]) -> list[Condition]:
    """That each counter is below its limit."""
    return [of_atom(each) < limit for each, limit in limits.items()]


def quantified(condition: Condition) -> tuple[dict[Atom, Term], Condition]:
    """The counters of an outermost `for_all`, with their limits, and its body."""
    if not isinstance(condition, ForAll):
        return {}, condition
    limits = condition.limits
    return dict(zip(counters(len(limits)), limits, strict=True)), condition.body


def disjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, AnyOf) else (condition,)


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, AllOf) else (condition,)


def map_comparisons(condition: Condition, change: Callable[[Compare], Condition]) -> Condition:
    match condition:
        case Compare():
            return change(condition)
        case AllOf(parts):
            return all_of(map_comparisons(part, change) for part in parts)
        case AnyOf(parts):
            return any_of(map_comparisons(part, change) for part in parts)
        case ForAll(limits, body):
            return ForAll(limits, map_comparisons(body, change))


def signed_width(type: Attribute) -> int | None:
    """The bits of the integers in a value of this type, unless they are read as unsigned."""
    element = element_type_of(type)
    if isa(element, IntegerType) and element.signedness.data is Signedness.UNSIGNED:
        return None
    return width_of(element)


@dataclass(frozen=True)
class ContractSignature:
    """A function's arguments. In a formula, the subject of an atom is an argument's number."""

    names: tuple[str, ...]
    types: tuple[Attribute, ...]
    least_size: int
    """Each dynamic size is at least this."""

    def is_known(self, atom: Atom) -> bool:
        """Whether the atom is an operator, a counter or a part of an argument: no unknown."""
        if atom.subject < 0 or atom.kind == "counter":
            return True
        if atom.subject >= len(self.types):
            return False
        if atom.kind in ("value", "element"):
            return signed_width(self.types[atom.subject]) is not None
        return atom.kind in ("dim", "rank")

    def range_of(self, atom: Atom) -> Range:
        """The values of a size, the rank, an element or the whole of an argument."""
        if atom.kind == "dim":
            return self.least_size, MOST_ELEMENTS
        if atom.kind == "rank":
            return 0, 64
        return signed_range(signed_width(self.types[atom.subject]) or INDEX_WIDTH)

    def shape(self, number: int) -> list[Term]:
        """The sizes of a ranked argument; none for any other."""
        return [
            term(size) if size >= 0 else compound("dim", number, term(dimension))
            for dimension, size in enumerate(shape_of(self.types[number]) or ())
        ]

    def is_unranked(self, number: int) -> bool:
        if not 0 <= number < len(self.types):
            return False
        type = self.types[number]
        return shape_of(type) is None and (is_tensor(type) or is_memref(type))

    def dynamic_sizes(self) -> Iterator[Atom]:
        for number in range(len(self.types)):
            yield from (size.atom for size in self.shape(number) if size.atom is not None)
