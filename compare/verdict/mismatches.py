"""Where the outcome of one run differs from the original's."""

from itertools import zip_longest

import numpy as np

from .outcomes import PRINTED, Difference, Outcome, Output, Tolerance
from .values import Array, Mask, first_index, float_info, is_integral, literal, unequal, widened

ORDER = "the sequence of prints and calls"

_SPREAD_FACTOR = 4
"""An element may differ by this many times what noise moves it."""
_LAST_DIGITS = 4


class Mismatches:
    """The elements in which an outcome differs from the original's, until rounding excuses them."""

    def __init__(self, expected: Outcome, found: Outcome, tolerance: Tolerance) -> None:
        self.expected, self.found = expected, found
        self._tolerance = tolerance
        self._misshapen: dict[str, str] = {}
        self._wrong: dict[str, Mask] = {}
        self._lost: dict[str, Mask] = {}
        """The elements that have become undefined, which nothing excuses."""
        self.is_exact = True
        """Whether every defined element is the same to the bit, or NaN in both."""
        for name in {**expected.outputs, **found.outputs}:
            old, new = expected.outputs.get(name), found.outputs.get(name)
            if old is None or new is None:
                # A pass may rename a global. Long integers repeat a part of another output.
                if not (name.startswith("@") or name.endswith("in long integers")):
                    self._misshapen[name] = "is gone" if new is None else "is new"
            elif old.array.shape != new.array.shape:
                self._misshapen[name] = f"has shape {new.array.shape}, and had {old.array.shape}"
            elif new.undefined is not None or not _is_identical(old.array, new.array):
                self._compare(name, old, new)
        self._trespasses = _trespasses(expected, found)
        self._reordering = _reordering(expected.words, found.words)

    def _compare(self, name: str, old: Output, new: Output) -> None:
        defined = np.True_ if old.undefined is None else ~old.undefined
        self.is_exact &= not (unequal(old.array, new.array) & defined).any()
        if new.undefined is not None and (lost := new.undefined & defined).any():
            self._lost[name] = np.broadcast_to(lost, old.array.shape)
        tolerance = self._tolerance
        wrong = unequal(
            old.array,
            new.array,
            tolerance.rtol,
            tolerance.atol,
            signed_zeros=tolerance.has_signed_zeros,
        )
        self._keep(name, wrong & defined)

    def _keep(self, name: str, wrong: Mask) -> None:
        if wrong.any():
            self._wrong[name] = np.asarray(wrong)
        else:
            self._wrong.pop(name, None)

    def _arrays(self, name: str) -> tuple[Array, Array]:
        return self.expected.outputs[name].array, self.found.outputs[name].array

    def _is_near(self, name: str, margin: float | Array) -> Mask:
        rtol, atol = self._tolerance.rtol, self._tolerance.atol
        return ~unequal(*self._arrays(name), rtol, atol + margin)

    def __len__(self) -> int:
        others = len(self._misshapen) + len(self._trespasses) + bool(self._reordering)
        masks = (*self._wrong.values(), *self._lost.values())
        return others + sum(int(mask.sum()) for mask in masks)

    @property
    def is_beyond_excuse(self) -> bool:
        """Whether something differs that no rounding could explain."""
        return bool(self._lost or self._trespasses)

    @property
    def has_non_finite(self) -> bool:
        """Whether a NaN or an infinity is among the elements that differ."""
        return any(
            not np.isfinite(widened(array[wrong])).all()
            for name, wrong in self._wrong.items()
            for array in self._arrays(name)
        )

    def relative_size(self) -> float:
        """The greatest difference, as a share of the greatest element of the same output."""
        size = 0.0
        for name, wrong in self._wrong.items():
            old, new = map(widened, self._arrays(name))
            with np.errstate(all="ignore"):
                distance = np.nan_to_num(abs(old[wrong] - new[wrong]), nan=np.inf).max()
                if distance > 0:
                    size = max(size, float(distance / abs(old[np.isfinite(old)]).max(initial=0)))
        return size

    def excuse_last_digits(self) -> None:
        """Let floats pass that are a few units apart, for an original that we cannot probe."""
        for name, wrong in list(self._wrong.items()):
            old, _ = self._arrays(name)
            if not is_integral(old):
                info = float_info(old.dtype)
                # In a type with few digits, four units would be several percent.
                ulps = min(_LAST_DIGITS, max(int(info.nmant) // 3, 1))
                unit = float(info.eps) * abs(widened(old)) + float(info.smallest_subnormal)
                self._keep(name, wrong & ~(self._is_near(name, ulps * unit) & (old != 0)))

    def excuse(self, plain: Outcome, noisy: Outcome) -> None:
        """Let pass what differs no more than one of the programs does from itself, given noise."""
        if noisy.words != plain.words:
            self._reordering = None
        for name in {**self._misshapen, **self._wrong}:
            unmoved, moved = plain.outputs.get(name), noisy.outputs.get(name)
            if (unmoved and unmoved.array.shape) != (moved and moved.array.shape):
                self._misshapen.pop(name, None)
                self._wrong.pop(name, None)
            elif unmoved and moved and name in self._wrong:
                excused = self._excused(name, unmoved.array, moved.array)
                self._keep(name, self._wrong[name] & ~excused)

    def _excused(self, name: str, unmoved: Array, moved: Array) -> Mask:
        has_moved = unequal(unmoved, moved, signed_zeros=True)
        if is_integral(unmoved):
            return has_moved
        with np.errstate(all="ignore"):
            size, spread = abs(widened(unmoved)), abs(widened(moved) - widened(unmoved))
            # Where noise shrinks a value this much, as in 1 / sum, it may have leapt over a pole.
            is_unbounded = ~np.isfinite(spread) | (abs(widened(moved)) < 0.75 * size)
            return has_moved & (is_unbounded | self._is_near(name, _SPREAD_FACTOR * spread))

    def keep_shared_with(self, other: "Mismatches") -> None:
        """Keep only the elements in which another pair of runs differs in about the same way."""
        self._misshapen, self._lost, self._trespasses, self._reordering = {}, {}, {}, None
        for name, wrong in list(self._wrong.items()):
            if name not in other._wrong or other._wrong[name].shape != wrong.shape:
                del self._wrong[name]
                continue
            (old, new), (other_old, other_new) = self._arrays(name), other._arrays(name)
            with np.errstate(all="ignore"):
                change = widened(new) - widened(old)
                other_change = widened(other_new) - widened(other_old)
                is_alike = abs(change - other_change) < np.minimum(abs(change), abs(other_change))
            is_alike |= np.isfinite(widened(old)) & ~unequal(new, other_new) & ~np.isfinite(change)
            self._keep(name, wrong & other._wrong[name] & is_alike)

    def first(self) -> Difference | None:
        """The plainest difference that is left."""
        for name, change in self._trespasses.items():
            return Difference(f"{name} {change}", name, (), change)
        for name, lost in self._lost.items():
            return self._in_element(name, lost, lost, "uninitialized or poison")
        for name, wrong in self._wrong.items():
            if (plain := wrong & _differ_plainly(*self._arrays(name))).any():
                return self._in_element(name, plain, wrong)
        # Calls that are gone also take the values that they were given with them.
        if self._reordering and not any(name.startswith("result") for name in self._misshapen):
            return Difference(f"{ORDER} {self._reordering}", ORDER, (), self._reordering)
        for name, change in self._misshapen.items():
            return Difference(f"{name} {change}", name, (), change)
        for name, wrong in self._wrong.items():
            return self._in_element(name, wrong, wrong, is_plain=False)
        return None

    def _in_element(
        self, name: str, shown: Mask, wrong: Mask, now: str | None = None, *, is_plain: bool = True
    ) -> Difference:
        (old, new), index = self._arrays(name), first_index(shown)
        now, was = now or literal(new[index]), literal(old[index])
        if name == PRINTED:
            # The numbers of a text are held as floats, but a whole one is printed without a point.
            now, was = now.removesuffix(".0"), was.removesuffix(".0")
        change = f"is {now}, and was {was}"
        if not index:
            return Difference(f"{name} {change}", name, (), change, is_plain=is_plain)
        count = f"{wrong.sum()} of {wrong.size} elements"
        message = f"{name} differs in {count}: {list(index)} {change}"
        return Difference(message, name, index, change, count, is_plain=is_plain)


def _differ_plainly(old: Array, new: Array) -> Mask:
    """Where both are finite, and differ by more than the sign of a zero."""
    if is_integral(old) and is_integral(new):
        return np.asarray(old != new)
    old, new = widened(old), widened(new)
    return np.asarray(np.isfinite(old) & np.isfinite(new) & (old != new))


def _trespasses(expected: Outcome, found: Outcome) -> dict[str, str]:
    """What the new program does with memory that is not its own, and the original did not."""
    deeds = {
        name: f"{deed}, and was not"
        for name, deed in found.trespasses.items()
        if expected.trespasses.get(name) != deed
    }
    for name, holder in found.sharing.items():
        if holder is not None and expected.sharing.get(name, holder) is None:
            deeds[name] = f"shares its memory with {holder}, and was a fresh buffer"
    return deeds


def _reordering(old: list[str] | None, new: list[str] | None) -> str | None:
    """Where two sequences of words part."""
    if old is not None and new is not None:
        for number, (was, now) in enumerate(zip_longest(old, new, fillvalue="nothing"), 1):
            if was != now:
                return f"has {now} in place {number}, and had {was}"
    return None


def _is_identical(old: Array, new: Array) -> bool:
    return old.dtype == new.dtype and old.dtype != object and old.tobytes() == new.tobytes()
