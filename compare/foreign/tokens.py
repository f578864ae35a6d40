"""Values of unknown types, which programs can only hand on, become integers that stand for them."""

from typing import Any, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    FunctionType,
    MemRefType,
    ModuleOp,
    TensorType,
    UnrealizedConversionCastOp,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ...dialects import extensions
from ...dialects.types import element_type_of
from ...executor.boundary import is_opaque
from .unknown import CORE_DIALECTS, dialect_of, is_unknown


def _values_of(op: Operation) -> list[SSAValue]:
    arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
    return [*op.results, *arguments]


def _core_of(type: Attribute) -> Attribute:
    """The element type of a tensor or memref, and any other type itself."""
    if isa(type, TensorType | MemRefType):
        return element_type_of(cast(Any, type))
    return type


def meaningless_types(module: ModuleOp) -> set[Attribute]:
    """The types of other dialects whose values no op with a meaning makes or looks into."""
    found: set[Attribute] = set()
    understood: set[Attribute] = set()
    for op in module.walk():
        types = [value.type for value in (*op.operands, *_values_of(op))]
        if isinstance(op, func.FuncOp):
            types += [*op.function_type.inputs, *op.function_type.outputs]
        foreign = {core for core in map(_core_of, types) if is_opaque(core)}
        if not foreign:
            continue
        found |= foreign
        if isinstance(op, UnrealizedConversionCastOp):
            if not all(is_opaque(each) for each in types):
                understood |= foreign
        elif dialect_of(op) not in CORE_DIALECTS and not is_unknown(op):
            understood |= foreign
    return {
        type
        for type in found - understood
        if str(type).lstrip("!").partition(".")[0] not in extensions.WITH_RULES
    }


def replace_by_tokens(module: ModuleOp, types: set[Attribute]) -> None:
    """Retype the values of these types as `i64`, within tensors and memrefs too."""

    def retyped(type: Attribute) -> Attribute:
        if _core_of(type) not in types:
            return type
        if isa(type, TensorType):
            return TensorType(i64, type.shape, type.encoding)
        if isa(type, MemRefType):
            return MemRefType(i64, type.shape, type.layout, type.memory_space)
        return i64

    for op in module.walk():
        for value in _values_of(op):
            if (new := retyped(value.type)) is not value.type:
                Rewriter.replace_value_with_new_type(value, new)
        if isinstance(op, func.FuncOp):
            old = op.function_type
            inputs, outputs = list(map(retyped, old.inputs)), list(map(retyped, old.outputs))
            op.function_type = FunctionType.from_lists(inputs, outputs)
