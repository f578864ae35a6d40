"""A function that calls another on fixed arguments, and prints all that comes of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects import arith, complex, func, memref, scf, tensor, vector
from xdsl.dialects.builtin import (
    ComplexType,
    IndexType,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    StringAttr,
    TensorType,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from ...dialects.types import element_type_of, is_memref, is_tensor, shape_of
from ...executor.dtypes import storage_name
from ...frontend import new_context
from ...semantics import Function
from ...semantics.layouts import has_identity_layout, strided_layout
from ..verdict.values import Array, is_integral


class NoDriver(Exception):
    """Why no such function can be written."""


def main_function(name: str, function: Function, arguments: Sequence[Array]) -> list[Operation]:
    """It, after the globals that hold the contents of memref arguments. Raises `NoDriver`."""
    for type in (*function.argument_types, *function.result_types):
        if not storage_name(type):
            raise NoDriver(f"we cannot make or print a value of type {type}")
    body = Block()
    writer = _MainWriter(body)
    values = list(map(writer.argument, arguments, function.argument_types))
    call = writer.builder.insert(func.CallOp(function.name, values, function.result_types))
    for value in (*call.results, *(each for each in values if is_memref(each.type))):
        writer.print(value)
    body.add_op(func.ReturnOp())
    return [*writer.globals, func.FuncOp(name, ((), ()), Region(body))]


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


def _attribute(array: Array, type: Attribute) -> Attribute:
    """The parser knows how each element type is stored."""
    if shape_of(type) is not None:
        text = f"dense<{_literal(array)}> : {type}"
    elif array.dtype.kind == "b":
        text = _literal(array)
    else:
        text = f"{_literal(array)} : {type}"
    return Parser(new_context(), text).parse_attribute()


class _MainWriter:
    def __init__(self, body: Block) -> None:
        self.builder = Builder(InsertPoint.at_end(body))
        self.globals: list[Operation] = []

    def _value(self, op: Operation) -> SSAValue:
        return self.builder.insert(op).results[0]

    def _constant(self, array: Array, type: Attribute) -> SSAValue:
        properties = {"value": _attribute(array, type)}
        return self._value(arith.ConstantOp.create(result_types=[type], properties=properties))

    def _index(self, number: int) -> SSAValue:
        return self._value(arith.ConstantOp.from_int_and_width(number, IndexType()))

    def _cast(self, value: SSAValue, type: Attribute) -> SSAValue:
        if value.type == type:
            return value
        cast = memref.CastOp if is_memref(type) else tensor.CastOp
        return self._value(cast.create(operands=[value], result_types=[type]))

    def argument(self, array: Array, type: Attribute) -> SSAValue:
        if is_memref(type):
            return self._cast(self._buffer(array, type), type)
        if is_tensor(type):
            static = TensorType(element_type_of(type), array.shape)
            return self._cast(self._constant(array, static), type)
        if isa(type, ComplexType):
            parts = [self._constant(part, type.element_type) for part in _complex_parts(array)]
            return self._value(complex.CreateOp.create(operands=parts, result_types=[type]))
        if isa(type, VectorType) and any(type.get_scalable_dims()):
            raise NoDriver(f"we cannot write a constant of type {type}")
        return self._constant(array, type)

    def _buffer(self, array: Array, type: Attribute) -> SSAValue:
        """On the heap, since the function may free it."""
        element = element_type_of(type)
        plain = MemRefType(element, array.shape)
        if isa(type, MemRefType) and not isinstance(type.memory_space, NoneAttr):
            raise NoDriver(f"we cannot allocate a {type}")
        if isa(type, MemRefType) and not has_identity_layout(type):
            buffer = self._strided_buffer(array.shape, type)
        else:
            buffer = self._value(memref.AllocOp([], [], plain))
        if array.size:
            name = f"driver_input{len(self.globals)}"
            properties = {
                "sym_name": StringAttr(name),
                "sym_visibility": StringAttr("private"),
                "constant": UnitAttr(),
                "type": plain,
                "initial_value": _attribute(array, TensorType(element, array.shape)),
            }
            self.globals.append(memref.GlobalOp.create(properties=properties))
            contents = self._value(memref.GetGlobalOp(name, plain))
            self.builder.insert(memref.CopyOp(contents, buffer))
        return buffer

    def _strided_buffer(self, shape: Sequence[int], type: MemRefType[Any]) -> SSAValue:
        """One with the strides and the offset that the type states."""
        if (layout := strided_layout(type)) is None:
            raise NoDriver(f"we cannot allocate a {type}")
        offset, stated_strides = layout[0] or 0, layout[1]
        strides: list[int] = []
        extent = 1
        for size, stated in zip(reversed(shape), reversed(stated_strides), strict=True):
            strides.insert(0, extent if stated is None else stated)
            extent = max(extent, strides[0] * size)
        if min([offset, *strides]) < 0:
            raise NoDriver(f"we cannot allocate a {type}")

        last = sum(stride * max(size - 1, 0) for stride, size in zip(strides, shape, strict=True))
        flat = MemRefType(type.element_type, [offset + last + 1])
        storage = self._value(memref.AllocOp([], [], flat))
        strided = MemRefType(type.element_type, shape, StridedLayoutAttr(strides, offset))
        view = memref.ReinterpretCastOp.from_dynamic(storage, [offset], shape, strides, strided)
        return self._value(view)

    def print(self, value: SSAValue) -> None:
        """An element to a line."""
        type = value.type
        if isa(type, ComplexType):
            for part in (complex.ReOp, complex.ImOp):
                op = part.create(operands=[value], result_types=[type.element_type])
                self.print(self._value(op))
        elif is_memref(type) or is_tensor(type):
            self._print_elements(value)
        else:
            self.builder.insert(vector.PrintOp.create(operands=[value]))

    def _print_elements(self, value: SSAValue) -> None:
        if (shape := shape_of(value.type)) is None:
            raise NoDriver(f"we cannot print a value of type {value.type}")
        dim, access = memref.DimOp, memref.LoadOp
        if is_tensor(value.type):
            dim, access = tensor.DimOp, tensor.ExtractOp

        outside = self.builder
        zero, one = self._index(0), self._index(1)
        positions: list[SSAValue] = []
        for dimension in range(len(shape)):
            operands = [value, self._index(dimension)]
            size = self._value(dim.create(operands=operands, result_types=[IndexType()]))
            end = scf.YieldOp()
            body = Block([end], arg_types=[IndexType()])
            self.builder.insert(scf.ForOp(zero, size, one, [], body))
            self.builder = Builder(InsertPoint.before(end))
            positions.append(body.args[0])
        element = element_type_of(value.type)
        self.print(self._value(access.create(operands=[value, *positions], result_types=[element])))
        self.builder = outside
