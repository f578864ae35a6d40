"""Terms and conditions over unbounded integers: the language of checks.

A term is a polynomial in normal form, so what the types already settle folds away as it is
built. Its atoms name values by number: within a check op, the number of an operand.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Literal, NamedTuple, NoReturn, TypeAlias


class Atom(NamedTuple):
    """A factor that arithmetic cannot take apart. It sorts after every atom inside it."""

    level: int
    """The highest value number in it."""
    height: int
    kind: str
    subject: int
    """The number of the value or counter that it stands for or reads, or else -1."""
    arguments: "tuple[Polynomial, ...]" = ()

    @property
    def terms(self) -> "list[Term]":
        """Its arguments."""
        return [Term(argument) for argument in self.arguments]


Monomial: TypeAlias = tuple[Atom, ...]
Polynomial: TypeAlias = tuple[tuple[Monomial, int], ...]
TermLike: TypeAlias = "Term | int"

READS = ("dim", "rank", "offset", "stride", "pointer", "element", "count", "product", "repeat")
FUNCTIONS = ("floordiv", "mod", "min", "max")
_NEVER_NEGATIVE = frozenset(("counter", "dim", "rank", "count", "product", "mod"))


class Term:
    """An integer. Arithmetic gives terms; `<`, `<=`, `equals` and the like give conditions."""

    __slots__ = ("summands",)

    def __init__(self, summands: Polynomial) -> None:
        self.summands = summands

    def __hash__(self) -> int:
        return hash(self.summands)

    def __eq__(self, other: object) -> bool:
        """Whether two terms have the same normal form. `equals` makes the condition."""
        return isinstance(other, Term) and self.summands == other.summands

    def __repr__(self) -> str:
        return f"Term({self.summands})"

    @property
    def constant(self) -> int | None:
        """The term's value, if it has no atoms."""
        if not self.summands:
            return 0
        monomial, coefficient = self.summands[-1]
        return None if monomial else coefficient

    @property
    def atom(self) -> Atom | None:
        """The atom, if the term is just that."""
        match self.summands:
            case (((atom,), 1),):
                return atom
            case _:
                return None

    def atoms(self) -> Iterator[Atom]:
        """Every atom, nested ones too."""
        for monomial, _ in self.summands:
            for atom in monomial:
                yield atom
                for argument in atom.terms:
                    yield from argument.atoms()

    def replace(
        self,
        replacement: "Callable[[Atom], Term]",
        multiply: "Callable[[Iterable[Term]], Term] | None" = None,
    ) -> "Term":
        """The term with each outermost atom replaced. `multiply` stands in for `product`."""
        total: dict[Monomial, int] = {}
        for monomial, coefficient in self.summands:
            if len(monomial) == 1:
                factors = replacement(monomial[0])
            else:
                factors = (multiply or product)(map(replacement, monomial))
            for key, scale in factors.summands:
                total[key] = total.get(key, 0) + scale * coefficient
        return _normal(total)

    def __add__(self, other: TermLike) -> "Term":
        return _shifted(self, other) if isinstance(other, int) else _combine(self, other, 1)

    def __sub__(self, other: TermLike) -> "Term":
        return _shifted(self, -other) if isinstance(other, int) else _combine(self, other, -1)

    def __rsub__(self, other: int) -> "Term":
        return _shifted(-self, other)

    def __neg__(self) -> "Term":
        return Term(tuple([(monomial, -coefficient) for monomial, coefficient in self.summands]))

    def __mul__(self, other: TermLike) -> "Term":
        if (scale := other if isinstance(other, int) else other.constant) is not None:
            scaled = [(key, n * scale) for key, n in self.summands] if scale else []
            return Term(tuple(scaled))
        total: dict[Monomial, int] = {}
        for left, first in self.summands:
            for right, second in term(other).summands:
                key = tuple(sorted(left + right)) if left and right else left or right
                total[key] = total.get(key, 0) + first * second
        return _normal(total)

    __radd__ = __add__
    __rmul__ = __mul__

    def __floordiv__(self, other: TermLike) -> "Term":
        """Rounds down. A divisor below 1 counts as 1, so that no condition can fault."""
        return apply("floordiv", self, term(other))

    def __mod__(self, other: TermLike) -> "Term":
        return apply("mod", self, term(other))

    def ceil_div(self, other: TermLike) -> "Term":
        """The quotient, rounded up."""
        if any(atom.kind in FUNCTIONS for key, _ in term(other).summands for atom in key):
            # Named twice, a divisor that divides in its turn would double with each level.
            return -(-self // other)
        return (self + other - 1) // other

    def __ge__(self, other: TermLike) -> "Condition":
        return compare(self - other, ">=")

    def __gt__(self, other: TermLike) -> "Condition":
        return compare(self - other - 1, ">=")

    def __le__(self, other: TermLike) -> "Condition":
        return compare(other - self, ">=")

    def __lt__(self, other: TermLike) -> "Condition":
        return compare(other - self - 1, ">=")

    def equals(self, other: TermLike) -> "Condition":
        """The condition that the two are equal."""
        return compare(self - other, "==")

    def differs(self, other: TermLike) -> "Condition":
        """The condition that the two are not equal."""
        return compare(self - other, "<>")

    def is_index_of(self, size: TermLike) -> "Condition":
        """0 <= self < size."""
        return _is_index_of(self, term(size))

    @property
    def is_never_negative(self) -> bool:
        """True for sums and products of sizes."""
        for monomial, coefficient in self.summands:
            if coefficient < 0 or not _NEVER_NEGATIVE.issuperset([atom.kind for atom in monomial]):
                return False
        return True


def _normal(summands: dict[Monomial, int]) -> Term:
    return Term(tuple(sorted([item for item in summands.items() if item[1]])))


def _shifted(polynomial: Term, amount: int) -> Term:
    if not amount:
        return polynomial
    summands = polynomial.summands
    if summands and not summands[0][0]:
        amount, summands = amount + summands[0][1], summands[1:]
    return Term((((), amount), *summands) if amount else summands)


def _combine(left: Term, right: Term, sign: int) -> Term:
    if (known := right.constant) is not None:
        return _shifted(left, sign * known)
    total = dict(left.summands)
    for monomial, coefficient in right.summands:
        total[monomial] = total.get(monomial, 0) + sign * coefficient
    return _normal(total)


@lru_cache(maxsize=1024)
def _constant(number: int) -> Term:
    return Term((((), number),) if number else ())


def term(number: TermLike) -> Term:
    """The number as a term. A term stays as it is."""
    return _constant(number) if isinstance(number, int) else number


ZERO, ONE = term(0), term(1)


def of_atom(atom: Atom) -> Term:
    """The term that is just this atom."""
    return Term((((atom,), 1),))


def variable(number: int) -> Term:
    """The integer value with this number, read as signed."""
    return of_atom(Atom(number, 0, "value", number))


def counter(number: int) -> Term:
    """The variable that runs over this one of the limits of `for_all`."""
    return of_atom(Atom(-1, 0, "counter", number))


def compound(kind: str, subject: int, *arguments: Term) -> Term:
    """A read of the shaped value with number `subject`, or a function that is not folded."""
    inner = [atom for part in arguments for monomial, _ in part.summands for atom in monomial]
    level = max([subject, *(atom.level for atom in inner)])
    height = 1 + max((atom.height for atom in inner), default=0)
    return of_atom(Atom(level, height, kind, subject, tuple(part.summands for part in arguments)))


def apply(function: str, left: Term, right: Term) -> Term:
    """One of `FUNCTIONS`, folded as far as constants allow."""
    if function in ("min", "max"):
        if (difference := (left - right).constant) is not None:
            return left if (difference <= 0) == (function == "min") else right
        return compound(function, -1, left, right)
    if (divisor := right.constant) is None:
        return compound(function, -1, left, right)
    divisor = max(divisor, 1)
    whole = _normal({key: n // divisor for key, n in left.summands if n % divisor == 0})
    rest = left - whole * divisor
    if (known := rest.constant) is not None:
        return whole + known // divisor if function == "floordiv" else term(known % divisor)
    result = compound(function, -1, rest, right)
    return whole + result if function == "floordiv" else result


def rebuild(atom: Atom, subject: int, arguments: Sequence[Term]) -> Term:
    """A compound atom of the same kind over other parts."""
    if atom.kind in FUNCTIONS:
        return apply(atom.kind, *arguments)
    return compound(atom.kind, subject, *arguments)


def product(factors: Iterable[Term]) -> Term:
    """All the factors, multiplied out."""
    result = ONE
    for factor in factors:
        result = factor if result is ONE else result * factor
    return result


def is_huge_product(factors: Iterable[Term]) -> bool:
    """Whether it is too long to multiply out: each sum among the factors doubles its length."""
    lengths = [len(factor.summands) for factor in factors if len(factor.summands) > 1]
    return len(lengths) > 1 and prod(lengths) > 256


class TooManySummands(Exception):
    """A formula needs a product that is too long to multiply out."""


class _Logic:
    """Gives conditions `&` and `|`, and keeps Python's `and` and `or` off them."""

    def __and__(self: "Condition", other: "Condition") -> "Condition":  # pyright: ignore[reportGeneralTypeIssues]
        return all_of((self, other)) if isinstance(other, _Logic) else NotImplemented  # pyright: ignore[reportUnnecessaryIsInstance]

    def __or__(self: "Condition", other: "Condition") -> "Condition":  # pyright: ignore[reportGeneralTypeIssues]
        return any_of((self, other)) if isinstance(other, _Logic) else NotImplemented  # pyright: ignore[reportUnnecessaryIsInstance]

    def __bool__(self) -> NoReturn:
        raise TypeError("a condition has no truth value yet: join conditions with & and |")


Relation: TypeAlias = Literal[">=", "==", "<>"]


@dataclass(frozen=True)
class Compare(_Logic):
    """`term` stands in this relation to zero."""

    term: Term
    relation: Relation


@dataclass(frozen=True)
class AllOf(_Logic):
    """Read from left to right; a part is not evaluated once the answer is known."""

    parts: "tuple[Condition, ...]"


@dataclass(frozen=True)
class AnyOf(_Logic):
    """Read from left to right; a part is not evaluated once the answer is known."""

    parts: "tuple[Condition, ...]"


@dataclass(frozen=True)
class ForAll(_Logic):
    """`body` holds wherever 0 <= counter(k) < limits[k] for each k."""

    limits: tuple[Term, ...]
    body: "Condition"


Condition: TypeAlias = Compare | AllOf | AnyOf | ForAll

TRUE = AllOf(())
FALSE = AnyOf(())


def compare(difference: Term, relation: Relation) -> Condition:
    """The condition that `difference` stands in this relation to zero, folded if it is settled."""
    if (known := difference.constant) is not None:
        holds = known >= 0 if relation == ">=" else (known == 0) == (relation == "==")
        return TRUE if holds else FALSE
    if relation != ">=":
        return Compare(difference if difference.summands[-1][1] > 0 else -difference, relation)
    if difference.summands[-1][1] > 0:
        return TRUE if difference.is_never_negative else Compare(difference, relation)
    monomial, coefficient = difference.summands[0]
    if not monomial and coefficient < 0 and (-difference).is_never_negative:
        return FALSE
    return Compare(difference, relation)


@lru_cache(maxsize=1024)
def _is_index_of(index: Term, size: Term) -> Condition:
    return FALSE if size == ZERO else (index >= 0) & (index < size)


def _join(
    kind: type[AllOf | AnyOf], parts: Iterable[Condition], neutral: Condition, decisive: Condition
) -> Condition:
    flat: list[Condition] = []
    for part in parts:
        if part is decisive:
            return decisive
        flat += part.parts if isinstance(part, kind) else (part,)
    kept = tuple(dict.fromkeys(flat) if len(flat) > 1 else flat)
    return kind(kept) if len(kept) > 1 else kept[0] if kept else neutral


def all_of(parts: Iterable[Condition]) -> Condition:
    """The condition that each part holds."""
    return _join(AllOf, parts, TRUE, FALSE)


def any_of(parts: Iterable[Condition]) -> Condition:
    """The condition that some part holds."""
    return _join(AnyOf, parts, FALSE, TRUE)


def for_all(limits: Sequence[Term], body: Condition) -> Condition:
    """The condition that `body` holds wherever 0 <= counter(k) < limits[k]."""
    if body is TRUE or any((limit <= 0) is TRUE for limit in limits):
        return TRUE
    return ForAll(tuple(limits), body) if limits else body


def negation(condition: Condition) -> Condition | None:
    """The opposite condition; None for one with `for_all` in it."""
    match condition:
        case Compare(difference, ">="):
            return compare(-difference - 1, ">=")
        case Compare(difference, relation):
            return Compare(difference, "<>" if relation == "==" else "==")
        case AllOf(parts) | AnyOf(parts):
            opposites = [opposite for p in parts if (opposite := negation(p)) is not None]
            if len(opposites) < len(parts):
                return None
            return any_of(opposites) if isinstance(condition, AllOf) else all_of(opposites)
        case ForAll():
            return None


def map_terms(condition: Condition, change: Callable[[Term], Term]) -> Condition:
    """The condition with each of its terms changed."""
    match condition:
        case Compare(difference, relation):
            return compare(change(difference), relation)
        case AllOf(parts):
            return all_of(map_terms(part, change) for part in parts)
        case AnyOf(parts):
            return any_of(map_terms(part, change) for part in parts)
        case ForAll(limits, body):
            return for_all([change(limit) for limit in limits], map_terms(body, change))


def subconditions(condition: Condition) -> Iterator[Condition]:
    """The condition and all conditions inside it."""
    yield condition
    if isinstance(condition, ForAll):
        yield from subconditions(condition.body)
    elif not isinstance(condition, Compare):
        for part in condition.parts:
            yield from subconditions(part)


def atoms_of(condition: Condition) -> Iterator[Atom]:
    """Every atom in the condition, nested ones too."""
    for part in subconditions(condition):
        if isinstance(part, Compare):
            yield from part.term.atoms()
        elif isinstance(part, ForAll):
            for limit in part.limits:
                yield from limit.atoms()


def renumber(original: Term, numbers: dict[int, int]) -> Term:
    """The same term over values that have other numbers."""

    def renumbered(atom: Atom) -> Term:
        if atom.kind == "value":
            return variable(numbers[atom.subject])
        if atom.kind == "counter":
            return of_atom(atom)
        arguments = [renumber(argument, numbers) for argument in atom.terms]
        return rebuild(atom, numbers.get(atom.subject, -1), arguments)

    return original.replace(renumbered)


def subjects(atoms: Iterable[Atom]) -> list[int]:
    """The numbers of the values that these atoms read, in rising order."""
    return sorted({atom.subject for atom in atoms if atom.kind != "counter"} - {-1})


@lru_cache(maxsize=1024)
def sides(difference: Term) -> tuple[Term, Term]:
    """`left` and `right` with positive coefficients, where `difference` is `left - right`."""
    left = Term(tuple(summand for summand in difference.summands if summand[1] > 0))
    return left, left - difference


@lru_cache(maxsize=1024)
def ordering(difference: Term) -> tuple[Term, Literal["<", "<="], Term]:
    """`difference >= 0` as people write it, which also takes the fewest operations."""
    greater, smaller = sides(difference)
    if smaller.summands and not smaller.summands[0][0] and smaller.constant is None:
        return smaller - 1, "<", greater
    return smaller, "<=", greater
