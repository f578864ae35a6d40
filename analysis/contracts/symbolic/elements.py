"""The elements of integer tensors and memrefs, as functions of their position."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ....dialects.check.ranges import signed_range
from ....dialects.check.terms import (
    FALSE,
    TRUE,
    ZERO,
    Atom,
    Condition,
    Term,
    all_of,
    any_of,
    compound,
    product,
    term,
)
from ....dialects.mlir.constants import constant_bytes, splat_bytes
from ....dialects.types import shape_of
from ....semantics.symbols import groups_of
from ....semantics.views import ViewKind, kept_by, permutation_of, view_kind
from ..formulas import atom_of, rewrite, signed_width
from .exact import ExactFacts

Position = Sequence[Term]
Place = Callable[[Position], Position]
"""From a position in a view to the position in its source."""

_HIGHEST_COST = 100
_MOST_LISTED = 16


class TooManyOverlays(Exception):
    """An element lies under more writes than are worth following. It counts as an unknown."""


@dataclass(frozen=True)
class Elements:
    """`at(position)` is the element there. It reads `cost` other such functions, at most."""

    at: Callable[[Position], Term]
    cost: int = 1

    def through(self, place: Place) -> "Elements | None":
        return _affordable(lambda position: self.at(place(position)), self.cost + 1)


def _affordable(at: Callable[[Position], Term], cost: int) -> Elements | None:
    return Elements(at, cost) if cost <= _HIGHEST_COST else None


def of_argument(number: int, facts: ExactFacts) -> Elements | None:
    type = facts.signature.types[number]
    if (width := signed_width(type)) is None or shape_of(type) is None:
        return None

    def at(position: Position) -> Term:
        element = compound("element", number, *map(facts.closed, position))
        return facts.named(element, signed_range(width))

    return Elements(at)


def listed(values: Sequence[Term], shape: Sequence[int], facts: ExactFacts) -> Elements:
    """Elements that are given one by one, in row-major order."""

    def at(position: Position) -> Term:
        flat = _flattened(position, [term(size) for size in shape])
        if flat.constant is not None and flat.constant in range(len(values)):
            return values[flat.constant]
        result = values[-1] if values else ZERO
        for number in reversed(range(len(values) - 1)):
            result = facts.select(flat <= number, values[number], result)
        return result

    return Elements(at)


def of_constant(attribute: Attribute, type: Attribute, facts: ExactFacts) -> Elements | None:
    """Exact if the elements are few or evenly spaced, and else an unknown within their range."""
    width, shape = signed_width(type), shape_of(type)
    if width is None or width not in (1, 8, 16, 32, 64) or shape is None or not prod(shape):
        return None
    splat = splat_bytes(attribute) if isa(attribute, DenseIntOrFPElementsAttr) else None
    size = max(width // 8, 1)
    data = splat or constant_bytes(attribute)
    if data is None or (splat is None and len(data) != prod(shape) * size):
        return None
    flat: NDArray[Any] = np.frombuffer(data, f"<i{size}")
    flat = -(flat & 1) if width == 1 else flat
    least, most = int(flat.min()), int(flat.max())
    if least == most:
        return Elements(lambda _: term(least))
    array = flat.reshape(shape)
    steps = [np.unique(np.diff(array.astype(np.int64), axis=axis)) for axis in range(array.ndim)]
    if most - least < 1 << 62 and all(len(each) <= 1 for each in steps):
        first, slopes = term(int(flat[0])), [int(each.sum()) for each in steps]
        return Elements(lambda at: sum((i * n for i, n in zip(at, slopes, strict=True)), first))
    if flat.size <= _MOST_LISTED:
        return listed([term(number) for number in flat.tolist()], shape, facts)

    def at(position: Position) -> Term:
        number = _flattened(position, [term(size) for size in shape]).constant
        if number is not None and number in range(flat.size):
            return term(int(flat[number]))
        return facts.symbol((least, most))

    return Elements(at)


def tabulated(
    element: Term, counters: Position, first_symbol: int, width: int, facts: ExactFacts
) -> Elements:
    """The elements that a loop computed: `element` is the one at the position of its counters.

    Each unknown from `first_symbol` on belongs to one iteration, so each read gets new ones.
    """
    formula, atoms = facts.closed(element), [atom_of(each) for each in counters]

    def at(position: Position) -> Term:
        values = dict(zip(atoms, position, strict=True))
        for atom in formula.atoms():
            if atom.subject >= first_symbol and atom not in values:
                values[atom] = facts.symbol(facts.unknowns.get(atom, signed_range(64)))
        if all(atom.kind in ("value", "dim") for atom in formula.atoms()):
            return rewrite(formula, values.get)
        closed: dict[Atom, Term] = {atom: facts.closed(value) for atom, value in values.items()}
        return facts.named(rewrite(formula, closed.get), signed_range(width))

    return Elements(at)


def overlaid(
    old: Elements | None,
    new: Elements | None,
    is_new: Callable[[Position], Condition],
    width: int,
    facts: ExactFacts,
) -> Elements | None:
    """The elements of `new` where `is_new` holds, and those of `old` elsewhere."""

    def of(elements: Elements | None, position: Position) -> Term:
        return facts.unknown(width) if elements is None else elements.at(position)

    def at(position: Position) -> Term:
        condition = is_new(position)
        if condition is TRUE or condition is FALSE:
            return of(new if condition is TRUE else old, position)
        if facts.overlays_left <= 0:
            raise TooManyOverlays
        facts.overlays_left -= 1
        if facts.proves(condition):
            return of(new, position)
        return facts.select(condition, of(new, position), of(old, position))

    return _affordable(at, 1 + sum(each.cost for each in (old, new) if each is not None))


def with_element(
    old: Elements | None, where: Position, value: Term, width: int, facts: ExactFacts
) -> Elements | None:
    def is_there(position: Position) -> Condition:
        return all_of(a.equals(b) for a, b in zip(position, where, strict=True))

    return overlaid(old, Elements(lambda _: value, 0), is_there, width, facts)


def with_block(
    old: Elements | None,
    new: Elements | None,
    starts: Position,
    sizes: Position,
    width: int,
    facts: ExactFacts,
) -> Elements | None:
    """`old`, with a block of these sizes in which `new` has its own position 0 at `starts`."""

    def inner(position: Position) -> Position:
        return [index - start for index, start in zip(position, starts, strict=True)]

    def is_inside(position: Position) -> Condition:
        return all_of(map(Term.is_index_of, inner(position), sizes))

    return overlaid(old, new and new.through(inner), is_inside, width, facts)


def slice_of(op: Operation, facts: ExactFacts) -> tuple[Position, Position, Position]:
    """The offsets, sizes and strides of an op that takes or inserts a slice."""
    view = cast("Any", op)
    return (
        facts.mixed(view.static_offsets, view.offsets),
        facts.mixed(view.static_sizes, view.sizes),
        facts.mixed(view.static_strides, view.strides),
    )


def place_in_source(op: Operation, facts: ExactFacts) -> Place | None:
    """Where the elements of an op's result lie in its first operand, if the op is such a view."""
    if (kind := view_kind(op)) is None:
        return None
    source, result = op.operands[0], op.results[0]
    if shape_of(source.type) is None or shape_of(result.type) is None:
        return None
    match kind:
        case ViewKind.SAME:
            return lambda position: position
        case ViewKind.SLICE:
            return _place_of_slice(op, facts)
        case ViewKind.TRANSPOSE:
            order = permutation_of(op)
            return lambda position: [position[order.index(d)] for d in range(len(order))]
        case ViewKind.RESHAPE | ViewKind.EXPAND | ViewKind.COLLAPSE:
            return _place_of_reshape(op, kind, facts)
        case _:
            return None


def _place_of_slice(op: Operation, facts: ExactFacts) -> Place:
    offsets, _, strides = slice_of(op, facts)
    kept = kept_by(op, op.results[0])

    def in_whole(position: Position) -> Position:
        steps = dict(zip(kept, position, strict=True))
        return [start + steps.get(d, ZERO) * strides[d] for d, start in enumerate(offsets)]

    return in_whole


def _place_of_reshape(op: Operation, kind: ViewKind, facts: ExactFacts) -> Place:
    outer, inner = facts.shape(op.results[0]), facts.shape(op.operands[0])
    groups = [] if kind is ViewKind.RESHAPE else groups_of(cast("Any", op).reassociation)
    # Each pair has dimensions of the result, and those of the source with the same elements.
    pairs: list[tuple[Sequence[int], Sequence[int]]]
    if not groups:
        pairs = [(range(len(outer)), range(len(inner)))]
    elif kind is ViewKind.EXPAND:
        pairs = [(group, [number]) for number, group in enumerate(groups)]
    else:
        pairs = [([number], group) for number, group in enumerate(groups)]

    def regrouped(position: Position) -> Position:
        indices: list[Term] = []
        for ours, theirs in pairs:
            flat = _flattened([position[d] for d in ours], [outer[d] for d in ours])
            indices += reversed(list(_digits(flat, [inner[d] for d in theirs], facts)))
        return indices

    return regrouped


def place_by_strides(op: Operation, sizes: Position, facts: ExactFacts) -> Place:
    """Where the elements of a `memref.reinterpret_cast` lie in a row-major buffer."""
    [offset], _, strides = slice_of(op, facts)

    def place(position: Position) -> Position:
        flat = sum((i * stride for i, stride in zip(position, strides, strict=True)), offset)
        return list(_digits(flat, sizes, facts))[::-1]

    return place


def stays_inside(op: Operation, sizes: Position, facts: ExactFacts) -> Condition:
    """That each of those elements is one of the buffer's."""
    [offset], lengths, strides = slice_of(op, facts)
    spans = [(length - 1) * stride for length, stride in zip(lengths, strides, strict=True)]
    first, last = (
        sum((facts.apply(end, span, ZERO) for span in spans), offset) for end in ("min", "max")
    )
    return any_of(length <= 0 for length in lengths) | ((first >= 0) & (last < product(sizes)))


def _flattened(position: Position, sizes: Position) -> Term:
    rows = zip(position, sizes, strict=True)
    return reduce(lambda total, row: total * row[1] + row[0], rows, ZERO)


def _digits(flat: Term, sizes: Position, facts: ExactFacts) -> Iterator[Term]:
    """The position with this row-major number, last index first."""
    for size in reversed(sizes[1:]):
        yield facts.apply("mod", flat, size)
        flat = facts.apply("floordiv", flat, size)
    if sizes:
        yield flat
