"""The loops and control flow of the scf dialect, and of other ops that choose a region."""

from xdsl.dialects import scf
from xdsl.ir import Operation

from ...dialects.mlir.scf import ForallOp
from ..flow import Edge, Flow, edge, exit_blocks, loop_edges
from ..integer_ops import constant_of
from ..loops import Loop, Loops
from ..symbols import mixed_list
from ..table import rule


@rule(Loops, "scf.for")
def for_loop(op: scf.ForOp) -> list[Loop]:
    """One loop, over the body's first argument."""
    is_unsigned = "unsignedCmp" in op.properties
    return [Loop(op.body.block.args[:1], op.lb, op.ub, op.step, is_unsigned=is_unsigned)]


@rule(Loops, "scf.parallel")
def parallel_loops(op: scf.ParallelOp) -> list[Loop]:
    """One parallel loop for each argument of the body."""
    rows = zip(op.body.block.args, op.lowerBound, op.upperBound, op.step, strict=True)
    return [Loop([variable], *bounds, is_parallel=True) for variable, *bounds in rows]


@rule(Loops, "scf.forall")
def forall_loops(op: ForallOp) -> list[Loop]:
    """One parallel loop for each argument before the shared outputs."""
    lows = mixed_list(op.staticLowerBound, op.dynamicLowerBound)
    ends = mixed_list(op.staticUpperBound, op.dynamicUpperBound)
    steps = mixed_list(op.staticStep, op.dynamicStep)
    rows = zip(op.region.block.args, lows, ends, steps, strict=False)
    return [Loop([variable], low, end, step, is_parallel=True) for variable, low, end, step in rows]


@rule(Flow, "scf.for")
def for_flow(op: scf.ForOp) -> list[Edge]:
    """A loop with constant bounds may be sure to run."""
    lower, upper = constant_of(op.lb), constant_of(op.ub)
    # Negative bounds would be ordered the other way in an unsigned loop.
    return loop_edges(op, surely_runs=lower is not None and 0 <= lower < (upper or 0))


@rule(Flow, "scf.forall")
def forall_flow(op: ForallOp) -> list[Edge]:
    """The body updates its shared outputs in place, so it hands nothing on."""
    body = op.region.block
    shared = body.args[len(body.args) - len(op.results) :]
    return [edge(op, None, body, shared), Edge(body, body), Edge(body, None)]


@rule(Flow, "scf.while")
def while_flow(op: scf.WhileOp) -> list[Edge]:
    """The first region passes its values either to the second or out of the loop."""
    before, after = op.before_region.block, op.after_region.block
    return [
        edge(op, None, before, before.args),
        edge(op, before, after, after.args),
        edge(op, before, None, op.results),
        edge(op, after, before, before.args),
    ]


@rule(Flow, "scf.if scf.index_switch scf.execute_region affine.if memref.alloca_scope")
def choice(op: Operation) -> list[Edge]:
    """One of the regions runs, and gives the results. An empty region leads straight to the end."""
    entries = [Edge(None, region.first_block) for region in op.regions]
    return entries + [edge(op, block, None, op.results) for block in exit_blocks(op)]
