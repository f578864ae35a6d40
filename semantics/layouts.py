"""What types say about memory: the size of an element and the layout of a memref."""

from xdsl.dialects.builtin import (
    AffineMapAttr,
    CompileTimeFixedBitwidthType,
    ComplexType,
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
    if isinstance(type, IndexType):
        return 8
    if isa(type, VectorType):
        inner = element_bytes(type.element_type)
        return inner and inner * type.element_count()
    if isa(type, ComplexType):
        return 2 * type.element_type.compile_time_size
    return type.compile_time_size if isinstance(type, CompileTimeFixedBitwidthType) else None


def has_identity_layout(type: MemRefType) -> bool:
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
