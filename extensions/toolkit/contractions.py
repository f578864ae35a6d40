"""Reductions, windows and sums of products, in the forms that the executor runs at once."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir.affine import AffineExpr

from .scalars import Index, Scalar
from .tensors import FIRST, Body, Subscripts, Tensor, empty, full, generic, loops

Add = Callable[[Scalar, Scalar], Scalar]


def reduced(
    tensors: Sequence[Tensor],
    starts: Sequence[Scalar],
    axes: Sequence[int],
    combine: Body,
    *,
    keeps_axes: bool = False,
) -> list[Tensor]:
    """Fold these axes. `combine` gets the values so far, and then an element of each tensor."""
    rank, count = tensors[0].rank, len(tensors)
    sizes: list[Index] = []
    subscripts: list[AffineExpr] = []
    for axis, loop in enumerate(loops(rank)):
        if axis not in axes:
            sizes.append(tensors[0].sizes[axis])
            subscripts.append(loop)
        elif keeps_axes:
            sizes.append(1)
            subscripts.append(FIRST)
    return generic(
        rank,
        [(each, loops(rank)) for each in tensors],
        [full(start, sizes) for start in starts],
        subscripts,
        _totals_first(combine, count),
    )


def _totals_first(combine: Body, count: int) -> Body:
    def body(*elements: Scalar) -> Scalar | Sequence[Scalar]:
        return combine(*elements[-count:], *elements[:count])

    return body


def reduced_windows(
    tensors: Sequence[Tensor],
    starts: Sequence[Scalar],
    sizes: Sequence[Index],
    window: Sequence[Index],
    strides: Sequence[int],
    combine: Body,
    dilations: Sequence[int] = (),
) -> list[Tensor]:
    """Fold a window of the padded tensors for each position in `sizes`, as `reduced` does."""
    rank = len(sizes)
    wide = [axis for axis in range(rank) if window[axis] != 1]
    every = loops(rank + len(wide))
    subscripts = [loop * stride for loop, stride in zip(every, strides, strict=False)]
    for axis, loop in zip(wide, every[rank:], strict=True):
        subscripts[axis] += loop * (dilations[axis] if dilations else 1)
    # A loop takes its length from an operand, so one whose elements nobody reads has the window's.
    frame = empty(i1, [window[axis] for axis in wide])
    for axis, loop in enumerate(every[:rank]):
        if axis not in wide and strides[axis] == 1:
            subscripts[axis] = loop
    return generic(
        len(every),
        [*((each, subscripts) for each in tensors), (frame, every[rank:])],
        [full(start, sizes) for start in starts],
        every[:rank],
        _totals_first(combine, len(tensors)),
    )


def contracted(
    count: int,
    left: tuple[Tensor, Subscripts],
    right: tuple[Tensor, Subscripts],
    sizes: Sequence[Index],
    zero: Scalar,
    add: Add = Scalar.__add__,
) -> Tensor:
    """Sum products over those of the `count` loops that come after the result's."""

    def accumulate(first: Scalar, second: Scalar, total: Scalar) -> Scalar:
        return add(total, first * second)

    return generic(count, [left, right], [full(zero, sizes)], loops(len(sizes)), accumulate)[0]
