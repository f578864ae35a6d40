"""Makes a failing input plain: short sizes, integers near zero, floats with few digits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ...dialects.types import is_memref, is_tensor
from ..inputs.sizes import Argument
from ..inputs.variants import Variant
from ..verdict.outcomes import Input
from ..verdict.values import Array, is_integral, widened

_SINGLY_AT_MOST = 16


def _smaller(input: Input, types: Sequence[Attribute]) -> Iterator[Input]:
    """With one dynamic size cut, or with all that are equal to it, since they may be tied."""
    free = [
        (number, dimension)
        for number, (type, array) in enumerate(zip(types, input.arguments, strict=True))
        for dimension in range(array.ndim)
        if (is_tensor(type) or is_memref(type))
        and ((shape := Argument.of(type).shape) is None or shape[dimension] < 0)
    ]

    def size_of(place: tuple[int, int]) -> int:
        return input.arguments[place[0]].shape[place[1]]

    for size in sorted({size_of(place) for place in free if size_of(place) > 1}, reverse=True):
        equal = [place for place in free if size_of(place) == size]
        groups = [
            equal,
            *([p for p in equal if p[1] == d] for _, d in equal),
            *([p] for p in equal),
        ]
        for group in dict.fromkeys(map(tuple, groups)):
            for start, stop in dict.fromkeys(
                ((0, 1), (0, size // 2), (size // 2, size), (0, size - 1), (1, size))
            ):
                arrays = list(input.arguments)
                for number, dimension in group:
                    arrays[number] = arrays[number].take(range(start, stop), dimension)
                yield Input(tuple(arrays), input.variant)


def _plainer(array: Array) -> list[Array]:
    """Arrays of the same shape, the plainest first."""
    with np.errstate(all="ignore"):
        if array.dtype.kind == "b":
            candidates = [np.zeros_like(array)]
        elif is_integral(array):
            # Python's integers, in one dimension: NumPy's overflow, and it makes them of rank 0.
            exact = array.astype(object).reshape(-1)
            sign = np.where(exact < 0, -1, 1).astype(object)
            size: Any = abs(exact)
            shorter = (
                np.minimum(size, 1),
                np.minimum(size, 2),
                size % 8,
                size >> 16,
                size >> 4,
                size // 2,
                np.maximum(size - 1, 0),
            )
            candidates = [0 * exact, np.minimum(size, 1), *(sign * each for each in shorter)]
        else:
            wide = widened(array)
            finite = np.where(np.isfinite(wide), wide, 1)
            candidates = [np.zeros_like(wide), np.where(wide == 0, wide, 1), np.sign(finite)]
            candidates += [finite, *(np.round(wide, digits) for digits in (0, 1, 2))]
        return [np.asarray(each).astype(array.dtype).reshape(array.shape) for each in candidates]


def _weight(array: Array) -> tuple[float, ...]:
    """Orders arrays by how plain they are, so that shrinking ends."""
    if is_integral(array):
        return (sum(2 * abs(int(n)) + (n < 0) for n in array.flat),)
    wide = widened(array)
    with np.errstate(all="ignore"):
        digits = sum(int((np.round(wide, n) != wide).sum()) for n in (0, 1, 2))
        sizes = np.nan_to_num(abs(wide), nan=1e9, posinf=1e9).clip(0, 1e9)
    return digits, float(sizes.sum()), int(np.signbit(np.real(wide)).sum())


def _simpler(input: Input, number: int) -> Iterator[Input]:
    array = input.arguments[number]
    weight, plainer = _weight(array), _plainer(array)
    candidates = list(plainer)
    if array.size > _SINGLY_AT_MOST:
        parts = np.array_split(np.flatnonzero(array), 4)
        changes = [(part, plainer[0]) for part in parts]
    else:
        changes = [
            ([at], each) for at in range(array.size if array.size > 1 else 0) for each in plainer
        ]
    for part, source in changes:
        candidates.append(array.copy())
        candidates[-1].flat[part] = source.flat[part]
    seen = set[tuple[float, ...] | bytes]()
    for candidate in candidates:
        key = (
            repr(candidate.tolist()).encode() if candidate.dtype == object else candidate.tobytes()
        )
        if key not in seen and _weight(candidate) < weight:
            seen.add(key)
            yield input.with_argument(number, candidate)


def shrink(
    input: Input,
    types: Sequence[Attribute],
    fails: Callable[[Input], bool],
    may_go_on: Callable[[], bool],
) -> Input:
    """The plainest input found from this one that still fails."""

    def descend(input: Input, neighbours: Callable[[Input], Iterator[Input]]) -> Input:
        while found := next(
            filter(fails, takewhile(lambda _: may_go_on(), neighbours(input))), None
        ):
            input = found
        return input

    for name, default in asdict(Variant()).items():
        plainer = replace(input.variant, **{name: default})
        if plainer != input.variant and fails(Input(input.arguments, plainer)):
            input = Input(input.arguments, plainer)
    while True:
        start = input = descend(input, partial(_smaller, types=types))
        for number in range(len(types)):
            input = descend(input, partial(_simpler, number=number))
        if input is start:
            return input
