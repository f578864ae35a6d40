"""Gives a loop with several exits, or several ways back, one block through which all go."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType, i32
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.dominance import DominatorTree
from .jumps import Jump, is_inside, jumps_of, placed, redirect, terminator

_MOST_JUMPS = 16


def _constant(number: int, type: Attribute, before: Operation) -> SSAValue:
    if isinstance(type, AnyFloat):
        value = FloatAttr(number, type)
    else:
        value = IntegerAttr(number, cast(IntegerType, type))
    constant = placed(arith.ConstantOp(value), before)
    Rewriter.insert_op(constant, InsertPoint.before(before))
    return constant.result


def join_exits(loop: Sequence[Block], tree: DominatorTree) -> bool:
    """The first block is the header. False if the loop stays as it is.

    The new block gets the number of the block to go to, the arguments of each such block, and what
    later code uses of the loop. A jump gives zeros for those that it does not have.
    """
    header, body = loop[0], loop[1:]
    ends = [
        jump for block in loop for jump in jumps_of(terminator(block)) if jump.target not in body
    ]
    targets = list(dict.fromkeys([header, *(jump.target for jump in ends)]))
    defined = [
        value
        for block in loop
        for value in (*block.args, *(r for op in block.ops for r in op.results))
    ]
    later = {v: [use for use in v.uses if not is_inside(use.operation, loop)] for v in defined}
    kept = [value for value in defined if later[value]]
    types = [*(type for target in targets for type in target.arg_types), *(v.type for v in kept)]
    are_numbers = all(isinstance(type, IntegerType | IndexType | AnyFloat) for type in types)
    if not are_numbers or len(ends) > _MOST_JUMPS or len(targets) == 1:
        return False

    latch, like = Block(arg_types=[i32, *types]), terminator(header)
    for value, argument in zip(kept, latch.args[len(latch.args) - len(kept) :], strict=True):
        for use in later[value]:
            use.operation.operands[use.index] = argument
    for block in loop:
        branch = terminator(block)
        jumps = jumps_of(branch)
        for at, jump in enumerate(jumps):
            if jump.target not in body:
                jumps[at] = Jump(latch, _passed(jump, branch, targets, kept, tree))
        redirect(branch, jumps)
    assert header.parent is not None
    header.parent.add_block(latch)
    _dispatch(latch, targets, like)
    return True


def _passed(
    jump: Jump,
    branch: Operation,
    targets: Sequence[Block],
    kept: Sequence[SSAValue],
    tree: DominatorTree,
) -> list[SSAValue]:
    values = [_constant(targets.index(jump.target), i32, branch)]
    for target in targets:
        if target is jump.target:
            values += jump.values
        else:
            values += (_constant(0, type, branch) for type in target.arg_types)
    for value in kept:
        home = value.owner if isinstance(value.owner, Block) else value.owner.parent
        assert home is not None
        assert branch.parent is not None
        is_defined = tree.dominates(home, branch.parent)
        values.append(value if is_defined else _constant(0, value.type, branch))
    return values


def _dispatch(latch: Block, targets: Sequence[Block], like: Operation) -> None:
    """Go on to the target whose number the latch has got, by one test after the other."""
    assert latch.parent is not None
    chosen, *values = latch.args
    block = latch
    for number, target in enumerate(targets):
        passed, values = values[: len(target.args)], values[len(target.args) :]
        if target is targets[-1]:
            block.add_op(placed(cf.BranchOp(target, *passed), like))
            break
        latch.parent.add_block(otherwise := Block())
        constant = placed(arith.ConstantOp(IntegerAttr(number, i32)), like)
        test = placed(arith.CmpiOp(chosen, constant, "eq"), like)
        branch = placed(cf.ConditionalBranchOp(test, target, passed, otherwise, []), like)
        block.add_ops([constant, test, branch])
        block = otherwise
