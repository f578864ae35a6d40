"""The loops and control flow of the affine dialect, and where its maps overflow."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import accumulate

from xdsl.dialects import affine
from xdsl.ir import Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr

from ...dialects.check import Condition, Term
from ...dialects.check.terms import ONE, apply
from ...dialects.mlir.affine_bases import LinearizeIndexOp
from ...dialects.types import INDEX_WIDTH
from ..affine_ops import affine_loops, applied_map
from ..choices import Chooses, Constraints
from ..definedness import MAP_OVERFLOWS, IndexFormula, PoisonUnless
from ..flow import Edge, Flow, loop_edges
from ..loops import AppliedMap, AppliesMap, Loop, Loops
from ..symbols import Symbols
from ..table import add_rule, rule

Conditions = Iterator[tuple[Condition, str]]
_MOST_PARTIAL_SUMS = 16

add_rule(AppliesMap(min), "affine.apply affine.min")
add_rule(AppliesMap(max), "affine.max")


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


@rule(IndexFormula, "affine.apply affine.min affine.max")
def extreme(op: Operation, terms: Symbols) -> list[Term]:
    """The one result of the map, or the least or greatest of them."""
    pick = partial(apply, "min" if op.name == "affine.min" else "max")
    return [reduce(pick, terms.affine_map(*applied_map(op)))]


def _fits(value: Term, width: int = INDEX_WIDTH) -> Condition:
    return (value >= -(1 << width - 1)) & (value < 1 << width - 1)


def _steps(applied: AppliedMap, terms: Symbols) -> Iterator[tuple[Term, Term]]:
    """Each value that the map computes on its way, with the result to which that leads."""
    inputs = terms.values(applied.operands)
    dims, symbols = inputs[: applied.map.num_dims], inputs[applied.map.num_dims :]
    for expr in applied.map.results:
        result = terms.affine(expr, dims, symbols)
        for part in dict.fromkeys(expr.post_order()):
            if isinstance(part, AffineBinaryOpExpr):
                yield terms.affine(part, dims, symbols), result


@rule(PoisonUnless, "affine.apply affine.min affine.max")
@rule(PoisonUnless, "affine.if", observes=True)
def map_fits(op: Operation, terms: Symbols) -> Conditions:
    """No step of the map overflows."""
    for step, _ in _steps(applied_map(op), terms):
        yield _fits(step), MAP_OVERFLOWS


@rule(PoisonUnless, "affine.for affine.parallel", observes=True)
def bounds_fit(op: affine.ForOp | affine.ParallelOp, terms: Symbols) -> Conditions:
    """No step of a bound overflows."""
    for loop in affine_loops(op):
        for bound in (loop.lower, loop.upper):
            for step, _ in _steps(bound, terms):
                yield _fits(step), MAP_OVERFLOWS


@rule(
    PoisonUnless, "affine.load affine.store affine.vector_load affine.vector_store", observes=True
)
def position_fits(op: Operation, terms: Symbols) -> Conditions:
    """No step of the map overflows. One near to its result is left to the check of the bounds."""
    for step, result in _steps(applied_map(op), terms):
        yield _fits(step) | _fits(result - step, INDEX_WIDTH - 2), MAP_OVERFLOWS


@rule(PoisonUnless, "affine.linearize_index")
def linear_index_fits(op: LinearizeIndexOp, terms: Symbols) -> Conditions:
    """No stride overflows, no index times its stride, and no sum of those."""
    indices = terms.values(op.multi_index)
    basis = terms.mixed(op.static_basis, op.dynamic_basis)
    inner_sizes = basis[len(basis) - len(indices) + 1 :]
    strides = list(accumulate(reversed(inner_sizes), Term.__mul__, initial=ONE))[::-1]
    products = [index * stride for index, stride in zip(indices, strides, strict=True)]
    sums = list(accumulate(products))
    if len(sums) > _MOST_PARTIAL_SUMS:
        # They grow with the cube of the rank, and only a negative index lets one pass the last.
        sums = sums[-1:]
    for step in dict.fromkeys((*strides, *products, *sums)):
        if step.atom is None:
            yield _fits(step), MAP_OVERFLOWS


@rule(Chooses, "affine.if")
def constraints(op: affine.IfOp) -> Constraints:
    """The first region runs if the operands lie in the integer set."""
    return Constraints(applied_map(op), [each.kind for each in op.condition.data.constraints])
