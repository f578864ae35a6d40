"""Which elements of a `sort` or a `scatter` depend on an order that the specification leaves open.

A run takes one order. A pass may take another, so for a comparison those elements are poison.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Region, SSAValue

from ..toolkit.contractions import reduced
from ..toolkit.control import repeat
from ..toolkit.scalars import (
    INDEX,
    Index,
    Scalar,
    as_scalar,
    clamp,
    constant,
    is_complex,
    is_float,
    maximum,
    poison_unless,
    select,
)
from ..toolkit.tensors import Tensor, elementwise, generate, position, positions

IsLess: TypeAlias = Callable[[Sequence[Scalar], Sequence[Scalar]], Scalar]


def is_same(first: Scalar, second: Scalar) -> Scalar:
    """Whether a comparison would take them for one value. NaN is NaN, and -0 is not +0."""
    if is_complex(first.type):
        return is_same(first.real(), second.real()) & is_same(first.imag(), second.imag())
    if not is_float(first.type):
        return first.equals(second)
    sign, other_sign = (each.like(1).apply("math.copysign", each) for each in (first, second))
    return (first.equals(second) & sign.equals(other_sign)) | (first.is_nan() & second.is_nan())


def poisoned(values: Tensor, are_open: Tensor) -> Tensor:
    """With poison wherever `are_open` holds."""

    def element(value: Scalar, is_open: Scalar) -> Scalar:
        return poison_unless(~is_open, value)

    return elementwise(element, values, are_open)


def overwrites(combiner: Region) -> bool:
    """Whether one of its results ignores the old elements, so that the last update wins.

    Any other combiner is taken to commute. A pass may write a sum in many ways, and must not be
    blamed for one that we do not recognize.
    """
    *ops, terminator = combiner.block.ops
    from_old = set[SSAValue](combiner.block.args[: len(terminator.operands)])
    for op in ops:
        if any(each in from_old for inner in op.walk() for each in inner.operands):
            from_old.update(op.results)
    return not from_old.issuperset(terminator.operands)


def along(tensor: Tensor, axis: int, index: Scalar) -> Scalar:
    """In the body of a `generic`, the element at the loops' position, but for this axis.

    An index past an end stands for that end, so the prover sees that it is in range.
    """
    place = positions(tensor.rank)
    place[axis] = clamp(index, 0, as_scalar(tensor.sizes[axis]) - 1)
    return tensor.at(*place)


def doublings(length: Index) -> Scalar:
    """How often 1 must be doubled to reach `length`."""
    return (64 - maximum(as_scalar(length) - 1, 0).to(i64).apply("math.ctlz")).to(INDEX)


def _are_tied(is_less: IsLess, first: Sequence[Scalar], second: Sequence[Scalar]) -> Scalar:
    return is_less(first, second).equals(is_less(second, first))


def unordered_rows(rows: Sequence[Tensor], axis: int, is_less: IsLess) -> Tensor:
    """Which rows have no order at all, since an element ties with two that do not tie.

    That is what a NaN does under a plain `LT`, so 0 and 1 serve as the two.
    """
    zeros, ones = ([constant(n, each.element) for each in rows] for n in (0, 1))
    can_tell = ~_are_tied(is_less, zeros, ones) & (as_scalar(rows[0].sizes[axis]) > 1)

    def has_no_place(*elements: Scalar) -> Scalar:
        return can_tell & _are_tied(is_less, elements, zeros) & _are_tied(is_less, elements, ones)

    misfits = elementwise(has_no_place, *rows)
    [are_open] = reduced([misfits], [constant(False, i1)], [axis], Scalar.__or__, keeps_axes=True)
    return are_open


def without_ties(rows: Sequence[Tensor], axis: int, is_less: IsLess) -> list[Tensor]:
    """In sorted rows, poison each run of ties, but for a tensor that has one value all over it."""
    sizes = rows[0].sizes

    def is_tied_with(index: Scalar) -> Scalar:
        own, other = ([along(each, axis, at) for each in rows] for at in (position(axis), index))
        return _are_tied(is_less, own, other)

    def seam_in(values: Tensor) -> Tensor:
        def is_seam(value: Scalar) -> Scalar:
            following = position(axis) + 1
            differs = ~is_same(value, along(values, axis, following))
            return select(is_tied_with(following), differs, False)

        return generate(sizes, is_seam, values)

    def spread(step: Scalar, *marks: Tensor) -> list[Tensor]:
        """Each step carries a mark twice as far through its run, in both directions."""
        distance = step.like(1) << step

        def spread_in(mark: Tensor) -> Tensor:
            def is_marked(own: Scalar) -> Scalar:
                for index in (position(axis) - distance, position(axis) + distance):
                    own |= select(is_tied_with(index), along(mark, axis, index), False)
                return own

            return elementwise(is_marked, mark)

        return list(map(spread_in, marks))

    marks = repeat(doublings(sizes[axis]), list(map(seam_in, rows)), spread)
    return list(map(poisoned, rows, marks))
