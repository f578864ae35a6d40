"""Run-time rules of the affine dialect."""

from xdsl.dialects import affine
from xdsl.ir import Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind

from ...dialects.check import Term
from ...dialects.mlir import affine as more
from ...semantics.affine_ops import AppliedMap, affine_loops, applied_map
from ...semantics.table import add_rule, rule
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from .shaped import OUT_OF_BOUNDS

_DIVISIONS = (AffineBinaryOpKind.FloorDiv, AffineBinaryOpKind.CeilDiv, AffineBinaryOpKind.Mod)

add_rule(CANNOT_FAIL, "affine.yield", "affine.linearize_index", "affine.prefetch")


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


@rule(RuntimeVerifiable, "affine.apply", "affine.min", "affine.max", "affine.if")
def apply(op: Operation, require: Requirements) -> None:
    """divisor > 0, in every floordiv, ceildiv and mod."""
    _divisors(applied_map(op), require)


@rule(RuntimeVerifiable, "affine.for", "affine.parallel")
def loop(op: affine.ForOp | affine.ParallelOp, require: Requirements) -> None:
    """divisor > 0, in every floordiv, ceildiv and mod of a bound."""
    for each in affine_loops(op):
        _divisors(each.lower, require)
        _divisors(each.upper, require)


@rule(RuntimeVerifiable, "affine.load", "affine.store")
def access(op: affine.LoadOp | affine.StoreOp, require: Requirements) -> None:
    """divisor > 0; 0 <= index < size, for every result of the map."""
    applied = applied_map(op)
    _divisors(applied, require)
    require.in_bounds(require.affine_map(*applied), require.shape(op.memref), OUT_OF_BOUNDS)


@rule(RuntimeVerifiable, "affine.delinearize_index")
def delinearize(op: more.DelinearizeIndexOp, require: Requirements) -> None:
    """Each element of the basis that divides is > 0."""
    basis = require.mixed(op.static_basis, op.dynamic_basis)
    for divisor in basis[len(basis) - len(op.results) + 1 :]:
        _positive(divisor, require)
