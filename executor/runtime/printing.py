"""Numbers and memrefs as MLIR's runners print them, written to `sys.stdout`."""

import sys
from typing import Any, cast

import numpy as np

from .elementwise import Array
from .memrefs import MemRef, row_major


def write(text: str) -> None:
    sys.stdout.write(text)


def number(value: Any) -> str:
    """As C++ streams write it."""
    if np.asarray(value).dtype.kind in "biuO":
        return str(int(value))
    if np.iscomplexobj(value):
        return f"({number(value.real)},{number(value.imag)})"
    return "-nan" if np.isnan(value) and np.signbit(value) else f"{float(value):g}"


def as_unsigned(indices: Any) -> Any:
    """MLIR's runners print an `index` so."""
    return np.asarray(indices, np.int64).view(np.uint64)[()]


def format_value(value: Any) -> str:
    """As `vector.print` writes a number or a vector."""
    if not isinstance(value, np.ndarray):
        return number(value)
    lanes = np.atleast_1d(cast(Array, value))
    return f"( {', '.join(map(format_value, lanes))} )"


def nested(array: Array, depth: int = 0) -> str:
    """The elements of a memref, in brackets."""
    if array.ndim == 1:
        return f"[{(',' + ' ' * (depth + 2)).join(map(number, array))}]"
    separator = ", \n" + " " * (depth + 1)
    return f"[{separator.join(nested(row, depth + 1) for row in array)}]"


def elements_of(value: MemRef | Array) -> Array:
    """The runner functions also take tensors, which are bufferized on the way to them."""
    return value.array if isinstance(value, MemRef) else value


def descriptor(value: MemRef | Array) -> str:
    """The address, offset, sizes and strides."""
    array = elements_of(value)
    if isinstance(value, MemRef):
        pointer, offset, strides = value.pointer, value.offset, value.strides
    else:
        pointer, offset, strides = array.ctypes.data, 0, row_major(array.shape)
    return (
        f"base@ = {pointer:#x} rank = {array.ndim} offset = {offset} "
        f"sizes = {list(array.shape)} strides = {list(strides)}"
    )
