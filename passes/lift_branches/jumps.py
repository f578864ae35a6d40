"""Reads and rebuilds the branches of the cf dialect."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from xdsl.dialects import cf
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ...dialects.names import name_of, standing_for

OpT = TypeVar("OpT", bound=Operation)


class Jump(NamedTuple):
    target: Block
    values: Sequence[SSAValue]


def jumps_of(branch: Operation) -> list[Jump]:
    """Where a branch can go. The values for its successors are its last operands."""
    values = list(branch.operands)
    jumps: list[Jump] = []
    for target in reversed(branch.successors):
        start = len(values) - len(target.args)
        jumps.insert(0, Jump(target, values[start:]))
        del values[start:]
    return jumps


def new_branch(like: Operation, flag: SSAValue | None, jumps: Sequence[Jump]) -> Operation:
    """A `cf` op that decides as `like` does, by the `flag` if it needs one."""
    first, *others = jumps
    if flag is None:
        made = cf.BranchOp(first.target, *first.values)
    elif like.name.endswith("cond_br"):
        made = cf.ConditionalBranchOp(flag, *first, *others[0])
    else:
        counts = [len(jump.values) for jump in others]
        properties = {
            "case_operand_segments": DenseArrayBase.from_list(i32, counts),
            "operandSegmentSizes": DenseArrayBase.from_list(
                i32, [1, len(first.values), sum(counts)]
            ),
        }
        cases = like.get_attr_or_prop("case_values")
        made = cf.SwitchOp.create(
            operands=[flag, *(value for jump in jumps for value in jump.values)],
            successors=[jump.target for jump in jumps],
            properties=properties if cases is None else {**properties, "case_values": cases},
        )
    made.location = like.location
    return made


def redirect(branch: Operation, jumps: Sequence[Jump]) -> None:
    """Replace a `cf` branch by one that decides alike among these jumps."""
    flag = None if isinstance(branch, cf.BranchOp) else branch.operands[0]
    Rewriter.replace_op(branch, new_branch(branch, flag, jumps))


def terminator(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def placed(op: OpT, like: Operation) -> OpT:
    """Reports give it the name and the place of `like`."""
    op.location = standing_for(name_of(like), like.location)
    return op


def is_inside(op: Operation | Block | None, blocks: Sequence[Block | None]) -> bool:
    while op is not None:
        if op in blocks:
            return True
        op = op.parent_block()
    return False


def drop_constant_arguments(blocks: Sequence[Block]) -> None:
    """A block argument that only ever gets one value is that value."""
    has_changed = True
    while has_changed:
        has_changed = False
        for block in blocks[1:]:
            branches = list(dict.fromkeys(use.operation for use in block.uses))
            incoming = [j.values for op in branches for j in jumps_of(op) if j.target is block]
            sole: dict[int, SSAValue] = {}
            for argument in block.args:
                sources = {values[argument.index] for values in incoming} - {argument}
                if len(sources) == 1 and not sources & set(block.args):
                    sole[argument.index] = sources.pop()
            if sole:
                _drop_arguments(block, sole, branches)
                has_changed = True


def _drop_arguments(block: Block, sole: dict[int, SSAValue], branches: Sequence[Operation]) -> None:
    for branch in branches:
        jumps = [
            Jump(target, [v for n, v in enumerate(values) if target is not block or n not in sole])
            for target, values in jumps_of(branch)
        ]
        redirect(branch, jumps)
    for number in sorted(sole, reverse=True):
        block.args[number].replace_all_uses_with(sole[number])
        block.erase_arg(block.args[number])
