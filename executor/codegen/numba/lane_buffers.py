"""How a compiled nest holds a stack buffer of vectors: as one flat vector of all its lanes.

`--convert-vector-to-scf` passes each vector through such a buffer, to take it apart into rows.
"""

from functools import partial

from xdsl.dialects import memref
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ....dialects.types import element_type_of, is_memref, shape_of
from ....semantics.layouts import has_identity_layout
from ..holding import lane_count, native_dtype, new_lanes
from ..lane_loops import each_lane, flat, lane_of, new_vector, set_lane
from ..unit import Shortcut
from ..writer import Writer

_TYPE_CAST = "vector.type_cast"


def lanes_in(buffer: SSAValue) -> VectorType | None:
    """The vector that stands for a buffer of vectors on the stack, or for a cast of one."""
    maker = buffer.owner
    if isinstance(maker, Operation) and maker.name == _TYPE_CAST:
        is_of_vectors = isinstance(element_type_of(buffer.type), VectorType)
        return lanes_in(maker.operands[0]) if is_of_vectors else None
    if not isinstance(maker, memref.AllocaOp) or maker.operands:
        return None
    element = element_type_of(buffer.type)
    if not (isa(element, VectorType) and has_identity_layout(maker.memref.type)):
        return None
    return VectorType(element.element_type, [lane_count(buffer.type) * lane_count(element)])


def _as_vector(buffer: SSAValue) -> SSAValue:
    type = lanes_in(buffer)
    assert type is not None
    return Block(arg_types=[type]).args[0]


def _allocate(op: Operation, w: Writer) -> None:
    lanes = _as_vector(op.results[0])
    w.allocate(lanes, new_lanes(lanes.type, native_dtype(lanes.type)))
    w.alias(op.results[0], w.name(lanes))


def _cast(op: Operation, w: Writer) -> None:
    w.alias(op.results[0], w.name(op.operands[0]))


def _access(op: memref.LoadOp | memref.StoreOp, w: Writer) -> None:
    lanes = _as_vector(op.memref)
    w.alias(lanes, w.name(op.memref))
    value = op.res if isinstance(op, memref.LoadOp) else op.value
    count = lane_count(value.type)
    first = flat(w.names(op.indices), [*(shape_of(op.memref.type) or ()), count])
    if isinstance(op, memref.LoadOp):
        new_vector(value, w)
    with each_lane([count], w) as [number]:
        if isinstance(op, memref.LoadOp):
            set_lane(value, number, lane_of(lanes, f"{first} + {number}", w), w)
        else:
            set_lane(lanes, f"{first} + {number}", lane_of(value, number, w), w)


def lane_buffer_form(op: Operation, nest: Operation) -> Shortcut | None:
    """How to write an op that makes or accesses such a buffer, if the nest has allocated that."""
    buffers = [value for value in (*op.operands, *op.results) if is_memref(value.type)]
    if not buffers or not all(lanes_in(b) and nest.is_ancestor(b.owner) for b in buffers):
        return None
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        return partial(_access, op)
    if isinstance(op, memref.AllocaOp):
        return partial(_allocate, op)
    return partial(_cast, op) if op.name == _TYPE_CAST else None
