"""How far rounding can move a program's results, on one input.

No fixed tolerance can tell. Cancellation makes one rounding error as large as the result, a later
comparison turns it into another branch, and yet a wrong constant may change only the fourth digit.
So the program runs again with probes that move each value which was rounded, by a little more than
rounding could, as in Monte Carlo arithmetic. A value that came out exact is not moved, so what is
computed from exact values alone must stay the same to the bit.

The first run with probes is a survey: it moves nothing, and finds out whether anything rounds.
`sums.py` has the probes for sums, whose order is free.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from .numbers import choose, everywhere, fits_in_digits, is_finite, like, size_of, wide
from .values import Array, float_info, is_integral, widened

ULPS = 2.0
"""The noise on one rounded result, in units in the last place. A rounding is off by a half."""
_COARSEST_APPROXIMATION = 1 / 16
_SCALES = 1.0, 1.0, 1 / 4, 1 / 32
"""Of the noise in turn. A weak one finds what a strong one leaps over, such as a pole."""


@dataclass(frozen=True)
class Precision:
    """Of the type in which an op was written, though it may be run in a wider one."""

    eps: float
    """The distance from 1 to the next float."""
    least: float
    most: float

    @property
    def is_double(self) -> bool:
        """Whether no type is wider."""
        return self.eps < 2.0**-50


@cache
def precision_of(dtype: np.dtype[Any]) -> Precision:
    """For a float or complex type."""
    info = float_info(dtype)
    return Precision(float(info.eps), float(info.smallest_subnormal), float(info.max))


@dataclass
class Totals:
    """Enough of all the sums in one type to tell whether any order of them would round."""

    grain: float = math.inf
    """The greatest power of two of which all terms are multiples."""
    peak: float = 0.0
    """The greatest sum."""
    cancelled: float = 0.0
    """What terms of opposite signs took from each other. In another order, it would pile up."""


@dataclass
class Survey:
    """What a run without noise saw."""

    totals: dict[Precision, Totals] = field(default_factory=lambda: defaultdict(Totals))
    sums_are_exact: bool = True
    """No sum rounds in any order, as with a few small whole numbers."""
    others_are_exact: bool = True
    """No op but a sum has given a result that noise would move."""
    longest_sum: int = 1
    """The most terms of any sum, not counting zeros."""
    exponents: Counter[bool] = field(default_factory=Counter[bool])
    """The binary exponents of the factors of running products, summed apart by their sign."""
    may_overflow: bool = False
    """In some order, finite terms add up to an infinity."""
    fastmath_is_free: bool = False
    """An op that may be rewritten by the laws of real numbers met a value that breaks them."""

    @property
    def is_exact(self) -> bool:
        """Whether noise would change nothing."""
        return self.sums_are_exact and self.others_are_exact

    def note_sum(self, precision: Precision, grain: float, peak: float, cancelled: float) -> None:
        """A pass may join any two sums, so they are exact only all together."""
        totals = self.totals[precision]
        totals.grain = min(totals.grain, grain)
        totals.peak = max(totals.peak, peak)
        totals.cancelled += cancelled
        has_digits = totals.peak + totals.cancelled <= totals.grain * (2 / precision.eps - 1)
        self.sums_are_exact &= has_digits and totals.grain >= precision.least


class Noise:
    """The state that the probes of one program share, and the probes of single operations."""

    def __init__(self, widened_from: float = 0.0) -> None:
        """`widened_from` is the `eps` of the narrowest type, if all have been made `f64`."""
        self._widened_from = widened_from
        self.is_widened = widened_from > 0
        """Whether the program runs in double precision, where the order of a sum does not show."""
        self.survey = Survey()
        self.is_surveying = False
        self.run = 0
        """Counts the runs, for probes that remember something within one."""
        self._sample = 0
        self._random: np.random.Generator | None = None

    def start_survey(self) -> None:
        """Begin a run that moves nothing."""
        self.survey, self.is_surveying, self._random = Survey(), True, None
        self.run += 1

    def start_sample(self, sample: int) -> None:
        """Begin a noisy run. The first moves all values up, the second down, the rest at random."""
        self.is_surveying, self._sample = False, sample
        self._random = np.random.default_rng(sample)
        self.run += 1

    def precision_for(self, value: Any) -> Precision:
        """For a value whose type we know only now that the program runs."""
        precision = precision_of(value.dtype)
        return replace(precision, eps=max(precision.eps, self._widened_from))

    def draw(self, numbers: Any) -> Any:
        """A factor from -1 to 1 for each of the numbers."""
        assert self._random is not None
        if self._sample < 2:
            return -1.0 if self._sample else 1.0
        shape = None if isinstance(numbers, float) else numbers.shape
        return _SCALES[self._sample % len(_SCALES)] * (2 * self._random.random(shape) - 1)

    def moved(self, value: Any, amplitude: Any) -> Any:
        """The value, with each element moved by up to its amplitude."""
        numbers = wide(value)
        error = amplitude * self.draw(numbers)
        if value.dtype.kind == "c":
            error = error + 1j * amplitude * self.draw(numbers)
        return like(value, choose((amplitude > 0) & is_finite(numbers), numbers + error, numbers))

    def rounded(self, precision: Precision, value: Any, is_exact: Any) -> Any:
        """A correctly rounded result, of which some elements are known to be exact."""
        if self.is_widened:
            is_exact = wide(value) == 0
        if self.is_surveying:
            self.survey.others_are_exact &= everywhere(is_exact)
            return value
        amplitude = ULPS * precision.eps * size_of(wide(value)) + precision.least
        return self.moved(value, choose(is_exact, 0.0, amplitude))

    def product(self, precision: Precision, value: Any, left: Any, right: Any) -> Any:
        """The result of a multiplication."""
        left, right = wide(left), wide(right)
        is_exact = _is_product(precision, left, right, wide(value))
        return self.rounded(precision, value, is_exact | _is_special(left, right))

    def product_in_a_sum(self, precision: Precision, value: Any, left: Any, right: Any) -> Any:
        """Fused with the addition, it would not overflow."""
        if self.is_surveying:
            stays_finite = is_finite(wide(value)) | _is_special(wide(left), wide(right))
            self.survey.may_overflow |= not everywhere(stays_finite)
        return self.product(precision, value, left, right)

    def quotient(self, precision: Precision, value: Any, dividend: Any, divisor: Any) -> Any:
        """The result of a division."""
        dividend, divisor = wide(dividend), wide(divisor)
        is_exact = _is_product(precision, wide(value), divisor, dividend)
        return self.rounded(precision, value, is_exact | _is_special(dividend, divisor))

    def square_root(self, precision: Precision, value: Any, square: Any) -> Any:
        """The result of a square root."""
        root = wide(value)
        is_exact = _is_product(precision, root, root, wide(square))
        return self.rounded(precision, value, is_exact | _is_special(root, root))

    def converted(self, precision: Precision, value: Any, source: Any) -> Any:
        """A float or an integer, in a type that may have fewer digits."""
        numbers, given = wide(value), wide(source)
        is_exact = (numbers == given) | (given != given)
        if isinstance(source, int) or is_integral(source):
            is_exact = is_exact & (abs(given) < 2.0**53)
        return self.rounded(precision, value, is_exact)

    def running_factor(self, precision: Precision, value: Any) -> Any:
        """One of a running product, which overflows or not by the order, as a sum does."""
        if self.is_surveying:
            sizes = np.atleast_1d(size_of(wide(value)))
            exponents, sums = np.log2(sizes[sizes > 0]), self.survey.exponents
            for is_large in (False, True):
                sums[is_large] += int(np.ceil(abs(exponents[(exponents > 0) == is_large].sum())))
            self.survey.may_overflow |= max(sums.values()) >= math.log2(precision.most) - 2
        return value

    def factor(self, precision: Precision, value: Any) -> Any:
        """One of a running product whose steps we do not see, so that the noise must go here."""
        numbers = wide(self.running_factor(precision, value))
        is_exact = fits_in_digits(abs(numbers), 1) | _is_special(numbers, numbers)
        return self.rounded(precision, value, is_exact)

    def approximated(self, precision: Precision, ulps: float, has_roots: bool, value: Any) -> Any:
        """The result of a function such as `exp`, for which no rounding is prescribed."""
        if self.is_surveying:
            self.survey.others_are_exact = False
            return value
        size = size_of(wide(value))
        # An exponential loses as many digits as its exponent has; near a root, all are lost.
        scale = size * (1 + abs(np.log(choose(size > 0, size, 1.0))))
        if has_roots:
            scale = choose(scale < 1, 1.0, scale)
        error = min(ulps * precision.eps, max(_COARSEST_APPROXIMATION, precision.eps))
        return self.moved(value, choose(size > 0, error * scale + precision.least, 0.0))

    def either_zero(self, value: Any) -> Any:
        """A value whose sign, if it is zero, is not specified."""
        if value.dtype.kind == "c":
            parts: Any = np.array(value)
            parts.real, parts.imag = self.either_zero(parts.real), self.either_zero(parts.imag)
            return like(value, parts)
        numbers = wide(value)
        if everywhere(numbers != 0):
            return value
        if self.is_surveying:
            self.survey.others_are_exact = False
            return value
        zero = choose(self.draw(numbers) < 0, -0.0, 0.0)
        return like(value, choose(numbers == 0, zero, numbers))

    def under_fastmath(self, value: Any) -> Any:
        """An operand of an op that may be rewritten as if floats were real numbers."""
        if self.is_surveying and not self.survey.fastmath_is_free:
            self.survey.fastmath_is_free = not is_tame(np.asarray(value))
        return value


def _is_special(left: Any, right: Any) -> Any:
    """Whether either is zero, infinite or NaN, so that no product or quotient of them rounds."""
    return (size_of(left) == 0) | (size_of(right) == 0)


def _is_product(precision: Precision, left: Any, right: Any, product: Any) -> Any:
    """Whether `left * right` is `product` without rounding."""
    is_equal = left * right == product
    if not precision.is_double:
        return is_equal
    # Then our own multiplication may have rounded too.
    are_short = fits_in_digits(left, 26) & fits_in_digits(right, 26)
    has_digits = are_short | fits_in_digits(left, 1) | fits_in_digits(right, 1)
    return is_equal & has_digits & is_finite(product) & (abs(product) > 2.0**-1022)


def is_tame(array: Array) -> bool:
    """Whether each element is zero, or so far from both ends of its type that products are too."""
    if is_integral(array):
        return True
    info, size = float_info(array.dtype), abs(widened(array))
    least, greatest = float(info.tiny) ** 0.25, float(info.max) ** 0.25
    # A half-precision type has so few exponents that everyday values would not pass.
    least, greatest = min(least, 2.0**-11), max(greatest, 16.0)
    return bool((((size >= least) & (size <= greatest)) | (size == 0)).all())
