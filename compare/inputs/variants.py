"""What decides a run beside its arguments, and the choices that a pair of functions leaves."""

from dataclasses import dataclass, field
from typing import NamedTuple

from numpy.random import Generator


class Overlap(NamedTuple):
    """Two memref arguments in the same memory."""

    first: int
    second: int
    shift: int
    """How many elements after the first one's start the second one starts."""

    def __str__(self) -> str:
        where = f", {self.shift} element apart" if self.shift else ""
        return f"with arguments {self.first} and {self.second} in the same memory{where}"


SAME_ARGUMENTS, OTHER_ARGUMENTS = 1, 2


@dataclass(frozen=True)
class Variant:
    """The circumstances of a call. The defaults are those of `xdsl-verify run`."""

    externals: int = 0
    """Chooses the unknown external functions."""
    globals: int = 0
    """Chooses what earlier calls have left in the globals. With 0, there were none."""
    has_gaps: bool = False
    """Whether memrefs have gaps between their elements, where their types leave a stride open."""
    has_offset: bool = False
    """Whether they start at an offset, where their types leave that open."""
    vscale: int = 1
    overlap: Overlap | None = None
    earlier_call: int = 0
    """Whether the function was called before, with `SAME_ARGUMENTS` or `OTHER_ARGUMENTS`."""

    @property
    def is_plain(self) -> bool:
        """Whether the arguments alone repeat the call."""
        return self == Variant()

    def remarks(self) -> list[str]:
        """What a report must say for the call to be understood."""
        remarks = {
            "with gaps between the elements of strided memrefs": self.has_gaps,
            "with strided memrefs at an offset": self.has_offset,
            "with globals that other calls change": self.globals,
            f"with vscale {self.vscale}": self.vscale > 1,
            str(self.overlap): self.overlap,
            "in the second of two such calls": self.earlier_call == SAME_ARGUMENTS,
            "after a call with other elements": self.earlier_call == OTHER_ARGUMENTS,
        }
        return [remark for remark, applies in remarks.items() if applies]


@dataclass(frozen=True)
class Variants:
    """Which parts of a `Variant` matter to a pair of functions."""

    externals: bool = False
    globals: bool = False
    gaps: bool = False
    offset: bool = False
    vscale: bool = False
    overlaps: tuple[tuple[int, int], ...] = ()
    """The pairs of arguments that may share memory."""
    earlier_calls: bool = False
    left_out: tuple[str, ...] = field(default=(), compare=False)
    """What might matter and is not tried, as sentences for the report."""

    def draw(self, random: Generator, number: int) -> Variant:
        """For input `number`. Each part that matters has its default at least half of the time."""
        if number == 0:
            return Variant()
        overlap = None
        # These two get fixed turns, so that even a few inputs try them.
        if self.overlaps and number % 4 == 2:
            pair = self.overlaps[int(random.integers(len(self.overlaps)))]
            overlap = Overlap(*pair, shift=number // 4 % 2)
        earlier_call = 0
        if self.earlier_calls and number % 3 == 1:
            earlier_call = OTHER_ARGUMENTS if number % 2 == 0 else SAME_ARGUMENTS
        return Variant(
            int(random.integers(1 << 16)) if self.externals else 0,
            int(random.integers(2) * random.integers(1, 1 << 16)) if self.globals else 0,
            self.gaps and bool(random.integers(2)),
            self.offset and bool(random.integers(2)),
            int(random.choice((1, 1, 2, 4))) if self.vscale else 1,
            overlap,
            earlier_call,
        )
