"""How MLIR's types are held at run time."""

from importlib import import_module
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import ComplexType, IndexType, IntegerType, Signedness, VectorType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ..dialects.types import element_type_of, is_memref

SCALAR_TYPES: dict[str, type[np.generic]] = {
    "i1": np.bool_,
    **{f"i{width}": np.dtype(f"int{width}").type for width in (8, 16, 32, 64)},
    **{f"ui{width}": np.dtype(f"uint{width}").type for width in (8, 16, 32, 64)},
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "complex_f32": np.complex64,
    "complex_f64": np.complex128,
}
"""By the names that generated code uses. A type of ml_dtypes joins when it is first met."""
_IN_ML_DTYPES = {
    "bf16": "bfloat16",
    **{
        f"f{bits}{layout}": f"float{bits}_{layout.lower()}"
        for bits, layouts in (
            (8, "E5M2 E5M2FNUZ E4M3 E4M3FN E4M3FNUZ E4M3B11FNUZ E3M4 E8M0FNU"),
            (6, "E2M3FN E3M2FN"),
            (4, "E2M1FN"),
        )
        for layout in layouts.split()
    },
}


def storage_name(type: Attribute) -> str | None:
    """The key in `SCALAR_TYPES` for a type or for its elements, if NumPy can hold them."""
    element = element_type_of(type)
    if isinstance(element, IndexType):
        return "i64"
    if isa(element, VectorType):
        return _vector_storage(element) if is_memref(type) else None
    if isa(element, ComplexType):
        name = f"complex_{element.element_type.name}"
        return name if name in SCALAR_TYPES else None
    if element.name in _IN_ML_DTYPES and element.name not in SCALAR_TYPES:
        # Importing it can take longer than all the rest of a small run.
        SCALAR_TYPES[element.name] = getattr(
            import_module("ml_dtypes"), _IN_ML_DTYPES[element.name]
        )
    if not isinstance(element, IntegerType):
        return element.name if element.name in SCALAR_TYPES else None
    if element.bitwidth == 1:
        return "i1"
    prefix = "ui" if element.signedness.data is Signedness.UNSIGNED else "i"  # pyright: ignore[reportUnknownMemberType]
    return next((f"{prefix}{n}" for n in (8, 16, 32, 64) if 0 < element.bitwidth <= n), None)


def _vector_storage(type: VectorType) -> str | None:
    """An element of a memref of vectors is a record, so that views count in whole vectors."""
    if (lane := storage_name(type)) is None:
        return None
    name = f"vector_{''.join(f'{size}x' for size in type.get_shape())}{lane}"
    if name not in SCALAR_TYPES:
        SCALAR_TYPES[name] = cast(Any, np.dtype([("lanes", SCALAR_TYPES[lane], type.get_shape())]))
    return name


def dtype_of(type: Attribute) -> np.dtype[Any]:
    return np.dtype(SCALAR_TYPES[storage_name(type) or ""])
