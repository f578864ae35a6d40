"""What one run takes and gives, and what it is for two runs to differ."""

from dataclasses import dataclass, field

import numpy as np

from ...diagnostics import Diagnostic
from ..inputs.variants import SAME_ARGUMENTS, Variant
from .values import Array, Mask, is_integral

PRINTED = "what is printed"


@dataclass(frozen=True)
class Input:
    """The arguments of one call, each as an array, of rank 0 for a scalar."""

    arguments: tuple[Array, ...]
    variant: Variant = field(default_factory=Variant)

    @property
    def elements(self) -> int:
        """The number of elements in all arguments."""
        return sum(each.size for each in self.arguments)

    def earlier(self) -> "Input":
        """That of the call before this one, if the variant asks for such a call."""
        if self.variant.earlier_call == SAME_ARGUMENTS:
            return self
        return Input(tuple(map(_with_other_elements, self.arguments)), self.variant)

    def with_argument(self, number: int, value: Array) -> "Input":
        """The same input but for one argument."""
        return Input((*self.arguments[:number], value, *self.arguments[number + 1 :]), self.variant)


def _with_other_elements(array: Array) -> Array:
    """Near enough to be valid wherever the array is, most of the time."""
    if array.dtype.kind == "b":
        return np.asarray(~array)
    return np.asarray(array ^ 1 if is_integral(array) else array + 1, array.dtype)


@dataclass(frozen=True)
class Output:
    """A result, a buffer after the call, or the numbers that were printed."""

    array: Array
    undefined: Mask | None = None
    """The elements that are uninitialized or poison."""

    def __post_init__(self) -> None:
        # A memref of vectors has one state for all the lanes of a vector.
        mask, shape = self.undefined, self.array.shape
        if mask is not None and mask.shape != shape:
            lanes = (1,) * (len(shape) - mask.ndim)
            spread = np.broadcast_to(mask.reshape(mask.shape + lanes), shape)
            object.__setattr__(self, "undefined", spread)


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
    sharing: dict[str, str | None] = field(default_factory=dict[str, str | None])
    """For a memref result, what else holds its memory, such as "argument 0", if any does."""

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

    @property
    def has_signed_zeros(self) -> bool:
        """Whether 0.0 differs from -0.0."""
        return not self.atol and "nsz" not in self.fastmath
