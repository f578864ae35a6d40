"""The probes of sums, whose terms a pass may add in any order.

Let the n terms that are not zero, the start value among them, have magnitudes that add up to S.
No partial sum in any order is greater than S. So each addition is off by at most half a unit in the
last place of S, and never by more than the term that it adds. The noise is twice that bound: once
for each of the two programs. It follows from the values that are really added, so zeros cost
nothing, and where the survey finds that no order rounds, there is none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod, sqrt
from typing import Any

import numpy as np

from ...semantics.rounding import Contraction
from .noise import ULPS, Noise, Precision
from .numbers import choose, compact_sizes, grain_of, greatest, size_of, smaller, wide
from .values import Array

_HEADROOM = 16
"""A sum this many times below the greatest float may pass it, with terms that we did not see."""
_WORTH_BLAS = 1 << 16

Factor = tuple[Array, Sequence[int]]
"""Magnitudes, with the loop along which each of their dimensions runs."""


@dataclass
class _Terms:
    """For each element of a result, what the bound needs to know of its terms."""

    count: Any = 0.0
    sizes: Any = 0.0
    squares: Any = 0.0


def _summed(factors: Sequence[Factor], lengths: Sequence[int], kept: Sequence[int]) -> Array:
    """The sum of the factors' products over all loops but the `kept` ones."""
    operands: list[Any] = []
    varying = set[int]()
    for array, loops in factors:
        axes = [loop for loop, size in zip(loops, array.shape, strict=True) if size != 1]
        operands += [array.squeeze(), axes]
        varying.update(axes)
    result_axes = [loop for loop in kept if loop in varying]
    total = np.einsum(*operands, result_axes, optimize=prod(lengths) > _WORTH_BLAS)
    repeats = prod(n for loop, n in enumerate(lengths) if loop not in varying and loop not in kept)
    return repeats * np.reshape(total, [lengths[k] if k in varying else 1 for k in kept])


class WholeSum:
    """The probes of an op that computes whole sums, such as a matmul.

    The op runs as it is. Its terms are measured on the side, and the noise goes on its result.
    """

    def __init__(self, noise: Noise, precision: Precision, kept: Sequence[int] | None) -> None:
        self._noise, self._precision, self._kept = noise, precision, kept
        self._first_factor: Any = None
        self._restart(0.0)

    def _restart(self, sizes: Any) -> None:
        self._own = _Terms(np.array(sizes > 0, float), np.array(sizes), np.array(sizes * sizes))
        self._shared = _Terms()
        """The terms that we cannot assign to an element, and so count for each."""
        self._has_products = False
        self._grain = grain_of(sizes) if self._noise.is_surveying else 0.0

    def start(self, value: Any) -> Any:
        """The start values, before the op runs."""
        self._restart(size_of(wide(value)))
        return value

    def first_factor(self, value: Any) -> Any:
        """In the body of a structured op. The second factor follows."""
        self._first_factor = value
        return value

    def term(self, value: Any, box: Sequence[range] | None) -> Any:
        """In the body: a term or its second factor, for all iterations of `box` or for one."""
        given = [value] if self._first_factor is None else [self._first_factor, value]
        self._first_factor = None
        factors = [(sizes, range(sizes.ndim)) for sizes in map(compact_sizes, given)]
        self._add(factors, box)
        return value

    def _add(self, factors: Sequence[Factor], box: Sequence[range] | None) -> None:
        self._has_products |= len(factors) > 1
        if self._noise.is_surveying and self._noise.survey.sums_are_exact:
            self._grain = min(self._grain, prod(grain_of(sizes) for sizes, _ in factors))
        lengths = [len(span) for span in box or ()]
        kept = None if box is None else self._kept
        count = _summed([(np.sign(a), loops) for a, loops in factors], lengths, kept or ())
        sizes = _summed(factors, lengths, kept or ())
        squares = _summed([(a * a, loops) for a, loops in factors], lengths, kept or ())
        if box is None or kept is None:
            self._shared.count += count
            self._shared.sizes += sizes
            self._shared.squares += squares
            return
        part = (*(slice(box[loop].start, box[loop].stop) for loop in kept), ...)
        self._own.count[part] += count
        self._own.sizes[part] += sizes
        self._own.squares[part] += squares

    def contracted(self, how: Contraction, value: Any, *operands: Any) -> Any:
        """The result of an op without a body, whose operands are the factors."""
        start = np.zeros(np.shape(value)) if how.start is None else operands[how.start]
        if how.kept is None:
            self.start(np.float64(size_of(wide(np.asarray(start))).max(initial=0)))
        else:
            self.start(start)
        lengths: dict[int, int] = {}
        for number, loops in how.factors:
            lengths |= zip(loops, np.shape(operands[number]), strict=True)
        factors = [(compact_sizes(operands[number]), loops) for number, loops in how.factors]
        self._add(factors, [range(lengths[loop]) for loop in sorted(lengths)])
        return self.finish(value)

    def finish(self, value: Any) -> Any:
        """The result, after the op has run."""
        noise, precision, own, shared = self._noise, self._precision, self._own, self._shared
        count, sizes = own.count + shared.count, own.sizes + shared.sizes
        total = size_of(wide(value))
        if noise.is_surveying:
            survey = noise.survey
            survey.may_overflow |= greatest(sizes) > precision.most / 2
            survey.longest_sum = max(survey.longest_sum, int(greatest(count)))
            grain = 0.0 if value.dtype.kind == "c" else self._grain
            survey.note_sum(precision, grain, greatest(sizes), greatest(abs(sizes - total)) / 2)
        elif not noise.survey.sums_are_exact:
            squares = size_of(own.squares + shared.squares)
            value = noise.moved(value, self._amplitude(count, sizes, squares, total))
        return noise.either_zero(value)

    def _amplitude(self, count: Any, sizes: Any, squares: Any, total: Any) -> Any:
        eps = self._precision.eps
        if self._noise.is_widened and not self._precision.is_double:
            # The order no longer shows, but a pass may have rounded the constants in the terms.
            return eps * np.maximum(total, np.sqrt(squares))
        roundings = count if self._has_products else np.maximum(count - 1, 0)
        # The greatest term is at least squares / sizes. The others can lose no more than all.
        others = np.maximum(sizes - squares / np.where(sizes > 0, sizes, 1), 0)
        bound = np.minimum(roundings * eps * sizes, 2 * (eps * sizes + others))
        underflow = count * self._precision.least if self._has_products else 0.0
        return bound + underflow


class Addition:
    """The probe of an op that adds two values, which may be one step of a longer sum."""

    def __init__(self, noise: Noise, precision: Precision) -> None:
        self._noise, self._precision = noise, precision
        self._run = -1
        self._last: Any = None
        """What the op gave last. If it gets that again, as in a loop, the same sum goes on."""
        self._sizes: Any = 0.0
        self._count: Any = 0.0

    def alone(self, value: Any, left: Any, right: Any) -> Any:
        """The whole sum has these two terms, so it has no other order."""
        total, first, second = (size_of(wide(each)) for each in (value, left, right))
        if self._noise.is_surveying:
            self._noise.survey.may_overflow |= greatest(first + second) > self._precision.most
        less = smaller(first, second)
        more = choose(first < second, second, first)
        # The distance from the greater term to the result is exact, even among doubles.
        is_exact = (abs(total - more) == less) | (total == 0)
        if value.dtype.kind == "c":
            is_exact = less == 0
        return self._noise.rounded(self._precision, value, is_exact)

    def fused(self, value: Any, left: Any, right: Any, addend: Any) -> Any:
        """The result of `left * right + addend`, where the product may be rounded or not."""
        first, second = size_of(wide(left)), size_of(wide(right))
        noise, precision = self._noise, self._precision
        if noise.is_surveying:
            noise.survey.may_overflow |= greatest(first * second) > precision.most
            if noise.survey.sums_are_exact:
                grain = grain_of(first) * grain_of(second)
                noise.survey.note_sum(precision, grain, greatest(first * second), 0.0)
        elif not noise.survey.sums_are_exact:
            amplitude = ULPS * precision.eps * first * second + precision.least
            value = noise.moved(value, choose((first > 0) & (second > 0), amplitude, 0.0))
        return self.step(value, wide(left) * wide(right), addend)

    def step(self, value: Any, left: Any, right: Any) -> Any:
        """One addition of a sum whose other terms we may not see."""
        noise, left, right = self._noise, wide(left), wide(right)
        first, second = size_of(left), size_of(right)
        goes_on, term = self._follow(left, right, first, second)
        if noise.is_surveying:
            self._survey(value, first, second)
        elif not noise.survey.sums_are_exact:
            amplitude = self._amplitude(goes_on, term)
            value = noise.moved(value, choose((first > 0) & (second > 0), amplitude, 0.0))
        self._run, self._last = noise.run, wide(value)
        return value

    def _follow(self, left: Any, right: Any, first: Any, second: Any) -> tuple[Any, Any]:
        """Add to the running measures. Gives where the last sum goes on, and its new term."""
        last = self._last
        is_comparable = self._run == self._noise.run
        if is_comparable and not isinstance(last, float):
            is_comparable = last.shape == np.broadcast_shapes(np.shape(left), np.shape(right))
        if not is_comparable:
            last, self._sizes, self._count = np.nan, 0.0, 0.0
        is_left = (left == last) & (first > 0)
        goes_on = is_left | ((right == last) & (second > 0))
        term = choose(is_left, second, first)
        self._sizes = choose(goes_on, self._sizes + term, first + second)
        self._count = choose(goes_on, self._count + (term > 0), 1.0 * (first > 0) + (second > 0))
        return goes_on, term

    def _survey(self, value: Any, first: Any, second: Any) -> None:
        survey, precision = self._noise.survey, self._precision
        survey.may_overflow |= greatest(first + second) > precision.most / _HEADROOM
        survey.longest_sum = max(survey.longest_sum, int(greatest(self._count)))
        if survey.sums_are_exact:
            grain = 0.0 if value.dtype.kind == "c" else min(grain_of(first), grain_of(second))
            total = size_of(wide(value))
            cancelled = greatest(abs(first + second - total)) / 2
            survey.note_sum(precision, grain, greatest(total), cancelled)

    def _amplitude(self, goes_on: Any, term: Any) -> Any:
        eps = self._precision.eps
        if self._noise.is_widened and not self._precision.is_double:
            return eps * choose(goes_on, term, self._sizes)
        # An operand may be a whole sum, whose terms a pass may add to the other one by one.
        joined = eps * self._sizes * sqrt(2 * self._noise.survey.longest_sum)
        return choose(goes_on, smaller(eps * self._sizes, 2 * term), joined)


class Accumulation:
    """The probe of terms that go into totals which we cannot see or move, as in memory."""

    def __init__(self, noise: Noise, precision: Precision) -> None:
        self._noise, self._precision = noise, precision
        self._run, self._sizes, self._start = -1, 0.0, 0.0

    def term(self, value: Any) -> Any:
        """All terms of the run count as those of one sum."""
        noise, size = self._noise, size_of(wide(value))
        if self._run != noise.run:
            self._run, self._sizes = noise.run, 0.0
            if noise.is_surveying:
                self._start = 0.0
        self._sizes += greatest(size)
        reach = self._sizes + self._start
        if noise.is_surveying:
            noise.survey.may_overflow |= reach > self._precision.most / _HEADROOM
            noise.survey.note_sum(self._precision, grain_of(size), reach, 0.0)
        elif not noise.survey.sums_are_exact:
            value = noise.moved(value, choose(size > 0, ULPS * self._precision.eps * reach, 0.0))
        return noise.either_zero(value)

    def total(self, value: Any) -> Any:
        """A total that the op shows on the way. The noisy runs know it from the survey."""
        if self._noise.is_surveying:
            size = size_of(wide(value))
            self._start = max(self._start, greatest(size))
            self._noise.survey.note_sum(self._precision, grain_of(size), greatest(size), 0.0)
        return value


def unknown_terms(noise: Noise, precision: Precision, value: Any) -> Any:
    """An operand of an op of the user's, which may sum along any one of its dimensions."""
    if noise.is_surveying:
        return value
    sizes = size_of(wide(value))
    count = min(int(np.count_nonzero(sizes)), max(np.shape(value), default=1))
    return noise.moved(value, min(ULPS * sqrt(count) * precision.eps, 0.5) * sizes)
