"""Sums of products, such as matmuls and convolutions, as products of matrices.

The operands have one axis for each loop. A loop is a *row* if only the left operand varies with
it, a *column* if only the right one does, a *batch* if both do, and *inner* if it is summed over.
Axes are grouped in the order in which they lie in memory, so that most operands are matrices as
they stand: a 1 x 1 convolution is. Overlapping windows are not, and are unfolded part by part.
"""

from math import prod

import numpy as np

from .elementwise import Array
from .lanes import Box, boxes, compact, part
from .reductions import along, rounds_coarsely, steps
from .tensors import Shape
from .threads import share
from .workspace import Workspace

_SMALL_OPERAND = 1 << 14
_UNFOLDED_ELEMENTS = 1 << 20
_FEWEST_UNFOLDED_ROWS = 1024
"""BLAS repacks the right matrix for each product, so a part must have enough rows to pay that."""
_SHORTEST_GOOD_RUN = 16
_SUMS_IN_CACHE = 1 << 16
_MOST_TAPS = 64
_EXACT_IN_FLOAT64 = 1 << 53


def contract(
    workspace: Workspace, initial: Array, left: Array, right: Array, lengths: Shape, axes: Shape
) -> Array:
    """`initial + sum(left * right)` over `axes`, in new memory."""
    left, right = (along(compact(np.asarray(each)), lengths, axes) for each in (left, right))
    if rounds_coarsely(initial):
        for step in steps(lengths, axes):
            initial = initial + left[step] * right[step]
        return initial
    if _overlaps_itself(right) and not _overlaps_itself(left):
        left, right = right, left
    kept = [axis for axis in range(len(lengths)) if axis not in axes]
    rows = _by_stride(left, [axis for axis in kept if right.shape[axis] == 1])
    columns = _by_stride(right, [a for a in kept if left.shape[a] == 1 and a not in rows])
    batch = [axis for axis in kept if axis not in rows and axis not in columns]
    inner = _by_stride(left, list(axes))
    if batch and not columns and left.dtype.kind == "f" and _overlaps_itself(left):
        total = _by_channel(workspace, left, right, inner)
    else:
        order = batch + rows + inner + columns
        total = _product(
            workspace,
            left.transpose(order)[(..., *[0] * len(columns))],
            right.transpose(batch + inner + columns + rows)[(..., *[0] * len(rows))],
            len(batch),
            len(inner),
        )
        shape = [1 if a in axes else max(left.shape[a], right.shape[a]) for a in order]
        total = total.reshape(shape).transpose(_inverse(order))
    start = compact(initial)
    if total.shape != initial.shape:
        total = initial + total
    elif start.size > 1 or start.any():
        total += start
    if start.dtype.kind == "f" and (is_negative_zero := np.signbit(start) & (start == 0)).any():
        # BLAS starts from +0, but -0 stays -0 if every product that is added to it is -0 too.
        first, second = (np.where(np.signbit(compact(each)), -1.0, 1.0) for each in (left, right))
        balance = contract(workspace, np.zeros(initial.shape), first, second, lengths, axes)
        stays = is_negative_zero & (total == 0) & (balance == -prod(lengths[a] for a in axes))
        total = np.where(stays, start, total)
    return total


def _inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _by_stride(array: Array, axes: list[int]) -> list[int]:
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def _overlaps_itself(array: Array) -> bool:
    """Whether it is large, and has more elements than the memory that it spans."""
    if array.size < _SMALL_OPERAND:
        return False
    span = sum((n - 1) * abs(stride) for n, stride in zip(array.shape, array.strides, strict=True))
    return array.nbytes > span + array.itemsize


def _by_channel(workspace: Workspace, windows: Array, weights: Array, inner: list[int]) -> Array:
    """A depthwise convolution uses each unfolded element once, so unfolding would not pay."""
    order = _by_stride(windows, list(range(windows.ndim)))
    kept = [axis for axis in order if axis not in inner]
    windows = windows.transpose(kept + inner)
    weights = workspace.contiguous(weights.transpose(order)).transpose(_inverse(order))
    weights = weights.transpose(kept + inner)
    shape = np.broadcast_shapes(windows.shape, weights.shape)
    total = workspace.empty(shape[: len(kept)], windows.dtype)
    taps = shape[len(kept) :]
    # `einsum` runs along the axis that lies innermost in memory, however short that is.
    nearest = min(abs(step) for step, n in zip(windows.strides, shape, strict=True) if n > 1)
    steps_of_taps = zip(windows.strides[len(kept) :], taps, strict=True)
    has_inner_taps = any(abs(step) == nearest for step, n in steps_of_taps if n > 1)
    goes_by_taps = has_inner_taps and prod(taps) <= _MOST_TAPS

    def add_up(box: Box) -> None:
        sums, whole = part(total, box), (*box, *map(range, taps))
        left, right = part(windows, whole), part(weights, whole)
        if not goes_by_taps:
            axes = list(range(len(shape)))
            np.einsum(left, axes, right, axes, axes[: len(kept)], out=sums)
            return
        sums[...] = 0
        with np.errstate(all="ignore"):
            for tap in np.ndindex(taps):
                sums += left[..., *tap] * right[..., *tap]

    share(add_up, boxes(total.shape, _SUMS_IN_CACHE))
    return total[(..., *[None] * len(inner))].transpose(_inverse(kept + inner))


def _product(workspace: Workspace, left: Array, right: Array, batch: int, inner: int) -> Array:
    """Of `left[batch..., rows..., inner...]` and `right[batch..., inner..., columns...]`."""
    split = left.ndim - inner
    stack, depth = left.shape[:batch], prod(left.shape[split:])
    right = _matrices(workspace, right, batch, batch + inner)
    total = workspace.empty([*left.shape[:split], right.shape[-1]], left.dtype)
    if batch or not _overlaps_itself(left):
        matrices = _matrices(workspace, left, batch, split)
        _matmul(matrices, right, total.reshape([*stack, -1, right.shape[-1]]))
        return total
    most_rows = max(_UNFOLDED_ELEMENTS // depth, _FEWEST_UNFOLDED_ROWS)
    for box in boxes(left.shape[:split], most_rows):
        rows = tuple(slice(span.start, span.stop) for span in box)
        unfolded = _matrices(workspace, left[rows], 0, split)
        _matmul(unfolded, right, total[rows].reshape(-1, right.shape[-1]))
        del unfolded
    return total


def _run_length(array: Array, axes: range) -> int:
    """How many elements at the end of these axes follow each other at one distance."""
    length, distance = 1, 0
    for axis in reversed(axes):
        if (size := array.shape[axis]) > 1:
            distance = distance if length > 1 else array.strides[axis]
            if array.strides[axis] != distance * length:
                break
            length *= size
    return length


def _matrices(workspace: Workspace, array: Array, batch: int, split: int) -> Array:
    """With the axes from `batch` to `split` joined into one, and those from `split` on too."""
    first, second = range(batch, split), range(split, array.ndim)
    stack = array.shape[:batch]
    height, width = prod(array.shape[batch:split]), prod(array.shape[split:])
    if array.size >= _SMALL_OPERAND:
        runs = _run_length(array, first), _run_length(array, second)
        if runs != (height, width):
            if runs[1] < min(runs[0], _SHORTEST_GOOD_RUN):
                # Short runs copy slowly, and BLAS takes a transposed matrix just as well.
                flipped = workspace.contiguous(array.transpose(*range(batch), *second, *first))
                return flipped.reshape([*stack, width, height]).swapaxes(-1, -2)
            array = workspace.contiguous(array)
    return array.reshape([*stack, height, width])


def _matmul(left: Array, right: Array, out: Array) -> None:
    if left.dtype.kind == "i":
        # BLAS has no integers, but doubles are exact while every partial sum is small.
        peaks = (max(int(each.max()), -int(each.min())) for each in (left, right))
        if prod(peaks) * left.shape[-1] < _EXACT_IN_FLOAT64:
            out[...] = (left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)
            return
    np.matmul(left, right, out=out)
