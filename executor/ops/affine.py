"""The affine dialect."""

from collections.abc import Sequence

from xdsl.dialects import affine
from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)
from xdsl.utils.hints import isa

from ...dialects.check.ranges import signed_range
from ...dialects.mlir.affine_bases import DelinearizeIndexOp, LinearizeIndexOp
from ...dialects.mlir.arith import ATOMIC_KINDS
from ...dialects.types import width_of
from ...semantics.affine_ops import AppliedMap, affine_loops, applied_map
from ..codegen.emitters import emits
from ..codegen.hooks import ElementAccess
from ..codegen.numba.nests import as_nest
from ..codegen.writer import Writer
from ..errors import unsupported
from .memref import combined, load_element
from .scf import branches, counted_loop, induction_variables, loops, range_of


def expression(
    expr: AffineExpr, dims: Sequence[str], symbols: Sequence[str], *, wraps: bool
) -> str:
    """With `wraps`, a scalar result and the operands of each division are wrapped to 64 bits."""

    def finished(part: AffineExpr) -> str:
        text = plain(part)
        return f"wrap({text})" if wraps and isinstance(part, AffineBinaryOpExpr) else text

    def factor(part: AffineExpr, text: str) -> str:
        return (
            f"({text})"
            if isinstance(part, AffineBinaryOpExpr) and not text.startswith("wrap(")
            else text
        )

    def plain(part: AffineExpr) -> str:
        match part:
            case AffineDimExpr():
                return dims[part.position]
            case AffineSymExpr():
                return symbols[part.position]
            case AffineBinaryOpExpr(kind=AffineBinaryOpKind.Add):
                return f"{plain(part.lhs)} + {plain(part.rhs)}"
            case AffineBinaryOpExpr(kind=AffineBinaryOpKind.Mul):
                sides = (part.lhs, part.rhs)
                return " * ".join(
                    f"({plain(s)})" if isinstance(s, AffineBinaryOpExpr) else plain(s)
                    for s in sides
                )
            case AffineBinaryOpExpr():
                left, right = (factor(side, finished(side)) for side in (part.lhs, part.rhs))
                if part.kind is AffineBinaryOpKind.CeilDiv:
                    return f"ceil_divide({left}, {right})"
                return f"({left} {'%' if part.kind is AffineBinaryOpKind.Mod else '//'} {right})"
            case _:
                assert isinstance(part, AffineConstantExpr)
                return str(part.value)

    return finished(expr)


def _results(applied: AppliedMap, w: Writer, *, wraps: bool = True) -> list[str]:
    operands = list(map(w.typed if w.lanes else w.name, applied.operands))
    dims, symbols = operands[: applied.map.num_dims], operands[applied.map.num_dims :]
    return [expression(e, dims, symbols, wraps=wraps and not w.lanes) for e in applied.map.results]


def _extreme(function: str, applied: AppliedMap, w: Writer) -> str:
    first, *others = _results(applied, w)
    if not w.lanes:
        return f"{function}({', '.join([first, *others])})" if others else first
    for other in others:
        first = f"np.{function}imum({first}, {other})"
    return first if others else f"np.array({first})"


@emits("affine.apply", "affine.min", "affine.max", native=True, lanes=True)
def apply(op: Operation, w: Writer) -> None:
    w.compute(op.results[0], _extreme(op.name.removeprefix("affine."), applied_map(op), w))


def _position(op: Operation, w: Writer) -> list[str]:
    return _results(applied_map(op), w, wraps=False)


def _rows(op: Operation, w: Writer) -> str:
    from .vector.memory import rows_of_block

    return rows_of_block(op, _position(op, w))


@emits("affine.load", native=True, lanes=True, accesses=True, position=_position)
def load(op: affine.LoadOp, w: Writer) -> None:
    load_element(op.result, op.memref, _position(op, w), w)


@emits("affine.store", native=True, accesses=True, position=_position)
def store(op: affine.StoreOp, w: Writer) -> None:
    w.write(ElementAccess.element(op.memref, _position(op, w)), w.name(op.value))


@emits("affine.vector_load", "affine.vector_store", accesses=True, rows=_rows, native_only=True)
def vector_access(op: Operation, w: Writer) -> None:
    from .vector.memory import access_block

    access_block(op, _position(op, w), w)


def _ranges(op: affine.ForOp | affine.ParallelOp, w: Writer) -> list[str]:
    return [
        range_of(_extreme("max", loop.lower, w), _extreme("min", loop.upper, w), str(loop.step))
        for loop in affine_loops(op)
    ]


@emits("affine.for", native=True)
def for_loop(op: affine.ForOp, w: Writer) -> None:
    counted_loop(op, w, lambda w: _ranges(op, w)[0])


def _identity(kind: str, type: Attribute, w: Writer) -> str:
    if (width := width_of(type)) is None:
        number = {"mulf": "1", "maximumf": "-np.inf", "minimumf": "np.inf"}.get(kind, "0")
        return f"{w.dtype(type)}({'np.nan' if kind.endswith('numf') else number})"
    low, high = signed_range(width)
    number = {"muli": 1, "andi": -1, "minu": -1, "maxs": low, "mins": high}.get(kind, 0)
    return str(number != 0 if width == 1 else number)


@emits("affine.parallel", native=True)
def parallel(op: affine.ParallelOp, w: Writer) -> None:
    def kind_of(reduction: Attribute) -> str:
        if isa(reduction, IntegerAttr):
            return ATOMIC_KINDS[reduction.value.data]
        assert isinstance(reduction, StringAttr)
        return (
            reduction.data
            if reduction.data in ATOMIC_KINDS
            else unsupported(op, "unknown reduction")
        )

    def emit(w: Writer) -> None:
        kinds, totals, ranges = (
            list(map(kind_of, op.reductions)),
            w.declare(op.results),
            _ranges(op, w),
        )
        w.assign(
            totals, [_identity(k, type, w) for k, type in zip(kinds, op.result_types, strict=True)]
        )
        with loops(w, induction_variables(op, len(ranges), w), ranges, is_parallel=True):
            rows = zip(kinds, totals, w.body(op.body.block).operands, strict=True)
            w.assign(totals, [combined(kind, total, value, w) for kind, total, value in rows])

    as_nest(op, w, emit)


@emits("affine.if", native=True)
def if_else(op: affine.IfOp, w: Writer) -> None:
    rows = zip(_results(applied_map(op), w), op.condition.data.constraints, strict=True)
    condition = " and ".join(f"{side} {each.kind.value} 0" for side, each in rows) or "True"
    branches(op, w, [(f"if {condition}:", op.then_region), ("else:", op.else_region)])


@emits("affine.delinearize_index", native=True, lanes=True)
def delinearize(op: DelinearizeIndexOp, w: Writer) -> None:
    basis = w.mixed(op.static_basis.get_values(), op.dynamic_basis)
    rest = w.typed(op.linear_index) if w.lanes else w.name(op.linear_index)
    for result, size in zip(op.results[:0:-1], reversed(basis), strict=False):
        w.compute(result, f"{rest} % {size}")
        rest = w.let("rest", f"{rest} // {size}")
    w.compute(op.results[0], f"np.array({rest})" if w.lanes else rest)


@emits("affine.linearize_index", native=True, lanes=True)
def linearize(op: LinearizeIndexOp, w: Writer) -> None:
    total, *rest = map(w.typed if w.lanes else w.name, op.multi_index)
    basis = w.mixed(op.static_basis.get_values(), op.dynamic_basis)
    for position, size in zip(rest, basis[len(basis) - len(rest) :], strict=True):
        total = f"{total} * {size} + {position}"
        total = w.let("linear", total if w.lanes else f"wrap({total})")
    w.compute(op.results[0], f"np.array({total})" if w.lanes else total)
