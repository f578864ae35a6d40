"""Every structured op, as the loops of its `linalg.generic`."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr

from ....dialects.mlir.structured import STRUCTURED_OPS, Structured, structured
from ....semantics.loops import loops_of
from ....semantics.table import rule
from .. import memory
from ..loops import ranges_of
from ..regions import iterate
from ..run import SymbolicRule, SymbolicRun
from ..values import NoProof, SymbolicMemRef, SymbolicScalar, Value, index


def _expect_no_race(view: Structured, operands: Sequence[Any]) -> None:
    """Parallel iterations write elements of their own, which no other iteration reads."""
    parallel = {loop for loop, kind in enumerate(view.iterators) if kind == "parallel"}
    for at in range(len(view.inputs), len(operands)):
        output, map = operands[at], view.maps[at]
        plain = {each.position for each in map.results if isinstance(each, AffineDimExpr)}
        if not parallel <= plain:
            raise NoProof("parallel iterations may write the same element")
        if not isinstance(output, SymbolicMemRef):
            continue
        for other_at, other in enumerate(operands):
            if other_at == at or not isinstance(other, SymbolicMemRef):
                continue
            is_in_place = other_at < len(view.inputs) and (other, view.maps[other_at]) == (
                output,
                map,
            )
            is_elementwise = is_in_place and len(parallel) == len(view.iterators)
            if not is_elementwise and memory.may_overlap(output, other):
                raise NoProof("an output may overlap another operand")


@rule(SymbolicRule, *(op.name for op in STRUCTURED_OPS))
def structured_op(op: Operation, run: SymbolicRun, *operands: Any) -> list[Value]:
    """The iterations run in order, as in MLIR's lowering to loops."""
    view = structured(op)
    assert view is not None
    ranges, loops = ranges_of(op, run), loops_of(op) or ()
    count = prod(map(len, ranges))
    run.expect(count * len(operands))
    _expect_no_race(view, operands)
    split = len(view.inputs)
    outputs = [memory.as_memref(run, each) for each in operands[split:]]
    sources, written = [*operands[:split], *outputs], {each.buffer for each in outputs}
    if len(view.body.args) != len(sources):
        # The body of a `linalg.map` may take no argument for the output.
        sources = sources[: len(view.body.args)]
    for each in operands:
        if isinstance(each, SymbolicMemRef):
            memory.touch_lifetime(run, each)

    def turn(point: tuple[int, ...]) -> None:
        run.spend(len(operands))
        for loop, at in zip(loops, point, strict=True):
            for variable in loop.variables:
                run.positions[variable] = at
        positions = [map.eval(point, ()) for map in view.maps]
        elements = [
            source if isinstance(source, SymbolicScalar) else memory.load(run, source, position)
            for source, position in zip(sources, positions, strict=False)
        ]
        with memory.read_only(run, written):
            yielded = run.block(view.body, elements)
        for output, position, element in zip(outputs, positions[split:], yielded, strict=True):
            memory.store(run, output, position, element)

    iterate(run, product(*ranges), count, turn)
    rows = zip(outputs, operands[split:], strict=True)
    return [memory.as_tensor(output) for output, operand in rows if output is not operand]


@rule(SymbolicRule, "linalg.index")
def position(op: Operation, run: SymbolicRun) -> list[Value]:
    if op.results[0] not in run.positions:
        raise NoProof("a position is read inside another op")
    return [index(run.positions[op.results[0]])]
