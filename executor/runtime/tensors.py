"""Tensor operations. They return views wherever NumPy's strides can express the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .elementwise import Array, indices

Shape = Sequence[int]


class AllocationRefused(MemoryError):
    pass


@dataclass(frozen=True)
class Memory:
    """Makes the arrays whose size the program chooses, up to `limit` bytes each."""

    limit: int

    def admit(self, shape: Shape, dtype: DTypeLike) -> int:
        if min(shape, default=0) < 0:
            raise ValueError(f"the shape {list(shape)} has a negative size")
        size = prod(shape) * np.dtype(dtype).itemsize
        if size > self.limit:
            raise AllocationRefused(
                f"the shape {list(shape)} needs {size} bytes, and one allocation may take "
                f"{self.limit} (see max_allocation, or --max-allocation)"
            )
        return size

    def splat(self, value: Any, shape: Shape, dtype: DTypeLike) -> Array:
        """One element, seen at every position."""
        self.admit(shape, dtype)
        element = np.array(value, dtype)
        element.flags.writeable = False
        return np.ndarray(shape, dtype, element, strides=(0,) * len(shape))

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Array:
        self.admit(shape, dtype)
        return np.zeros(shape, dtype)

    def pad(self, source: Array, lows: Shape, highs: Shape, value: Any) -> Array:
        """A negative amount crops."""
        shape = [sum(row) for row in zip(lows, source.shape, highs, strict=True)]
        self.admit(shape, source.dtype)
        # With the axes in the source's order in memory, the copy is one of long runs.
        result = np.full_like(source, value, shape=shape, order="C" if 0 in source.strides else "K")
        kept = [
            range(max(low, 0), max(min(low + size, total), 0))
            for low, size, total in zip(lows, source.shape, shape, strict=True)
        ]
        if all(kept):
            part = (slice(k.start - low, k.stop - low) for k, low in zip(kept, lows, strict=True))
            result[tuple(slice(k.start, k.stop) for k in kept)] = source[tuple(part)]
        return result

    def concat(self, parts: Sequence[Array], axis: int) -> Array:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        self.admit(shape, parts[0].dtype)
        return np.concatenate(parts, axis)

    def strided(self, array: Array, offsets: Shape, sizes: Shape, strides: Shape) -> Array:
        """A slice with strides of any sign, as a view."""
        parts: list[slice] = []
        for offset, size, stride, extent in zip(offsets, sizes, strides, array.shape, strict=True):
            last = offset + (size - 1) * stride
            if size < 0 or (size > 0 and not (0 <= offset < extent and 0 <= last < extent)):
                raise IndexError("the slice does not fit")
            if size == 0 or last == offset:
                parts.append(slice(offset, offset + 1) if size else slice(0))
            else:
                stop = last + (1 if stride > 0 else -1)
                parts.append(slice(offset, stop if stop >= 0 else None, stride))
        view = array[(*parts, ...)]
        if view.shape == tuple(sizes):
            return view
        self.admit(sizes, array.dtype)
        steps = [
            step if size > 1 else 0 for size, step in zip(view.shape, view.strides, strict=True)
        ]
        return restrided(view, sizes, steps)

    def gather(self, source: Array, coordinates: Array, dims: Shape, keeps_units: bool) -> Array:
        shape = _slices_shape(source, coordinates, dims, keeps_units)
        self.admit(shape, source.dtype)
        return np.array(_indexed_first(source, dims)[_components(coordinates)]).reshape(shape)


def restrided(array: Array, shape: Shape, strides: Shape) -> Array:
    """`as_strided`, for every dtype. The caller has made sure that it stays inside `array`."""
    words = array.view(f"u{array.itemsize}") if array.dtype.kind not in "biuc" else array
    return np.lib.stride_tricks.as_strided(words, shape, strides).view(array.dtype)


def assign(target: Array, source: Array) -> None:
    if target.shape != source.shape:
        raise ValueError(f"the shapes {list(source.shape)} and {list(target.shape)} differ")
    target[...] = source


def reshaped(array: Array, shape: Shape) -> Array:
    if min(shape, default=0) < 0:
        raise ValueError(f"the shape {list(shape)} has a negative size")
    return array.reshape(shape)


def _indexed_first(array: Array, dims: Shape) -> Array:
    return np.moveaxis(array, dims, range(len(dims)))


def _components(coordinates: Array) -> tuple[Array, ...]:
    return tuple(np.moveaxis(indices(coordinates), -1, 0))


def _slices_shape(whole: Array, coordinates: Array, dims: Shape, keeps_units: bool) -> list[int]:
    sizes = [
        1 if d in dims else n for d, n in enumerate(whole.shape) if keeps_units or d not in dims
    ]
    return [*coordinates.shape[:-1], *sizes]


def scatter(source: Array, target: Array, coordinates: Array, dims: Shape) -> None:
    slices = source.reshape(_slices_shape(target, coordinates, dims, keeps_units=False))
    _indexed_first(target, dims)[_components(coordinates)] = slices


def first_repeat(coordinates: Array) -> int:
    """The row-major number of the first row that equals an earlier one, or -1."""
    rows = coordinates.reshape(prod(coordinates.shape[:-1]), coordinates.shape[-1])
    is_first = np.zeros(len(rows), np.bool_)
    is_first[np.unique(rows, axis=0, return_index=True)[1]] = True
    return -1 if is_first.all() else int(is_first.argmin())


def saturated_product(factors: Array | Shape) -> int:
    return min(prod(max(int(factor), 0) for factor in factors), 2**63 - 1)


def _packed_axes(rank: int, tiled: Shape, order: Shape) -> list[int]:
    """For each packed axis, its place when every tile's axis follows its outer axis."""
    outer = [dimension + sum(other < dimension for other in tiled) for dimension in range(rank)]
    return [outer[d] for d in order or range(rank)] + [outer[d] + 1 for d in tiled]


def pack(
    memory: Memory, source: Array, shape: Shape, tiled: Shape, order: Shape, padding: Any
) -> Array:
    axes = _packed_axes(source.ndim, tiled, order)
    split = [shape[axes.index(axis)] for axis in range(len(axes))]
    missing = [0] * source.ndim
    for dimension, axis in zip(tiled, axes[source.ndim :], strict=True):
        missing[dimension] = split[axis - 1] * split[axis] - source.shape[dimension]
    if any(missing):
        source = memory.pad(source, [0] * source.ndim, missing, padding)
    return source.reshape(split).transpose(axes)


def unpack(source: Array, shape: Shape, tiled: Shape, order: Shape) -> Array:
    split = source.transpose(np.argsort(_packed_axes(len(shape), tiled, order)))
    sizes = iter(split.shape)
    padded = [next(sizes) * (next(sizes) if d in tiled else 1) for d in range(len(shape))]
    return split.reshape(padded)[(*map(slice, shape), ...)]


def softmax(source: Array, axis: int) -> Array:
    if source.size == 0:
        return source.copy()
    powers = np.exp(source - source.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)
