"""Ops, blocks and regions form a tree, and each points back at what holds it."""

from xdsl.ir import Block, Operation

from ...diagnostics import Diagnostic
from ...dialects.names import name_of
from .codes import Code
from .rule import error


def flatten(root: Operation) -> tuple[list[Operation], list[Diagnostic]]:
    """The ops in the order of the text, and the broken links, which are not followed."""
    ops: list[Operation] = []
    errors: list[Diagnostic] = []
    pending = [root]
    while pending:
        op = pending.pop()
        ops.append(op)
        if op.regions:
            if (children := _children(op)) is not None:
                pending += reversed(children)
            else:
                message = f"something inside '{name_of(op)}' does not point back at what holds it"
                errors.append(error(op, Code.BROKEN_LINK, message))
    return ops, errors


def _children(op: Operation) -> list[Operation] | None:
    children: list[Operation] = []
    for region in op.regions:
        if region.parent is not op:
            return None
        previous_block: Block | None = None
        for block in region.blocks:
            if block.parent is not region or block.prev_block is not previous_block:
                return None
            previous_block, previous, child = block, None, block.first_op
            while child is not None:
                if child.parent is not block or child.prev_op is not previous:
                    return None
                children.append(child)
                previous, child = child, child.next_op
            if block.last_op is not previous:
                return None
    return children
