"""Combining the lanes of vectors. Lanes are taken in order, so floats round as in a plain loop."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

from . import elementwise
from .elementwise import Array

Binary = Callable[[Any, Any], Any]

_OPERATIONS: dict[str, Binary] = {
    "add": np.add,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "minnumf": elementwise.minnumf,
    "maxnumf": elementwise.maxnumf,
    "minimumf": elementwise.minimumf,
    "maximumf": elementwise.maximumf,
}
# A true i1 is 1 as unsigned, and -1 as signed.
_ON_BITS = {
    "add": "xor",
    "mul": "and",
    "minui": "and",
    "maxui": "or",
    "minsi": "or",
    "maxsi": "and",
}


def fma(left: Array, right: Array, addend: Array) -> Array:
    """As `elementwise.fma`, and several times faster on a few lanes of f32."""
    if left.dtype == np.float32:
        total = np.asarray(np.multiply(left, right, dtype=np.float64) + addend)
        result = total.astype(np.float32)
        # Rounding twice errs only from halfway between two floats. Such a sum is no float itself,
        # and the low bits of its double are zero.
        if not np.count_nonzero((total.view(np.int64) << 36 == 0) & (result != total)):
            return result
    return elementwise.fma(left, right, addend)


class FoldStep:
    """One of MLIR's combining kinds, on numbers of one type. `width` is None for floats."""

    def __init__(self, kind: str, dtype: np.dtype[Any], width: int | None, *, is_fused: bool):
        self.dtype = dtype
        self.kind = _ON_BITS.get(kind, kind) if width == 1 else kind
        self._width = width
        self.is_fused = is_fused and kind == "add" and width is None
        self.combine: Binary = _OPERATIONS.get(self.kind) or self._pick
        if width not in (None, 1, 8 * dtype.itemsize):
            wide = self.combine
            self.combine = lambda left, right: self._wrapped(wide(left, right))

    def _wrapped(self, lanes: Array) -> Array:
        width = self._width or 0
        return elementwise.narrow(lanes, width) if 1 < width < 8 * self.dtype.itemsize else lanes

    def _pick(self, left: Array, right: Array) -> Array:
        """The lesser or the greater, read as signed or unsigned."""
        read = f"{'u' if self.kind.endswith('ui') else 'i'}{self.dtype.itemsize}"
        is_less = np.asarray(left).view(read) < np.asarray(right).view(read)
        return np.where(is_less == self.kind.startswith("min"), left, right)

    def step(self, acc: Array | None, first: Array, second: Array | None = None) -> Array:
        """`acc` combined with a number, or with the product of two."""
        if second is not None:
            if self.is_fused and acc is not None:
                return fma(first, second, acc)
            first = self._wrapped(first * second)
        return first if acc is None else self.combine(acc, first)

    def converted(self, lanes: Any) -> Array:
        """As numbers of this type. Integers are extended as signed."""
        lanes = np.asarray(lanes)
        if lanes.dtype == self.dtype:
            return lanes
        return elementwise.signed(lanes).astype(self.dtype)

    def neutral(self) -> Array:
        """What combining no lanes gives."""
        top = 1 << (self._width or 1) - 1
        numbers = {
            **{"mul": 1, "and": -1, "minui": -1, "minsi": top - 1, "maxsi": -top},
            **{"minnumf": np.nan, "maxnumf": np.nan, "minimumf": np.inf, "maximumf": -np.inf},
        }
        return np.array(numbers.get(self.kind, 0)).astype(self.dtype)


class Fold:
    """A nest of loops that combines an accumulator with the product of one or two factors.

    Each factor runs along its `loops`, the accumulator along `kept`, and a mask along all.
    """

    def __init__(
        self,
        loops: Sequence[Sequence[int]],
        kept: Sequence[int],
        lengths: Mapping[int, int],
        combiner: FoldStep,
    ) -> None:
        reduced = [loop for loop in sorted(lengths) if loop not in kept]
        self._reduced = [lengths[loop] for loop in reduced]
        self._combiner = combiner
        self._layouts = [
            (
                [along.index(loop) for loop in (*reduced, *kept) if loop in along],
                [lengths[loop] if loop in along else 1 for loop in reduced],
                [lengths[loop] if loop in along else 1 for loop in kept],
            )
            for along in (*loops, sorted(lengths))
        ]

    def _by_step(self, lanes: Array, layout: int) -> Array:
        """With one leading dimension for all the reduced loops, and then those that are kept."""
        order, reduced, kept = self._layouts[layout]
        lanes = lanes.transpose(order)
        if reduced != self._reduced:
            lanes = np.broadcast_to(lanes.reshape(reduced + kept), self._reduced + kept)
        return lanes.reshape(-1, *kept)

    def __call__(self, acc: Any, mask: Array | None, *factors: Any) -> Any:
        combiner = self._combiner
        columns = [self._by_step(combiner.converted(each), n) for n, each in enumerate(factors)]
        if acc is not None:
            acc = np.asarray(acc, combiner.dtype)
        elif mask is not None and self._reduced:
            # A reduction to a scalar, which starts from its first lane that is set.
            columns, mask = [columns[0][mask]], None
            if not columns[0].size:
                return combiner.neutral()[()]
        if mask is None or acc is None:
            for row in zip(*columns, strict=True):
                acc = combiner.step(acc, *row)
        else:
            for is_set, *row in zip(self._by_step(mask, -1), *columns, strict=True):
                acc = np.where(is_set, combiner.step(acc, *row), acc)
        return np.asarray(acc)[()]

    def greatest(self, mask: Array | None, *factors: Any, acc: Any = 0, of_mask: Any = None) -> Any:
        """For each lane of the result, the greatest of the marks on what it is made from."""
        marks = reduce(np.maximum, (self._by_step(np.asarray(f), n) for n, f in enumerate(factors)))
        if mask is not None:
            marks = np.maximum(marks * self._by_step(mask, -1), self._by_step(of_mask, -1))
        return np.maximum(marks.max(0), acc)


def scan(combine: Binary, axis: int, lanes: Array, initial: Array | None = None) -> Array:
    """The running combination along `axis`. With `initial`, a lane leaves out its own."""
    rows = list(np.moveaxis(lanes, axis, 0))
    return np.stack(
        list(accumulate(rows if initial is None else [initial, *rows[:-1]], combine)), axis
    )
