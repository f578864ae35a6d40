"""Turns branches between blocks back into `scf` loops and ifs, which the executor can compile.

All that `convert-scf-to-cf` makes comes back, and so do most loops with early exits. Other control
flow, such as a jump into the middle of a loop, stays as it is.
"""

from xdsl.dialects import cf
from xdsl.ir import Block, Region

from ...analysis.dominance import DominatorTree
from .exits import join_exits
from .jumps import Jump, drop_constant_arguments, jumps_of, new_branch, terminator
from .patterns import Lifter

__all__ = ["Jump", "jumps_of", "lift_branches", "new_branch"]

_BRANCHES = (cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp)


def lift_branches(region: Region) -> None:
    """In place."""
    blocks = DominatorTree(region).reachable
    branches = [block.last_op for block in blocks if block.last_op and block.last_op.successors]
    is_understood = all(isinstance(op, _BRANCHES) for op in branches)
    if not branches or not is_understood or len(blocks) != len(region.blocks):
        return
    drop_constant_arguments(blocks)
    lifter, tried = Lifter(), set[Block]()
    while True:
        lifter.run(blocks)
        tree = DominatorTree(region)
        loops = [
            loop for each in tree.reachable if each not in tried and (loop := tree.loop_of(each))
        ]
        # An inner loop goes first, and `tree` stays true of loops that share no block with it.
        taken = set[Block]()
        for loop in sorted(loops, key=len):
            targets = {jump.target for block in loop for jump in jumps_of(terminator(block))}
            if taken.isdisjoint(targets):
                tried.add(loop[0])
                taken |= targets
                join_exits(loop, tree)
        if not taken:
            return
        blocks = DominatorTree(region).reachable
