"""What the host does: allocation and copies. Asynchronous ops run at once, in their order."""

import re
import sys
from collections.abc import Sequence
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects import memref
from xdsl.dialects.builtin import UnrealizedConversionCastOp, i1
from xdsl.ir import Operation, SSAValue

from ...executor import executes
from ...semantics import Prints, expands_to
from ...verifiers import attach, needs_no_checks
from ..toolkit.building import build, building_with, insert
from ..toolkit.memrefs import fill_with
from ..toolkit.scalars import constant
from .operands import is_token, segments_of

_LENGTH_MODIFIER = re.compile(r"(%[-+ #0-9.]*)(?:hh|h|ll|l|z)?([a-zA-Z%])")


def tokens_for(op: Operation) -> list[SSAValue | None]:
    """A stand-in for the op's token, if it gives one. Most users have dropped it by now."""
    tokens: list[SSAValue | None] = []
    for token in filter(is_token, op.results):
        if token.first_use is None:
            tokens.append(None)
        else:
            done = constant(1, i1).value
            tokens.append(insert(UnrealizedConversionCastOp.get([done], [token.type])).results[0])
    return tokens


def _data(op: Operation) -> list[SSAValue]:
    return [operand for operand in op.operands if not is_token(operand)]


@expands_to("gpu.wait gpu.host_register gpu.host_unregister gpu.set_default_device")
def nothing(op: Operation, builder: Builder) -> Sequence[SSAValue | None]:
    with building_with(builder):
        return tokens_for(op)


@expands_to("gpu.alloc")
def alloc(op: Operation, builder: Builder) -> Sequence[SSAValue | None]:
    _, sizes, symbols = segments_of(op)
    with building_with(builder):
        buffer = insert(memref.AllocOp(sizes, symbols, op.results[0].type))
        return [buffer.results[0], *tokens_for(op)]


@expands_to("gpu.dealloc gpu.memcpy")
def free_or_copy(op: Operation, builder: Builder) -> Sequence[SSAValue | None]:
    """A copy names its destination first."""
    buffers = _data(op)
    with building_with(builder):
        build("memref.dealloc" if len(buffers) == 1 else "memref.copy", buffers[::-1])
        return tokens_for(op)


@expands_to("gpu.memset")
def memset(op: Operation, builder: Builder) -> Sequence[SSAValue | None]:
    buffer, value = _data(op)
    with building_with(builder):
        fill_with(value, buffer)
        return tokens_for(op)


@executes("gpu.printf")
def printf(op: Operation, *values: Any) -> None:
    """Python's `%` is C's, less the lengths."""
    template = cast(Any, op.get_attr_or_prop("format")).data
    sys.stdout.write(_LENGTH_MODIFIER.sub(r"\1\2", template) % values)


needs_no_checks("gpu.printf")
attach("gpu.printf", Prints())
