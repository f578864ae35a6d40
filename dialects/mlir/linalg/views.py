"""How each structured op gives its `Structured` view."""

from xdsl.dialects.linalg import ops
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.ir import Operation
from xdsl.ir.affine import AffineMap

from ..shapes import ranked_shape
from ..structured import Structured
from .named_ops import NAMED_OPS, identity_map, iterators_of, maps_of
from .ops import MapOp

STRUCTURED_OPS: tuple[type[Operation], ...] = (
    *(ops.GenericOp, MapOp, ops.ReduceOp, ops.TransposeOp, ops.BroadcastOp),
    *NAMED_OPS.values(),
)
_CLASSES = frozenset(STRUCTURED_OPS)


def _without(rank: int, dropped: tuple[int, ...]) -> AffineMap:
    dims = identity_map(rank).results
    return AffineMap(rank, 0, tuple(dim for n, dim in enumerate(dims) if n not in dropped))


def view_of(op: Operation) -> Structured | None:
    """The view of an op that verifies, or None if it is not a structured op."""
    if type(op) not in _CLASSES:
        return None
    operands = tuple(op.operands)
    split = len(operands) - 1
    if isinstance(op, ops.GenericOp):
        split = len(op.inputs)
        maps = tuple(map.data for map in op.indexing_maps.data)
        iterators = tuple(str(kind.data.value) for kind in op.iterator_types.data)
    elif isinstance(op, NamedOperation):
        maps = maps_of(op)
        iterators = iterators_of(op, maps)
    elif isinstance(op, ops.ReduceOp):
        split = len(operands) // 2
        rank, reduced = len(ranked_shape(operands[0])), op.dimensions.get_values()
        maps = (identity_map(rank),) * split + (_without(rank, reduced),) * split
        iterators = tuple("reduction" if dim in reduced else "parallel" for dim in range(rank))
    else:
        rank = len(ranked_shape(operands[-1]))
        source = identity = identity_map(rank)
        if isinstance(op, ops.BroadcastOp):
            source = _without(rank, op.dimensions.get_values())
        elif isinstance(op, ops.TransposeOp):
            order = sorted(range(rank), key=op.permutation.get_values().__getitem__)
            source = AffineMap(rank, 0, tuple(identity.results[dim] for dim in order))
        maps, iterators = (*[source] * split, identity), ("parallel",) * rank
    written = isinstance(op, ops.GenericOp | MapOp | ops.ReduceOp)
    body = op.regions[0].block
    return Structured(operands[:split], operands[split:], maps, iterators, body, written)
