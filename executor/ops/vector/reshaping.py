"""The vector ops that make vectors and masks, and that move their lanes."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np
from xdsl.dialects import vector
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation, SSAValue

from ....dialects.mlir.shapes import element_of, ranked_shape
from ....dialects.mlir.vector.dimensions import integers
from ....dialects.mlir.vector.masks import ConstantMaskOp, MaskOp
from ....dialects.mlir.vector.positions import (
    POISON_INDEX,
    ExtractStridedSliceOp,
    InsertStridedSliceOp,
    ScalableExtractOp,
    ScalableInsertOp,
)
from ....dialects.mlir.vector.reshaping import DeinterleaveOp, ToElementsOp, TransposeOp
from ....dialects.mlir.vector.transfers import bits_of
from ....dialects.types import shape_of, width_of
from ....semantics.table import rule
from ...codegen.emitters import PoisonLanes, emits
from ...codegen.holding import is_vector
from ...codegen.lane_loops import move_lanes
from ...codegen.writer import Writer, tuple_of
from ...dtypes import dtype_of
from ...errors import unsupported
from ...runtime import vectors
from . import in_loops


def bound(function: Callable[..., object], w: Writer) -> str:
    """The name by which generated code calls a function of the vector runtime."""
    return w.unit.bind(function.__name__, function)


def within_limit(op: Operation, w: Writer) -> None:
    """For an op whose vector can be larger than its operands."""
    for type in op.result_types:
        size = prod(shape_of(type) or ()) * dtype_of(type).itemsize
        if isinstance(type, VectorType) and size > w.unit.max_allocation:
            unsupported(
                op, f"its vector is larger than max_allocation, {w.unit.max_allocation} bytes"
            )


def _move(op: Operation, template: str, w: Writer, count: int | None = None) -> None:
    """Define the op's result as a rearrangement of its operands, or of the first `count`."""
    if w.is_native:
        return move_lanes(op.results[0], template, op.operands[:count], w)
    w.define(op.results[0], w.moved(template, *w.names(op.operands[:count])))


def as_held(template: str, result: SSAValue) -> str:
    """The NumPy scalar or 0-d array `template`, the way that the program holds `result`."""
    if isinstance(result.type, VectorType):
        return template if ranked_shape(result) else f"np.asarray({template})"
    width = width_of(result.type)
    return template if width is None else f"{'bool' if width == 1 else 'int'}({template})"


def _take(result: SSAValue, source: SSAValue, position: Sequence[object], w: Writer) -> None:
    part = f"{{}}[{', '.join(map(str, position)) or '()'}]"
    if w.is_native:
        return move_lanes(result, part, [source], w)
    name = w.name(source)
    w.define(result, w.derived(as_held(part, result).format(name), part, name))


def _masks_an_op(op: MaskOp) -> bool:
    return op.passthru is None or op.body.block.first_op is not op.body.block.last_op


@emits("vector.mask", native_only=_masks_an_op)
def mask(op: MaskOp, w: Writer) -> None:
    """The masked op applies the mask itself."""
    *masked, terminator = op.body.block.ops
    for inner in masked:
        w.op(inner)
    if op.passthru is not None and not masked:
        return _select(op, terminator.operands, w)
    for index, (result, value) in enumerate(zip(op.results, terminator.operands, strict=True)):
        w.define(result, w.name(value) if is_vector(value.type) else w.take(terminator, index))


def _select(op: MaskOp, yielded: Sequence[SSAValue], w: Writer) -> None:
    """With its op folded away, a `vector.mask` chooses between what is left and its passthru."""
    assert op.passthru is not None
    types = [value.type for value in yielded]
    if types != [op.passthru.type] or ranked_shape(op.passthru) != ranked_shape(op.mask):
        unsupported(op, "its mask and passthru do not fit what it yields")
    mask, *choices = w.names([op.mask, *yielded, op.passthru])
    text = f"np.where({mask}, {', '.join(choices)})"
    template = f"np.maximum({{0}}, np.where({mask}, {{1}}, {{2}}))"
    w.define(op.results[0], w.derived(text, template, mask, *choices))


@emits("vector.create_mask", guards=within_limit, native_only=True)
def create_mask(op: vector.CreateMaskOp, w: Writer) -> None:
    shape, sizes = ranked_shape(op.mask_vector), w.names(op.operands)
    if w.is_native:
        return in_loops.create_mask(op.mask_vector, sizes, w)
    w.define(op.mask_vector, f"{bound(vectors.box_mask, w)}({shape}, {', '.join(sizes)})")


@emits("vector.constant_mask", guards=within_limit, native_only=True)
def constant_mask(op: ConstantMaskOp, w: Writer) -> None:
    mask = vectors.box_mask(ranked_shape(op.result), *op.mask_dim_sizes.get_values())
    w.alias(op.result, w.unit.bind("mask", mask.flatten() if w.is_native else mask))


@emits("vector.step", guards=within_limit, native_only=True)
def step(op: Operation, w: Writer) -> None:
    w.define(op.results[0], f"np.arange({ranked_shape(op.results[0])[0]}, dtype=i64)")


@emits("vector.broadcast", guards=within_limit, native_only=True)
def broadcast(op: vector.BroadcastOp, w: Writer) -> None:
    _move(op, f"{bound(vectors.filled, w)}({ranked_shape(op.vector)}, {{0}}, {{dtype}})", w)


@emits("vector.from_elements", native_only=True)
def from_elements(op: Operation, w: Writer) -> None:
    shape, lanes = ranked_shape(op.results[0]), tuple_of("{}" for _ in op.operands)
    array = f"np.array({lanes}, {{dtype}})"
    _move(op, array if len(shape) == 1 else f"{array}.reshape({shape})", w)


@emits("vector.to_elements", native_only=True)
def to_elements(op: ToElementsOp, w: Writer) -> None:
    for result, position in zip(op.results, np.ndindex(ranked_shape(op.source)), strict=True):
        _take(result, op.source, position, w)


def _position(op: vector.ExtractOp | vector.InsertOp, whole: SSAValue, w: Writer) -> list[str]:
    """One that is out of range gives poison, for which any lane will do."""
    given = w.mixed(op.static_position.get_values(), op.dynamic_position)
    position: list[str] = []
    for index, size in zip(given, ranked_shape(whole), strict=False):
        is_inside = index.isdigit() and int(index) < size
        position.append(index if is_inside else f"{index} % {size}")
    return position


@emits("vector.extract", native_only=True)
def extract(op: vector.ExtractOp, w: Writer) -> None:
    position = _position(op, op.vector, w)
    if w.is_native:
        return in_loops.extract(op.result, op.vector, position, w)
    # A scalar and a vector of one lane may stand for each other.
    missing = len(ranked_shape(op.vector)) - len(position) - len(shape_of(op.result.type) or ())
    position += {-1: ["None"], 0: [], 1: ["0"]}[missing]
    _take(op.result, op.vector, position, w)


def _replace(op: Operation, position: Sequence[object], w: Writer) -> None:
    _move(op, f"{bound(vectors.replaced, w)}({{1}}, {tuple_of(position)}, {{0}})", w, 2)


@emits("vector.insert", native_only=True)
def insert(op: vector.InsertOp, w: Writer) -> None:
    position = _position(op, op.dest, w)
    if w.is_native:
        return in_loops.insert(op.result, op.operands[0], op.dest, position, w)
    _replace(op, position, w)


@emits("vector.extract_strided_slice vector.scalable.extract", native_only=True)
def extract_slice(op: ExtractStridedSliceOp | ScalableExtractOp, w: Writer) -> None:
    starts = [op.pos.value.data] if isinstance(op, ScalableExtractOp) else integers(op.offsets)
    runs = zip(starts, ranked_shape(op.result), strict=False)
    _take(op.result, op.source, [f"{start}:{start + size}" for start, size in runs], w)


@emits("vector.insert_strided_slice vector.scalable.insert", native_only=True)
def insert_slice(op: InsertStridedSliceOp | ScalableInsertOp, w: Writer) -> None:
    starts = [op.pos.value.data] if isinstance(op, ScalableInsertOp) else integers(op.offsets)
    sizes = ranked_shape(op.value_to_store)
    leading = len(starts) - len(sizes)
    runs = (slice(start, start + size) for start, size in zip(starts[leading:], sizes, strict=True))
    _replace(op, [*starts[:leading], *runs], w)


@emits("vector.shuffle", native_only=True)
def shuffle(op: vector.ShuffleOp, w: Writer) -> None:
    rows = w.unit.bind("rows", np.array(op.mask.get_values()))
    _move(op, f"np.{'concatenate' if ranked_shape(op.v1) else 'stack'}(({{0}}, {{1}}))[{rows}]", w)


def _has_a_poison_lane(op: vector.ShuffleOp) -> bool:
    return POISON_INDEX in op.mask.get_values()


@rule(PoisonLanes, "vector.shuffle", applies=_has_a_poison_lane)
def poison_lanes(op: vector.ShuffleOp, w: Writer) -> list[tuple[str, str]]:
    rows = np.array(op.mask.get_values()) == POISON_INDEX
    lanes = rows.reshape(-1, *[1] * len(ranked_shape(op.result)[1:]))
    if w.is_native:
        lanes = np.broadcast_to(lanes, ranked_shape(op.result)).flatten()
    return [("its mask has -1 for that lane", w.unit.bind("lanes", lanes))]


@emits("vector.interleave", native_only=True)
def interleave(op: Operation, w: Writer) -> None:
    _move(op, f"np.stack(({{0}}, {{1}}), -1).reshape({ranked_shape(op.results[0])})", w)


@emits("vector.deinterleave", native_only=True)
def deinterleave(op: DeinterleaveOp, w: Writer) -> None:
    for start, result in enumerate(op.results):
        _take(result, op.source, ["...", f"{start}::2"], w)


@emits("vector.shape_cast", native_only=True)
def shape_cast(op: Operation, w: Writer) -> None:
    _move(op, f"{{0}}.reshape({ranked_shape(op.results[0])})", w)


@emits("vector.transpose", native_only=True)
def transpose(op: TransposeOp, w: Writer) -> None:
    _move(op, f"{{0}}.transpose({tuple_of(op.permutation.get_values())})", w)


@emits("vector.bitcast")
def bitcast(op: vector.BitcastOp, w: Writer) -> None:
    source, dtype = w.name(op.source), w.dtype(op.result.type)
    widths = ", ".join(str(bits_of(element_of(each))) for each in (op.source, op.result))
    text = f"{bound(vectors.bitcast, w)}({source}, {widths}, {dtype})"
    w.define(op.result, w.derived(text, f"{bound(vectors.regrouped, w)}({{0}}, {widths})", source))
