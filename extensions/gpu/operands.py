"""Reads a `gpu` op by its generic form, so that xDSL's own classes serve as well as ours."""

import re
from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa


def segments_of(op: Operation) -> list[Sequence[SSAValue]]:
    """Its operands, in the groups that `operandSegmentSizes` gives."""
    sizes = cast(Any, op.get_attr_or_prop("operandSegmentSizes")).get_values()
    groups: list[Sequence[SSAValue]] = []
    start = 0
    for size in sizes:
        groups.append(op.operands[start : start + size])
        start += size
    return groups


def word_of(op: Operation, name: str) -> str | None:
    """The keyword in an attribute such as `#gpu<dim x>`."""
    attribute = op.get_attr_or_prop(name)
    return None if attribute is None else re.findall(r"\w+", str(attribute))[-1]


def number_of(op: Operation, name: str, default: int = 0) -> int:
    attribute = op.get_attr_or_prop(name)
    return attribute.value.data if isa(attribute, IntegerAttr) else default


def is_token(value: SSAValue) -> bool:
    return str(value.type) == "!gpu.async.token"
