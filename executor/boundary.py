"""Values on their way into and out of a program."""

import sys
from numbers import Complex, Integral, Real
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import MemRefType, ShapedType, TupleType, VectorType
from xdsl.ir import Attribute, BuiltinAttribute
from xdsl.utils.hints import isa

from ..dialects.types import element_type_of, is_memref, is_tensor, shape_of, width_of
from ..semantics.layouts import has_identity_layout, strided_layout
from .dtypes import dtype_of, storage_name
from .runtime.elementwise import Array, narrow
from .runtime.memrefs import Buffer, MemRef, allocate, borrowed, holding, row_major
from .runtime.scalars import wrap
from .runtime.tensors import Memory


def is_opaque(type: Attribute) -> bool:
    """Whether the type is a tuple or another dialect's: only its own ops know its values."""
    is_foreign = not isinstance(type, BuiltinAttribute) or type.name == "builtin.unregistered"
    return is_foreign or isinstance(type, TupleType)


class Mismatch(Exception):
    """Why a value does not fit a type."""


class Parameter:
    """Checks a Python value against one type, and converts it for generated code."""

    def __init__(self, type: Attribute) -> None:
        self.type = type
        self._width = width_of(element_type_of(type))
        self._shape = shape_of(type)
        self._static_sizes = [(d, size) for d, size in enumerate(self._shape or ()) if size >= 0]
        self._is_opaque = is_opaque(type)
        self._is_memref = is_memref(type)
        self._is_shaped = isinstance(type, ShapedType) or is_tensor(type) or self._is_memref
        self._dtype = dtype_of(type) if storage_name(type) else None
        self._is_row_major = isa(type, MemRefType) and has_identity_layout(type)
        self._layout = strided_layout(type) if isa(type, MemRefType) else None
        # A memref of vectors is given as an array of their lanes.
        element = element_type_of(type)
        self._vector = Parameter(element) if isa(element, VectorType) else None

    def accept(self, value: Any) -> Any:
        """The value as generated code holds it. A tensor is a view that cannot write."""
        if self._is_opaque:
            return value
        if not self._is_shaped:
            return self._scalar(value)
        if self._is_memref and isinstance(value, MemRef):
            return value  # From `compare`, which chooses the offset and looks at the buffer.
        array = self._array(value)
        if self._is_memref:
            return self._memref(array)
        view = array.view()
        view.setflags(write=False)
        return view

    def _scalar(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if (array := cast(Array, value)).ndim:
                raise Mismatch("got an array, expected a scalar")
            value = array.flat[0]
        kind: str = value.__class__.__name__
        is_truth = isinstance(value, bool | np.bool_)
        if (width := self._width) is None:
            if self._dtype is None:
                raise Mismatch("values of this type cannot be passed")
            if isinstance(value, self._dtype.type):
                return value
            if is_truth or not isinstance(value, Complex if self._dtype.kind == "c" else Real):
                raise Mismatch(f"got {kind}, expected a number")
            try:
                with np.errstate(over="ignore"):
                    return self._dtype.type(value)
            except OverflowError:
                raise Mismatch("the number is too large for any float") from None
        if not (width == 1 if is_truth else isinstance(value, Integral)):
            raise Mismatch(f"got {kind}, expected an integer")
        number = int(value)
        if not -(1 << width - 1) <= number < 1 << width:
            raise Mismatch(f"{number} does not fit in {width} bits")
        if self._dtype is not None and self._dtype.kind == "u":
            return number % (1 << width)
        return bool(number) if width == 1 else wrap(number, width)

    def _array(self, value: Any) -> Array:
        if self._dtype is None:
            raise Mismatch("NumPy cannot hold elements of this type")
        if not isinstance(value, np.ndarray):
            if self._is_memref:
                raise Mismatch(f"got {type(value).__name__}, expected a NumPy array to write in")
            value = self.from_lists(value)
        array = np.asarray(cast("Array", value))
        if self._dtype.names and array.dtype != self._dtype:
            array = _as_vectors(array, self._dtype)
        if array.dtype != self._dtype:
            if self._is_memref or array.dtype.newbyteorder() != self._dtype:
                raise Mismatch(f"got dtype {array.dtype}, expected {self._dtype}")
            array = array.astype(self._dtype)
        if self._width and 1 < self._width < 8 * array.itemsize and array.size:
            self._require_fit(array, self._width)
        if (shape := self._shape) is not None:
            if array.ndim != len(shape):
                raise Mismatch(
                    f"got rank {array.ndim} (shape {array.shape}), expected rank {len(shape)}"
                )
            for dimension, size in self._static_sizes:
                if size != array.shape[dimension]:
                    actual = array.shape[dimension]
                    raise Mismatch(f"got size {actual} in dimension {dimension}, expected {size}")
        return array

    def _require_fit(self, array: Array, width: int) -> None:
        """An `i4` is held in an `int8`, but not every `int8` is an `i4`."""
        least, greatest = int(array.min()), int(array.max())
        low = 0 if array.dtype.kind == "u" else -(1 << width - 1)
        high = low + (1 << width) - 1
        if least < low or greatest > high:
            element = least if least < low else greatest
            raise Mismatch(f"got the element {element}, expected {low} to {high}")

    def from_lists(self, value: Any) -> Array:
        if hasattr(value, "__array__"):
            return np.asarray(value)
        if self._vector is not None:
            return self._vector.from_lists(value)
        element, nested = Parameter(element_type_of(self.type)), np.array(value, object)
        if any(isinstance(each, list | tuple) for each in nested.ravel()):
            raise Mismatch("its rows differ in length")
        return np.array([element.accept(each) for each in nested.ravel()], self._dtype).reshape(
            nested.shape
        )

    def from_default_dtype(self, array: Array) -> Array:
        """An `int64`, `float64` or `complex128` array, converted as its numbers would be singly.

        Any other array stays as it is, and so does one whose kind of number the type cannot hold.
        """
        if self._vector is not None:
            return self._vector.from_default_dtype(array)
        dtype, width = self._dtype, self._width
        if dtype is None or array.dtype.name not in ("int64", "float64", "complex128"):
            return array
        if width is None:
            with np.errstate(over="ignore"):
                fits = array.dtype.kind != "c" or dtype.kind == "c"
                return array.astype(dtype, copy=False) if fits else array
        if array.size == 0:
            return array.astype(dtype)
        if array.dtype != np.int64:
            return array
        for extreme in (array.min(), array.max()):
            self._scalar(extreme)
        if width == 1 or width >= 64:
            return array.astype(dtype, copy=False)
        bits = array & (1 << width) - 1 if dtype.kind == "u" else narrow(array, width)
        return np.asarray(bits, dtype)

    def laid_out(self, array: Array) -> Array:
        """A copy with the strides that the type states, where it states all of them."""
        _, strides = self._layout or (None, [])
        if self._is_row_major or not strides or None in strides or array.ndim != len(strides):
            return array
        return holding(
            allocate(Memory(sys.maxsize), array.shape, array.dtype, strides=strides), array
        ).array

    def _memref(self, array: Array) -> MemRef:
        natural = row_major(array.shape)
        if self._is_row_major:
            if not array.flags.c_contiguous:
                raise Mismatch("the array is not C-contiguous, as the identity layout demands")
            return MemRef(array, Buffer(array), 0, 0, natural)
        if any(stride % array.itemsize for stride in array.strides):
            raise Mismatch("the array's strides are not whole elements")
        strides = (
            list(natural)
            if array.flags.c_contiguous
            else [s // array.itemsize for s in array.strides]
        )
        offset, stated = self._layout or (None, [])
        for dimension, stride in enumerate(stated):
            if stride is not None:
                if stride != strides[dimension] and array.shape[dimension] > 1 and array.size:
                    actual = strides[dimension]
                    raise Mismatch(
                        f"got stride {actual} in dimension {dimension}, expected {stride}"
                    )
                strides[dimension] = stride
        return borrowed(array, offset, strides)

    def release(self, value: Any) -> Any:
        """The value as Python code gets it: a memref's own array, or a NumPy scalar."""
        if isinstance(value, MemRef):
            return value.array["lanes"] if value.array.dtype.names else value.array
        return value if self._is_shaped or self._dtype is None else self._dtype.type(value)


def _as_vectors(array: Array, record: np.dtype[Any]) -> Array:
    """A memref of vectors, from an array whose last dimensions are those of one vector."""
    vector = record["lanes"]
    outer = array.shape[: array.ndim - vector.ndim]
    if array.dtype != vector.base or array.shape[len(outer) :] != vector.shape:
        expected = f"{vector.base} with a shape that ends in {vector.shape}"
        raise Mismatch(f"got {array.dtype} with shape {array.shape}, expected {expected}")
    if not array.flags.c_contiguous:
        raise Mismatch("the array is not C-contiguous, as a memref of vectors demands")
    return array.reshape(-1).view(record).reshape(outer)
