"""When lanes that leave their row still lie among the elements of the base.

A load or a gather only adds its lanes to one address. MLIR's own passes count on that: they fold
a `collapse_shape` into an access, and gather from a matrix with one linear index.
"""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ....dialects.check import FALSE, TRUE, Condition, Term, all_of, product
from ....dialects.check.terms import ZERO
from ....dialects.types import is_memref
from ..interface import Requirements, row_major


def stays_among_elements(
    base: SSAValue, first: Sequence[Term], last: Sequence[Term], require: Requirements
) -> Condition:
    """Whether all from the index `first` to `last` does, counting on through contiguous rows."""
    sizes = require.shape(base)
    layout = require.layout(base) if is_memref(base.type) else (ZERO, row_major(sizes))
    if layout is None:
        return FALSE
    strides = layout[1]
    # The dimensions from `outer` on count as one. Those before it keep their own bounds.
    ways: dict[Condition, Condition] = {}
    is_contiguous = TRUE
    for outer in reversed(range(len(sizes) - 1)):
        inner = outer + 1
        is_contiguous &= strides[outer].equals(strides[-1] * product(sizes[inner:]))
        steps = row_major(sizes[outer:])
        start, end = (_linear(corner[outer:], steps) for corner in (first, last))
        others_fit = all_of((first[d] >= 0) & (last[d] < sizes[d]) for d in range(outer))
        # Where more dimensions are sure to be contiguous too, their wider way replaces this one.
        ways[is_contiguous] = others_fit & (start >= 0) & (end < product(sizes[outer:]))
    stays = FALSE
    for is_possible, fits in ways.items():
        stays |= is_possible & fits
    return stays


def _linear(index: Sequence[Term], steps: Sequence[Term]) -> Term:
    return sum((each * step for each, step in zip(index, steps, strict=True)), ZERO)
