"""Tensor arguments that a function hardly looks at, which spares a call a view or a copy."""

from xdsl.dialects import scf, tensor
from xdsl.ir import SSAValue, Use

from ...dialects.types import shape_of
from ...semantics.integer_ops import constant_of
from .ownership import IGNORE_ELEMENTS


def _reads(value: SSAValue) -> list[Use]:
    return [use for use in value.uses if use.operation.name not in IGNORE_ELEMENTS]


def is_only_indexed(value: SSAValue) -> bool:
    """Whether only single elements are taken from it, so that no result can be a view of it."""
    return all(isinstance(use.operation, tensor.ExtractOp) for use in _reads(value))


def is_overwritten(value: SSAValue) -> bool:
    """Whether each use is a nest of loops that replaces every element, and reads none."""
    return all(_replaces_all(use, value) for use in _reads(value))


def _replaces_all(use: Use, whole: SSAValue) -> bool:
    loops: dict[SSAValue, scf.ForOp] = {}
    while isinstance(loop := use.operation, scf.ForOp):
        body, position = loop.body.block, use.index - 3
        loops[body.args[0]] = loop
        reads = _reads(body.args[1 + position])
        if len(reads) != 1:
            return False
        [use] = reads
        inner = use.operation
        if inner.parent is not body or not isinstance(inner, scf.ForOp | tensor.InsertOp):
            return False
        updated = inner.results[use.index - 3 if isinstance(inner, scf.ForOp) else 0]
        if [(each.operation, each.index) for each in _reads(updated)] != [(body.last_op, position)]:
            return False
    insert = use.operation
    return (
        isinstance(insert, tensor.InsertOp)
        and len(insert.indices) == len(loops)
        and set(insert.indices) == loops.keys()
        and all(_sweeps(loops[index], whole, d) for d, index in enumerate(insert.indices))
    )


def _sweeps(loop: scf.ForOp, whole: SSAValue, dimension: int) -> bool:
    """Whether the loop's variable takes each position in this dimension."""
    if (constant_of(loop.lb), constant_of(loop.step)) != (0, 1):
        return False
    if isinstance(size := loop.ub.owner, tensor.DimOp):
        return size.source is whole and constant_of(size.index) == dimension
    static = (shape_of(whole.type) or ())[dimension]
    return static >= 0 and constant_of(loop.ub) == static
