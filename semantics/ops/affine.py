"""The loops and control flow of the affine dialect."""

from xdsl.dialects import affine
from xdsl.ir.affine import AffineConstantExpr

from ..affine_ops import affine_loops
from ..flow import Edge, Flow, loop_edges
from ..loops import Loop, Loops
from ..table import rule


@rule(Loops, "affine.for affine.parallel")
def loops(op: affine.ForOp | affine.ParallelOp) -> list[Loop]:
    """One loop for each argument of the body that is an index."""
    rows = zip(op.body.block.args, affine_loops(op), strict=False)
    return [Loop([variable], *bounds, op.name == "affine.parallel") for variable, bounds in rows]


@rule(Flow, "affine.for")
def for_flow(op: affine.ForOp) -> list[Edge]:
    """A loop with constant bounds may be sure to run."""
    match op.lowerBoundMap.data.results, op.upperBoundMap.data.results:
        case [AffineConstantExpr(value=lower)], [AffineConstantExpr(value=upper)]:
            return loop_edges(op, surely_runs=lower < upper)
        case _:
            return loop_edges(op, surely_runs=False)
