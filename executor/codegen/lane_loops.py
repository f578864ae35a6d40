"""Writes vector ops as loops over their lanes, for compiled code. See `holding.py`.

Lanes are read and written through the writer, as elements are. So the sanitizers follow them as
they follow scalars, and an elementwise op needs nothing but its emitter for scalars.
"""

from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import accumulate

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.types import element_type_of, shape_of
from ...semantics.definedness import Elementwise, IsPoison
from ...semantics.table import rule_of
from ..runtime.elementwise import Array
from ..runtime.memrefs import row_major
from .emitters import emitter_of, holds
from .holding import is_vector, lane_count, native_dtype, new_lanes
from .hooks import ElementAccess
from .writer import Writer

_COST_OF_A_VECTOR_OP = 50
"""In scalar ops of Python."""
_COST_OF_AN_ACCESS = 200


def priced(w: Writer, cost: str | None = None) -> AbstractContextManager[None]:
    """It stands around the loops of an op that Python runs in one call. See `rehearsal.py`."""
    emitter = emitter_of(w.place.op)
    usual = _COST_OF_AN_ACCESS if emitter and emitter.accesses else _COST_OF_A_VECTOR_OP
    return w.under(f"if costs({cost or usual}):")


@contextmanager
def each_lane(shape: Sequence[int], w: Writer) -> Generator[list[str]]:
    """Loops around the lines written inside. It gives their indices."""
    position: list[str] = []
    with priced(w), ExitStack() as loops:
        for size in shape:
            position.append("0" if size == 1 else w.fresh("lane"))
            if size != 1:
                loops.enter_context(w.under(f"for {position[-1]} in range({size}):"))
        yield position


def flat(position: Sequence[str], shape: Sequence[int]) -> str:
    """The number of the lane at this position."""
    rows = zip(position, row_major(tuple(shape)), strict=False)
    return " + ".join(f"{index} * {step}" for index, step in rows if index != "0") or "0"


def new_vector(value: SSAValue, w: Writer) -> None:
    """Define a vector whose lanes are still to be set."""
    w.define_variable(value, w.derived(new_lanes(value.type, native_dtype(value.type)), ""))


def lane_of(value: SSAValue, number: str, w: Writer) -> str:
    """A variable that holds this lane. A scalar stands for all lanes."""
    if not is_vector(value.type):
        return w.name(value)
    return w.let("lane", w.read(ElementAccess.element(value, [number])))


def set_lane(value: SSAValue, number: str, source: str, w: Writer) -> None:
    """Of a vector from `new_vector`; or else define a scalar."""
    if is_vector(value.type):
        w.write(ElementAccess.element(value, [number]), source)
    else:
        w.define(value, source)


@contextmanager
def _as_scalars(values: Iterable[SSAValue]) -> Generator[None]:
    """For a while the vectors among them have their element types.

    A copy of the op would not do, since the sanitizers know an op by its identity.
    """
    types = {value: value.type for value in values if is_vector(value.type)}
    try:
        for value, type in types.items():
            value._type = element_type_of(type)  # pyright: ignore[reportPrivateUsage]
        yield
    finally:
        for value, type in types.items():
            value._type = type  # pyright: ignore[reportPrivateUsage]


def runs_lane_by_lane(op: Operation) -> bool:
    """Whether it is elementwise on vectors, and Numba can compile its code for scalars."""
    emitter = emitter_of(op)
    if emitter is None or not (op.results and all(map(is_vector, op.result_types))):
        return False
    if not rule_of(op, Elementwise if op.operands else IsPoison):
        return False
    with _as_scalars((*op.operands, *op.results)):
        return holds(emitter.native, op) or holds(emitter.native_only, op)


def write_lane_by_lane(op: Operation, w: Writer) -> None:
    """An op that `runs_lane_by_lane`."""
    emitter = emitter_of(op)
    assert emitter is not None
    for result in op.results:
        new_vector(result, w)
    wholes = {value: w.name(value) for value in (*op.operands, *op.results)}
    with each_lane([lane_count(op.results[0].type)], w) as [number]:
        for operand in dict.fromkeys(op.operands):
            w.alias(operand, lane_of(operand, number, w))
        with _as_scalars(wholes):
            emitter.emit(op, w)
            for sanitizer in w.unit.sanitizers:
                sanitizer.after(op, w)
        lanes = w.names(op.results)
        for value, name in wholes.items():
            w.alias(value, name)
        for result, lane in zip(op.results, lanes, strict=True):
            set_lane(result, number, lane, w)


def move_lanes(result: SSAValue, template: str, sources: Sequence[SSAValue], w: Writer) -> None:
    """Define `result` as what the NumPy expression `template` makes of the lanes of `sources`.

    It runs now, on the numbers of those lanes, and so tells where each lane comes from.
    """
    counts = [lane_count(source.type) for source in sources]
    starts = [0, *accumulate(counts)]
    numbers = {
        f"source{k}": np.arange(starts[k], starts[k + 1]).reshape(shape_of(source.type) or ())
        for k, source in enumerate(sources)
    }
    origins = np.ravel(eval(template.format(*numbers, dtype="np.int64"), w.unit.namespace, numbers))
    if is_vector(result.type):
        new_vector(result, w)
    for source, start, count in zip(sources, starts, counts, strict=False):
        targets = np.flatnonzero((start <= origins) & (origins < start + count))
        if len(targets):
            with each_lane([len(targets)], w) as [k]:
                lane = lane_of(source, _entry(origins[targets] - start, k, w), w)
                set_lane(result, _entry(targets, k, w), lane, w)


def _entry(table: Array, index: str, w: Writer) -> str:
    """An expression for `table[index]`: a formula where there is one, which LLVM vectorizes."""
    steps = set(np.diff(table).tolist()) or {0}
    if len(steps) == 1:
        return f"{table[0]} + {index} * {steps.pop()}"
    return f"{w.unit.bind('table', table.astype(np.int32))}[{index}]"
