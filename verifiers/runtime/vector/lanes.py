"""Which lanes of a vector op are accessed, as terms.

A mask that is built from sizes, as the vectorizer's are, becomes bounds on the lane numbers. Its
checks then need no loop, and can be proved and hoisted. Any other mask is read lane by lane.
"""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import DenseIntElementsAttr, IndexType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ....dialects.check import FALSE, TRUE, Condition, RequireOp, Term, any_of, counter, for_all
from ....dialects.check.terms import apply, term
from ....dialects.mlir.vector.dimensions import Dimension, dimensions_of
from ....dialects.mlir.vector.masks import ConstantMaskOp, mask_around
from ....dialects.mlir.vector.reshaping import TransposeOp, VectorScaleOp
from ..interface import Requirements

_DEEPEST_MASK = 4
"""Through how many ops a mask is followed to its sizes."""


def lengths(op: Operation, dimensions: Sequence[Dimension], require: Requirements) -> list[Term]:
    """The run-time lengths of these dimensions of one of the op's vectors."""
    if not any(dimension.is_scalable for dimension in dimensions):
        return [term(dimension.size) for dimension in dimensions]
    previous = (mask_around(op) or op).prev_op
    while isinstance(previous, RequireOp):
        previous = previous.prev_op
    if not isinstance(previous, VectorScaleOp):
        # `insert-checks` puts it before the checks.
        previous = VectorScaleOp.create(result_types=[IndexType()])
        previous.res.name_hint = "vscale"
    vscale = require.value(previous.res)
    return [vscale * size if is_scalable else term(size) for size, is_scalable in dimensions]


def constant_lanes(value: SSAValue) -> set[int] | None:
    """The numbers in a constant vector of integers; None for any other value."""
    if isinstance(op := value.owner, arith.ConstantOp) and isa(op.value, DenseIntElementsAttr):
        return set(op.value.get_values())
    return None


class AccessedLanes:
    """The lanes that an op accesses: those under all `bounds` that each of `masks` sets."""

    def __init__(self, lengths: Sequence[Term], masks: Iterable[SSAValue], require: Requirements):
        self.bounds = [[length] for length in lengths]
        """For each dimension, the numbers that an accessed lane stays below."""
        self.masks: list[SSAValue] = []
        """Those that bounds cannot describe."""
        self._is_empty: Condition = FALSE
        self._require = require
        for mask in masks:
            if not self._add_as_bounds(mask):
                self.masks.append(mask)

    @property
    def is_empty(self) -> Condition:
        """Whether the bounds leave no lane."""
        return self._is_empty | any_of(bound <= 0 for bounds in self.bounds for bound in bounds)

    @property
    def none_is_accessed(self) -> Condition:
        """Whether the bounds and the masks leave no lane."""
        return self.each(FALSE) if self.masks else self.is_empty

    def limits(self) -> list[Term]:
        """The least bound of each dimension."""
        return [reduce(partial(apply, "min"), bounds) for bounds in self.bounds]

    def position(self, first_counter: int = 0) -> list[Term]:
        """The lane that a `for_all` over `limits` is at."""
        return [counter(first_counter + number) for number in range(len(self.bounds))]

    def is_off(self, position: Sequence[Term]) -> Condition:
        """Whether one of `masks` leaves out this lane."""
        return any_of(self._require.element(mask, position).equals(0) for mask in self.masks)

    def each(self, condition: Condition) -> Condition:
        """`condition`, which may read `position`, holds on each lane that is accessed."""
        return self._is_empty | for_all(self.limits(), self.is_off(self.position()) | condition)

    def _add_as_bounds(self, mask: SSAValue) -> bool:
        if (box := _box(mask, self._require)) is None:
            return False
        self._is_empty |= box.is_empty
        for bounds, more in zip(self.bounds, box.bounds, strict=True):
            bounds += more
        return True


class _Box(NamedTuple):
    """A mask that sets the lanes under all `bounds`, or none if it `is_empty`."""

    bounds: Sequence[Sequence[Term]]
    is_empty: Condition = FALSE


def _box(mask: SSAValue, require: Requirements, depth: int = 0) -> _Box | None:
    def inner(value: SSAValue) -> _Box | None:
        return _box(value, require, depth + 1) if depth < _DEEPEST_MASK else None

    dimensions = dimensions_of(mask.type)
    match op := mask.owner:
        case vector.CreateMaskOp() if dimensions:
            return _Box([[size] for size in require.values(op.operands)])
        case ConstantMaskOp() if dimensions:
            pairs = zip(op.mask_dim_sizes.get_values(), dimensions, strict=True)
            return _Box([[term(size)] if size < whole.size else [] for size, whole in pairs])
        case arith.ConstantOp() if (values := constant_lanes(mask)) and len(values) == 1:
            return _Box([[] for _ in dimensions], FALSE if values.pop() else TRUE)
        case TransposeOp() if box := inner(op.vector):
            return _Box([box.bounds[each] for each in op.permutation.get_values()], box.is_empty)
        case arith.AndIOp() if (left := inner(op.lhs)) and (right := inner(op.rhs)):
            both = [[*a, *b] for a, b in zip(left.bounds, right.bounds, strict=True)]
            return _Box(both, left.is_empty | right.is_empty)
        case vector.ExtractOp() if box := inner(op.vector):
            rows = require.mixed(op.static_position, op.dynamic_position)
            if len(rows) + len(dimensions) == len(box.bounds):
                pairs = zip(rows, box.bounds, strict=False)
                is_off = any_of(row >= bound for row, bounds in pairs for bound in bounds)
                return _Box(box.bounds[len(rows) :], box.is_empty | is_off)
        case _:
            pass
    return None
