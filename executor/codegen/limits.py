"""Holds an op's results against the limits on ranks, integer widths and allocations."""

from math import prod

from xdsl.ir import Attribute, Operation

from ...dialects.types import element_type_of, is_memref, is_shaped, shape_of, width_of
from ..dtypes import dtype_of, storage_name
from ..errors import unsupported
from .source import PythonSource

MAX_RANK = 64
MAX_WIDTH = 4096


def require_supported(type: Attribute, w: PythonSource) -> None:
    """Refuse a type past the stated limits."""
    if (rank := len(shape_of(type) or ())) > MAX_RANK:
        unsupported(w.place.op, f"a type has rank {rank}, and the limit is {MAX_RANK}")
    if (width := width_of(element_type_of(type))) is not None and not 0 < width <= MAX_WIDTH:
        unsupported(w.place.op, f"i{width} is outside the widths 1 to {MAX_WIDTH}")


def admit(op: Operation, w: PythonSource) -> None:
    """Hold against the allocation limit each result that its emitter does not size itself."""
    for result in op.results:
        if is_memref(result.type) or not (is_shaped(result.type) and storage_name(result.type)):
            continue
        shape, size = shape_of(result.type), dtype_of(result.type).itemsize
        if shape is not None and min(shape, default=0) >= 0:
            if prod(shape) * size > w.unit.max_allocation:
                w.line(f"memory.admit({shape}, {w.dtype(result.type)})")
        elif op.name.startswith("arith.") and size > dtype_of(op.operands[-1].type).itemsize:
            w.line(f"memory.admit({w.name(op.operands[-1])}.shape, {w.dtype(result.type)})")
