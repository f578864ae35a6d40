"""Reads and writes of memrefs, tensors and vectors, at positions that may depend on the input.

The checks before an op keep its positions in bounds, or else the program is undefined.
"""

from __future__ import annotations

from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from math import prod
from typing import TYPE_CHECKING, Literal, cast

import numpy as np
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...semantics.layouts import has_identity_layout, strided_layout
from .terms import FALSE, TRUE, BitVector, binary, both, either, number, unknown_function
from .values import (
    Elements,
    NoProof,
    SymbolicBuffer,
    SymbolicMemRef,
    SymbolicScalar,
    array_of,
    chosen_scalar,
    view_of,
)

if TYPE_CHECKING:
    from .run import SymbolicRun

_COPIED_IN_A_STEP = 64


def filled(run: SymbolicRun, shape: Sequence[int], element: SymbolicScalar) -> Elements:
    """An array that holds the element everywhere."""
    run.spend(prod(shape) // 4)
    return np.full(shape, element, object)


def _may_share_cells(type: MemRefType, shape: Sequence[int]) -> bool:
    """Of the strides that the type states, each must step over all that the smaller ones span."""
    if (layout := strided_layout(type)) is None:
        return True
    rows = zip(layout[1], shape, strict=True)
    stated = sorted((abs(stride), size) for stride, size in rows if stride is not None and size > 1)
    span = 1
    for stride, size in stated:
        if stride < span:
            return True
        span += stride * (size - 1)
    return False


def allocated(
    run: SymbolicRun,
    contents: Elements,
    type: Attribute,
    origin: Literal["argument", "heap", "stack", "constant"],
) -> SymbolicMemRef:
    """A memref of this type, in a new buffer."""
    is_plain = isa(type, MemRefType) and has_identity_layout(type)
    if isa(type, MemRefType) and not is_plain and _may_share_cells(type, contents.shape):
        raise NoProof(f"two elements of {type} may lie in one place")
    buffer = SymbolicBuffer(contents.flatten(), origin, has_true_layout=is_plain, born=run.path)
    return view_of(buffer, contents.shape)


def as_memref(run: SymbolicRun, value: SymbolicMemRef | Elements) -> SymbolicMemRef:
    """A memref as it is. A tensor or a vector is copied into a buffer, which may be written."""
    if isinstance(value, SymbolicMemRef):
        return value
    run.spend(value.size // _COPIED_IN_A_STEP)
    return view_of(SymbolicBuffer(value.flatten(), "copy", born=run.path), value.shape)


def as_tensor(copy: SymbolicMemRef) -> Elements:
    """What `as_memref` has copied, as it is now."""
    return copy.buffer.cells.reshape(copy.shape)


def address(memref: SymbolicMemRef, position: Sequence[BitVector | int]) -> BitVector | int:
    """The cell of an element."""
    fixed, varying = 0, memref.offset
    for each, stride in zip(position, memref.strides, strict=True):
        if isinstance(each, int):
            fixed += each * stride
        elif each.known is not None:
            fixed += each.known * stride
        else:
            varying = binary("add", varying, binary("mul", each, number(stride, 64)))
    if varying.known is not None:
        return varying.known + fixed
    return binary("add", varying, number(fixed, 64))


def as_term(cell: BitVector | int) -> BitVector:
    return number(cell, 64) if isinstance(cell, int) else cell


def touch(
    run: SymbolicRun, buffer: SymbolicBuffer, cell: BitVector | int | None, *, writes: bool
) -> None:
    """Note an access to a cell, or with None to all of them."""
    if buffer.freed is not FALSE:
        run.inexact_if(buffer.freed, "a buffer may be used after it is freed")
    if isinstance(cell, int):
        cells = range(cell, cell + 1)
        is_outside = not 0 <= cell < len(buffer.cells)
    else:
        cells = range(len(buffer.cells))
        is_outside = cell is not None and not cells
        run.spend(len(cells) // 16 if cell is None else 6 * len(cells))
    if is_outside:
        run.inexact_if(TRUE, "an access may lie outside its buffer")
    if writes and buffer.origin == "constant":
        raise NoProof("it writes to a constant")
    if run.accesses is not None and buffer.overlapping is not None:
        raise NoProof("the iterations of a parallel loop may race")
    if writes:
        buffer.is_written = True
    else:
        buffer.is_read = True
    if run.accesses is not None and buffer.origin != "copy":
        run.accesses.append((buffer, cells, writes))


def load(
    run: SymbolicRun, source: SymbolicMemRef | Elements, position: Sequence[BitVector | int]
) -> SymbolicScalar:
    """One element."""
    if isinstance(source, np.ndarray):
        known = [each if isinstance(each, int) else each.known for each in position]
        if all(
            at is not None and 0 <= at < size for at, size in zip(known, source.shape, strict=True)
        ):
            return source[cast("tuple[int, ...]", tuple(known))]
    memref = as_memref(run, source)
    buffer, cell = memref.buffer, address(memref, position)
    touch(run, buffer, cell, writes=False)
    if buffer.overlapping is not None:
        # All that is known is that a cell keeps its value from one write to the next.
        name = f"argument {buffer.overlapping} after {len(run.overlapping_writes)} writes"
        width = buffer.cells[0].value.width
        return SymbolicScalar(unknown_function(name, width, [as_term(cell)]))
    if isinstance(cell, int):
        return buffer.cells[cell]
    element = buffer.cells[0]
    for candidate in range(1, len(buffer.cells)):
        is_there = binary("eq", cell, number(candidate, 64))
        element = chosen_scalar(is_there, buffer.cells[candidate], element)
    return element


def store(
    run: SymbolicRun,
    memref: SymbolicMemRef,
    position: Sequence[BitVector | int],
    element: SymbolicScalar,
) -> None:
    """Write one element, on the inputs that take the run's path."""
    buffer, cell = memref.buffer, address(memref, position)
    touch(run, buffer, cell, writes=True)
    if buffer.overlapping is not None:
        write = buffer.overlapping, run.path, as_term(cell), element.value
        run.inexact_if(either(element.poison, element.unwritten), "it may store an undefined value")
        run.overlapping_writes.append(write)
        return
    # On any other path the buffer does not exist.
    happens = TRUE if run.path is buffer.born else run.path
    if isinstance(cell, int):
        buffer.cells[cell] = chosen_scalar(happens, element, buffer.cells[cell])
        return
    for candidate, old in enumerate(buffer.cells):
        is_there = both(happens, binary("eq", cell, number(candidate, 64)))
        buffer.cells[candidate] = chosen_scalar(is_there, element, old)


def load_all(run: SymbolicRun, source: SymbolicMemRef | Elements) -> Elements:
    """Every element."""
    if not isinstance(source, SymbolicMemRef):
        return source
    run.spend(prod(source.shape))
    touch_lifetime(run, source)
    return array_of((load(run, source, at) for at in np.ndindex(source.shape)), source.shape)


def store_all(run: SymbolicRun, memref: SymbolicMemRef, elements: Elements) -> None:
    """Write every element."""
    if elements.shape != memref.shape:
        raise NoProof("two shapes that must agree do not")
    run.spend(elements.size)
    touch_lifetime(run, memref)
    for at, element in zip(np.ndindex(memref.shape), elements.flat, strict=True):
        store(run, memref, at, element)


def touch_lifetime(run: SymbolicRun, memref: SymbolicMemRef) -> None:
    """An op on a whole memref needs its buffer, even if it has no elements."""
    run.inexact_if(memref.buffer.freed, "a buffer may be used after it is freed")


def may_overlap(first: SymbolicMemRef, second: SymbolicMemRef) -> bool:
    """Whether the two can share a cell."""
    if first.buffer is not second.buffer:
        return False
    if first.offset.known is None or second.offset.known is None:
        return True
    cells = {address(first, at) for at in np.ndindex(first.shape)}
    return any(address(second, at) in cells for at in np.ndindex(second.shape))


@contextmanager
def read_only(run: SymbolicRun, hidden: Collection[SymbolicBuffer] = ()) -> Generator[None]:
    """Around a body whose iterations have no order. It may not write, nor read `hidden`."""
    outer = run.accesses
    accesses = run.accesses = []
    try:
        yield
    finally:
        run.accesses = outer
        # Also where the path has ended, which it may not have done in another order.
        if any(writes or buffer in hidden for buffer, _, writes in accesses):
            raise NoProof("the order of iterations is open, and they have effects")
    if outer is not None:
        outer.extend(accesses)
