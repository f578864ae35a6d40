"""A function that is being written, as text.

A recipe asks the draft for operands, and gets values that are in scope, constants or new arguments.
So every recipe applies anywhere, and nothing is ever retried. What no op uses is returned, so that
all that is computed can be seen.
"""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from random import Random

from .choices import Choices
from .values import DYNAMIC, INDEX, Value, ValueType, declared, listed, typed, types_of
from .weights import DEEPEST_REGION, LONG_PROGRAM

_NAME = re.compile(r"%\w+")


@dataclass(frozen=True)
class Feature:
    """An op, or an idiom of a few, with the recipe that writes it."""

    name: str
    """The op's name. An idiom's has a remark after a slash."""
    family: str
    recipe: Callable[["Draft", str], object]
    """It gets the op's name, so that one recipe serves many ops."""
    is_scalar: bool = False
    """Whether it has no effect and can do with scalars, as the body of a structured op must."""
    has_regions: bool = False
    is_outermost: bool = False
    """Whether it must stand directly in a function."""

    def write(self, draft: "Draft") -> None:
        self.recipe(draft, self.name.partition("/")[0])


@dataclass
class DraftBody:
    """The ops of one block, and the values that it defines."""

    values: list[Value] = field(default_factory=list[Value])
    lines: list[str] = field(default_factory=list[str])

    def label(self, arguments: Sequence[Value]) -> None:
        """Declare the block's arguments, where the op's own syntax does not."""
        self.lines.insert(0, f"^bb0({declared(arguments)}):")

    def __str__(self) -> str:
        return "\n".join(["{", *self.lines, "}"])


class Draft(Choices):
    """One function, and the symbols that it needs."""

    def __init__(self, random: Random, features: Sequence[Feature]) -> None:
        super().__init__(random)
        self.features = features
        """Those that `grow` draws from."""
        self.lanes = ValueType("")
        """The container and shape on which elementwise ops work."""
        self.arguments: list[Value] = []
        self.symbols: list[str] = []
        self.is_callee = False
        self._numbers: Iterator[int] = count()
        self._prologue: dict[str, Value] = {}
        self._bodies = [DraftBody()]
        self._unused: dict[str, Value] = {}
        self._is_scalar = False
        self._length = 0

    # Writing ops

    def fresh(self, type: ValueType, bounds: tuple[int, int] | None = None) -> Value:
        """A value that is not yet in scope, such as the argument of a block."""
        return Value(f"%v{next(self._numbers)}", type, bounds)

    def symbol(self, stem: str) -> str:
        return f"@{stem}{next(self._numbers)}"

    def do(self, text: str) -> None:
        """Write an op without results."""
        for name in _NAME.findall(text):
            self._unused.pop(name, None)
        self._bodies[-1].lines.append(text)
        self._length += 1

    def let_all(self, text: str, types: Sequence[ValueType]) -> list[Value]:
        """Write an op with any number of results."""
        results = [self.fresh(type) for type in types]
        self.do(f"{listed(results)} = {text}" if results else text)
        self.define(*results)
        return results

    def let(self, text: str, type: ValueType, bounds: tuple[int, int] | None = None) -> Value:
        """Write an op with one result."""
        result = self.fresh(type, bounds)
        self.do(f"{result} = {text}")
        self.define(result)
        return result

    def op(self, name: str, *operands: Value) -> Value:
        """Write an op whose result has the type of its last operand."""
        return self.let(f"{name} {listed(operands)} : {operands[-1].type}", operands[-1].type)

    def cast(self, name: str, source: Value, type: ValueType) -> Value:
        return self.let(f"{name} {source} : {source.type} to {type}", type)

    def define(self, *values: Value) -> None:
        """Put values in scope, as ones that wait for a use."""
        self._bodies[-1].values += values
        self._unused |= {each.name: each for each in values if each.type.container != "memref"}

    def also_return(self, buffer: Value) -> None:
        """Count a memref as waiting for a use, which they otherwise never do."""
        self._unused[buffer.name] = buffer

    def hide(self, value: Value) -> Value:
        """Take a value out of scope, as one that only its own recipe may use."""
        self._bodies[-1].values.remove(value)
        self._unused.pop(value.name, None)
        return value

    def at_entry(self, text: str, type: ValueType, bounds: tuple[int, int] | None = None) -> Value:
        """Write an op at the start of the function, where it is a symbol for affine ops."""
        if text not in self._prologue:
            self._prologue[text] = self.fresh(type, bounds)
        return self._prologue[text]

    @contextmanager
    def block(self, *arguments: Value, is_scalar: bool = False) -> Generator[DraftBody]:
        """What is written inside goes to a body of its own, whose text its op can then hold."""
        before = self.lanes, self._is_scalar
        if is_scalar:
            self.lanes, self._is_scalar = ValueType(""), True
        self._bodies.append(DraftBody())
        self.define(*arguments)
        yield self._bodies[-1]
        for value in self._bodies.pop().values:
            self._unused.pop(value.name, None)
        self.lanes, self._is_scalar = before

    @property
    def depth(self) -> int:
        """The number of regions around the next op."""
        return len(self._bodies) - 1

    def grow(self, steps: str = "steps in a region") -> None:
        """Write a few of the program's features, of those that may stand here."""
        allowed = [
            each
            for each in self.features
            if (each.is_scalar or not self._is_scalar)
            and not (each.is_outermost and (self.depth or self.is_callee))
            and not (each.has_regions and self.depth >= DEEPEST_REGION)
        ]
        for _ in range(self.weighted(steps) if allowed else 0):
            if self._length < LONG_PROGRAM:
                self.pick(allowed).write(self)

    # Finding operands

    def in_scope(self) -> list[Value]:
        return [value for body in self._bodies for value in body.values]

    def leftovers(self) -> list[Value]:
        """The values of the innermost block that nothing uses."""
        return [each for each in self._bodies[-1].values if each.name in self._unused]

    def existing(self, fits: Callable[[Value], bool]) -> Value | None:
        """Often a value in scope that fits, and best the newest that is still unused."""
        fitting = [each for each in self.in_scope() if fits(each)]
        unused = [each for each in fitting if each.name in self._unused]
        if unused and self.chance("take an unused value"):
            return self._unused.pop(unused[-1].name)
        if fitting and self.chance("take a used value"):
            return self.pick(fitting)
        return None

    def argument(self, type: ValueType) -> Value:
        """A new argument of the function."""
        value = self.private_argument(type)
        self._bodies[0].values.append(value)
        return value

    def private_argument(self, type: ValueType) -> Value:
        """A new argument that no other recipe gets."""
        self.arguments.append(Value(f"%a{len(self.arguments)}", type))
        return self.arguments[-1]

    def constant(self, type: ValueType, number: float | str | None = None) -> Value:
        """With that number in every element, or else with random ones."""
        if number is None:
            literal = self.literal(type)
        else:
            literal = str(number)
            if type.element == "i1":
                literal = "true" if number else "false"
            elif type.is_float:
                literal = str(float(number))
            if type.container:
                literal = f"dense<{literal}>"
        suffix = "" if literal in ("true", "false") else f" : {type}"
        bounds = (int(literal), int(literal)) if literal.lstrip("-").isdecimal() else None
        return self.at_entry(f"arith.constant {literal}{suffix}", type, bounds)

    def index(self, number: int) -> Value:
        return self.constant(INDEX, number)

    def value(self, type: ValueType) -> Value:
        """Any value of that type."""
        if found := self.existing(lambda each: each.type == type):
            return found
        has_constants = (type.is_integer or type.is_float) and type.container != "memref"
        likelihood = "shaped constant" if type.container else "scalar constant"
        if has_constants and DYNAMIC not in type.shape and self.chance(likelihood):
            return self.constant(type)
        return self.argument(type)

    def variable(self, type: ValueType) -> Value:
        """A value of that type that is no constant."""
        return self.existing(lambda each: each.type == type) or self.argument(type)

    def shaped(self, container: str, least_rank: int = 1, most_rank: int = 3) -> Value:
        """A tensor, vector or memref of the usual elements, with static sizes."""
        element = self.element()

        def fits(value: Value) -> bool:
            type = value.type
            is_of_kind = (type.container, type.element) == (container, element)
            is_small = DYNAMIC not in type.shape and 0 < type.count <= 64
            return is_of_kind and is_small and least_rank <= type.rank <= most_rank

        found = self.existing(fits)
        return found or self.value(ValueType(element, self.shape(least_rank, most_rank), container))

    def small(self, least: int, most: int, type: ValueType = INDEX) -> Value:
        """An integer between two bounds that is known only at run time."""
        source = self.private_argument(type)
        # Small inputs stay as they are, so that a report is easy to follow.
        if least == -most:
            text = f"arith.remsi {source}, {self.constant(type, most + 1)} : {type}"
            return self.at_entry(text, type, (least, most))
        span = self.constant(type, most - least + 1)
        value = self.at_entry(f"arith.remui {source}, {span} : {type}", type, (0, most - least))
        if least == 0:
            return value
        text = f"arith.addi {value}, {self.constant(type, least)} : {type}"
        return self.at_entry(text, type, (least, most))

    def position(self, size: int) -> Value:
        """An index from 0 to below `size`, and best an induction variable."""
        fitting = [each for each in self.in_scope() if each.type == INDEX and each.is_below(size)]
        if fitting and self.chance("take an unused value"):
            return self.pick(fitting)
        if size > 1 and self.chance("dynamic position"):
            return self.small(0, size - 1)
        return self.index(self.between(0, size - 1))

    def positions(self, shape: Sequence[int]) -> str:
        """The subscripts of an element."""
        return f"[{listed(self.position(size) for size in shape)}]"

    # Functions

    def callee(self) -> "Draft":
        """The draft of another function in the same module."""
        callee = Draft(self.random, [each for each in self.features if each.is_scalar])
        callee.usual_integer, callee.usual_float = self.usual_integer, self.usual_float
        callee.prefers_floats, callee.is_callee = self.prefers_floats, True
        callee.symbols, callee._numbers = self.symbols, self._numbers
        return callee

    def function(self, header: str) -> str:
        """The finished function, such as "private @f". It returns the `leftovers`."""
        results = self.leftovers()
        arrow = f" -> ({types_of(results)})" if results else ""
        lines = [
            f"func.func {header}({declared(self.arguments)}){arrow} {{",
            *(f"{value} = {text}" for text, value in self._prologue.items()),
            *self._bodies[0].lines,
            f"return {typed(results)}",
            "}",
        ]
        return "\n".join(lines)
