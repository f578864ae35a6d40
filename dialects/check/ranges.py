"""What the types of a check's operands say about its terms: validity, range and safety."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from xdsl.ir import Attribute

from ..types import (
    INDEX_MAX,
    INDEX_WIDTH,
    element_type_of,
    is_memref,
    is_tensor,
    shape_of,
    width_of,
)
from .terms import READS, Atom, Compare, Condition, ForAll, Term, atoms_of, subconditions

Range = tuple[int, int]
Widths = tuple[int, ...]
"""For each operand, the bits of its integers."""


def signed_range(width: int) -> Range:
    """The least and greatest signed integers of this many bits."""
    return -(1 << width - 1), (1 << width - 1) - 1


def wrapped(number: int, width: int) -> int:
    """The signed integer of this width that has the number's low bits."""
    return (number + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def product_range(left: Range, right: Range) -> Range:
    """The range of a product, from those of its two factors."""
    corners = [a * b for a in left for b in right]
    return min(corners), max(corners)


def widths_of(types: Iterable[Attribute]) -> Widths:
    """For each type, the bits of its integers, or else those of an index."""
    return tuple([width_of(element_type_of(type)) or INDEX_WIDTH for type in types])


def range_of(polynomial: Term, widths: Widths, known: Sequence[Range] = ()) -> Range:
    """Bounds on a term's value, whatever its operands are, or within their `known` ranges."""
    low = high = 0
    for monomial, coefficient in polynomial.summands:
        summand = coefficient, coefficient
        for atom in monomial:
            summand = product_range(summand, _atom_range(atom, widths, known))
        low, high = low + summand[0], high + summand[1]
    return low, high


def _atom_range(atom: Atom, widths: Widths, known: Sequence[Range]) -> Range:
    match atom.kind:
        case "value" if known:
            return known[atom.subject]
        case "value" | "element":
            return signed_range(widths[atom.subject])
        case "offset" | "stride" | "pointer":
            return signed_range(INDEX_WIDTH)
        case "repeat":
            return -1, INDEX_MAX
        case "floordiv" | "mod" | "min" | "max":
            sides = (range_of(part, widths, known) for part in atom.terms)
            (low, high), (other_low, other_high) = sides
            if atom.kind == "floordiv":
                least = max(other_low, 1)
                if least == other_high:
                    return low // least, high // least
                return min(low, 0), max(high, 0)
            if atom.kind == "mod":
                return 0, max(other_high - 1, 0)
            pick = min if atom.kind == "min" else max
            return pick(low, other_low), pick(high, other_high)
        case _:
            return 0, INDEX_MAX


@lru_cache(maxsize=1024)
def width_for(terms: tuple[Term, ...], widths: Widths) -> int:
    """The least multiple of the index width in which every one of `terms` fits.

    Sums and products may wrap on the way: the result is still right if it fits.
    """
    bounds = (bound for polynomial in terms for bound in range_of(polynomial, widths))
    bits = 1 + max((bound if bound >= 0 else ~bound).bit_length() for bound in bounds)
    return -(-bits // INDEX_WIDTH) * INDEX_WIDTH


@lru_cache(maxsize=1024)
def index_test(first: Condition, second: Condition) -> tuple[Term, Term] | None:
    """`index` and `size`, if the two say `0 <= index < size` of a size that is never negative."""
    match first, second:
        case Compare(index, ">="), Compare(room, ">="):
            size = index + room + 1
            return (index, size) if size.is_never_negative else None
        case _:
            return None


def must_be_guarded(condition: Condition, types: Sequence[Attribute]) -> bool:
    """Whether the condition loops, or reads what exists only if the parts before it allow."""
    if (reads := _fixed_reads(condition)) is None:
        return True
    for atom in reads:
        shape = shape_of(types[atom.subject])
        if shape is None or (atom.kind == "element" and min(shape, default=1) < 0):
            return True
    return False


@lru_cache(maxsize=1024)
def _fixed_reads(condition: Condition) -> list[Atom] | None:
    """Its reads at constant positions; None if it has any other read, or a loop."""
    if any(isinstance(part, ForAll) for part in subconditions(condition)):
        return None
    reads = [atom for atom in atoms_of(condition) if atom.kind in READS]
    if any(atom.kind in ("count", "product", "repeat") for atom in reads):
        return None
    if any(part.constant is None for atom in reads for part in atom.terms):
        return None
    return [atom for atom in reads if atom.kind not in ("rank", "pointer")]


def fault_in(atom: Atom, types: Sequence[Attribute]) -> str | None:
    """Why an atom that names an operand makes no sense for that operand's type."""
    if atom.subject >= len(types):
        return f"there is no operand {atom.subject}"
    type = types[atom.subject]
    shape, count = shape_of(type), len(atom.arguments)
    holds_integers = width_of(element_type_of(type)) is not None
    constants = [part.constant for part in atom.terms]
    is_dimension = count > 0 and (
        shape is None or constants[-1] is None or 0 <= constants[-1] < len(shape)
    )
    # To read the layout of an unranked memref, the term must state its rank first.
    states_rank = shape is None and count > 0 and (constants[0] or 0) >= 0 and None not in constants
    match atom.kind:
        case "value":
            fits = width_of(type) is not None
        case "dim":
            fits = (is_tensor(type) or is_memref(type)) and count == 1 and is_dimension
        case "rank" | "count":
            fits = (is_tensor(type) or is_memref(type)) and count == 0
        case "pointer":
            fits = is_memref(type) and shape is not None and count == 0
        case "offset":
            fits = is_memref(type) and count == states_rank == (shape is None)
        case "stride":
            fits = is_memref(type) and count - 1 == states_rank == (shape is None)
            fits = fits and is_dimension and None not in constants
        case "element":
            fits = holds_integers and shape is not None and count == len(shape)
        case "product":
            fits = holds_integers and shape is not None and len(shape) == 1 and count == 0
        case _:
            fits = holds_integers and bool(shape) and shape[-1] >= 0 and count == 0
    return None if fits else f"'{atom.kind}' does not apply to operand {atom.subject} ({type})"
