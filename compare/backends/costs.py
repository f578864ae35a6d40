"""What a run costs, in about microseconds. It is reckoned, not timed, so that a search repeats."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from math import prod

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ...dialects.mlir.structured import structured
from ...dialects.types import shape_of
from ...semantics.flow import edges_of
from ...semantics.functions import callee_name
from ...semantics.loops import is_parallel_loop, loops_of
from .probes import ProbeOp

_CALL, _UNKNOWN_CALL = 200, 60
_SCALAR_OP, _ARRAY_OP, _OP_WITH_A_BODY, _PROBE = 1, 15, 100, 10
_STEP, _BODY_OF_UNKNOWN_SIZE = 2, 6
_COMPILED_STEP, _COMPILED_LANE = 0.01, 0.001
_COMPILING = 500_000
LONG_RUN = 1 << 21
"""From this many steps on, it pays to compile loops over scalars."""
_ITERATION_ON_ARRAYS = 0.005
_ELEMENT_OF_AN_INPUT = 0.02


@dataclass(frozen=True)
class Costs:
    """Of one function."""

    call: float
    step: float
    """Of one iteration of a loop, in Python."""
    compiled_step: float

    def of_run(self, interpreted: int, steps: int, on_arrays: int, elements: int) -> float:
        """Of the `steps`, those that were not `interpreted` ran as compiled code."""
        loops = interpreted * self.step + steps * self.compiled_step
        arrays = on_arrays * _ITERATION_ON_ARRAYS + elements * _ELEMENT_OF_AN_INPUT
        return self.call + loops + arrays


def _cost(op: Operation) -> int:
    if isinstance(op, ProbeOp):
        return _PROBE
    gives_arrays = any(shape_of(value.type) is not None for value in op.results)
    if op.regions and (gives_arrays or structured(op) is not None):
        return _OP_WITH_A_BODY
    return _ARRAY_OP if gives_arrays or _lanes(op) else _SCALAR_OP


def _lanes(op: Operation) -> int:
    """Those of its longest vector."""
    types = (*op.operand_types, *op.result_types)
    vectors = (type for type in types if isa(type, VectorType))
    return max((prod(shape_of(type) or ()) for type in vectors), default=0)


def _bodies_with_arrays(ops: Sequence[Operation]) -> list[list[Operation]]:
    """The ops of each innermost loop that works on vectors or tiles."""
    bodies = (list(op.regions[0].blocks[0].ops) for op in ops if _is_run_as_a_loop(op))
    return [
        body
        for body in bodies
        if not any(map(_is_run_as_a_loop, body))
        and any(_lanes(op) or structured(op) is not None for op in body)
    ]


def long_run_of(ops: Sequence[Operation]) -> int:
    """From how many steps on it pays to compile the loops among these ops."""
    slowest = max((sum(map(_cost, body)) for body in _bodies_with_arrays(ops)), default=0)
    return _COMPILING // slowest if slowest else LONG_RUN


def _is_run_as_a_loop(op: Operation) -> bool:
    return loops_of(op) is not None and (bool(edges_of(op)) or is_parallel_loop(op))


def costs_of(ops: Sequence[Operation], externals: Container[str | None]) -> Costs:
    """For a function that may run these ops, and call these unknown functions."""

    def cost(op: Operation) -> int:
        return _UNKNOWN_CALL if callee_name(op) in externals else _cost(op)

    loops = [op for op in ops if _is_run_as_a_loop(op)]
    bodies = [sum(map(cost, op.regions[0].blocks[0].ops)) for op in loops]
    body = sum(bodies) / len(bodies) if bodies else _BODY_OF_UNKNOWN_SIZE
    if not loops and any(callee_name(op) in externals for op in ops):
        body += _UNKNOWN_CALL / 2  # The call is itself a step, and may stand in a `while` loop.
    lanes = 0
    # Nearly all steps are those of an innermost loop, and one on arrays dwarfs the others.
    for slow in _bodies_with_arrays(ops):
        body, lanes = max(body, sum(map(cost, slow))), max(lanes, sum(map(_lanes, slow)))
    return Costs(_CALL + sum(map(cost, ops)), _STEP + body, _COMPILED_STEP + lanes * _COMPILED_LANE)
