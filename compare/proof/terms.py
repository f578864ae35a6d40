"""Terms over bit vectors, with the basic operators of `semantics/scalars`.

Equal terms are one object, so `is` tells whether two programs compute the same thing in the same
way, and no solver is needed for that. Constants fold as a term is built. A condition is a term of
one bit.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache, reduce
from weakref import WeakValueDictionary
from zlib import crc32

from ...dialects.check.ranges import wrapped
from ...executor.runtime import scalars


class BitVector:
    """A term. Build it with the functions below, never directly."""

    __slots__ = ("__weakref__", "arguments", "is_opaque", "known", "operator", "order", "width")

    def __init__(
        self, operator: str, width: int, arguments: "tuple[BitVector, ...]", known: int | None
    ) -> None:
        self.operator = operator
        """An operator; or `$` and the name of a variable; or `@` and that of a function."""
        self.width = width
        self.arguments = arguments
        self.known = known
        """The value of a constant, with its sign."""
        self.is_opaque: bool = operator[0] == "@" or any(each.is_opaque for each in arguments)
        """Whether an unknown function is part of it."""
        parts = (each.order for each in arguments)
        self.order: int = hash((_checksum(operator), width, known or 0, *parts))
        """Sorts the arguments of an operator that commutes, the same way in every process."""

    @property
    def is_variable(self) -> bool:
        return self.operator[0] == "$"


_TERMS: WeakValueDictionary[object, BitVector] = WeakValueDictionary()


@lru_cache(maxsize=256)
def _checksum(text: str) -> int:
    return crc32(text.encode())


def _term(
    operator: str, width: int, arguments: tuple[BitVector, ...] = (), known: int | None = None
) -> BitVector:
    key = operator, width, arguments, known
    term = _TERMS.get(key)
    if term is None:
        term = _TERMS[key] = BitVector(*key)
    return term


@lru_cache(maxsize=4096)
def number(value: int, width: int) -> BitVector:
    """A constant, wrapped to the width."""
    return _term("constant", width, (), wrapped(value, width))


TRUE, FALSE = number(1, 1), number(0, 1)


def variable(name: str, width: int) -> BitVector:
    """Any value, and the same wherever the name is."""
    return _term(f"${name}", width)


def unknown_function(name: str, width: int, arguments: Iterable[BitVector] = ()) -> BitVector:
    """Nothing is known of it, but that it gives the same for the same arguments."""
    return _term(f"@{name}", width, tuple(arguments))


def _without_width(function: Callable[[int, int], int]) -> Callable[[int, int, int], int]:
    return lambda left, right, width: function(left, right)


def _unsigned_less(left: int, right: int, width: int) -> bool:
    return scalars.unsigned(left, width) < scalars.unsigned(right, width)


_DIVISIONS = ("divs", "divu", "rems", "remu")
_FOLDS: dict[str, Callable[[int, int, int], int]] = {
    **{name: _without_width(getattr(operator, name)) for name in ("add", "sub", "mul", "xor")},
    "and": _without_width(int.__and__),
    "or": _without_width(int.__or__),
    "eq": _without_width(operator.eq),
    "slt": _without_width(operator.lt),
    "ult": _unsigned_less,
    **{name: getattr(scalars, name) for name in ("shl", "shrs", "shru", *_DIVISIONS)},
}
_COMMUTING = frozenset(("add", "mul", "and", "or", "xor", "eq"))
_NEUTRAL = {
    **dict.fromkeys(("add", "sub", "or", "xor", "shl", "shrs", "shru"), 0),
    **dict.fromkeys(("mul", "divs", "divu"), 1),
    "and": -1,
}
_ABSORBING = {"and": 0, "mul": 0, "or": -1}


def _divided_by_zero(name: str, dividend: int) -> int:
    """What SMT-LIB says, so that folding and the solver agree even where a program is undefined."""
    if name.startswith("rem"):
        return dividend
    return 1 if name == "divs" and dividend < 0 else -1


def binary(name: str, left: BitVector, right: BitVector) -> BitVector:
    """An operator with two arguments of one width. Comparisons are `eq`, `slt` and `ult`."""
    width = 1 if name in ("eq", "slt", "ult") else left.width
    if left.known is not None and right.known is not None:
        if right.known == 0 and name in _DIVISIONS:
            return number(_divided_by_zero(name, left.known), width)
        return number(int(_FOLDS[name](left.known, right.known, left.width)), width)
    # A constant goes to the right.
    is_reversed = left.known is not None or (right.known is None and left.order > right.order)
    if is_reversed and name in _COMMUTING:
        left, right = right, left
    return _simplified(name, left, right) or _term(name, width, (left, right))


def _simplified(name: str, left: BitVector, right: BitVector) -> BitVector | None:
    if right.known is not None:
        if right.known == _NEUTRAL.get(name):
            return left
        if right.known == _ABSORBING.get(name):
            return right
        if name == "eq" and left.width == 1:
            return left if right is TRUE else negated(left)
        if name in ("add", "xor") and left.operator == name and left.arguments[1].known is not None:
            return binary(name, left.arguments[0], binary(name, left.arguments[1], right))
    elif left is right:
        if name in ("and", "or"):
            return left
        if name in ("sub", "xor"):
            return number(0, left.width)
        return {"eq": TRUE, "slt": FALSE, "ult": FALSE}.get(name)
    elif left.width == 1 and name in ("and", "or"):
        if _are_opposite(left, right):
            return FALSE if name == "and" else TRUE
        if name == "or":
            return _rejoined(left, right)
    return None


def _are_opposite(left: BitVector, right: BitVector) -> bool:
    if left.operator == "xor" and left.arguments == (right, TRUE):
        return True
    return right.operator == "xor" and right.arguments == (left, TRUE)


def _rejoined(left: BitVector, right: BitVector) -> BitVector | None:
    """`p & c | p & ~c` is `p`: where two branches meet, the path is what it was before them."""
    if left.operator == "and" and right.operator == "and":
        for shared, rest in (left.arguments, left.arguments[::-1]):
            for same, other in (right.arguments, right.arguments[::-1]):
                if shared is same and _are_opposite(rest, other):
                    return shared
    return None


def negated(condition: BitVector) -> BitVector:
    return binary("xor", condition, TRUE)


def both(left: BitVector, right: BitVector) -> BitVector:
    return right if left is TRUE else binary("and", left, right)


def either(left: BitVector, right: BitVector) -> BitVector:
    return right if left is FALSE else binary("or", left, right)


def some(conditions: Iterable[BitVector]) -> BitVector:
    return reduce(either, conditions, FALSE)


def every(conditions: Iterable[BitVector]) -> BitVector:
    return reduce(both, conditions, TRUE)


def comparison(predicate: str, left: BitVector, right: BitVector) -> BitVector:
    """By one of MLIR's ten predicates."""
    name, is_swapped, is_negated = _plain_predicate(predicate)
    holds = binary(name, right, left) if is_swapped else binary(name, left, right)
    return negated(holds) if is_negated else holds


@cache
def _plain_predicate(predicate: str) -> tuple[str, bool, bool]:
    if predicate in ("eq", "ne"):
        return "eq", False, predicate == "ne"
    sign, relation = predicate[0], predicate[1:]
    return f"{sign}lt", relation in ("gt", "le"), relation in ("le", "ge")


def chosen(condition: BitVector, first: BitVector, second: BitVector) -> BitVector:
    """`first` if the condition holds, and else `second`."""
    if condition is TRUE or first is second:
        return first
    if condition is FALSE:
        return second
    if condition.operator == "xor" and condition.arguments[1] is TRUE:
        return chosen(condition.arguments[0], second, first)
    if first.operator == "select" and first.arguments[0] is condition:
        return chosen(condition, first.arguments[1], second)
    if second.operator == "select" and second.arguments[0] is condition:
        return chosen(condition, first, second.arguments[2])
    if first.width == 1:
        return either(both(condition, first), both(negated(condition), second))
    return _term("select", first.width, (condition, first, second))


def resized(value: BitVector, width: int, *, is_signed: bool) -> BitVector:
    """Extended or truncated."""
    if width == value.width:
        return value
    if value.known is not None:
        known = value.known if is_signed else scalars.unsigned(value.known, value.width)
        return number(known, width)
    return _term("casts" if is_signed and width > value.width else "castu", width, (value,))


def applied(name: str, width: int, arguments: list[BitVector]) -> BitVector:
    """Any basic operator, by its name."""
    if name in _FOLDS:
        return binary(name, *arguments)
    if name == "select":
        return chosen(*arguments)
    if name in ("casts", "castu"):
        return resized(arguments[0], width, is_signed=name == "casts")
    if name[0] == "@":
        return _term(name, width, tuple(arguments))
    return comparison(name, *arguments)


def subterms(roots: Iterable[BitVector]) -> list[BitVector]:
    """Each once, and after its arguments. Terms can be far deeper than Python may recurse."""
    ordered: dict[BitVector, None] = {}
    pending = list(roots)
    while pending:
        missing = [each for each in pending[-1].arguments if each not in ordered]
        if missing:
            pending += missing
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def substituted(roots: list[BitVector], values: Mapping[BitVector, int]) -> list[BitVector]:
    """The terms with numbers for these variables."""
    new: dict[BitVector, BitVector] = {}
    for term in subterms(roots):
        if term.arguments:
            new[term] = applied(term.operator, term.width, [new[each] for each in term.arguments])
        else:
            new[term] = number(values[term], term.width) if term in values else term
    return [new[root] for root in roots]
