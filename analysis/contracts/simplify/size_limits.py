"""Sums and products of sizes that cannot overflow, because the tensors would not fit in memory.

Spelling out the wraparound of each `batch * length * 384` would make a contract unreadable. So the
walk takes such a product not to wrap, and this is justified afterwards: some tensor that exists in
every run has about as many elements. Where none has, the function is walked again, exactly.
"""

from collections.abc import Callable
from math import gcd, inf

from xdsl.ir import Operation

from ....dialects.check.terms import Condition, Term, product, term
from ....dialects.types import INDEX_MAX
from ..formulas import MOST_ELEMENTS, divided, divides
from ..symbolic.tracing import Tracer


class SizeLimits:
    """What one walk took for granted about sizes."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        counts = {product(map(tracer.prover.resolve, shape)) for shape in tracer.trace.shapes}
        self._counts = [count.summands[0] for count in counts if len(count.summands) == 1]

    def _greatest(self, bound: Term) -> float:
        """A polynomial's value at most, if no tensor has more than `MOST_ELEMENTS`."""
        total = 0.0
        for monomial, coefficient in self._tracer.prover.resolve(bound).summands:
            scales = [n for factors, n in self._counts if n > 0 and divides(monomial, factors)]
            most = MOST_ELEMENTS / max(scales) if scales else inf
            total += abs(coefficient) * (most if monomial else 1)
        return total

    def unjustified(self) -> set[Term]:
        return {bound for bound in self._tracer.size_limits if self._greatest(bound) > INDEX_MAX}

    def kept_checks(self) -> set[Operation]:
        """The checks against overflowing allocations that `limits` does not make needless."""
        checks = self._tracer.trace.size_checks
        return {check for check, bound, most in checks if self._greatest(bound) > most}

    def limits(self) -> list[Condition]:
        """Bounds that hold on every input that can run. With them, nothing is taken for granted."""
        limits = [(bound, INDEX_MAX) for bound in self._tracer.size_limits]
        limits += [(bound, most) for _, bound, most in self._tracer.trace.size_checks]
        tightest: dict[Term, int] = {}
        for bound, most in limits:
            if self._greatest(bound) <= most:
                # Bounds that differ only by a factor become one.
                factor = gcd(*(coefficient for _, coefficient in bound.summands)) or 1
                unit = divided(bound, term(factor))[0]
                tightest[unit] = min(most // factor, tightest.get(unit, most))
        return [bound <= most for bound, most in tightest.items()]


def traced(walk: Callable[..., Tracer]) -> tuple[Tracer, SizeLimits]:
    """A walk that trusted only what is justified. `walk` takes `is_trusted`."""
    distrusted: set[Term] = set()

    def is_trusted(bound: Term) -> bool:
        return attempt < 2 and bound not in distrusted

    attempt = 0
    while unjustified := (sizes := SizeLimits(tracer := walk(is_trusted=is_trusted))).unjustified():
        distrusted |= unjustified
        attempt += 1
    return tracer, sizes
