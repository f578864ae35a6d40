"""Constants, undefined values, and the parts of structs and arrays."""

from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ...dialects.extending import INDEX_WIDTH, constant_bytes, element_type_of, shape_of
from ...semantics import CannotExpand
from .code import INDEX, CoreBuilder, Leaves, defines, numbers_of
from .layout import bits_of, leaf_types, leaves_at, members_of
from .types import string_bytes


def bytes_of(value: Attribute) -> bytes | None:
    """The elements of a string, a dense attribute or a resource, as xDSL keeps them."""
    data = string_bytes(value)
    if data is None and shape_of(getattr(value, "type", value)) is not None:
        data = constant_bytes(value)
    return None if data is None else bytes(data)


def dense(type: Attribute, data: bytes) -> DenseIntOrFPElementsAttr:
    return DenseIntOrFPElementsAttr.new((type, BytesAttr(data)))


def constant_leaves(code: CoreBuilder, value: Attribute, type: Attribute) -> list[SSAValue]:
    """The attribute need not have the very type: an `index` stands for an i64, for example."""
    if value.name in ("llvm.zero", "llvm.undef", "llvm.poison"):
        return [_filler(code, value.name, leaf) for leaf in leaf_types(type)]
    members = members_of(type)
    is_index = element_type_of(getattr(value, "type", type)) == INDEX
    if is_index and members is None and bits_of(type) != INDEX_WIDTH:
        raise CannotExpand(f"it is an index of {bits_of(type)} bits, and we run 64-bit indices")
    if isa(value, ArrayAttr) and members is not None and len(members) == len(value):
        pairs = zip(value, members, strict=True)
        return [leaf for each, member in pairs for leaf in constant_leaves(code, each, member)]
    if isa(value, IntegerAttr) and members is None:
        return [code.constant(value.value.data, *leaf_types(type))]
    if isa(value, FloatAttr) and members is None:
        # LLVM has no floats of 8 bits, so these come as integers.
        number = code.bitcast(code.literal(value, value.type), element_type_of(type))
        return [code.spread(number, type)]
    if (data := bytes_of(value)) is None:
        raise CannotExpand(f"it has no elements that we can read as {type}")
    return _from_bytes(code, data, type)


def _from_bytes(code: CoreBuilder, data: bytes, type: Attribute) -> list[SSAValue]:
    leaves: list[SSAValue] = []
    start = 0
    for leaf in leaf_types(type):
        element: Any = element_type_of(leaf)
        [count] = shape_of(leaf) or [1]
        end = start + count * element.compile_time_size
        if end > len(data):
            break
        if leaf == element:
            [value] = dense(TensorType(element, [1]), data[start:end]).get_attrs()
        else:
            value = dense(leaf, data[start:end])
        leaves.append(code.literal(cast(Attribute, value), leaf))
        start = end
    if start != len(data) or len(leaves) != len(leaf_types(type)):
        raise CannotExpand(f"its elements have {len(data)} bytes, which does not fit {type}")
    return leaves


def _filler(code: CoreBuilder, name: str, type: Attribute) -> SSAValue:
    if name.endswith("zero"):
        return code.constant(0, type)
    if name.endswith("poison"):
        return code.poison(type)
    element = element_type_of(type)
    unwritten = code.op("tensor.empty", type=TensorType(element, []))
    value = code.op("tensor.extract", unwritten, type=element)
    return code.spread(value, type)


@defines("mlir.constant")
def constant(op: Operation, code: CoreBuilder) -> Leaves:
    if (value := op.get_attr_or_prop("value")) is None:
        raise CannotExpand("it has no value")
    return constant_leaves(code, value, op.results[0].type)


@defines("mlir.zero mlir.undef mlir.poison")
def filled(op: Operation, code: CoreBuilder) -> Leaves:
    types = leaf_types(op.results[0].type)
    fillers = {type: _filler(code, op.name, type) for type in dict.fromkeys(types)}
    return [fillers[type] for type in types]


@defines("extractvalue")
def extract(op: Operation, code: CoreBuilder, *leaves: SSAValue) -> Leaves:
    return leaves[leaves_at(op.operands[0].type, numbers_of(op, "position"))]


@defines("insertvalue")
def insert(op: Operation, code: CoreBuilder, *leaves: SSAValue) -> Leaves:
    member = leaves_at(op.operands[0].type, numbers_of(op, "position"))
    count = len(leaves) - (member.stop - member.start)
    container = list(leaves[:count])
    container[member] = leaves[count:]
    return container
