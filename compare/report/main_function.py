"""The text of a function that calls another on fixed arguments, and prints all that comes of it."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from xdsl.dialects.builtin import (
    ComplexType,
    MemRefType,
    NoneAttr,
    SymbolRefAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ...dialects.types import element_type_of, is_memref, is_tensor, shape_of
from ...executor.dtypes import storage_name
from ...semantics import Function
from ...semantics.layouts import has_identity_layout, strided_layout
from ..verdict.values import Array, is_integral


class NoDriver(Exception):
    """Why no such function can be written."""


def main_function(name: str, function: Function, arguments: Sequence[Array]) -> str:
    """With the globals that hold the contents of memref arguments. Raises `NoDriver`."""
    for type in (*function.argument_types, *function.result_types):
        if not storage_name(type):
            raise NoDriver(f"we cannot make or print a value of type {type}")
    writer = _MainWriter()
    values = list(map(writer.argument, arguments, function.argument_types))

    results = [f"%result{number}" for number in range(len(function.result_types))]
    inputs = ", ".join(map(str, function.argument_types))
    outputs = ", ".join(map(str, function.result_types))
    call = f"func.call {SymbolRefAttr(function.name)}({', '.join(values)})"
    assignment = f"{', '.join(results)} = " if results else ""
    writer.lines.append(f"{assignment}{call} : ({inputs}) -> ({outputs})")

    for value, type in zip(results, function.result_types, strict=True):
        writer.print(value, type)
    for value, type in zip(values, function.argument_types, strict=True):
        if is_memref(type):
            writer.print(value, type)
    return "\n".join([*writer.globals, f"func.func @{name}() {{", *writer.lines, "return", "}"])


def _complex_parts(number: Any) -> tuple[Array, Array]:
    return np.asarray(number.real), np.asarray(number.imag)


def _literal(array: Array) -> str:
    """As between the brackets of `dense<...>`, to the last bit."""
    if array.ndim:
        rows = (array[number, ...] for number in range(len(array)))
        return f"[{', '.join(map(_literal, rows))}]" if array.size else ""
    if array.dtype.kind == "b":
        return str(bool(array)).lower()
    if is_integral(array):
        return str(int(array))
    if array.dtype.kind == "c":
        return f"({', '.join(map(_literal, _complex_parts(array)))})"
    if not np.isfinite(float(array)):
        return f"0x{int(array.view(f'u{array.itemsize}')):X}"
    return np.format_float_scientific(float(array), trim="0")


def _shaped(kind: str, shape: Sequence[int], element: Attribute, layout: str = "") -> str:
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{element}{layout}>"


class _MainWriter:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.globals: list[str] = []
        self._numbers = count()

    def _value(self, op: str) -> str:
        name = f"%{next(self._numbers)}"
        self.lines.append(f"{name} = {op}")
        return name

    def _cast(self, dialect: str, value: str, source: str, target: Attribute) -> str:
        if source == str(target):
            return value
        return self._value(f"{dialect}.cast {value} : {source} to {target}")

    def argument(self, array: Array, type: Attribute) -> str:
        element, literal = element_type_of(type), _literal(array)
        if is_memref(type):
            return self._buffer(array, type)
        if is_tensor(type):
            static = _shaped("tensor", array.shape, element)
            constant = self._value(f"arith.constant dense<{literal}> : {static}")
            return self._cast("tensor", constant, static, type)
        if isa(type, VectorType):
            return self._value(f"arith.constant dense<{literal}> : {type}")
        if isa(type, ComplexType):
            parts = _complex_parts(array)
            real, imaginary = (self.argument(part, type.element_type) for part in parts)
            return self._value(f"complex.create {real}, {imaginary} : {type}")
        if array.dtype.kind == "b":
            return self._value(f"arith.constant {literal}")
        return self._value(f"arith.constant {literal} : {type}")

    def _buffer(self, array: Array, type: Attribute) -> str:
        element = element_type_of(type)
        if isa(type, MemRefType) and not isinstance(type.memory_space, NoneAttr):
            raise NoDriver(f"we cannot allocate a {type}")
        static = plain = _shaped("memref", array.shape, element)
        if isa(type, MemRefType) and not has_identity_layout(type):
            buffer, static = self._strided_buffer(array.shape, type)
        else:
            buffer = self._value(f"memref.alloc() : {plain}")
        if array.size:
            name = f"@driver_input{len(self.globals)}"
            self.globals.append(
                f'memref.global "private" constant {name} : {plain} = dense<{_literal(array)}>'
            )
            contents = self._value(f"memref.get_global {name} : {plain}")
            self.lines.append(f"memref.copy {contents}, {buffer} : {plain} to {static}")
        return self._cast("memref", buffer, static, type)

    def _strided_buffer(self, shape: Sequence[int], type: MemRefType[Any]) -> tuple[str, str]:
        """One with the strides and the offset that the type states, and its static type."""
        if (layout := strided_layout(type)) is None:
            raise NoDriver(f"we cannot allocate a {type}")
        offset, strides, extent = layout[0] or 0, list[int](), 1
        for size, stated in zip(reversed(shape), reversed(layout[1]), strict=True):
            strides.insert(0, extent if stated is None else stated)
            extent = max(extent, strides[0] * size)
        if min([offset, *strides]) < 0:
            raise NoDriver(f"we cannot allocate a {type}")
        length = offset + 1 + sum(s * max(n - 1, 0) for s, n in zip(strides, shape, strict=True))
        flat = _shaped("memref", [length], type.element_type)
        static = _shaped(
            "memref", shape, type.element_type, f", strided<{strides}, offset: {offset}>"
        )
        storage = self._value(f"memref.alloc() : {flat}")
        place = f"offset: [{offset}], sizes: {list(shape)}, strides: {strides}"
        view = self._value(f"memref.reinterpret_cast {storage} to {place} : {flat} to {static}")
        return view, static

    def print(self, value: str, type: Attribute) -> None:
        """An element to a line."""
        if isa(type, ComplexType):
            for part in ("re", "im"):
                self.print(self._value(f"complex.{part} {value} : {type}"), type.element_type)
            return
        if not (is_memref(type) or is_tensor(type)):
            self.lines.append(f"vector.print {value} : {type}")
            return
        if (shape := shape_of(type)) is None:
            raise NoDriver(f"we cannot print a value of type {type}")
        is_value = isa(type, TensorType)
        dialect = "tensor" if is_value else "memref"
        zero, one = (self._value(f"arith.constant {number} : index") for number in (0, 1))
        positions: list[str] = []
        for dimension in range(len(shape)):
            number = self._value(f"arith.constant {dimension} : index")
            size = self._value(f"{dialect}.dim {value}, {number} : {type}")
            positions.append(f"%{next(self._numbers)}")
            self.lines.append(f"scf.for {positions[-1]} = {zero} to {size} step {one} {{")
        access = "extract" if is_value else "load"
        element = self._value(f"{dialect}.{access} {value}[{', '.join(positions)}] : {type}")
        self.print(element, element_type_of(type))
        self.lines += ["}"] * len(shape)
