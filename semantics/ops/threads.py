"""A team of threads is a parallel loop."""

from ...dialects.threads import TeamOp
from ..flow import Edge, Flow, loop_edges
from ..loops import Loop, Loops
from ..table import rule


@rule(Loops, "threads.team", has_steps=False)
def each_thread(op: TeamOp) -> list[Loop]:
    return [Loop(op.body.block.args, 0, op.count, is_parallel=True)]


@rule(Flow, "threads.team")
def team_flow(op: TeamOp) -> list[Edge]:
    return loop_edges(op, surely_runs=False)
