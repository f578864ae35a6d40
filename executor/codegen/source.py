"""The Python source of one function, and the expressions by which it names values."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ...dialects.types import is_memref, is_shaped, shape_of, width_of
from ..boundary import is_opaque
from ..dtypes import storage_name
from ..errors import unsupported
from ..reports import LoopVariable, Place
from .holding import is_narrow
from .unit import Line, Unit


@dataclass
class Lanes:
    """The state while a body is written for all iterations at once."""

    box: str
    rank: int
    failures: str | None
    loops: tuple[LoopVariable, ...]
    mask: str | None = None
    values: set[SSAValue] = field(default_factory=set[SSAValue])
    """The values that NumPy arrays or scalars hold."""


class StackScope(NamedTuple):
    """A function or `alloca_scope`, with the variable for the stack buffers that may outlive it."""

    op: Operation
    buffers: str


class PythonSource:
    """The lines so far, and the variable of each value. Nothing here concerns a sanitizer."""

    def __init__(self, unit: Unit, op: Operation, names: dict[SSAValue, str]) -> None:
        self.unit = unit
        self.lines: list[Line] = []
        self.place: Place = Place(op, ())
        self.lanes: Lanes | None = None
        self.scope: StackScope | None = None
        self.is_native = False
        """In a nest for Numba, a memref is its bare array. See also `holding.py`."""
        self.counts_steps = unit.counts_steps
        self.has_native_form = False
        """Whether this is the form for Python of a nest that has another for Numba."""
        self._names = names
        self._indent = 0
        self._block: Block | None = None
        self._homes: dict[str, Block | None] = {}
        self._targets: dict[SSAValue, str] = {}
        """The variables that the branches of an if-else agree on for these values."""

    def line(self, text: str) -> None:
        """Add a line, at the current indentation and place."""
        self.lines.append(("    " * self._indent + text, self.place))

    @contextmanager
    def under(self, header: str, *variables: LoopVariable) -> Generator[None]:
        """Indent the lines written inside. `variables` are shown by the failures there."""
        self.line(header)
        outer, start = self.place, len(self.lines)
        self.place, self._indent = Place(outer.op, outer.loops + variables), self._indent + 1
        yield
        if all(text.lstrip().startswith("#") for text, _ in self.lines[start:]):
            self.line("pass")
        self.place, self._indent = outer, self._indent - 1

    def step(self) -> None:
        """Count a loop iteration or a call, if the run has a budget of steps."""
        if self.counts_steps:
            self.line("steps.take()")

    def name(self, value: SSAValue) -> str:
        """A variable, or the literal of an integer constant."""
        return self._names[value]

    def is_named(self, value: SSAValue) -> bool:
        """Whether the code that defines the value has been written."""
        return value in self._names

    def is_target(self, value: SSAValue) -> bool:
        """Whether it is in the variable on which the branches of `either` agree."""
        return self._targets.get(value) == self._names[value]

    def names(self, values: Iterable[SSAValue]) -> list[str]:
        """The `name` of each."""
        return [self._names[value] for value in values]

    def array(self, value: SSAValue) -> str:
        """The value, or for a memref the NumPy array of its elements."""
        is_wrapped = is_memref(value.type) and not self.is_native
        return f"{self.name(value)}.array" if is_wrapped else self.name(value)

    def typed(self, value: SSAValue) -> str:
        """The value as a NumPy array or scalar."""
        if width_of(value.type) and not (self.lanes and value in self.lanes.values):
            return f"{self.dtype(value.type)}({self.name(value)})"
        return self.name(value)

    def dtype(self, type: Attribute) -> str:
        """The NumPy type that holds the elements of `type`."""
        return storage_name(type) or unsupported(self.place.op, f"NumPy cannot hold {type}")

    def rounded(self, expression: str, type: Attribute) -> str:
        """The result of an operation on floats. Compiled code computes narrow ones as f32."""
        if self.is_native and is_narrow(type):
            return f"{self.dtype(type)}({expression})"
        return expression

    def dim(self, value: SSAValue, dimension: int) -> str:
        """The size of a dimension: a literal if the type states it."""
        shape = shape_of(value.type)
        is_static = shape is not None and shape[dimension] >= 0
        return (
            str(shape[dimension])
            if shape and is_static
            else f"{self.array(value)}.shape[{dimension}]"
        )

    def mixed(self, static: Iterable[int], dynamic: Iterable[SSAValue]) -> list[str]:
        """A list such as a slice's offsets, with an operand for each dynamic entry."""
        operands = iter(dynamic)
        return [self.name(next(operands)) if n == DYNAMIC_INDEX else str(n) for n in static]

    def fresh(self, hint: str | None = None) -> str:
        """A new variable, which belongs to the current block."""
        name = self.unit.fresh(hint)
        self._homes[name] = self._block
        return name

    def alias(self, value: SSAValue, name: str) -> str:
        """Let `name` stand for the value, without writing a line."""
        self._names[value] = name
        return name

    def zeros(self, type: Attribute) -> str:
        """A value of this type that is all zeros, and empty along each dynamic dimension."""
        sizes, width = tuple(max(size, 0) for size in shape_of(type) or ()), width_of(type)
        if is_opaque(type):
            return "None"
        if is_memref(type):
            return f"memrefs.allocate(memory, {sizes}, {self.dtype(type)})"
        if is_shaped(type):
            return f"memory.zeros({sizes}, {self.dtype(type)})"
        return f"{self.dtype(type)}(0)" if not width else "0" if width > 1 else "False"

    def doubt(self, condition: str) -> None:
        """If it holds for any iteration of a body, the op runs as loops, which tell what is so."""
        lanes = self.lanes
        assert lanes is not None
        condition = condition if lanes.mask is None else f"({condition}) & {lanes.mask}"
        self.line(f"{lanes.failures}.check(not np.any({condition}), {lanes.box}, -1)")
