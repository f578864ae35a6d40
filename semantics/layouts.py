"""What types say about memory: the size of an element and the layout of a memref."""

from math import prod

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ComplexType,
    FixedBitwidthType,
    IndexType,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineMap
from xdsl.utils.hints import isa

Layout = tuple[int | None, list[int | None]]


def element_bytes(type: Attribute) -> int | None:
    """The distance between two elements of a memref. None if only the run knows it.

    As in LLVM, a number and the last dimension of a vector are padded to a power of two.
    """
    if isinstance(type, IndexType):
        return 8
    if isa(type, VectorType):
        *rows, lanes = type.get_shape() or (1,)
        inner = None if any(type.get_scalable_dims()) else element_bytes(type.element_type)
        return inner and prod(rows) * _padded(inner * lanes)
    if isa(type, ComplexType):
        return 2 * _padded(type.element_type.size)
    if isinstance(type, FixedBitwidthType):
        return _padded(max(type.size, 1))
    return None


def _padded(size: int) -> int:
    return 1 << (size - 1).bit_length() if size else 0


def has_identity_layout(type: MemRefType) -> bool:
    """Whether the elements lie in row-major order from offset 0, without gaps."""
    if isinstance(type.layout, AffineMapAttr):
        return type.layout.data == AffineMap.identity(type.get_num_dims())
    return isinstance(type.layout, NoneAttr)


def strided_layout(type: MemRefType) -> Layout | None:
    """The offset and strides that an explicit layout states, with None for a dynamic one."""
    if isinstance(type.layout, StridedLayoutAttr):
        return type.layout.get_offset(), list(type.layout.get_strides())
    if not isinstance(type.layout, AffineMapAttr) or len(type.layout.data.results) != 1:
        return None
    map = type.layout.data
    linear = (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
    if any(
        isinstance(e, AffineBinaryOpExpr) and e.kind not in linear for e in map.results[0].dfs()
    ):
        return None

    def numbers(symbol: int) -> list[int]:
        """The offset and strides when every symbol has this value."""
        points = [[int(d == k) for d in range(map.num_dims)] for k in range(-1, map.num_dims)]
        offset, *steps = (map.eval(point, [symbol] * map.num_symbols)[0] for point in points)
        return [offset, *(step - offset for step in steps)]

    offset, *strides = (a if a == b else None for a, b in zip(numbers(0), numbers(1), strict=True))
    return offset, strides
