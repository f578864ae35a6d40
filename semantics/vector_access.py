"""Which elements a vector load, store or transfer touches. Checks and the executor both read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from xdsl.dialects import vector
from xdsl.ir import Operation, SSAValue

from ..dialects.mlir.shapes import element_of, ranked_shape
from ..dialects.mlir.vector.dimensions import Dimension, dimensions_of, lane_type
from ..dialects.mlir.vector.masks import mask_around
from ..dialects.mlir.vector.transfers import source_dimensions
from ..dialects.types import is_memref, is_tensor

BLOCK_READS = "vector.load vector.maskedload vector.transfer_read"
BLOCK_WRITES = "vector.store vector.maskedstore vector.transfer_write"


class Axis(NamedTuple):
    """A dimension of the vector, and where it runs in memory."""

    along: int | None
    """The dimension of the memref or tensor. None is a broadcast."""
    length: Dimension
    is_padded: bool = False
    """Whether lanes past the end are left out, and not a fault."""


@dataclass(frozen=True)
class BlockAccess:
    """An access to a rectangular block of `base`, whose first corner the op's indices give."""

    base: SSAValue
    indices: Sequence[SSAValue]
    """In an affine op, the inputs of its map."""
    vector: SSAValue
    """What is read or written."""
    axes: Sequence[Axis]
    """Where `base` holds vectors, these are only the dimensions outside one element."""
    masks: Sequence[SSAValue]
    """A lane is accessed if all of them set it. Their dimensions are `mask_axes`."""
    may_cross_rows: bool = False
    """Whether a lane past the end of its row lies in the next, where those are contiguous."""

    @property
    def mask_axes(self) -> list[Axis]:
        """The axes that are no broadcast, in the order of `base`."""
        return sorted(axis for axis in self.axes if axis.along is not None)

    @property
    def obstacle(self) -> str | None:
        """What keeps its lanes from being elements of `base`. MLIR gives that no meaning."""
        element, dimensions = element_of(self.base), dimensions_of(self.vector.type)
        if lane_type(element) != lane_type(self.vector.type):
            return "lanes of another type than the elements"
        if dimensions[len(self.axes) :] != dimensions_of(element):
            return "lanes that are not whole elements"
        if any(axis.along is not None and axis.along < 0 for axis in self.axes):
            return "a vector of higher rank than the memref"
        return None


def masks_of(op: Operation) -> list[SSAValue]:
    """The op's own mask, and that of the `vector.mask` around it."""
    masks = (getattr(op, "mask", None), (around := mask_around(op)) and around.mask)
    return [mask for mask in masks if isinstance(mask, SSAValue)]


def block_access(op: Operation) -> BlockAccess:
    """The access of an op in `BLOCK_READS` or `BLOCK_WRITES`, or of its affine form."""
    base = next(value for value in op.operands if is_memref(value.type) or is_tensor(value.type))
    if isinstance(op, vector.MaskedStoreOp):
        value = op.value_to_store
    else:
        value = op.results[0] if op.operands[0] is base else op.operands[0]
    indices, dimensions = cast(vector.LoadOp, op).indices, dimensions_of(value.type)
    if isinstance(op, vector.TransferReadOp | vector.TransferWriteOp):
        along = source_dimensions(op.permutation_map.data)
        axes = list(map(Axis, along, dimensions, (not flag for flag in op.in_bounds)))
    else:
        rank = len(ranked_shape(base))
        outer = len(dimensions) - len(dimensions_of(element_of(base)))
        axes = list(map(Axis, range(rank - outer, rank), dimensions))
    is_transfer = isinstance(op, vector.TransferReadOp | vector.TransferWriteOp)
    may_cross_rows = not is_transfer and len(ranked_shape(base)) > 1
    return BlockAccess(base, indices, value, axes, masks_of(op), may_cross_rows)
