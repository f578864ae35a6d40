"""The types and values of a program that is being written, and how MLIR spells them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod

DYNAMIC = -1
"""A size that is written `?`."""

Shape = tuple[int, ...]


def listed(items: Iterable[object]) -> str:
    """With commas between them."""
    return ", ".join(map(str, items))


def _or_unknown(number: int | None) -> str:
    return "?" if number is None else str(number)


@dataclass(frozen=True)
class ValueType:
    """A scalar type, or a tensor, vector or memref of one."""

    element: str
    shape: Shape = ()
    container: str = ""
    layout: tuple[tuple[int | None, ...], int | None] | None = None
    """The strides and the offset of a memref, unless they are the default. None is `?`."""

    def __str__(self) -> str:
        if not self.container:
            return self.element
        sizes = "".join("?x" if size == DYNAMIC else f"{size}x" for size in self.shape)
        layout = ""
        if self.layout is not None:
            strides, offset = self.layout
            layout = f", strided<[{listed(map(_or_unknown, strides))}], "
            layout += f"offset: {_or_unknown(offset)}>"
        return f"{self.container}<{sizes}{self.element}{layout}>"

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int:
        """The number of elements."""
        return prod(self.shape)

    @property
    def is_float(self) -> bool:
        return self.element.startswith(("f", "bf"))

    @property
    def is_integer(self) -> bool:
        """`index` is an integer too."""
        return self.element.startswith("i")

    @property
    def width(self) -> int:
        """The bits of an element."""
        return 64 if self.element == "index" else int(self.element.lstrip("ibfu"))

    @property
    def scalar(self) -> "ValueType":
        """The type of an element."""
        return ValueType(self.element)

    @property
    def strides_and_offset(self) -> tuple[tuple[int | None, ...], int | None]:
        """Of a memref with static sizes."""
        row_major = tuple(prod(self.shape[axis + 1 :]) for axis in range(self.rank))
        return self.layout or (row_major, 0)

    def of(self, element: str) -> "ValueType":
        """The same shape with other elements."""
        return replace(self, element=element)

    def shaped(self, shape: Iterable[int]) -> "ValueType":
        """The same container and elements with another shape."""
        return ValueType(self.element, tuple(shape), self.container)

    def held_in(self, container: str) -> "ValueType":
        """The same shape and elements in another container."""
        return ValueType(self.element, self.shape, container)


INDEX, BOOLEAN = ValueType("index"), ValueType("i1")


@dataclass(frozen=True, eq=False)
class Value:
    """An SSA value."""

    name: str
    type: ValueType
    bounds: tuple[int, int] | None = None
    """The least and the greatest that an integer can be, if that is known."""
    is_affine_loop: bool = False
    """Whether it is the induction variable of an affine loop."""

    def __str__(self) -> str:
        return self.name

    @property
    def shape(self) -> Shape:
        return self.type.shape

    def is_below(self, size: int) -> bool:
        """Whether it is always a position in a dimension of that size."""
        return self.bounds is not None and self.bounds[0] >= 0 and self.bounds[1] < size


def types_of(values: Iterable[Value]) -> str:
    """Such as "i32, f32"."""
    return listed(value.type for value in values)


def typed(values: Sequence[Value]) -> str:
    """Such as "%a, %b : i32, f32", or nothing."""
    return f"{listed(values)} : {types_of(values)}" if values else ""


def declared(values: Iterable[Value]) -> str:
    """Such as "%a: i32, %b: f32"."""
    return listed(f"{value}: {value.type}" for value in values)


def dense_array(numbers: Iterable[int], element: str = "i64") -> str:
    """Such as "array<i64: 1, 2>"."""
    return f"array<{element}: {listed(numbers)}>"


def dimensions(count: int) -> list[str]:
    """The names of the dimensions of an affine map."""
    return [f"d{number}" for number in range(count)]


def affine_map(dimension_count: int, results: Iterable[object]) -> str:
    """A result that is an integer stands for the dimension of that number."""
    spelled = (f"d{each}" if isinstance(each, int) else each for each in results)
    return f"affine_map<({listed(dimensions(dimension_count))}) -> ({listed(spelled)})>"


def without(shape: Sequence[int], axes: Iterable[int]) -> Shape:
    """The shape that is left when these dimensions are dropped."""
    dropped = set(axes)
    return tuple(size for axis, size in enumerate(shape) if axis not in dropped)
