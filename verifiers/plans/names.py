"""How reports name a value: as the source text does."""

import re

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from ...diagnostics.positions import source_text_of
from ...dialects.names import name_of

_RESULT_GROUP = re.compile(r"\s*,?\s*(%[\w$.-]+)(?:\s*:\s*(\d+))?")
_HEAD_LENGTH = 400


def written_name(value: SSAValue) -> str | None:
    """`%name`, or `%name#1`. The text is asked first: xDSL keeps neither numbers nor suffixes."""
    if isinstance(value, OpResult) and (text := source_text_of(value.op, _HEAD_LENGTH)):
        names: list[str] = []
        position = 0
        while group := _RESULT_GROUP.match(text, position):
            name, count = group.groups()
            names += [f"{name}#{index}" for index in range(int(count))] if count else [name]
            position = group.end()
        if len(names) == len(value.op.results):
            return names[value.index]
    return value.name_hint and f"%{value.name_hint}"


def value_name(value: SSAValue) -> str:
    """The written name, or else a description."""
    if name := written_name(value):
        return name
    if isinstance(value, BlockArgument):
        return f"block argument {value.index} of {name_of(defining_op(value))}"
    assert isinstance(value, OpResult)
    return f"result {value.index} of {name_of(value.op)}"


def defining_op(value: SSAValue) -> Operation:
    """The op that defines `value`; for a block argument, the op around the block."""
    owner = value.owner
    op = owner.parent_op() if isinstance(owner, Block) else owner
    assert op is not None
    return op
