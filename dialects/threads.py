"""Threads that wait for each other: what a GPU's barriers and shuffles expand to.

These ops exist only in expansions, so they have no custom syntax and are never stored.
"""

from xdsl.dialects.builtin import IndexType, IntAttr
from xdsl.ir import Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    traits_def,
)
from xdsl.traits import IsTerminator

__all__ = ["SyncOp", "TeamOp", "ThreadEndOp"]


@irdl_op_definition
class TeamOp(IRDLOperation):
    """Runs its body in `count` threads, each with its number. `lanes` of them form a subgroup."""

    name = "threads.team"

    count = operand_def(IndexType)
    lanes = prop_def(IntAttr)
    body = region_def("single_block")

    def __init__(self, count: SSAValue, lanes: int, body: Region) -> None:
        super().__init__(operands=[count], properties={"lanes": IntAttr(lanes)}, regions=[body])


@irdl_op_definition
class ThreadEndOp(IRDLOperation):
    """Ends the body of a team."""

    name = "threads.end"

    traits = traits_def(IsTerminator())


@irdl_op_definition
class SyncOp(IRDLOperation):
    """Waits for the other threads at the op of the same `number`.

    With `whole_team`, all must come, and what they did before is ordered ahead of what follows.
    Without, it waits for those of its own subgroup that come.
    """

    name = "threads.sync"

    # Copies of an op keep its number, so a loop that is versioned still has one barrier.
    number = prop_def(IntAttr)
    whole_team = prop_def(IntAttr)

    def __init__(self, number: int, *, whole_team: bool) -> None:
        properties = {"number": IntAttr(number), "whole_team": IntAttr(int(whole_team))}
        super().__init__(properties=properties)
