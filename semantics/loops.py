"""The `Loops` interface: the counted loops around an op's body."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.traits import OpTrait

from ..dialects.mlir.structured import Structured, structured
from ..dialects.types import is_memref
from .functions import MakesCall
from .table import rule_of


class Size(NamedTuple):
    """The size of a shaped value in one dimension."""

    value: SSAValue
    dimension: int


class AppliedMap(NamedTuple):
    """An affine map with the values of its dimensions and symbols."""

    map: AffineMap
    operands: Sequence[SSAValue]


Bound = int | SSAValue | Size | AppliedMap


class Loop(NamedTuple):
    """`range(lower, upper, step)`. It runs from a map's greatest result, to a map's least."""

    variables: Sequence[SSAValue]
    """The values in the body that hold the loop's position."""
    lower: Bound
    upper: Bound
    step: int | SSAValue = 1
    is_parallel: bool = False
    """Whether its iterations may run at the same time."""
    is_unsigned: bool = False


@dataclass(frozen=True)
class Loops(OpTrait):
    """`rule(op)` gives the loops around the op's first region, the outermost first.

    The checks of their steps, the ranges of their variables, and hoisting follow from it.
    """

    rule: Callable[[Any], Sequence[Loop]]
    has_steps: bool = True
    """False if every step is 1, which spares looking for one to check."""


@dataclass(frozen=True)
class GeneratesElements(OpTrait):
    """The op's loops go over all of its result, and its body yields the element at each place."""


@dataclass(frozen=True)
class AppliesMap(OpTrait):
    """The op's result is `combine` of the results of its `map` on its operands."""

    combine: Callable[[Sequence[int]], int]

    def map_of(self, op: Operation) -> AffineMap:
        attribute = op.properties["map"]
        assert isinstance(attribute, AffineMapAttr)
        return attribute.data


def loops_of(op: Operation) -> Sequence[Loop] | None:
    """None for an op that is no loop. An op of rank 0 has no loops, and runs its body once."""
    trait = rule_of(op, Loops) if op.regions else None
    return trait and trait.rule(op)


def is_parallel_loop(op: Operation) -> bool:
    """Whether the op is a loop such as `scf.forall`, whose iterations may all run at once."""
    loops = None if op.name.startswith("linalg.") else loops_of(op)
    return loops is not None and all(loop.is_parallel for loop in loops)


def racing_loops(op: Operation) -> set[int]:
    """The numbers of the op's parallel loops, unless no two of their iterations can ever meet.

    They cannot in a structured op on tensors whose outputs are indexed by each parallel loop.
    """
    parallel = {number for number, loop in enumerate(loops_of(op) or ()) if loop.is_parallel}
    view = structured(op) if parallel else None
    if view is None:
        return parallel
    output_maps = view.maps[len(view.inputs) :]
    keeps_apart = all(AffineDimExpr(k) in map.results for map in output_maps for k in parallel)
    if keeps_apart and not any(map(may_touch_memory, op.walk())):
        return set()
    return parallel


def may_touch_memory(op: Operation) -> bool:
    """Whether the op has a memref, or calls a function that may have one."""
    has_memref = any(map(is_memref, (*op.operand_types, *op.result_types)))
    return has_memref or rule_of(op, MakesCall) is not None


def loop_sources(view: Structured) -> list[Size]:
    """The lengths of a structured op's loops.

    As in MLIR, each is the size of the first dimension that the loop indexes directly.
    """
    sources: dict[int, Size] = {}
    for operand, map in zip((*view.inputs, *view.outputs), view.maps, strict=True):
        for dimension, expr in enumerate(map.results):
            if isinstance(expr, AffineDimExpr) and expr.position not in sources:
                sources[expr.position] = Size(operand, dimension)
    return [sources[loop] for loop in range(len(view.iterators))]
