"""An `llvm.mlir.global` that holds numbers of one type, as a `memref.global`."""

from math import prod
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ...dialects.extending import element_type_of, shape_of, splat
from ...semantics import LOWERED_FROM
from .code import words_of
from .constants import bytes_of, dense
from .descriptors import lowered
from .layout import as_ours, bits_of, is_llvm_type, layout_of
from .types import ArrayType


def filler_of(variable: Operation) -> str | None:
    """What all of the global starts as, if that is "zero", "undef" or "poison"."""
    ops = list(variable.regions[0].walk())
    source = ops[0] if len(ops) == 2 else variable.get_attr_or_prop("value")
    word = "" if source is None else source.name.rpartition(".")[2]
    return word if word in ("zero", "undef", "poison") else None


def _memref_type(variable: Operation, type: Attribute) -> MemRefType | None:
    """None if it has members of several types, or something between them."""
    size = layout_of(type).size
    old = variable.attributes.get(LOWERED_FROM)
    if isa(old, MemRefType):
        old_size = prod(old.get_shape()) * layout_of(lowered(old.element_type)).size
        if old_size == size:
            return MemRefType(old.element_type, old.shape)
    shape: list[int] = []
    element = as_ours(type)
    while isinstance(element, ArrayType):
        shape.append(element.length.data)
        element = as_ours(element.element)
    if is_llvm_type(element):
        return None
    shape += shape_of(element) or ()
    element = element_type_of(element)
    is_dense = prod(shape) * layout_of(element).size == size and bits_of(element) <= 64
    return MemRefType(element, shape) if is_dense else None


def _contents(value: Attribute) -> bytes | None:
    if isa(value, IntegerAttr) or isa(value, FloatAttr):
        number: Any = value
        value = DenseIntOrFPElementsAttr.from_list(TensorType(number.type, []), [number.value.data])
    return bytes_of(value)


def as_memref_global(variable: Operation, name: str, is_public: bool) -> memref.GlobalOp | None:
    """None if it has contents that only code can give it."""
    type, value = variable.get_attr_or_prop("global_type"), variable.get_attr_or_prop("value")
    if type is None or (held := _memref_type(variable, type)) is None:
        return None
    properties: dict[str, Attribute] = {
        "sym_name": StringAttr(name),
        "sym_visibility": StringAttr("public" if is_public else "private"),
        "type": held,
    }
    tensor: Any = TensorType(held.element_type, held.shape)
    filler = filler_of(variable)
    if filler == "zero":
        properties["initial_value"] = splat(tensor, bytes(tensor.element_type.compile_time_size))
    elif filler is not None:
        properties["initial_value"] = UnitAttr()
    elif value is not None:
        data = _contents(value)
        if data is None or len(data) != layout_of(type).size:
            return None
        properties["initial_value"] = dense(tensor, data)
    elif variable.regions[0].first_block is not None:
        return None
    elif not {"external", "extern_weak"} & set(words_of(variable, "linkage")):
        properties["initial_value"] = UnitAttr()
    is_written = not isinstance(properties.get("initial_value"), UnitAttr)
    if variable.get_attr_or_prop("constant") is not None and is_written:
        properties["constant"] = UnitAttr()
    return memref.GlobalOp.create(properties=properties, location=variable.location)
