"""Run-time rules of the affine dialect."""

from xdsl.dialects import affine
from xdsl.ir import Operation
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr

from ...dialects.check import Condition, Term, product
from ...dialects.mlir.affine_bases import DelinearizeIndexOp, LinearizeIndexOp
from ...dialects.types import INDEX_MAX
from ...semantics.affine_ops import AppliedMap, affine_loops, applied_map
from ...semantics.definedness import DIVISION_OVERFLOWS
from ...semantics.table import add_rule, rule
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from .shaped import OUT_OF_BOUNDS

_DIVISIONS = (AffineBinaryOpKind.FloorDiv, AffineBinaryOpKind.CeilDiv, AffineBinaryOpKind.Mod)

add_rule(CANNOT_FAIL, "affine.yield", "affine.prefetch")


def _positive(divisor: Term, require: Requirements) -> None:
    detail = "divisor {divisor}"
    require.that(divisor.differs(0), "division by zero", detail, kind="arithmetic", divisor=divisor)
    require.that(divisor >= 0, "divisor is negative", detail, kind="arithmetic", divisor=divisor)


def divisions_in(expr: AffineExpr) -> list[AffineBinaryOpExpr]:
    """Each floordiv, ceildiv and mod, the inner ones first."""
    parts = (part for part in expr.post_order() if isinstance(part, AffineBinaryOpExpr))
    return [part for part in parts if part.kind in _DIVISIONS]


def division_fits(fits: Condition, operand: Term, require: Requirements) -> None:
    """Lowered code wraps an operand to 64 bits before it divides, which changes the result."""
    detail = "{operand} does not fit in 64 bits"
    require.that(fits, DIVISION_OVERFLOWS, detail, kind="arithmetic", operand=operand)


def _divisors(applied: AppliedMap, require: Requirements) -> None:
    """divisor > 0, and both operands fit in 64 bits."""
    divisions = [each for result in applied.map.results for each in divisions_in(result)]
    inputs, split = require.values(applied.operands if divisions else ()), applied.map.num_dims
    dims, symbols = inputs[:split], inputs[split:]
    for divisor in dict.fromkeys(each.rhs for each in divisions):
        _positive(require.affine(divisor, dims, symbols), require)
    for side in dict.fromkeys(side for each in divisions for side in (each.lhs, each.rhs)):
        operand = require.affine(side, dims, symbols)
        division_fits(require.fits(operand), operand, require)


@rule(RuntimeVerifiable, "affine.apply", "affine.min", "affine.max", "affine.if")
def apply(op: Operation, require: Requirements) -> None:
    """Every floordiv, ceildiv and mod is defined."""
    _divisors(applied_map(op), require)


@rule(RuntimeVerifiable, "affine.for", "affine.parallel")
def loop(op: affine.ForOp | affine.ParallelOp, require: Requirements) -> None:
    """Every floordiv, ceildiv and mod in a bound is defined."""
    for each in affine_loops(op):
        _divisors(each.lower, require)
        _divisors(each.upper, require)


@rule(RuntimeVerifiable, "affine.load", "affine.store")
def access(op: affine.LoadOp | affine.StoreOp, require: Requirements) -> None:
    """Every division is defined; 0 <= index < size, for every result of the map."""
    applied = applied_map(op)
    _divisors(applied, require)
    require.in_bounds(require.affine_map(*applied), require.shape(op.memref), OUT_OF_BOUNDS)


@rule(RuntimeVerifiable, "affine.vector_load", "affine.vector_store")
def vector_access(op: Operation, require: Requirements) -> None:
    """divisor > 0; each lane lies inside its dimension."""
    from .vector import block

    _divisors(applied_map(op), require)
    block(op, require)


@rule(RuntimeVerifiable, "affine.delinearize_index")
def delinearize(op: DelinearizeIndexOp, require: Requirements) -> None:
    """Each element of the basis is > 0, and the product of those that divide fits in 64 bits."""
    basis = require.mixed(op.static_basis, op.dynamic_basis)
    for divisor in basis:
        _positive(divisor, require)
    divisor = product(basis[len(basis) - len(op.results) + 1 :])
    if divisor.atom is None:
        division_fits(divisor <= INDEX_MAX, divisor, require)


@rule(RuntimeVerifiable, "affine.linearize_index")
def linearize(op: LinearizeIndexOp, require: Requirements) -> None:
    """With `disjoint`, 0 <= index < its basis element. The first index may be negative."""
    if op.disjoint is None:
        return
    indices, basis = (
        require.values(op.multi_index),
        require.mixed(op.static_basis, op.dynamic_basis),
    )
    for position, size in enumerate(basis, len(indices) - len(basis)):
        index = indices[position]
        require.that(
            index.is_index_of(size) if position else (index < size) & (size >= 0),
            "indices are not disjoint",
            "index {index} at position {position}, whose basis is {size}",
            kind="bounds",
            index=index,
            position=position,
            size=size,
        )
