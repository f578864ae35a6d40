"""Reads an op's attributes and constant operands, whichever classes hold them.

A missing or malformed attribute is a `Violation`, which the op's static rule reports.
"""

import re
from collections.abc import Collection
from typing import Any, NoReturn, cast

from xdsl.dialects.builtin import (
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.names import name_of, name_of_class
from ...verifiers import Code, Violation

_CONSTANTS = ("arith.constant", "tosa.const", "tosa.const_shape", "stablehlo.constant")
_LAST_WORD = re.compile(r"(\w+)\W*$")


def reject_attribute(op: Operation, name: str, must: str) -> NoReturn:
    raise Violation(Code.INVALID_ATTRIBUTE, f"'{name}' of '{name_of(op)}' must {must}")


def integer(op: Operation, name: str, default: int | None = None) -> int:
    found = op.get_attr_or_prop(name)
    if found is None and default is not None:
        return default
    if not isinstance(found, IntegerAttr):
        reject_attribute(op, name, "be an integer")
    return found.value.data


def number(op: Operation, name: str) -> float:
    """An integer or a float."""
    found = op.get_attr_or_prop(name)
    if not isinstance(found, IntegerAttr | FloatAttr):
        reject_attribute(op, name, "be a number")
    return found.value.data


def flag(op: Operation, name: str) -> bool:
    """False if it is left out."""
    return bool(integer(op, name, 0))


def integers(
    op: Operation,
    name: str,
    count: int | None = None,
    *,
    least: int | None = None,
    default: int | None = None,
) -> list[int]:
    """An array of `count` integers, none below `least`. If it is left out, each is `default`."""
    found = op.get_attr_or_prop(name)
    if found is None and default is not None:
        return [default] * (count or 0)
    if not isinstance(found, DenseArrayBase | DenseIntOrFPElementsAttr):
        reject_attribute(op, name, "be an array of integers")
    if count is not None and len(cast(Any, found)) != count:
        reject_attribute(op, name, f"have {count} entries, but has {len(cast(Any, found))}")
    values = list(cast(Any, found).get_values())
    if not all(isinstance(value, int) for value in values):
        reject_attribute(op, name, "be an array of integers")
    if least is not None and any(value < least for value in values):
        reject_attribute(op, name, f"have no entry below {least}, but is {values}")
    return values


def text(op: Operation, name: str) -> str:
    """A string, or the name of a symbol."""
    found = op.get_attr_or_prop(name)
    if isinstance(found, SymbolRefAttr):
        return found.string_value()
    if not isinstance(found, StringAttr):
        reject_attribute(op, name, "be a string")
    return found.data


def case_of(attribute: Attribute) -> str:
    """`IGNORE`, of `#tosa.nan_mode<IGNORE>` or of the string that older releases have."""
    found = _LAST_WORD.search(str(attribute))
    return found[1] if found else ""


def choice(op: Operation, name: str, cases: Collection[str], default: str | None = None) -> str:
    """Which of the cases of an enumeration it is."""
    found = op.get_attr_or_prop(name)
    case = default if found is None else case_of(found)
    if case is None or case not in cases:
        reject_attribute(op, name, f"be one of {', '.join(cases)}")
    return case


def constant_elements(value: SSAValue) -> list[Any] | None:
    """The elements of a small tensor that a constant op defines."""
    owner = value.owner
    if not isinstance(owner, Operation) or name_of_class(type(owner)) not in _CONSTANTS:
        return None
    found = owner.get_attr_or_prop("values")
    if found is None:
        found = owner.get_attr_or_prop("value")
    if not isinstance(found, DenseIntOrFPElementsAttr):
        return None
    return list(cast(Any, found).get_values())
