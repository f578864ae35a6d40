"""Proves that the parallel loops of a nest cannot race, so that it runs without stamps.

If every access to a memref has the loop's variable as its index in one dimension, then different
iterations touch different elements of it. That is how `--convert-linalg-to-parallel-loops` writes
its outputs. Whether two memrefs share memory is left to run time.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import affine
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ...dialects.check import RequireOp
from ...dialects.types import is_memref, is_tensor
from ...semantics.affine_ops import applied_map
from ...semantics.definedness import AccessesElement, ReadsNoElements
from ...semantics.loops import is_parallel_loop, loops_of
from ...semantics.table import rule_of
from ..registry import emitter_of
from ..runtime.elementwise import Array
from ..runtime.lanes import overlap
from ..runtime.memrefs import overlaps_itself


class Memrefs(NamedTuple):
    """Those that a nest accesses."""

    written: Sequence[SSAValue]
    only_read: Sequence[SSAValue]


def independent_memrefs(nest: Operation) -> Memrefs | None:
    """The memrefs of a nest that has parallel loops, if only their overlap could make one race."""
    ops = list(nest.walk())
    loops = list(filter(is_parallel_loop, ops))
    if not loops or not all(map(_is_understood, ops)) or not all(map(_is_independent, loops)):
        return None
    accesses = _accesses(nest)
    written = [each for each in accesses if any(_how(op) != "read" for op in accesses[each])]
    return Memrefs(written, [each for each in accesses if each not in written])


def are_apart(written: Sequence[Array], only_read: Sequence[Array]) -> bool:
    """At run time: whether each written element has one name only."""
    return not any(
        overlaps_itself(array)
        or any(overlap(array, other) for other in (*written[:number], *only_read))
        for number, array in enumerate(written)
    )


def _is_understood(op: Operation) -> bool:
    """Tensors are left to the stamps, since they can be shared or live in a buffer."""
    types = (*op.operand_types, *op.result_types)
    is_known = _how(op) or rule_of(op, ReadsNoElements) or isinstance(op, RequireOp)
    is_known = bool(is_known) and not any(map(is_memref, op.result_types)) and not _frees(op)
    return not any(map(is_tensor, types)) and (is_known or not any(map(is_memref, types)))


def _accesses(loop: Operation) -> dict[SSAValue, list[Operation]]:
    accesses: dict[SSAValue, list[Operation]] = defaultdict(list)
    for op in loop.walk():
        if _how(op):
            accesses[next(each for each in op.operands if is_memref(each.type))].append(op)
    return accesses


def _is_independent(loop: Operation) -> bool:
    variables = {each.variables[0] for each in loops_of(loop) or ()}
    for ops in _accesses(loop).values():
        if set(map(_how, ops)) in ({"read"}, {"atomic"}):
            continue
        dimensions = zip(*map(_indices, ops), strict=True)
        if not variables <= {indices[0] for indices in dimensions if len(set(indices)) == 1}:
            return False
    return True


def _indices(access: Operation) -> Sequence[SSAValue | None]:
    """None stands for one that an affine map computes."""
    if isinstance(access, affine.LoadOp | affine.StoreOp):
        map, operands = applied_map(access)
        return [operands[e.position] if isinstance(e, AffineDimExpr) else None for e in map.results]
    trait = rule_of(access, AccessesElement)
    assert trait is not None
    return access.operands[trait.memref + 1 :]


def _how(op: Operation) -> str | None:
    trait = rule_of(op, AccessesElement)
    return None if trait is None else trait.how


def _frees(op: Operation) -> bool:
    emitter = emitter_of(op)
    return emitter is not None and emitter.frees is not None
