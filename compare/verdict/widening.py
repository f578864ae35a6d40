"""Rewrites a program to compute in double precision, where the order of a sum no longer shows."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    ModuleOp,
    f64,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.rewriter import Rewriter

from ...dialects.mlir.constants import constant_bytes, splat, splat_bytes
from ...dialects.types import element_type_of
from ...executor.dtypes import dtype_of
from ...semantics.rounding import ChangesPrecision
from ...semantics.table import rule_of
from .rounding import precision_in
from .values import Array, float_info, is_float_array


class Widening:
    """Makes `f64` of each float type whose `eps` is at most `coarsest`.

    A coarser type stays, so the precision that a pass has given away is still lost.
    """

    def __init__(self, coarsest: float) -> None:
        self._coarsest = coarsest

    def _widens(self, type: Attribute) -> bool:
        precision = precision_in(type) if isinstance(type, AnyFloat) else None
        return precision is not None and precision.eps <= self._coarsest

    def array(self, array: Array) -> Array:
        """An argument of the program."""
        if is_float_array(array) and float_info(array.dtype).eps <= self._coarsest:
            with np.errstate(invalid="ignore"):
                return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)
        return array

    def apply(self, module: ModuleOp) -> None:
        """The result does not verify, or does not run, if it depends on the bits of a float."""
        for op in list(module.walk()):
            for attributes in (op.properties, op.attributes):
                for name, attribute in attributes.items():
                    attributes[name] = self._attribute(attribute)
            blocks = (block for region in op.regions for block in region.blocks)
            for value in (*op.results, *(each for block in blocks for each in block.args)):
                if (type := self._attribute(value.type)) is not value.type:
                    Rewriter.replace_value_with_new_type(value, type)
        for op in list(module.walk()):
            if _converts_nothing(op):
                Rewriter.replace_op(op, [], [op.operands[0]])

    def _attribute(self, attribute: Attribute) -> Attribute:
        if self._widens(attribute):
            return f64
        if isinstance(attribute, FloatAttr):
            number = cast("FloatAttr[AnyFloat]", attribute)
            return FloatAttr(number.value.data, f64) if self._widens(number.type) else number
        if (data := constant_bytes(attribute)) is not None:
            return self._elements(attribute, data)
        if isinstance(attribute, ArrayAttr):
            array = cast("ArrayAttr[Attribute]", attribute)
            parts = self._each(array.data)
            return array if parts is None else ArrayAttr(parts)
        if isinstance(attribute, ParametrizedAttribute):
            parts = self._each(attribute.parameters)
            return attribute if parts is None else attribute.new(parts)
        return attribute

    def _each(self, attributes: Sequence[Attribute]) -> list[Attribute] | None:
        """None if none of them changes."""
        parts = [self._attribute(each) for each in attributes]
        is_same = all(new is old for new, old in zip(parts, attributes, strict=True))
        return None if is_same else parts

    def _elements(self, constant: Any, data: bytes | memoryview) -> Attribute:
        type: Any = self._attribute(constant.type)
        if type is constant.type:
            return constant
        dtype = dtype_of(element_type_of(constant.type))
        if isinstance(constant, DenseIntOrFPElementsAttr) and (
            one := splat_bytes(cast(Any, constant))
        ):
            return splat(type, self.array(np.frombuffer(one, dtype)).tobytes())
        elements = self.array(np.frombuffer(data, dtype))
        return DenseIntOrFPElementsAttr.new((type, BytesAttr(elements.tobytes())))


def _converts_nothing(op: Operation) -> bool:
    is_conversion = rule_of(op, ChangesPrecision) is not None
    return is_conversion and op.operands[0].type == op.results[0].type
