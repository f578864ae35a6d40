"""Whether a nest of loops writes every element of a memref."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineSymExpr

from ...dialects.mlir.structured import structured
from ...semantics.loops import AppliedMap, Bound, Loop, Size, loops_of
from ...semantics.shapes import GivesSize
from ...semantics.table import rule_of
from .constants import Constants, evaluate_map, inputs_of
from .extents import sizes_of

# Subscripts that are more than a loop's variable are tried for each iteration, up to this many.
MAX_TRIED_ITERATIONS = 4096


class Tile(NamedTuple):
    """`op` writes all elements of `memref` from `offsets` on, `sizes` in each dimension."""

    point: int
    op: Operation
    memref: SSAValue
    offsets: Sequence[SSAValue | int]
    sizes: Sequence[SSAValue | int]


def fills_memref(tile: Tile, outermost: Operation, constants: Constants) -> bool:
    """Whether the loops from `outermost` inwards take `tile` over all of its memref.

    Each dimension must follow a loop of its own, or be covered by the tile alone. The other loops
    must surely run.
    """
    if (loops := loops_around(tile.op, outermost)) is None:
        return False
    rows = zip(tile.offsets, tile.sizes, sizes_of(tile.memref), strict=True)
    for dimension, (offset, size, extent) in enumerate(rows):
        whole = _Extent(Size(tile.memref, dimension), extent, constants)
        variables = inputs_of(offset, size) & loops.keys()
        if not variables:
            is_covered = constants(offset) == 0 and whole.equals(size)
        else:
            is_covered = _sweeps(loops.pop(variables.pop()), offset, size, whole)
        if not is_covered:
            return False
    return all(_iterations(loop, constants) for loop in loops.values())


def loops_around(inner: Operation, outermost: Operation) -> dict[SSAValue, Loop] | None:
    """The loops from `outermost` in to `inner`, by variable. None if another op is among them."""
    loops: dict[SSAValue, Loop] = {}
    op: Operation | None = inner
    while op is not outermost:
        op = op.parent_op() if op else None
        if op is None or structured(op) or (found := loops_of(op)) is None:
            return None
        loops.update((loop.variables[0], loop) for loop in found)
    return loops


class _Extent(NamedTuple):
    """The size of one dimension, with the number or operand that gives it, if any."""

    of: Size
    given: SSAValue | int | None
    constants: Constants

    def number(self) -> int | None:
        return None if self.given is None else self.constants(self.given)

    def equals(self, value: SSAValue | int) -> bool:
        if (number := self.constants(value)) is not None:
            return number == self.number()
        assert isinstance(value, SSAValue)
        op = value.owner
        if isinstance(op, Operation) and rule_of(op, GivesSize):
            return (
                value is self.given or (op.operands[0], self.constants(op.operands[1])) == self.of
            )
        return value is self.given


def _sweeps(loop: Loop, offset: SSAValue | int, size: SSAValue | int, whole: _Extent) -> bool:
    """Whether `offset` up to `offset + size`, over the iterations, covers the whole dimension."""
    constants, variable = whole.constants, loop.variables[0]
    lower, upper = _plain(loop.lower), _plain(loop.upper)
    if offset is variable and lower is not None and upper is not None:
        step = constants(loop.step)
        if step and step == constants(size) and constants(lower) == 0 and whole.equals(upper):
            return True
    iterations, extent = _iterations(loop, constants), whole.number()
    if not iterations or extent is None or iterations[MAX_TRIED_ITERATIONS:]:
        return False
    tiles = [
        constants.given({variable: position}).of_all([offset, size]) for position in iterations
    ]
    reached = 0
    for start, length in sorted(filter(None, tiles)):
        if start <= reached:
            reached = max(reached, start + length)
    return reached >= extent


def _iterations(loop: Loop, constants: Constants) -> range | None:
    lower, upper = _number(loop.lower, constants), _number(loop.upper, constants)
    step = constants(loop.step)
    if lower is None or upper is None or step is None or lower < 0 or step <= 0:
        return None
    return range(lower, upper, step)


def _number(bound: Bound, constants: Constants) -> int | None:
    if not isinstance(bound, AppliedMap):
        return None if isinstance(bound, Size) else constants(bound)
    operands = constants.of_all(bound.operands)
    results = None if operands is None else evaluate_map(bound.map, operands)
    return results[0] if results and len(results) == 1 else None


def _plain(bound: Bound) -> SSAValue | int | None:
    """A bound that is one number or one value."""
    if not isinstance(bound, AppliedMap):
        return None if isinstance(bound, Size) else bound
    match bound.map.results:
        case [AffineConstantExpr(value=number)]:
            return number
        case [AffineDimExpr(position=position)]:
            return bound.operands[position]
        case [AffineSymExpr(position=position)]:
            return bound.operands[bound.map.num_dims + position]
        case _:
            return None
