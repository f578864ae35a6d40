"""What a sanitizer sees while code is written: each op, access, allocation and parallel loop.

A hook runs once, when the code is written, and adds lines of its own. So a run pays only for
the sanitizers that are on, and Numba compiles their lines with the rest.
"""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from xdsl.ir import Block, Operation, SSAValue

from ..reports import LoopVariable

if TYPE_CHECKING:
    from .writer import Writer


@dataclass(frozen=True)
class ElementAccess:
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


@dataclass(frozen=True)
class ArrayReduction:
    """Some `ops` of a body that ran as one call on whole arrays. The other fields are code."""

    ops: Sequence[Operation]
    combiner: str
    count: str
    """The steps that each element of `total` took."""
    total: str
    sources: Sequence[str]
    """The initial values, then what was combined; for a contraction, its two factors."""

    def arguments(self) -> str:
        """All of it, as the arguments of a call."""
        return ", ".join([repr(self.combiner), self.count, self.total, *self.sources])


class Sanitizer:
    """Hooks that do nothing. One with a past tense for a name comes after the writer's own line."""

    follows_values = True
    """Whether it must see each op as it is written, so that none may be fused or left out."""

    def before(self, op: Operation, w: "Writer") -> None:
        """A check that fails here keeps the op from running, if the run keeps going."""

    def allows_native_form(self, op: Operation) -> bool:
        """Whether a nest may hold the op in the form of `numba/forms.py`, or as a branch."""
        return not self.follows_values

    def allows_two_forms(self, nest: Operation) -> bool:
        """Whether the nest may get a second form, with its vector and structured ops as loops."""
        return not self.follows_values

    def before_native_form(self, op: Operation, w: "Writer") -> None:
        """It comes in place of `before` and `after` for an op in such a form."""

    def calling_python(self, op: Operation, w: "Writer") -> AbstractContextManager[None]:
        """It stands right around the call of the user's function that runs the op."""
        return nullcontext()

    def failing(self, w: "Writer") -> None:
        """The current op is a check that does not hold, and is about to say so."""

    def read(self, at: ElementAccess, text: str, otherwise: str, w: "Writer") -> None:
        """The expression `text` reads these elements."""

    def write(self, at: ElementAccess, source: str, w: "Writer") -> None:
        """The expression `source` is stored in these elements."""

    def derive(self, text: str, template: str, sources: Sequence[str], w: "Writer") -> str:
        """See `Writer.derived`. Gives `text`, or a variable that holds it."""
        return text

    def combined(
        self, operation: str, width: int, text: str, sources: Sequence[str], w: "Writer"
    ) -> None:
        """After `derive`: `text` is an integer operation such as "and", on two scalars."""

    def entered(self, block: Block, w: "Writer") -> None:
        """The block's arguments have their values."""

    def leaving(self, terminator: Operation, w: "Writer") -> None:
        """All other ops of its block have run."""

    def after(self, op: Operation, w: "Writer") -> None:
        """The op has run."""

    def settled(self, values: Sequence[SSAValue], w: "Writer") -> None:
        """These block arguments or results are ready for use, even if their op has failed."""

    def declared(self, value: SSAValue, name: str, w: "Writer") -> None:
        """`name` is a variable for values such as `value`, which is assigned in several places."""

    def assigned(self, targets: Sequence[str], sources: Sequence[str], w: "Writer") -> None:
        """Variables got the values of these expressions, all at once."""

    def deleted(self, names: Sequence[str], w: "Writer") -> None:
        """These variables are needed no more."""

    def watches(self, op: Operation) -> bool:
        """Whether `after` must see the op, even where nothing uses its result."""
        return False

    def reduced(self, reduction: ArrayReduction, w: "Writer") -> None:
        """Its ops will not come to `after`, unless `Writer.doubt` asks for loops."""

    def allocated(self, value: SSAValue, is_initialized: bool, w: "Writer") -> None:
        """`value` has just been defined, with memory of its own."""

    def free(self, buffer: str, w: "Writer") -> None:
        """The expression `buffer` is deallocated."""

    def parallel(self, stage: str, variables: Sequence[LoopVariable], w: "Writer") -> None:
        """A parallel loop is at its "start", at the start of an "iteration", or at its "end"."""

    def is_needless(self, nest: Operation, w: "Writer") -> str | None:
        """A condition under which it can find nothing in a nest for Numba, and may be left out."""
        return None

    def needs_python(self, nest: Operation, w: "Writer") -> str | None:
        """A condition under which the loops must not run as a nest for Numba."""
        return None

    def entering_compiled_code(self, values: Iterable[SSAValue], w: "Writer") -> None:
        """These values are about to be passed to a nest for Numba."""

    def native_arguments(self, value: SSAValue, w: "Writer") -> dict[str, str]:
        """What a nest for Numba needs to know of a memref: parameters, with their values."""
        return {}

    def companions(self, names: Sequence[str], is_native: bool, w: "Writer") -> dict[str, str]:
        """What a function for the current op needs beside `names`: parameters, with values."""
        return {}

    def returned(self, inner: Sequence[str], outer: Sequence[str], w: "Writer") -> dict[str, str]:
        """What else it returns, beside `inner` for `outer`: variables, with their values."""
        return {}

    def start(self, arguments: Sequence[Any]) -> None:
        """At run time: Python is about to call a function of the program."""

    def finish(self, results: Sequence[Any]) -> None:
        """At run time: that call has returned."""
