"""`vector.print` and the functions of MLIR's runner libraries, writing to `sys.stdout`."""

import sys
import time
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from .elementwise import Array
from .memrefs import MemRef, row_major


def write(text: str) -> None:
    sys.stdout.write(text)


def _number(value: Any) -> str:
    if np.asarray(value).dtype.kind in "biuO":
        return str(int(value))
    if np.iscomplexobj(value):
        return f"({_number(value.real)},{_number(value.imag)})"
    return "-nan" if np.isnan(value) and np.signbit(value) else f"{float(value):g}"


def as_unsigned(indices: Any) -> Any:
    """MLIR's runners print an `index` so."""
    return np.asarray(indices, np.int64).view(np.uint64)[()]


def format_value(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return _number(value)
    lanes = np.atleast_1d(cast(Array, value))
    return f"( {', '.join(map(format_value, lanes))} )"


def _nested(array: Array, depth: int) -> str:
    if array.ndim == 1:
        return f"[{(',' + ' ' * (depth + 2)).join(map(_number, array))}]"
    separator = ", \n" + " " * (depth + 1)
    return f"[{separator.join(_nested(row, depth + 1) for row in array)}]"


def _describe(value: MemRef | Array, title: str) -> Array:
    array = value.array if isinstance(value, MemRef) else value
    pointer, offset, strides = (
        (value.pointer, value.offset, value.strides)
        if isinstance(value, MemRef)
        else (array.ctypes.data, 0, row_major(array.shape))
    )
    write(
        f"{title} base@ = {pointer:#x} rank = {array.ndim} offset = {offset} "
        f"sizes = {list(array.shape)} strides = {list(strides)}"
    )
    return array


def _print_memref(title: str, element: str) -> Callable[[MemRef | Array], None]:
    def print_memref(value: MemRef | Array) -> None:
        array = _describe(value, title)
        array = as_unsigned(array) if element == "Ind" else array
        write(f" data = \n{_nested(np.atleast_1d(array), 0)}\n")

    return print_memref


def _print_shape(value: MemRef | Array) -> None:
    _describe(value, "Unranked Memref")


def _print_number(value: Any) -> None:
    write(_number(value))


def _print_unsigned(value: int) -> None:
    write(str(value % 2**64))


def _print_flops(flops: float) -> None:
    sys.stderr.write(f"{flops / 1e9:f} GFLOPS\n")


_ELEMENTS = ("I8", "I16", "I32", "I64", "Ind", "F16", "BF16", "F32", "F64", "C32", "C64")

RUNNER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"printMemref{name}": _print_memref("Unranked Memref", name) for name in _ELEMENTS},
    **{f"printMemrefShape{name}": _print_shape for name in _ELEMENTS},
    **{
        f"printMemref{rank}d{name}": _print_memref("Memref", name)
        for name in _ELEMENTS
        for rank in range(5)
    },
    **{f"print{name}": _print_number for name in ("I64", "F16", "BF16", "F32", "F64")},
    "printU64": _print_unsigned,
    "printOpen": lambda: write("( "),
    "printClose": lambda: write(" )"),
    "printComma": lambda: write(", "),
    "printNewline": lambda: write("\n"),
    "printFlops": _print_flops,
    "rtclock": lambda: np.float64(time.time()),
    "nanoTime": time.monotonic_ns,
}
