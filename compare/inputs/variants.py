"""What decides a run beside its arguments, and the choices that a pair of functions leaves."""

from dataclasses import dataclass

from numpy.random import Generator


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

    @property
    def is_plain(self) -> bool:
        """Whether the arguments alone repeat the call."""
        return self == Variant()

    def remarks(self) -> list[str]:
        """What a report must say for the call to be understood."""
        remarks = {
            "with gaps between the elements of strided memrefs": self.has_gaps,
            "with strided memrefs at an offset": self.has_offset,
            "with globals that an earlier call has changed": self.globals,
            f"with vscale {self.vscale}": self.vscale > 1,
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

    def draw(self, random: Generator) -> Variant:
        """Each part that matters has its default about half of the time, but for the externals."""
        return Variant(
            int(random.integers(1 << 16)) if self.externals else 0,
            int(random.integers(2) * random.integers(1, 8)) if self.globals else 0,
            self.gaps and bool(random.integers(2)),
            self.offset and bool(random.integers(2)),
            int(random.choice((1, 1, 2, 4))) if self.vscale else 1,
        )
