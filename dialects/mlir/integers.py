"""Constants of integers wider than 64 bits, which xDSL cannot pack."""

from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.dialects.builtin import IntegerType, Signedness, StructPackableType

from ..compat import replaces

_STOCK: Any = StructPackableType


def _is_signed(type: IntegerType) -> bool:
    return type.signedness != IntegerType(1, Signedness.UNSIGNED).signedness


@replaces("compile_time_size", IntegerType)
@property
def size_in_bytes(type: IntegerType) -> int:
    """A wide integer takes as many bytes as hold its bits, as in MLIR."""
    return -(-type.bitwidth // 8) if type.bitwidth > 64 else _STOCK.compile_time_size.fget(type)


@replaces("pack", IntegerType)
def pack(type: IntegerType, values: Sequence[int]) -> bytes:
    """Little-endian, like the narrow ones."""
    if type.bitwidth <= 64:
        return _STOCK.pack(type, values)
    size, signed = type.compile_time_size, _is_signed(type)
    return b"".join(value.to_bytes(size, "little", signed=signed) for value in values)


@replaces("iter_unpack", IntegerType)
def iter_unpack(type: IntegerType, data: bytes) -> Iterator[int]:
    """The inverse of `pack`."""
    if type.bitwidth <= 64:
        return _STOCK.iter_unpack(type, data)
    size, signed = type.compile_time_size, _is_signed(type)
    starts = range(0, len(data), size)
    return (int.from_bytes(data[at : at + size], "little", signed=signed) for at in starts)


@replaces("unpack", IntegerType)
def unpack(type: IntegerType, data: bytes, count: int) -> tuple[int, ...]:
    """As `iter_unpack`, where the count is known."""
    return (
        tuple(iter_unpack(type, data)) if type.bitwidth > 64 else _STOCK.unpack(type, data, count)
    )
