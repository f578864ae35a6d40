"""How far rounding and the order of sums can move a program's results, on one input.

No fixed tolerance can tell. Cancellation makes one rounding error as large as the result, a later
comparison turns it into another branch, and yet a wrong constant may change only the fourth digit.
So the original is run again with noise of a few units in the last place wherever it rounds, as in
Monte Carlo arithmetic. The noise goes on the *terms* of a sum, whose error in any order is in
proportion to them, and on the *result* of any other inexact op. An element may differ by a few
times what the noise moves it. Exact ops get no noise, so what they compute must stay exact.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import sqrt
from typing import Any

import numpy as np

from .values import Array, float_info, is_integral, widened

ULPS = 2.0
"""The noise, in units in the last place. One rounding is off by a half at most."""
_LONG_SUM = 16


@dataclass
class Survey:
    """What one run without noise saw of the values that are summed."""

    grain: float = np.inf
    """The greatest power of two of which all terms are multiples."""
    least_exact_grain: float = 0.0
    """The finest grain at which every partial sum still fits in its type."""
    others_are_exact: bool = True
    """No op but a sum has given a result that noise would move."""
    exponents: Counter[bool] = field(default_factory=Counter[bool])
    """The binary exponents of a running product's factors, summed apart by their sign."""
    may_overflow: bool = False
    """In some order, finite terms add up to an infinity."""
    may_underflow: bool = False
    """A product may round to zero, and has the sign of a fused or an unfused one."""
    fastmath_is_free: bool = False
    """An op that may be rewritten by the laws of real numbers met a value that breaks them."""

    @property
    def sums_are_exact(self) -> bool:
        """Whether no sum rounds in any order, as with small whole numbers."""
        return self.grain >= self.least_exact_grain

    @property
    def is_exact(self) -> bool:
        """Whether noise would change nothing."""
        return self.sums_are_exact and self.others_are_exact


class Noise:
    """The probes of one program. They survey a run if `random` is None, and else add noise."""

    def __init__(self) -> None:
        self.random: np.random.Generator | None = None
        self.survey = Survey()
        self._upward = True
        self.longest = 1
        """The length to assume of a sum over a dynamic dimension."""

    def _uniform(self, shape: tuple[int, ...]) -> Any:
        assert self.random is not None
        return self.random.uniform(-1, 1, shape)

    def term(self, length: Callable[[], int], power: int, value: Any) -> Any:
        """A term of a sum of `length()` terms; or, if `power` is 2, a factor of such a term."""
        count, info = length(), float_info(value.dtype)
        if self.random is None:
            self._survey_terms(value, power, count)
            return value
        if self.survey.sums_are_exact:
            return value
        # The errors of a long sum add up as a random walk; with like terms, in one direction.
        ulps = ULPS * sqrt(count) * self._uniform(value.shape) + (count - 1) / 8 * self._uniform(())
        return _like(value, widened(value) * (1 + np.clip(ulps * float(info.eps), -0.9, 0.9)))

    def _survey_terms(self, value: Any, power: int, count: int) -> None:
        info, sizes, survey = float_info(value.dtype), _finite_sizes(value), self.survey
        if not sizes.size:
            return
        greatest = sizes.max() ** power
        survey.may_overflow |= greatest > float(info.max) / max(count, _LONG_SUM)
        survey.may_underflow |= power == 2 and sizes.min() ** 2 < float(info.tiny)
        if survey.sums_are_exact:
            needed = greatest * max(count, _LONG_SUM) / 2.0**info.nmant
            survey.least_exact_grain = max(survey.least_exact_grain, needed, float(info.tiny))
            survey.grain = min(survey.grain, _grain(sizes) ** power)

    def factor(self, value: Any) -> Any:
        """One of a product that a loop carries, which overflows or not by the order, as a sum."""
        if self.random is None:
            exponents, sums = np.log2(_finite_sizes(value)), self.survey.exponents
            for is_large in (False, True):
                sums[is_large] += int(np.ceil(abs(exponents[(exponents > 0) == is_large].sum())))
            self.survey.may_overflow |= max(sums.values()) >= -float_info(value.dtype).minexp
        return value

    def addend(self, value: Any) -> Any:
        """One of just two terms: they have no order."""
        if self.random is None:
            limit = float(float_info(value.dtype).max) / 2
            self.survey.may_overflow |= bool((_finite_sizes(value) > limit).any())
        return value

    def rounded(self, value: Any, factors: Iterable[Any] = ()) -> Any:
        """A correctly rounded result. It counts as exact if it and `factors` have few digits."""
        if self.random is None and not self.survey.others_are_exact:
            return value
        is_short = _is_short(value)
        for factor in factors:
            is_short = is_short & _is_short(factor)
        if self.random is None:
            self.survey.others_are_exact = bool(is_short.all())
            return value
        wide, eps = widened(value), float(float_info(value.dtype).eps)
        moved = wide * (1 + ULPS * eps * self._uniform(value.shape))
        return _like(value, np.where(is_short, wide, moved))

    def converted(self, value: Any) -> Any:
        """A value in a narrower type. Equal values stay equal: all move by the same factor."""
        if self.random is None:
            self.survey.others_are_exact = False
            return value
        direction = 1 if self._upward else -1
        return _like(value, widened(value) * (1 + direction * float(float_info(value.dtype).eps)))

    def approximated(self, ulps: float, has_roots: bool, value: Any) -> Any:
        """The result of a function such as `exp`, for which no rounding is prescribed."""
        if self.random is None:
            self.survey.others_are_exact = False
            return value
        wide = widened(value)
        size = np.where(np.isfinite(wide), abs(wide), 0)
        # An exponential loses as many digits as its exponent has; near a root, all are lost.
        scale = size * (1 + abs(np.log(np.where(size > 0, size, 1))))
        scale = np.maximum(scale, size > 0) if has_roots else scale
        error = ulps * float(float_info(value.dtype).eps) * scale * self._uniform(value.shape)
        if wide.dtype.kind == "c":
            error = error + 1j * abs(error) * self._uniform(value.shape)
        return _like(value, np.where(size > 0, wide + error, wide))

    def either_zero(self, value: Any) -> Any:
        """A value whose sign, if it is zero, is not specified."""
        if self.random is None:
            self.survey.others_are_exact = False
            return value
        return _like(
            value, np.where((value == 0) & (self._uniform(value.shape) < 0), -value, value)
        )

    def under_fastmath(self, value: Any) -> Any:
        """An operand of an op that may be rewritten as if floats were real numbers."""
        if self.random is None:
            self.survey.fastmath_is_free |= not is_tame(np.asarray(value))
        return value

    def start(self, sample: int | None) -> None:
        """Begin a survey, or the noisy run with this number."""
        if sample is None:
            self.random, self.survey = None, Survey()
        else:
            self.random, self._upward = np.random.default_rng(sample), sample % 2 == 0


def is_tame(array: Array) -> bool:
    """Whether each element is zero, or so far from both ends of its type that products are too."""
    if is_integral(array):
        return True
    info, size = float_info(array.dtype), abs(widened(array))
    least, greatest = float(info.tiny) ** 0.25, float(info.max) ** 0.25
    # A half-precision type has so few exponents that everyday values would not pass.
    least, greatest = min(least, 2.0**-11), max(greatest, 16.0)
    return bool((((size >= least) & (size <= greatest)) | (size == 0)).all())


def _like(original: Any, values: Any) -> Any:
    array = np.asarray(values).astype(original.dtype)
    return array if isinstance(original, np.ndarray) else array[()]


def _finite_sizes(value: Any) -> Array:
    """The magnitudes that are neither zero, infinite nor NaN."""
    sizes = np.atleast_1d(abs(widened(value)))
    return sizes[(sizes > 0) & (sizes < np.inf)]


def _is_short(value: Any) -> Any:
    """Whether each element uses at most half of its digits."""
    digits = float_info(value.dtype).nmant // 2
    return np.frexp(abs(widened(value)))[0] * 2.0**digits % 1 == 0


def _grain(sizes: Array) -> float:
    """The greatest power of two that divides all these positive numbers."""
    fractions, exponents = np.frexp(sizes)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return np.ldexp((digits & -digits).astype(np.float64), exponents - 53).min()
