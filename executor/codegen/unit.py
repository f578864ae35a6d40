"""The state and the options that all the functions of one module are written with."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ..reports import Place, Reporter
from .hooks import Sanitizer
from .ownership import Ownership

if TYPE_CHECKING:
    from ..interpreter import Fallback
    from .writer import Writer

Line = tuple[str, Place | None]
Shortcut = Callable[["Writer"], None]


@dataclass
class Unit:
    """What the functions of one module share."""

    functions: Mapping[str, func.FuncOp]
    symbols: Mapping[str, Operation]
    ownership: Ownership
    reporter: Reporter
    externals: Mapping[str, Callable[..., Any]]
    skipped_checks: Collection[str]
    """The kinds of check to leave out, where the IR holds them or the executor makes them."""
    observes: bool
    max_allocation: int
    namespace: dict[str, Any]
    sanitizers: Sequence[Sanitizer]
    interpreter: "Callable[[], Fallback]"
    """It is made when the first op needs it."""
    has_interpreter_functions: bool
    write_foreign: "Callable[[Operation, Writer], None]"
    """The emitter of an op that has none of its own."""
    accessed_by_foreign: Callable[[Operation], Sequence[SSAValue]]
    sanitized: Collection[str] = ()
    """The kinds of sanitizer that the user asked for."""
    counts_steps: bool = False
    may_compile: bool = False
    """Whether Numba may come to run the nests."""
    runs_straight: bool = False
    """Whether all checks are on, a failure ends the run, and no observer looks at values."""
    definitions: list[list[Line]] = field(default_factory=list[list[Line]])
    global_names: dict[Operation, str] = field(default_factory=dict[Operation, str])
    nests: list[str] = field(default_factory=list[str])
    """The functions that Numba can compile."""
    callees: list[func.FuncOp] = field(default_factory=list[func.FuncOp])
    shortcuts: dict[Operation, Shortcut] = field(default_factory=dict[Operation, Shortcut])
    """What is written in place of an op that is fused with others, or runs only once."""
    native_forms: dict[Operation, Shortcut] = field(default_factory=dict[Operation, Shortcut])
    """What is written in place of an op in a nest, where its emitter needs Python."""
    _numbers: "count[int]" = field(default_factory=count)

    @property
    def is_sanitized(self) -> bool:
        """Whether some sanitizer has values to follow in this module."""
        return any(each.follows_values for each in self.sanitizers)

    @property
    def is_plain(self) -> bool:
        """Whether it runs straight, and no sanitizer looks at values either."""
        return self.runs_straight and not self.is_sanitized

    def allows_native_form(self, op: Operation) -> bool:
        """See `Sanitizer.allows_native_form`."""
        return self.runs_straight and all(each.allows_native_form(op) for each in self.sanitizers)

    @property
    def keeps_going(self) -> bool:
        """Whether a run goes on after a failed check."""
        return self.reporter.on_failure is not None

    def fresh(self, hint: str | None) -> str:
        """A new identifier. No name of the runtime ends in a number like this."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint or "").strip("_")[:40]
        return f"{stem if stem[:1].isalpha() else 'v' + stem}_{next(self._numbers)}"

    def bind(self, hint: str, value: object) -> str:
        """Give generated code an object by name, so that no text of the IR enters the source."""
        name = self.fresh(hint.upper())
        self.namespace[name] = value
        return name
