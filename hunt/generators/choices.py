"""Random choices by the table of weights: of types, shapes and constants."""

from collections.abc import Sequence
from random import Random
from typing import Any, TypeVar

from .values import Shape, ValueType, listed
from .weights import CHANCES, WEIGHTS

Item = TypeVar("Item")

_FLOATS = "0.0 0.0 -0.0 1.0 1.0 -1.0 2.0 -2.0 0.5 -0.5 0.25 0.75 1.5 2.5 3.0 4.0 -3.0 100.0"
_NON_FINITE = {
    "f16": ("0x7C00", "0xFC00", "0x7E00"),
    "bf16": ("0x7F80", "0xFF80", "0x7FC0"),
    "f32": ("0x7F800000", "0xFF800000", "0x7FC00000"),
    "f64": ("0x7FF0000000000000", "0xFFF0000000000000", "0x7FF8000000000000"),
}
"""Both infinities and NaN, which MLIR spells by their bits."""


class Choices:
    """The source of all that is random in one program."""

    def __init__(self, random: Random) -> None:
        self.random = random
        # Most values share a type, or no op would use the result of another.
        self.usual_integer: str = self.weighted("integer type")
        self.usual_float: str = self.weighted("float type")
        self.prefers_floats = self.chance("floats")
        self.has_plain_loops = self.chance("plain loops")

    def weighted(self, choice: str) -> Any:
        """One of the alternatives that `WEIGHTS` lists."""
        weights = WEIGHTS[choice]
        return self.random.choices(list(weights), list(weights.values()))[0]

    def chance(self, event: str) -> bool:
        """Whether an event in `CHANCES` happens."""
        return self.random.random() < CHANCES[event]

    def flip(self) -> bool:
        return self.random.random() < 0.5

    def pick(self, items: Sequence[Item]) -> Item:
        return self.random.choice(items)

    def word(self, words: str) -> str:
        return self.pick(words.split())

    def between(self, least: int, most: int) -> int:
        return self.random.randint(least, most)

    def permutation(self, length: int) -> list[int]:
        return self.random.sample(range(length), length)

    def axes(self, rank: int, least: int = 1) -> list[int]:
        """Some of the dimensions, in order."""
        return sorted(self.random.sample(range(rank), self.between(least, rank)))

    def loop_form(self) -> tuple[str, str, int]:
        """The kinds of a loop's lower and upper bound, and its step."""
        if self.has_plain_loops:
            return "zero", "constant", 1
        return self.weighted("lower bound"), self.weighted("upper bound"), self.weighted("step")

    def size(self) -> int:
        return self.weighted("size")

    def shape(self, least_rank: int = 1, most_rank: int = 3) -> Shape:
        rank = min(max(self.weighted("rank"), least_rank), most_rank)
        sizes = [self.size() for _ in range(rank)]
        return tuple(min(size, 3) for size in sizes) if rank > 2 else tuple(sizes)

    def integer(self, *, allows_index: bool = True) -> str:
        """The name of an integer type."""
        name = self.weighted("integer type") if self.chance("another type") else self.usual_integer
        return "i64" if name == "index" and not allows_index else name

    def float(self) -> str:
        """The name of a float type."""
        return self.weighted("float type") if self.chance("another type") else self.usual_float

    def element(self) -> str:
        """The usual type of elements, which is one to compute with."""
        if self.prefers_floats:
            return self.usual_float
        return "i32" if self.usual_integer in ("index", "i1") else self.usual_integer

    def whole_number(self, width: int) -> int:
        """A signed integer of that width, most often one that rewrites treat apart."""
        half = 1 << (width - 1)
        match self.weighted("integer constant"):
            case "neutral":
                number = self.pick((0, 0, 1, 1, -1))
            case "small":
                number = self.between(-4, 9)
            case "extreme":
                number = self.pick((-half, -half, half - 1, half - 1, 1 - half, half * 3 // 4))
            case "power of two":
                number = (1 << self.between(0, width - 1)) - self.between(0, 1)
            case _:
                number = self.between(-half, half - 1)
        return (number + half) % (2 * half) - half

    def literal(self, type: ValueType) -> str:
        """A constant of that type, as it stands before the colon."""
        if not type.container:
            return self._scalar_literal(type)
        if self.chance("splat"):
            return f"dense<{self._scalar_literal(type)}>"
        return f"dense<{self._nested_literal(type, type.shape)}>"

    def _nested_literal(self, type: ValueType, shape: Shape) -> str:
        if not shape:
            return self._scalar_literal(type)
        return f"[{listed(self._nested_literal(type, shape[1:]) for _ in range(shape[0]))}]"

    def _scalar_literal(self, type: ValueType) -> str:
        if type.is_float:
            return self.pick((*_FLOATS.split(), *_NON_FINITE[type.element]))
        if type.element == "i1":
            return self.word("true false")
        return str(self.whole_number(type.width))

    def overflow_flags(self) -> str:
        flags = self.weighted("overflow flags")
        return f" overflow<{flags}>" if flags else ""

    def fastmath_flags(self) -> str:
        flags = self.weighted("fastmath flags")
        return f" fastmath<{flags}>" if flags else ""
