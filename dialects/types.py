"""What a type says about its values: their width, their elements and their shape."""

from typing import cast

from xdsl.dialects.builtin import (
    ComplexType,
    ContainerType,
    IndexType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute

INDEX_WIDTH = 64
INDEX_MAX = 2 ** (INDEX_WIDTH - 1) - 1
MAX_VSCALE = 1024
"""The most that any of LLVM's targets has: RISC-V's vectors of 65,536 bits."""


def width_of(type: Attribute) -> int | None:
    """The bits of an integer or index type."""
    if isinstance(type, IndexType):
        return INDEX_WIDTH
    return type.bitwidth if isinstance(type, IntegerType) else None


def element_type_of(type: Attribute) -> Attribute:
    """The type of the elements, or the type itself for a scalar, a complex one too."""
    if isinstance(type, ContainerType) and not isinstance(type, ComplexType):
        return cast("ContainerType[Attribute]", type).get_element_type()
    return type


def is_memref(type: Attribute) -> bool:
    """Whether it is a memref type, ranked or not."""
    return isinstance(type, MemRefType | UnrankedMemRefType)


def is_tensor(type: Attribute) -> bool:
    """Whether it is a tensor type, ranked or not."""
    return isinstance(type, TensorType | UnrankedTensorType)


def shape_of(type: Attribute) -> tuple[int, ...] | None:
    """The sizes in a ranked type, where a dynamic one is negative."""
    return type.get_shape() if isinstance(type, ShapedType) else None


def is_shaped(type: Attribute) -> bool:
    """Whether it is a vector, tensor or memref type, ranked or not."""
    return isinstance(type, ShapedType | UnrankedTensorType | UnrankedMemRefType)
