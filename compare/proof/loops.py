"""Unrolls the loops that an op's `Loops` rule states."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import count, product
from math import prod
from typing import Any

from xdsl.ir import Operation, SSAValue

from ...dialects.types import width_of
from ...semantics.loops import AppliedMap, Bound, Loop, Size, loops_of
from .affine_maps import extreme, map_results
from .regions import iterate, iterate_in_parallel, run_until_exit
from .run import SymbolicRun
from .terms import BitVector, binary, number, resized
from .values import NoProof, SymbolicScalar, Value, index

_SPARE_BITS = 16
"""Enough that a position past the last one does not wrap, in a loop that is unrolled."""


def _bound(run: SymbolicRun, bound: Bound, of_a_map: str) -> BitVector:
    if isinstance(bound, int):
        return number(bound, 64)
    if isinstance(bound, AppliedMap):
        return reduce(extreme(of_a_map), map_results(run, bound))
    value: Any = run.value_of(bound.value if isinstance(bound, Size) else bound)
    if isinstance(bound, Size):
        return number(value.shape[bound.dimension], 64)
    return run.defined(value)


def _bounds(run: SymbolicRun, loop: Loop) -> list[BitVector]:
    """The start, the end and the step, as signed numbers."""
    bounds = (
        _bound(run, loop.lower, "max"),
        _bound(run, loop.upper, "min"),
        _bound(run, loop.step, ""),
    )
    width = max(each.width for each in bounds) + _SPARE_BITS
    return [resized(each, width, is_signed=not loop.is_unsigned) for each in bounds]


def _as_range(bounds: Sequence[BitVector]) -> range | None:
    start, end, step = (each.known for each in bounds)
    if start is None or end is None or step is None:
        return None
    if step <= 0:
        raise NoProof("the step of a loop is not positive")
    return range(start, end, step)


def _length(positions: range) -> int:
    """`len` fails beyond 2^63."""
    return max(-((positions.start - positions.stop) // positions.step), 0)


def ranges_of(op: Operation, run: SymbolicRun) -> list[range]:
    """The positions of each of the op's loops, which must not depend on the input."""
    ranges: list[range] = []
    for loop in loops_of(op) or ():
        positions = _as_range(_bounds(run, loop))
        if positions is None:
            raise NoProof("the input decides how long a loop runs")
        # `product` takes time for each position even if another loop has none.
        run.spend(_length(positions) // 16)
        ranges.append(positions)
    return ranges


def run_parallel(op: Operation, run: SymbolicRun, turn: Callable[[Sequence[Value]], Any]) -> None:
    """Call `turn` with the position of each iteration."""
    ranges = ranges_of(op, run)
    points = ([index(at) for at in point] for point in product(*ranges))
    iterate_in_parallel(run, points, prod(map(len, ranges)), turn)


def run_counted(op: Operation, run: SymbolicRun, carried: list[Value]) -> list[Value]:
    """The results of a single loop, whose body takes the position and the carried values."""
    [loop] = list(loops_of(op) or ())
    body, bounds = op.regions[0].block, _bounds(run, loop)
    variable: SSAValue = body.args[0]
    width = width_of(variable.type) or 64

    def turn(position: BitVector) -> None:
        carried[:] = run.block(body, [SymbolicScalar(position), *carried])

    def uncertain_turns() -> Iterator[tuple[BitVector, list[Value]]]:
        start, end, step = bounds
        run.inexact_if(binary("slt", step, number(1, step.width)), "a step may not be positive")
        for turns in count():
            position = binary("add", start, binary("mul", step, number(turns, step.width)))
            yield binary("slt", position, end), list(carried)
            turn(resized(position, width, is_signed=True))

    positions = _as_range(bounds)
    if positions is None:
        return run_until_exit(run, uncertain_turns())
    iterate(run, (number(at, width) for at in positions), _length(positions), turn)
    return carried
