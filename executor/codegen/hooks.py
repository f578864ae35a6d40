"""What a sanitizer sees while code is written: each op, access, allocation and parallel loop.

A hook runs once, when the code is written, and adds lines of its own. So a run pays only for
the sanitizers that are on, and Numba compiles their lines with the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from xdsl.ir import Operation, SSAValue

from ..reports import LoopVariable

if TYPE_CHECKING:
    from .writer import Writer


@dataclass(frozen=True)
class Access:
    """Some elements of a memref or tensor, as code that works on any array of its shape."""

    value: SSAValue
    load: str
    """An expression of `{array}`. Lanes that a mask leaves out get `{otherwise}`."""
    store: str
    """A statement that puts `{source}` into `{array}`."""
    position: Sequence[str] | None = None
    """The indices, if it is one element."""
    is_atomic: bool = False

    @classmethod
    def element(cls, value: SSAValue, position: Sequence[str], *, is_atomic: bool = False) -> Self:
        """One element."""
        load = f"{{array}}[{', '.join(position) or '()'}]"
        return cls(value, load, f"{load} = {{source}}", position, is_atomic)

    @classmethod
    def part(cls, value: SSAValue, view: str = "{array}") -> Self:
        """The elements of a view; by default, all."""
        return cls(value, view, f"tensors.assign({view}, {{source}})")


class Sanitizer:
    """Hooks that do nothing. Each is called before the writer writes the thing itself."""

    def before(self, op: Operation, w: "Writer") -> None:
        """A check that fails here keeps the op from running, if the run keeps going."""

    def read(self, at: Access, text: str, otherwise: str, w: "Writer") -> None:
        """The expression `text` reads these elements."""

    def write(self, at: Access, source: str, w: "Writer") -> None:
        """The expression `source` is stored in these elements."""

    def derive(self, text: str, template: str, sources: Sequence[str], w: "Writer") -> None:
        """See `Writer.derived`."""

    def allocated(self, value: SSAValue, is_initialized: bool, w: "Writer") -> None:
        """`value` has just been defined, with memory of its own."""

    def free(self, buffer: str, w: "Writer") -> None:
        """The expression `buffer` is deallocated."""

    def parallel(self, stage: str, variables: Sequence[LoopVariable], w: "Writer") -> None:
        """A parallel loop is at its "start", at the start of an "iteration", or at its "end"."""

    def native_arguments(self, value: SSAValue, w: "Writer") -> dict[str, str]:
        """What a nest for Numba needs to know of a memref: parameters, with their values."""
        return {}
