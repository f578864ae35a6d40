"""Tensor constants: `sparse`, large splats, their bytes, and `dense` printed as MLIR reads it."""

from collections.abc import Iterator, Sequence
from math import isfinite, prod
from typing import Any, cast

from xdsl.dialects.builtin import (
    AnyDenseElement,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IndexType,
    IntegerType,
    RankedStructure,
    ShapedType,
    i1,
)
from xdsl.ir import Attribute, BuiltinAttribute, TypedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from ..compat import replaces
from .resources import resource_data
from .shapes import expect

Dense = DenseIntOrFPElementsAttr[AnyDenseElement]
_LONGEST_LIST = 100
_LARGEST_EXPANDED_SPLAT = 1 << 16
_ZERO_OR_ONE = bytes([0, *[1] * 255])
_REPEATS = "_xdsl_verify_repeats"


def splat(type: RankedStructure[AnyDenseElement], element: bytes) -> Dense:
    """A large splat takes memory only once somebody asks for all of its data."""
    count = prod(type.get_shape())
    if count <= _LARGEST_EXPANDED_SPLAT:
        return Dense(type, BytesAttr(element * count))
    data = object.__new__(BytesAttr)
    vars(data)[_REPEATS] = element, count
    return Dense(type, data)


@replaces("__getattr__", BytesAttr)
def expand_splat(attr: BytesAttr, name: str) -> bytes:
    """The `data` of a large splat, made when it is first asked for."""
    if name != "data" or _REPEATS not in vars(attr):
        raise AttributeError(f"'BytesAttr' object has no attribute {name!r}")
    element, count = vars(attr)[_REPEATS]
    return vars(attr).setdefault(name, element * count)


def splat_bytes(attr: Dense) -> bytes | None:
    """The one element of a constant whose elements all have the same bits."""
    if repeats := vars(attr.data).get(_REPEATS):
        return repeats[0]
    data, size = attr.data.data, attr.type.element_type.compile_time_size
    return data[:size] if data and data.startswith(memoryview(data)[size:]) else None


@replaces("__len__", DenseIntOrFPElementsAttr)
def element_count(attr: Dense) -> int:
    """It does not expand a splat."""
    if repeats := vars(attr.data).get(_REPEATS):
        return repeats[1]
    return len(attr.data.data) // attr.type.element_type.compile_time_size


@replaces("is_splat", DenseIntOrFPElementsAttr)
def is_splat(attr: Dense) -> bool:
    """xDSL compares values, and so takes -0.0 for 0.0."""
    return splat_bytes(attr) is not None


def is_stored_as_in_mlir(element: Attribute) -> bool:
    """Whether xDSL's bytes for this element type are those of MLIR's hex strings."""
    if isa(element, ComplexType):
        return is_stored_as_in_mlir(element.element_type)
    return not isa(element, IntegerType) or element.bitwidth in (8, 16, 32, 64)


def _elements(attr: Dense) -> Iterator[bytes]:
    data, size = attr.data.data, attr.type.element_type.compile_time_size
    return (data[start : start + size] for start in range(0, len(data), size))


def _print_element(printer: Printer, type: AnyDenseElement, raw: bytes) -> None:
    if isa(type, ComplexType):
        halves = raw[: len(raw) // 2], raw[len(raw) // 2 :]
        with printer.in_parens():
            printer.print_list(halves, lambda h: _print_element(printer, type.element_type, h), ",")
        return
    value = cast(Any, next(iter(type.iter_unpack(raw))))
    if isinstance(type, IntegerType | IndexType):
        printer.print_int(value, type)
    elif isfinite(value):
        printer.print_float(value, cast(Any, type))
    else:
        printer.print_string(f"0x{raw[::-1].hex()}")


def _print_list(printer: Printer, attr: Dense) -> None:
    elements = _elements(attr)

    def print_level(shape: Sequence[int]) -> None:
        if not shape:
            return _print_element(printer, attr.type.element_type, next(elements))
        with printer.in_square_brackets():
            printer.print_list(range(shape[0]), lambda _: print_level(shape[1:]))

    print_level(attr.get_shape() if attr.shape_is_complete else (len(attr),))


@replaces("print_without_type", DenseIntOrFPElementsAttr)
def print_dense(attr: Dense, printer: Printer) -> None:
    """As a splat, a hex string or a list, whichever MLIR reads back with the same bits."""
    element = attr.type.element_type
    with printer.delimited("dense<", ">"):
        if (only := splat_bytes(attr)) is not None:
            _print_element(printer, element, only)
        elif len(attr) > _LONGEST_LIST and element == i1:
            digits = attr.data.data.translate(b"0" + b"1" * 255)[::-1]
            packed = int(digits, 2).to_bytes(-(-len(digits) // 8), "little")
            printer.print_string(f'"0x{packed.hex().upper()}"')
        elif len(attr) > _LONGEST_LIST and is_stored_as_in_mlir(element):
            printer.print_string(f'"0x{attr.data.data.hex().upper()}"')
        elif len(attr):
            _print_list(printer, attr)


@irdl_attr_definition
class SparseElementsAttr(BuiltinAttribute, TypedAttribute):
    """`sparse<[[0, 1], [2, 0]], [5, 6]>`: zero, except for a value at each row of `indices`."""

    name = "sparse"
    type: ShapedType
    indices: DenseIntOrFPElementsAttr[IntegerType]
    values: DenseIntOrFPElementsAttr[AnyDenseElement]

    def coordinates(self) -> list[tuple[int, ...]]:
        flat, rank = self.indices.get_values(), self.type.get_num_dims()
        return [flat[row * rank : (row + 1) * rank] for row in range(len(self.values))]

    def verify(self) -> None:
        shape = self.type.get_shape()
        expect(
            self.indices.get_shape() == (len(self.values), len(shape)),
            f"expected one index of rank {len(shape)} for each of the {len(self.values)} values",
        )
        for index in self.coordinates():
            inside = all(0 <= i < size for i, size in zip(index, shape, strict=True))
            expect(inside, f"sparse index {list(index)} is outside the shape {list(shape)}")

    def print_without_type(self, printer: Printer) -> None:
        with printer.delimited("sparse<", ">"):
            if len(self.values):
                printer.print_string(f"{[list(index) for index in self.coordinates()]}, ")
                _print_list(printer, self.values)

    def print_builtin(self, printer: Printer) -> None:
        self.print_without_type(printer)
        printer.print_string(" : ")
        printer.print_attribute(self.type)


def _scattered(attr: SparseElementsAttr) -> bytes:
    shape, size = attr.type.get_shape(), attr.values.type.element_type.compile_time_size
    data = bytearray(prod(shape) * size)
    # Of two values at one index, the first counts.
    for index, raw in reversed(list(zip(attr.coordinates(), _elements(attr.values), strict=True))):
        start = size * sum(i * prod(shape[dim + 1 :]) for dim, i in enumerate(index))
        data[start : start + size] = raw
    return bytes(data)


def constant_bytes(attr: Attribute) -> bytes | memoryview | None:
    """The row-major little-endian elements of a dense, sparse or dense_resource attribute.

    An i1 is one byte, 0 or 1. None for a resource without data, and for any other attribute.
    """
    if isinstance(attr, DenseResourceAttr):
        return resource_data(attr)
    if isinstance(attr, SparseElementsAttr):
        data, element = _scattered(attr), attr.values.type.element_type
    elif isinstance(attr, DenseIntOrFPElementsAttr):
        dense = cast(Dense, attr)
        data, element = dense.data.data, dense.type.element_type
    else:
        return None
    return data.translate(_ZERO_OR_ONE) if element == i1 else data
