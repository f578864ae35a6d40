"""Control flow, variables and custom ops."""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import (
    MemRefType,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute, TypedAttribute
from xdsl.traits import SymbolTable

from ...dialects.names import name_of
from ...semantics import CannotExpand, call_external
from ...verifiers import Code, Requirements, Violation
from ..toolkit.attributes import integers, reject_attribute, text
from ..toolkit.building import build, build_value, insert, segments
from ..toolkit.control import choose_region, repeat_while
from ..toolkit.definitions import declare, defines
from ..toolkit.regions import expect_region, expect_types
from ..toolkit.tensors import Tensor, cast_to
from .common import one_element

declare("tosa.yield", "_* ->")


def _branch_rule(op: Operation, require: Requirements) -> None:
    one_element(require, op.operands[0], "the condition")
    for number in range(2):
        expect_region(op, number, op.operand_types[1:], op.result_types, "tosa.yield")


@defines("tosa.cond_if", "B _* -> _*", _branch_rule, regions=2, is_pure=False)
def cond_if(op: Operation, condition: Tensor, *_: Tensor) -> Sequence[SSAValue]:
    return choose_region(op, [condition.only_element()], op.operands[1:])


def _loop_rule(op: Operation, require: Requirements) -> None:
    expect_types(op, "its results", op.result_types, op.operand_types)
    expect_region(op, 0, op.operand_types, None, "tosa.yield")
    expect_region(op, 1, op.operand_types, op.operand_types, "tosa.yield")


@defines("tosa.while_loop", "_* -> _*", _loop_rule, regions=2, is_pure=False)
def while_loop(op: Operation, *_: Tensor) -> Sequence[SSAValue]:
    return repeat_while(op)


def _variable_type(variable: Operation) -> TensorType[Attribute]:
    element = variable.get_attr_or_prop("type")
    if not isinstance(element, TypeAttribute):
        reject_attribute(variable, "type", "be a type")
    return TensorType(element, integers(variable, "var_shape"))


def _variable_rule(op: Operation, require: Requirements) -> None:
    text(op, "sym_name")
    type, initial = _variable_type(op), op.get_attr_or_prop("initial_value")
    if initial is not None and not (
        isinstance(initial, TypedAttribute) and initial.get_type() == type
    ):
        reject_attribute(op, "initial_value", f"have the type {type}")


def _buffer_for(type: TensorType[Attribute]) -> Attribute:
    if min(type.get_shape(), default=0) < 0:
        raise CannotExpand("a variable must have static sizes")
    return MemRefType(type.element_type, type.get_shape())


@defines(
    "tosa.variable",
    "->",
    _variable_rule,
    "sym_name var_shape type initial_value?",
    is_pure=False,
)
def variable(op: Operation) -> None:
    """It is a global, which is uninitialized unless it has an initial value."""
    initial = op.get_attr_or_prop("initial_value")
    build(
        "memref.global",
        sym_name=StringAttr(text(op, "sym_name")),
        sym_visibility=StringAttr("private"),
        type=_buffer_for(_variable_type(op)),
        initial_value=UnitAttr() if initial is None else initial,
    )


def _declared_type(op: Operation) -> TensorType[Attribute]:
    """That of the variable which `op` reads or writes. It may have become a global already."""
    name = text(op, "name")
    symbol = SymbolTable.lookup_symbol(op, name)
    if symbol is None or name_of(symbol) not in ("tosa.variable", "memref.global"):
        raise Violation(Code.UNRESOLVED_SYMBOL, f"'{name_of(op)}' finds no variable @{name}")
    if symbol.name == "tosa.variable":
        return _variable_type(symbol)
    buffer = cast(Any, symbol.properties["type"])
    return TensorType(buffer.element_type, buffer.get_shape())


def _access_rule(op: Operation, require: Requirements) -> None:
    type = _declared_type(op)
    expect_types(op, "its value", [*op.operand_types, *op.result_types], [type])
    for value in op.operands:
        for dimension, size in enumerate(require.shape(value)):
            if (expected := type.get_shape()[dimension]) >= 0:
                require.same_size(size, expected, "the value does not fit the variable", dimension)


def _buffer_of(op: Operation) -> SSAValue:
    type = _buffer_for(_declared_type(op))
    return build_value("memref.get_global", [], type, name=SymbolRefAttr(text(op, "name")))


@defines("tosa.variable_read", "-> _", _access_rule, "name", is_pure=False)
def variable_read(op: Operation) -> SSAValue:
    """The tensor is a copy, which a later write does not change."""
    type = _declared_type(op)
    contents = build_value("bufferization.to_tensor", [_buffer_of(op)], type)
    copied = segments(0, 1, 0)
    return build_value("bufferization.alloc_tensor", [contents], type, operandSegmentSizes=copied)


@defines("tosa.variable_write", "_ ->", _access_rule, "name", is_pure=False)
def variable_write(op: Operation, _: Tensor) -> None:
    value = cast_to(op.operands[0], _declared_type(op))
    build("bufferization.materialize_in_destination", [value, _buffer_of(op)], writable=UnitAttr())


def _custom_rule(op: Operation, require: Requirements) -> None:
    for name in ("operator_name", "domain_name", "implementation_attrs"):
        text(op, name)


@defines(
    "tosa.custom",
    "_* -> _*",
    _custom_rule,
    "operator_name domain_name implementation_attrs",
    is_pure=False,
)
def custom(op: Operation, *_: Tensor) -> Sequence[SSAValue]:
    """It calls the external function of the operator's name."""
    return insert(call_external(text(op, "operator_name"), op.operands, op.result_types)).results
