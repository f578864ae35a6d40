"""The vector ops that read and write memrefs and tensors."""

from collections.abc import Sequence

from xdsl.dialects import vector
from xdsl.ir import Operation, SSAValue

from ....dialects.mlir.shapes import element_of, ranked_shape
from ....dialects.mlir.vector.masks import mask_around
from ....dialects.mlir.vector.memory import (
    CompressStoreOp,
    ExpandLoadOp,
    GatherOp,
    ScatterOp,
    TypeCastOp,
)
from ....dialects.types import is_tensor, shape_of
from ....semantics.vector_access import BLOCK_READS, BLOCK_WRITES, block_access, masks_of
from ...codegen.emitters import emits
from ...codegen.hooks import ElementAccess
from ...codegen.writer import Writer, tuple_of
from ...errors import unsupported
from ...runtime import vectors
from ...runtime.vectors import Block
from ..check import sign_extended
from . import in_loops
from .reshaping import bound, within_limit


def mask_of(op: Operation, w: Writer) -> str:
    """A variable that holds the lanes that all of the op's masks set, or "None"."""
    return w.let("mask", " & ".join(w.names(masks_of(op))) or "None")


def _destination(op: Operation, base: SSAValue, w: Writer) -> SSAValue:
    """What a write goes into: a memref, or the op's result, which starts as its tensor."""
    if not (op.results and is_tensor(base.type)):
        return base
    w.define(op.results[0], w.take(op, list(op.operands).index(base)))
    return op.results[0]


def access_block(op: Operation, starts: Sequence[str], w: Writer) -> None:
    """Read or write the block whose first corner is at `starts`."""
    access = block_access(op)
    if obstacle := access.obstacle:
        unsupported(op, f"it accesses {obstacle}")
    if w.is_native:
        return in_loops.access_block(op, access, starts, w)
    # In a memref of vectors, the lanes of an element are further dimensions.
    rank, inner = len(starts), len(shape_of(element_of(access.base)) or ())
    along = [*(axis.along for axis in access.axes), *range(rank, rank + inner)]
    padded = [axis.along for axis in access.axes if axis.is_padded]
    shape = ranked_shape(access.vector)
    block = w.unit.bind("block", Block(along, shape, rank + inner, padded, access.may_cross_rows))
    where = f"{{array}}, {tuple_of([*starts, *['0'] * inner])}, {mask_of(op, w)}"
    load, store = f"{block}.read({where}, {{otherwise}})", f"{block}.write({where}, {{source}})"
    if access.vector not in op.results:
        destination = _destination(op, access.base, w)
        return w.write(ElementAccess(destination, load, store), w.name(access.vector))
    otherwise = "0"
    if isinstance(op, vector.TransferReadOp | vector.MaskedLoadOp):
        otherwise = w.name(op.padding if isinstance(op, vector.TransferReadOp) else op.pass_thru)
    text = w.read(ElementAccess(access.base, load, store), otherwise)
    if (around := mask_around(op)) and around.passthru:
        chosen = f"np.where({block}.as_vector({w.name(around.mask)}), {{0}}, {{1}})"
        text = w.moved(chosen, w.let("read", text), w.name(around.passthru))
    w.define(access.vector, text)


def rows_of_block(op: Operation, starts: Sequence[str]) -> str:
    """How many rows an access needs. In one dimension, each lane is tested as it is used."""
    access = block_access(op)
    if not starts or shape_of(element_of(access.base)) is not None:
        return "None"
    if len(starts) == 1 and not any(axis.is_padded for axis in access.axes):
        return "0"
    lengths = [axis.length.size for axis in access.axes if axis.along == 0]
    return f"{starts[0]} + {sum(lengths) or 1}"


def _rows(op: Operation, w: Writer) -> str:
    return rows_of_block(op, w.names(block_access(op).indices))


def _rows_along_a_row(op: GatherOp, w: Writer) -> str:
    return "0" if len(ranked_shape(op.base)) == 1 else "None"


@emits(BLOCK_READS, accesses=True, guards=within_limit, rows=_rows, native_only=True)
@emits(BLOCK_WRITES, accesses=True, updates=1, rows=_rows, native_only=True)
def block(op: Operation, w: Writer) -> None:
    access_block(op, w.names(block_access(op).indices), w)


@emits(
    "vector.gather vector.expandload vector.compressstore",
    accesses=True,
    rows=_rows_along_a_row,
    native_only=True,
)
@emits("vector.scatter", accesses=True, rows=_rows_along_a_row, updates=0, native_only=True)
def along_a_row(op: GatherOp | ScatterOp | ExpandLoadOp | CompressStoreOp, w: Writer) -> None:
    """Each lane that is set has a distance of its own along the last dimension."""
    has_indices = isinstance(op, GatherOp | ScatterOp)
    if not has_indices and any(len(ranked_shape(value)) > 1 for value in op.operands[-2:]):
        unsupported(op, "its vector has rank 2 or more")
    starts = w.names(op.offsets if has_indices else op.indices)
    if not starts:
        unsupported(op, "its base has rank 0")
    if w.is_native:
        return in_loops.along_a_row(op, starts, w)
    mask = mask_of(op, w)
    if has_indices:
        distances = sign_extended(w.name(op.indices), op.indices)
    else:
        distances = f"({mask}.cumsum() - 1)"
    where = f"{{array}}, {tuple_of(starts)}, {distances}, {mask}"
    load = f"{bound(vectors.gather, w)}({where}, {{otherwise}})"
    store = f"{bound(vectors.scatter, w)}({where}, {{source}})"
    if isinstance(op, ScatterOp | CompressStoreOp):
        w.write(ElementAccess(_destination(op, op.base, w), load, store), w.name(op.value_to_store))
    else:
        w.define(op.result, w.read(ElementAccess(op.base, load, store), w.name(op.pass_thru)))


@emits("vector.type_cast")
def type_cast(op: TypeCastOp, w: Writer) -> None:
    shape, dtype = ranked_shape(op.result), w.dtype(op.result.type)
    w.define(op.result, f"{w.name(op.memref)}.view(0, {shape}, {dtype})")
