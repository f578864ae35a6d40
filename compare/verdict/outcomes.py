"""What one run gives, and the ways in which another run can differ from it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from ...diagnostics import Diagnostic
from ..inputs.variants import Variant
from .values import Array, Mask, first_index, float_info, is_integral, literal, unequal, widened

PRINTED = "what is printed"
_ORDER = "the sequence of prints and calls"

_FREE_ULPS = 4
"""What a result may move in any case: its last op may round otherwise, or be another library's."""
_SPREAD_FACTOR = 4


@dataclass(frozen=True)
class Input:
    """The arguments of one call, each as an array, of rank 0 for a scalar."""

    arguments: tuple[Array, ...]
    variant: Variant = field(default_factory=Variant)

    @property
    def elements(self) -> int:
        """The number of elements in all arguments."""
        return sum(each.size for each in self.arguments)

    def with_argument(self, number: int, value: Array) -> "Input":
        """The same input but for one argument."""
        return Input((*self.arguments[:number], value, *self.arguments[number + 1 :]), self.variant)


@dataclass(frozen=True)
class Output:
    """A result, a buffer after the call, or the numbers that were printed."""

    array: Array
    undefined: Mask | None = None
    """The elements that are uninitialized or poison."""


@dataclass
class Outcome:
    """All that a run gives, by names such as "result 0" and "argument 1"."""

    outputs: dict[str, Output] = field(default_factory=dict[str, Output])
    steps: int = 0
    """Loop iterations and calls."""
    array_steps: int = 0
    """The iterations that structured ops made at once."""
    words: list[str] | None = None
    """What `printed_words` gives, if the run could be watched."""
    trespasses: dict[str, str] = field(default_factory=dict[str, str])
    """For a memref argument, what was done to the caller's memory, such as "is deallocated"."""

    @property
    def is_all_undefined(self) -> bool:
        """Whether it has elements, and none of them is defined."""
        filled = [each for each in self.outputs.values() if each.array.size]
        return bool(filled) and all(e.undefined is not None and e.undefined.all() for e in filled)


@dataclass(frozen=True)
class Difference:
    """A way in which a program does not refine the original, on one input."""

    message: str
    """Such as "result 0 is 3, and was 6"."""
    output: str | None = None
    index: tuple[int, ...] = ()
    change: str = ""
    """What is so at `index` of `output`, such as "is 3, and was 6"."""
    count: str = ""
    """Such as "1 of 2 elements"."""
    failure: Diagnostic | None = None
    """What stopped the program, if it gave no outcome."""
    is_plain: bool = True
    """False if it lies only in the sign of a zero, or in a NaN or an infinity."""


@dataclass(frozen=True)
class Tolerance:
    """What floats may differ by, beyond what rounding explains."""

    rtol: float = 0.0
    atol: float = 0.0
    fastmath: frozenset[str] = frozenset()
    """The flags that every float op of the original is taken to have."""
    allows_rounding: bool = True
    """If not, `rtol` and `atol` alone decide."""


class Mismatches:
    """The elements in which an outcome differs from the original's, until rounding excuses them."""

    def __init__(self, expected: Outcome, found: Outcome, tolerance: Tolerance) -> None:
        self._expected, self._found = expected.outputs, found.outputs
        self._tolerance = tolerance
        self._misshapen: dict[str, str] = {}
        self._wrong: dict[str, Mask] = {}
        self.is_exact = True
        """Whether every defined element is the same to the bit, or NaN in both."""
        for name in {**self._expected, **self._found}:
            old, new = self._expected.get(name), self._found.get(name)
            if old is None or new is None:
                # A pass may rename a global. Long integers repeat a part of another output.
                if name.startswith("@") or name.endswith("in long integers"):
                    continue
                self._misshapen[name] = "is gone" if new is None else "is new"
            elif old.array.shape != new.array.shape:
                self._misshapen[name] = f"has shape {new.array.shape}, and had {old.array.shape}"
            elif new.undefined is not None or not _is_identical(old.array, new.array):
                self._compare(name, old, new)
        self._trespasses = {
            name: f"{deed}, and was not"
            for name, deed in found.trespasses.items()
            if expected.trespasses.get(name) != deed
        }
        self._words, self._reordering = expected.words, _reordering(expected.words, found.words)

    def _compare(self, name: str, old: Output, new: Output) -> None:
        defined = np.True_ if old.undefined is None else ~old.undefined
        self.is_exact &= not (unequal(old.array, new.array) & defined).any()
        wrong = self._beyond(name, 0.0)
        if new.undefined is not None:
            wrong = wrong | new.undefined
        self._keep(name, wrong & defined)

    def _beyond(self, name: str, spread: float | Array) -> Mask:
        old, new = self._expected[name].array, self._found[name].array
        rtol, atol = self._tolerance.rtol, self._tolerance.atol + spread
        if self._tolerance.allows_rounding and not is_integral(old):
            info = float_info(old.dtype)
            # In a type with few digits, four units would be several percent.
            ulps = min(_FREE_ULPS, max(int(info.nmant) // 3, 1))
            rtol += ulps * float(info.eps)
            atol = atol + np.where(old == 0, 0, ulps * float(info.smallest_subnormal))
        return unequal(old, new, rtol, atol, signed_zeros=True)

    def _keep(self, name: str, wrong: Mask) -> None:
        if wrong.any():
            self._wrong[name] = np.asarray(wrong)
        else:
            self._wrong.pop(name, None)

    def __len__(self) -> int:
        others = len(self._misshapen) + len(self._trespasses) + bool(self._reordering)
        return others + sum(int(wrong.sum()) for wrong in self._wrong.values())

    @property
    def has_non_finite(self) -> bool:
        """Whether a NaN or an infinity is among the elements that differ."""
        return any(
            not np.isfinite(widened(side[name].array[wrong])).all()
            for name, wrong in self._wrong.items()
            for side in (self._expected, self._found)
        )

    def _excusable(self) -> Iterator[tuple[str, Array, Array, Mask]]:
        """With the elements that stay wrong whatever their value: those that became undefined."""
        for name, wrong in list(self._wrong.items()):
            new = self._found[name]
            lost = np.zeros_like(wrong) if new.undefined is None else wrong & new.undefined
            yield name, self._expected[name].array, new.array, lost

    def excuse_underflow(self) -> None:
        """Let pass what lies between the smallest normal floats, zeros of either sign included."""
        for name, old, new, lost in self._excusable():
            if not is_integral(old):
                tiny = float(float_info(old.dtype).tiny)
                is_tiny = (abs(widened(old)) < tiny) & (abs(widened(new)) < tiny)
                self._keep(name, self._wrong[name] & ~is_tiny | lost)

    def excuse(self, noisy: Outcome) -> None:
        """Let pass what differs no more than the original does from itself, given some noise."""
        if noisy.words != self._words:
            self._reordering = None
        for name in list(self._misshapen):
            old, moved = self._expected.get(name), noisy.outputs.get(name)
            if (old and old.array.shape) != (moved and moved.array.shape):
                del self._misshapen[name]
        for name, old, new, lost in self._excusable():
            if (sample := noisy.outputs.get(name)) is None or sample.array.shape != old.shape:
                del self._wrong[name]
                continue
            has_moved = unequal(old, sample.array, signed_zeros=True)
            if is_integral(old):
                excused = has_moved
            else:
                with np.errstate(all="ignore"):
                    spread = abs(widened(sample.array) - widened(old))
                    is_near = ~self._beyond(name, _SPREAD_FACTOR * spread)
                excused = has_moved & (is_near | ~np.isfinite(spread) | ((old == 0) & (new == 0)))
            self._keep(name, self._wrong[name] & ~excused | lost)

    def first(self) -> Difference | None:
        """The first difference that is left."""
        for name, change in (self._trespasses | self._misshapen).items():
            return Difference(f"{name} {change}", name, (), change)
        for name, wrong in self._wrong.items():
            old, new, index = self._expected[name], self._found[name], first_index(wrong)
            is_lost = new.undefined is not None and new.undefined[index]
            now = "uninitialized or poison" if is_lost else literal(new.array[index])
            change = f"is {now}, and was {literal(old.array[index])}"
            if not index:
                return Difference(f"{name} {change}", name, (), change)
            count = f"{wrong.sum()} of {wrong.size} elements"
            message = f"{name} differs in {count}: {list(index)} {change}"
            return Difference(message, name, index, change, count)
        if self._reordering:
            return Difference(f"{_ORDER} {self._reordering}", _ORDER, (), self._reordering)
        return None


def _reordering(old: list[str] | None, new: list[str] | None) -> str | None:
    """Where two sequences of words part."""
    if old is not None and new is not None:
        for number, (was, now) in enumerate(zip_longest(old, new, fillvalue="nothing"), 1):
            if was != now:
                return f"has {now} in place {number}, and had {was}"
    return None


def _is_identical(old: Array, new: Array) -> bool:
    return old.dtype == new.dtype and old.dtype != object and old.tobytes() == new.tobytes()
