"""A quick way into a function, for arguments that need no conversion.

A small kernel runs for a few microseconds, which is less than `boundary.py` takes to look at its
arguments. So each function gets one generated expression that tests and wraps them all. Whatever
that does not accept goes the general way, which converts it or says what is wrong.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ..dialects.types import element_type_of, is_memref, is_tensor, shape_of, width_of
from ..semantics.layouts import has_identity_layout
from .codegen.unit import Unit
from .codegen.unread import is_only_indexed, is_overwritten
from .codegen.writer import tuple_of
from .dtypes import dtype_of, storage_name
from .runtime.copying import THREADED_BYTES
from .runtime.elementwise import Array
from .runtime.memrefs import Buffer, MemRef, row_major

QuickEntry = Callable[[tuple[Any, ...]], list[Any] | None]


def _read_only_view(array: Array) -> Array:
    view = array.view()
    view.setflags(False)  # pyright: ignore[reportCallIssue]  # Quicker than `write=False`.
    return view


def _test_and_value(argument: SSAValue, name: str, dtype: str, unit: Unit) -> tuple[str, str]:
    """What a Python value must be, and what generated code then holds for it."""
    type, width = argument.type, width_of(element_type_of(argument.type))
    if (shape := shape_of(type)) is None:
        if width is not None and width > 1:
            return f"{name}.__class__ is int and 0 <= {name} < {1 << width - 1}", name
        return f"{name}.__class__ is {'bool' if width else f'{dtype}.type'}", name
    test = f"{name}.__class__ is ndarray and {name}.dtype is {dtype}"
    test += f" and {name}.ndim == {len(shape)}"
    test += "".join(f" and {name}.shape[{d}] == {n}" for d, n in enumerate(shape) if n >= 0)
    if is_memref(type):
        strides = "(1,)" if len(shape) == 1 else f"row_major({name}.shape)"
        memref = f"MemRef({name}, Buffer({name}), 0, 0, {strides})"
        return f"{test} and {name}.flags.c_contiguous", memref
    if not unit.ownership.is_wanted(argument):
        return test, name if is_only_indexed(argument) else f"read_only_view({name})"
    test += f" and {name}.nbytes <= {min(unit.max_allocation, THREADED_BYTES)}"
    is_unread = unit.is_plain and is_overwritten(argument)
    return test, f"empty({name}.shape, {dtype})" if is_unread else f"{name}.copy()"


def _is_ordinary(argument: SSAValue) -> bool:
    """Whether any NumPy array or scalar with its dtype and shape is a value of its type."""
    type, element = argument.type, element_type_of(argument.type)
    is_dense = isa(type, MemRefType) and has_identity_layout(type)
    return (
        (type is element or is_dense or (is_tensor(type) and shape_of(type) is not None))
        and shape_of(element) is None
        and storage_name(type) is not None
        and width_of(element) in (None, 1, 8, 16, 32, 64)
    )


def quick_entry(function: func.FuncOp, unit: Unit) -> QuickEntry:
    """Gives the values of a call's arguments, or None if they must go the general way."""
    arguments = function.args
    # The general way copies a tensor that overlaps a memref.
    is_mixed = any(is_tensor(each.type) for each in arguments) and any(
        is_memref(each.type) for each in arguments
    )
    if is_mixed or not arguments or not all(map(_is_ordinary, arguments)):
        return lambda arguments: None
    names = [f"arg{each.index}" for each in arguments]
    dtypes = {f"dtype{each.index}": dtype_of(each.type) for each in arguments}
    rows = zip(arguments, names, dtypes, strict=True)
    tests, values = zip(*(_test_and_value(*row, unit) for row in rows), strict=True)
    namespace: dict[str, Any] = {
        **dtypes,
        **{each.__name__: each for each in (np.ndarray, Buffer, MemRef, row_major)},
        "empty": np.empty,
        "read_only_view": _read_only_view,
    }
    source = (
        "def enter(arguments):\n"
        f"    if len(arguments) == {len(names)}:\n"
        f"        {tuple_of(names)} = arguments\n"
        f"        if {' and '.join(tests)}:\n"
        f"            return [{', '.join(values)}]\n"
    )
    exec(source, namespace)
    return namespace["enter"]
