"""An op that holds a tensor in an attribute."""

from typing import Any, cast

from xdsl.dialects.builtin import ShapedType
from xdsl.ir import Operation, SSAValue, TypedAttribute

from ...dialects.names import name_of
from ...verifiers import Code, Requirements, Violation
from .attributes import reject_attribute
from .building import build_value
from .scalars import is_float, is_integer, signless
from .shapes import element_of, shape_of


def _values(op: Operation, attribute: str) -> TypedAttribute:
    values = op.get_attr_or_prop(attribute)
    if not isinstance(values, TypedAttribute) or not isinstance(values.get_type(), ShapedType):
        reject_attribute(op, attribute, "be a tensor")
    return values


def constant_rule(op: Operation, require: Requirements, attribute: str) -> None:
    """The result has the shape of the values, and their elements, of whatever sign."""
    result, type = op.results[0], cast(Any, _values(op, attribute).get_type())
    element = element_of(result)
    is_plain = is_integer(element) or is_float(element)
    has_other_elements = is_plain and signless(type.element_type) != signless(element)
    if has_other_elements or type.get_shape() != shape_of(result):
        message = f"the result of '{name_of(op)}' has type {result.type}, but must have {type}"
        raise Violation(Code.TYPE_MISMATCH, message)


def constant_tensor(op: Operation, attribute: str) -> SSAValue | None:
    """None if its users have taken what they need from the attribute."""
    if op.results[0].first_use is None:
        return None
    values = _values(op, attribute)
    return build_value("arith.constant", [], values.get_type(), value=values)
