"""Run-time rules of the linalg dialect."""

from itertools import product as every
from math import prod
from typing import NamedTuple

from xdsl.dialects.builtin import ShapedType
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr

from ...dialects.check import FALSE, TRUE, Condition, Term, any_of, counter, for_all
from ...dialects.check.terms import ZERO, apply, term
from ...dialects.mlir.linalg.relayout import PackOp, UnPackOp
from ...dialects.mlir.structured import STRUCTURED_OPS, Structured, structured
from ...dialects.types import INDEX_MAX
from ...semantics.loops import loop_sources
from ...semantics.table import add_rule, rule
from .affine import division_fits, divisions_in
from .arith import can_divide, divides
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from .shaped import same_shape

_ENUMERATED_AT_MOST = 4096

add_rule(CANNOT_FAIL, "linalg.yield", "linalg.index")


@rule(RuntimeVerifiable, *(op.name for op in STRUCTURED_OPS))
def structured_op(op: Operation, require: Requirements) -> None:
    """Operands agree on each loop's length; 0 <= computed index < size on every iteration."""
    view = structured(op)
    assert view is not None
    operands = (*view.inputs, *view.outputs)
    lengths = [require.dim(*source) for source in loop_sources(view)]
    agreed: set[Condition] = set()
    for number, (operand, map) in enumerate(zip(operands, view.maps, strict=True)):
        for dimension, (expr, size) in enumerate(
            zip(map.results, require.shape(operand), strict=False)
        ):
            if not isinstance(expr, AffineDimExpr):
                _computed_index(expr, lengths, size, number, dimension, require)
            elif size != (length := lengths[expr.position]):
                if (condition := size.equals(length)) not in agreed:
                    require.that(
                        condition,
                        _incompatible(dimension, number),
                        "size {size} in dimension {dimension} of operand {operand}, "
                        "but loop {loop} has length {expected}",
                        size=size,
                        dimension=dimension,
                        operand=number,
                        loop=expr.position,
                        expected=length,
                    )
                agreed.add(condition)
    if not view.body_is_written:
        _hidden_divisions(view, lengths, require)


def _incompatible(dimension: int, operand: int) -> str:
    return (
        f"dimension #{dimension} of input/output operand #{operand} "
        "is incompatible with inferred dimension size"
    )


def _computed_index(
    expr: AffineExpr,
    lengths: list[Term],
    size: Term,
    operand: int,
    dimension: int,
    require: Requirements,
) -> None:
    used = sorted(expr.used_dims())
    limits = [lengths[loop] for loop in used]
    counters = [counter(used.index(loop)) if loop in used else ZERO for loop in range(len(lengths))]
    index = require.affine(expr, counters)
    extremes = _extremes(index, limits)
    static = [limit.constant or 0 for limit in limits]
    if not extremes.are_reached and 0 < prod(static) <= _ENUMERATED_AT_MOST:
        points = (dict(zip(used, point, strict=True)) for point in every(*map(range, static)))
        taken = [expr.eval([point.get(k, 0) for k in range(len(lengths))], []) for point in points]
        extremes = _Extremes(term(min(taken)), term(max(taken)), True)
    never_runs = any_of(length <= 0 for length in lengths)
    for division in divisions_in(expr):
        dividend = require.affine(division.lhs, counters)
        if (everywhere := require.fits(dividend)) is not TRUE:
            low, high, are_reached = _extremes(dividend, limits)
            fits = never_runs | ((low >= -INDEX_MAX - 1) & (high <= INDEX_MAX))
            if are_reached:
                division_fits(
                    fits,
                    low if (high <= INDEX_MAX) is TRUE else high,
                    require,
                )
            else:
                division_fits(fits | for_all(limits, everywhere), dividend, require)
    negative = (
        f"unexpected negative result on dimension #{dimension} of input/output operand #{operand}"
    )
    for reason, extreme, at_extreme, everywhere in (
        (negative, extremes.low, extremes.low >= 0, index >= 0),
        (_incompatible(dimension, operand), extremes.high, extremes.high < size, index < size),
    ):
        require.that(
            never_runs
            | at_extreme
            | (FALSE if extremes.are_reached else for_all(limits, everywhere)),
            reason,
            "index {index} in dimension {dimension} of operand {operand}, of size {size}",
            kind="bounds",
            index=extreme if extremes.are_reached else index,
            dimension=dimension,
            operand=operand,
            size=size,
        )


class _Extremes(NamedTuple):
    """Bounds of an index over all iterations, and whether some iteration reaches each."""

    low: Term
    high: Term
    are_reached: bool


def _extremes(index: Term, limits: list[Term]) -> _Extremes:
    """Bounds of an affine index. They are reached if it has no `mod` and no loop twice."""
    low = high = ZERO
    for monomial, coefficient in index.summands:
        ends = [term(1), term(1)]
        for atom in monomial:
            if atom.kind == "counter":
                ends = [ZERO, limits[atom.subject] - 1]
            elif atom.kind == "mod":
                ends = [ZERO, atom.terms[1] - 1]
            else:
                dividend, divisor = atom.terms
                ends = [apply("floordiv", end, divisor) for end in _extremes(dividend, limits)[:2]]
        low += ends[coefficient < 0] * coefficient
        high += ends[coefficient > 0] * coefficient
    parts = [atom for atom in index.atoms() if atom.kind != "floordiv"]
    is_monotone = len(parts) == len(set(parts)) and all(atom.kind == "counter" for atom in parts)
    return _Extremes(low, high, is_monotone)


def _hidden_divisions(view: Structured, lengths: list[Term], require: Requirements) -> None:
    """The body of a named op is not printed, so its division is checked from outside."""

    def element(value: SSAValue) -> Term:
        assert isinstance(value, BlockArgument)
        operand = view.inputs[value.index]
        if not isinstance(operand.type, ShapedType):
            return require.value(operand)
        counters = [counter(loop) for loop in range(len(lengths))]
        results = view.maps[value.index].results
        return require.element(operand, [require.affine(expr, counters) for expr in results])

    for op in filter(divides, view.body.ops):
        if all(isinstance(operand, BlockArgument) for operand in op.operands):
            dividend, divisor = map(element, op.operands)
            can_divide(op, dividend, divisor, require, lengths, require.has_failed())


@rule(RuntimeVerifiable, "linalg.softmax")
def softmax(op: Operation, require: Requirements) -> None:
    """Input and output have the same shape."""
    source, target = op.operands
    same_shape(source, target, "input and output sizes differ along dimension {}", require)


@rule(RuntimeVerifiable, "linalg.pack", "linalg.unpack")
def pack(op: PackOp | UnPackOp, require: Requirements) -> None:
    """tile > 0; the packed sizes are the tiles and ceil(size / tile).

    Without a padding value, `pack` needs whole tiles.
    """
    packs = isinstance(op, PackOp)
    plain, packed = map(require.shape, (op.source, op.dest) if packs else (op.dest, op.source))
    tiles = require.mixed(op.static_inner_tiles, op.inner_tiles)
    tile_of = dict(zip(op.inner_dims_pos.get_values(), tiles, strict=True))
    for position, tile in enumerate(tiles, len(plain)):
        require.that(tile > 0, "tile size must be positive", "tile size {tile}", tile=tile)
        reason = f"packed size does not match tile size along dimension {position}"
        require.same_size(packed[position], tile, reason, position)
    order = op.outer_dims_perm.get_values() if op.outer_dims_perm else ()
    for position, dimension in enumerate(order or range(len(plain))):
        size, count, tile = plain[dimension], packed[position], tile_of.get(dimension, term(1))
        if dimension not in tile_of or (packs and op.padding_value is None):
            fits = (count * tile).equals(size)
        else:
            fits = (count * tile - size).is_index_of(tile)
        require.that(
            (tile <= 0) | fits,
            f"tiles do not match the unpacked size along dimension {dimension}",
            "{count} tiles of {tile} for size {size} in dimension {dimension}",
            count=count,
            tile=tile,
            size=size,
            dimension=dimension,
        )
