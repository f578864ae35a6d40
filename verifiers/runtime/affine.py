"""Run-time rules of the affine dialect."""

from xdsl.dialects import affine
from xdsl.ir import Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind

from ...dialects.check import Term
from ...dialects.mlir import affine as more
from ...semantics.affine_ops import AppliedMap, affine_loops, applied_map
from .interface import Requirements, needs_no_checks, runtime_checks
from .shaped import OUT_OF_BOUNDS

_DIVISIONS = (AffineBinaryOpKind.FloorDiv, AffineBinaryOpKind.CeilDiv, AffineBinaryOpKind.Mod)

needs_no_checks(affine.YieldOp, more.LinearizeIndexOp, more.PrefetchOp)


def _positive(divisor: Term, require: Requirements) -> None:
    detail = "divisor {divisor}"
    require.that(divisor.differs(0), "division by zero", detail, kind="arithmetic", divisor=divisor)
    require.that(divisor >= 0, "divisor is negative", detail, kind="arithmetic", divisor=divisor)


def _divisors(applied: AppliedMap, require: Requirements) -> None:
    divisors = [
        expr.rhs
        for result in applied.map.results
        for expr in result.post_order()
        if isinstance(expr, AffineBinaryOpExpr) and expr.kind in _DIVISIONS
    ]
    for divisor in dict.fromkeys(divisors):
        inputs, split = require.values(applied.operands), applied.map.num_dims
        _positive(require.affine(divisor, inputs[:split], inputs[split:]), require)


@runtime_checks(affine.ApplyOp, affine.MinOp, more.MaxOp, affine.IfOp)
def apply(op: Operation, require: Requirements) -> None:
    """divisor > 0, in every floordiv, ceildiv and mod."""
    _divisors(applied_map(op), require)


@runtime_checks(affine.ForOp, affine.ParallelOp)
def loop(op: affine.ForOp | affine.ParallelOp, require: Requirements) -> None:
    """divisor > 0, in every floordiv, ceildiv and mod of a bound."""
    for each in affine_loops(op):
        _divisors(each.lower, require)
        _divisors(each.upper, require)


@runtime_checks(affine.LoadOp, affine.StoreOp)
def access(op: affine.LoadOp | affine.StoreOp, require: Requirements) -> None:
    """divisor > 0; 0 <= index < size, for every result of the map."""
    applied = applied_map(op)
    _divisors(applied, require)
    require.in_bounds(require.affine_map(*applied), require.shape(op.memref), OUT_OF_BOUNDS)


@runtime_checks(more.DelinearizeIndexOp)
def delinearize(op: more.DelinearizeIndexOp, require: Requirements) -> None:
    """Each element of the basis that divides is > 0."""
    basis = require.mixed(op.static_basis, op.dynamic_basis)
    for divisor in basis[len(basis) - len(op.results) + 1 :]:
        _positive(divisor, require)
