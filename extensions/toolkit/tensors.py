"""Tensors in an expansion, and the `linalg.generic`s that compute them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    IntegerAttr,
    TensorType,
    UnrankedTensorType,
    i64,
)
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from .building import build, build_region, build_value, segments
from .scalars import INDEX, Index, Number, Scalar, as_scalar, constant, signless

Subscripts: TypeAlias = Sequence[AffineExpr]
"""For each dimension of a tensor, its index in terms of the loops."""
Body: TypeAlias = Callable[..., Scalar | Sequence[Scalar]]
FIRST = AffineExpr.constant(0)
"""The subscript of a dimension that does not vary."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A ranked tensor of `element`s. As in a `Scalar`, the integers in `value` are signless."""

    value: SSAValue
    element: Attribute
    sizes: Sequence[Index]

    @staticmethod
    def of(value: SSAValue) -> "Tensor":
        """For a value of the program, which must be a ranked tensor."""
        type = cast("TensorType[Attribute]", value.type)
        value = cast_to(value, TensorType(signless(type.element_type), type.get_shape()))
        sizes: list[Index] = list(type.get_shape())
        for axis, size in enumerate(type.get_shape()):
            if size == DYNAMIC_INDEX:
                dim = build_value("tensor.dim", [value, constant(axis, INDEX).value], INDEX)
                sizes[axis] = Scalar(dim, INDEX)
        return Tensor(value, type.element_type, sizes)

    @property
    def rank(self) -> int:
        return len(self.sizes)

    def at(self, *position: Index) -> Scalar:
        """The element there."""
        operands = [self.value, *index_values(position)]
        return Scalar(build_value("tensor.extract", operands, signless(self.element)), self.element)

    def only_element(self) -> Scalar:
        return self.at(*[0] * self.rank)

    def updated(self, position: Sequence[Index], element: Scalar) -> "Tensor":
        """A copy with another element at this position."""
        operands = [element.value, self.value, *index_values(position)]
        return replace(self, value=build_value("tensor.insert", operands, self.value.type))

    def sized(self, sizes: Sequence[Index]) -> "Tensor":
        """The same tensor, whose type states these sizes, which it is known to have."""
        return Tensor(cast_to(self.value, tensor_type(self.element, sizes)), self.element, sizes)


def static_sizes(sizes: Sequence[Index]) -> list[int]:
    """As a type or an attribute has them."""
    return [DYNAMIC_INDEX if isinstance(size, Scalar) else size for size in sizes]


def dynamic_sizes(sizes: Sequence[Index]) -> list[SSAValue]:
    """The operands that go with `static_sizes`."""
    return [size.value for size in sizes if isinstance(size, Scalar)]


def element_count(sizes: Sequence[Index]) -> Index:
    count: Index = 1
    for size in sizes:
        count = size * count
    return count


def index_values(indices: Sequence[Index]) -> list[SSAValue]:
    return [as_scalar(index).value for index in indices]


def tensor_type(element: Attribute, sizes: Sequence[Index]) -> Attribute:
    return TensorType(signless(element), static_sizes(sizes))


def cast_to(value: SSAValue, type: Attribute) -> SSAValue:
    """A tensor under a type that tells more or less of its sizes, or of its integers' sign."""
    if value.type == type or not isinstance(type, TensorType | UnrankedTensorType):
        return value
    source, target = cast(Any, value.type), cast(Any, type)
    if source.element_type != target.element_type:
        recast = TensorType(target.element_type, source.get_shape())
        value = build_value("tensor.bitcast", [value], recast)
    return value if value.type == target else build_value("tensor.cast", [value], target)


def empty(element: Attribute, sizes: Sequence[Index]) -> Tensor:
    value = build_value("tensor.empty", dynamic_sizes(sizes), tensor_type(element, sizes))
    return Tensor(value, element, sizes)


def full(element: Scalar, sizes: Sequence[Index]) -> Tensor:
    """The same element everywhere."""
    return generate(sizes, lambda: element)


def from_elements(elements: Sequence[Scalar], sizes: Sequence[int] = ()) -> Tensor:
    element = elements[0].type
    operands = [each.value for each in elements]
    value = build_value("tensor.from_elements", operands, tensor_type(element, sizes))
    return Tensor(value, element, sizes)


def loops(count: int) -> list[AffineExpr]:
    """The subscripts that stand for the loops of a `generic`."""
    return [AffineExpr.dimension(number) for number in range(count)]


def position(loop: int) -> Scalar:
    """In the body of a `generic`, the index of one of its loops."""
    return Scalar(build_value("linalg.index", [], INDEX, dim=IntegerAttr(loop, i64)), INDEX)


def positions(count: int) -> list[Scalar]:
    return [position(loop) for loop in range(count)]


def _as_list(found: Scalar | Sequence[Scalar]) -> list[Scalar]:
    return [found] if isinstance(found, Scalar) else list(found)


def generic(
    count: int,
    inputs: Sequence[tuple[Tensor, Subscripts]],
    starts: Sequence[Tensor] | Sequence[Index],
    subscripts: Subscripts,
    body: Body,
) -> list[Tensor]:
    """A nest of `count` loops, whose results are indexed by `subscripts`.

    To accumulate, give the tensors that the results start from. `body` then gets an element of
    each input and of each result. Otherwise give the results' sizes, and it gets the inputs' alone.
    """
    outputs = [each for each in starts if isinstance(each, Tensor)]
    read = [*(tensor for tensor, _ in inputs), *outputs]
    yielded: list[Scalar] = []

    def write_body(arguments: Sequence[SSAValue]) -> list[SSAValue]:
        pairs = zip(arguments, read, strict=True)
        yielded.extend(_as_list(body(*(Scalar(value, each.element) for value, each in pairs))))
        return [each.value for each in yielded]

    region = build_region([signless(each.element) for each in read], "linalg.yield", write_body)
    if not outputs:
        for each in yielded:
            outputs.append(empty(each.type, cast("Sequence[Index]", starts)))
            region.block.insert_arg(each.value.type, len(region.block.args))

    accesses = [*inputs, *((output, subscripts) for output in outputs)]
    if any(_has_empty_loop(*access) for access in accesses):
        region.erase()
        return outputs
    kinds = [
        IteratorTypeAttr.parallel() if loop in subscripts else IteratorTypeAttr.reduction()
        for loop in loops(count)
    ]
    maps = [AffineMapAttr(AffineMap(count, 0, tuple(each))) for _, each in accesses]
    op = build(
        "linalg.generic",
        [tensor.value for tensor, _ in accesses],
        [output.value.type for output in outputs],
        [region],
        indexing_maps=ArrayAttr(maps),
        iterator_types=ArrayAttr(kinds),
        operandSegmentSizes=segments(len(inputs), len(outputs)),
    )
    return [replace(each, value=value) for each, value in zip(outputs, op.results, strict=True)]


def _has_empty_loop(tensor: Tensor, subscripts: Subscripts) -> bool:
    pairs = zip(tensor.sizes, subscripts, strict=True)
    return any(size == 0 and isinstance(each, AffineDimExpr) for size, each in pairs)


def broadcasting(tensor: Tensor, axes: Sequence[int], sizes: Sequence[Index]) -> Subscripts:
    """To read a tensor along these axes of `sizes`, repeating each dimension of static size 1."""
    return [
        FIRST if size == 1 and sizes[axis] != 1 else AffineExpr.dimension(axis)
        for size, axis in zip(tensor.sizes, axes, strict=True)
    ]


def generate_all(sizes: Sequence[Index], body: Body, *tensors: Tensor) -> list[Tensor]:
    """Tensors whose elements `body` gives, from those of `tensors` and from `position`.

    The tensors line up with the last of the sizes, and repeat as in NumPy.
    """
    rank = len(sizes)
    if rank == 0:
        elements = _as_list(body(*(tensor.at() for tensor in tensors)))
        return [from_elements([element]) for element in elements]
    inputs = [(each, broadcasting(each, range(rank - each.rank, rank), sizes)) for each in tensors]
    return generic(rank, inputs, sizes, loops(rank), body)


def generate(sizes: Sequence[Index], body: Body, *tensors: Tensor) -> Tensor:
    """As `generate_all`, for one result."""
    [result] = generate_all(sizes, body, *tensors)
    return result


def elementwise(body: Body, first: Tensor, *others: Tensor) -> Tensor:
    """As `generate`, with the sizes of the first tensor."""
    return generate(first.sizes, body, first, *others)


def converted(tensor: Tensor, element: Attribute) -> Tensor:
    """Each element by `Scalar.to`."""
    if tensor.element == element:
        return tensor

    def convert(value: Scalar) -> Scalar:
        return value.to(element)

    return elementwise(convert, tensor)


def filled_like(tensor: Tensor, number: Number, sizes: Sequence[Index]) -> Tensor:
    """A Python number, or a scalar, in the tensor's element type and at every position."""
    return full(number if isinstance(number, Scalar) else constant(number, tensor.element), sizes)
