"""Run-time rules of the vector dialect: each accessed lane lies among the base's elements."""

from collections.abc import Sequence
from functools import partial

from xdsl.ir import Operation, SSAValue

from ....dialects.check import FALSE, Condition, Term, all_of, any_of, for_all
from ....dialects.check.terms import ONE, ZERO, apply
from ....dialects.mlir.shapes import ranked_shape
from ....dialects.mlir.vector.dimensions import Dimension, dimensions_of
from ....dialects.mlir.vector.memory import CompressStoreOp, ExpandLoadOp, GatherOp, ScatterOp
from ....dialects.mlir.vector.positions import ScalableExtractOp, ScalableInsertOp
from ....dialects.types import is_memref
from ....semantics.affine_ops import applied_map
from ....semantics.table import add_rule, rule
from ....semantics.vector_access import BLOCK_READS, BLOCK_WRITES, block_access, masks_of
from ..arith import named_lane
from ..interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from ..memref import require_alignment
from ..shaped import OUT_OF_BOUNDS
from .lanes import AccessedLanes, lengths
from .rows import stays_among_elements

add_rule(
    CANNOT_FAIL,
    """
    vector.bitcast vector.broadcast vector.constant_mask vector.contract vector.create_mask
    vector.deinterleave vector.extract_strided_slice vector.fma vector.from_elements
    vector.insert_strided_slice vector.interleave vector.mask vector.multi_reduction
    vector.outerproduct vector.print vector.reduction vector.scan vector.shape_cast vector.shuffle
    vector.step vector.to_elements vector.transpose vector.type_cast vector.vscale vector.yield
    vector.extract vector.insert
    """,
)


def _lane_fits(
    condition: Condition,
    lane: Sequence[Term],
    index: Term,
    dimension: int,
    size: Term,
    require: Requirements,
) -> None:
    """Require `condition`. If it fails, `lane` is at `index`, outside a dimension of `size`."""
    shown, numbers = named_lane(lane)
    subject = f"lane {shown} is at " if lane else ""
    require.that(
        condition,
        OUT_OF_BOUNDS,
        subject + "index {index} in dimension {dimension} of size {size}",
        kind="bounds",
        **numbers,
        index=index,
        dimension=dimension,
        size=size,
    )


@rule(RuntimeVerifiable, BLOCK_READS, BLOCK_WRITES)
def block(op: Operation, require: Requirements) -> None:
    """0 <= index + lane < size, for each lane that no mask or padding leaves out."""
    access = block_access(op)
    if obstacle := access.obstacle:
        return require.cannot_check(obstacle)
    if op.name.startswith("affine."):
        starts = require.affine_map(*applied_map(op))
    else:
        starts = require.values(access.indices)
    sizes, axes = require.shape(access.base), access.mask_axes
    # A mask has one lane even where every dimension is a broadcast.
    dimensions = [axis.length for axis in axes] or [Dimension(1)]
    lanes = AccessedLanes(lengths(op, dimensions, require), access.masks, require)
    numbers = {axis.along: number for number, axis in enumerate(axes)}
    for dimension, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        if dimension in numbers and axes[numbers[dimension]].is_padded:
            lanes.bounds[numbers[dimension]].append(size - start)

    def in_vector(position: Sequence[Term]) -> list[Term]:
        return [
            ZERO if axis.along is None else position[numbers[axis.along]] for axis in access.axes
        ]

    def index_of(position: Sequence[Term]) -> list[Term]:
        return [at + position[numbers[d]] if d in numbers else at for d, at in enumerate(starts)]

    last_lane = [limit - 1 for limit in lanes.limits()]
    all_cross = lane_crosses = FALSE
    if access.may_cross_rows:
        all_cross = stays_among_elements(access.base, starts, index_of(last_lane), require)
        lane_index = index_of(lanes.position())
        lane_crosses = stays_among_elements(access.base, lane_index, lane_index, require)
    is_excused = lanes.is_empty | all_cross
    for dimension, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        number = numbers.get(dimension)
        bounds = [ONE] if number is None else lanes.bounds[number]
        # The last bound is the likeliest to be the one that was meant to fit.
        ends_inside = any_of(start + bound <= size for bound in reversed(bounds))
        fits = partial(_lane_fits, dimension=dimension, size=size, require=require)
        if lanes.masks:
            index = start if number is None else start + lanes.position()[number]
            all_fit = (start >= 0) & ends_inside
            each_fits = lanes.each(index.is_index_of(size) | lane_crosses)
            fits(all_fit | each_fits, in_vector(lanes.position()), index)
        elif number is None:
            fits(start.is_index_of(size) | is_excused, (), start)
        else:
            lane = [ZERO] * len(dimensions)
            fits((start >= 0) | is_excused, in_vector(lane), start)
            # The first lane past the end of a row may well lie in the next.
            past_the_end = apply("max", size - start, ZERO)
            lane[number] = last_lane[number] if access.may_cross_rows else past_the_end
            fits(ends_inside | is_excused, in_vector(lane), start + lane[number])
    _aligned(op, access.base, starts, lanes, require)


def _aligned(
    op: Operation,
    base: SSAValue,
    indices: Sequence[Term],
    lanes: AccessedLanes,
    require: Requirements,
) -> None:
    """The address of `base[indices]` is a multiple of the op's alignment, if it has one."""
    is_indexed = isinstance(op, GatherOp | ScatterOp)

    def where_accessed(is_aligned: Condition) -> Condition:
        return lanes.each(is_aligned) if is_indexed else is_aligned | lanes.none_is_accessed

    if is_memref(base.type):
        require_alignment(op, base, indices, require, where_accessed)


def _lanes_of(op: Operation, mask: SSAValue, require: Requirements) -> AccessedLanes:
    return AccessedLanes(lengths(op, dimensions_of(mask.type), require), masks_of(op), require)


@rule(RuntimeVerifiable, "vector.gather vector.scatter")
def indexed(op: GatherOp | ScatterOp, require: Requirements) -> None:
    """0 <= offset + index < size, for each lane that is set. No two write one element."""
    starts, sizes = require.values(op.offsets), require.shape(op.base)
    if not starts:
        return require.cannot_check("a base of rank 0")
    lanes = _lanes_of(op, op.mask, require)
    lane = lanes.position()
    index = starts[-1] + require.element(op.indices, lane)
    place = [*starts[:-1], index]
    crosses = stays_among_elements(op.base, place, place, require)
    for dimension, (at, size) in enumerate(zip(place, sizes, strict=True)):
        each_fits = lanes.each(at.is_index_of(size) | crosses)
        if dimension == len(place) - 1:
            _lane_fits(each_fits, lane, at, dimension, size, require)
        else:
            _lane_fits(at.is_index_of(size) | each_fits, (), at, dimension, size, require)
    _aligned(op, op.base, place, lanes, require)
    if isinstance(op, ScatterOp):
        other = lanes.position(len(lane))
        is_distinct = (
            require.element(op.indices, lane).differs(require.element(op.indices, other))
            | all_of(a.equals(b) for a, b in zip(lane, other, strict=True))
            | lanes.is_off(lane)
            | lanes.is_off(other)
        )
        (first, numbers), (second, others) = named_lane(lane), named_lane(other, "other")
        require.that(
            lanes.is_empty | for_all(lanes.limits() * 2, is_distinct),
            "indices are not unique",
            f"lanes {first} and {second} both write index {{index}}",
            kind="bounds",
            **numbers,
            **others,
            index=index,
        )


@rule(RuntimeVerifiable, "vector.expandload vector.compressstore")
def packed(op: ExpandLoadOp | CompressStoreOp, require: Requirements) -> None:
    """0 <= index, and index + count <= size, where count lanes are set."""
    starts, sizes = require.values(op.indices), require.shape(op.base)
    shapes = {ranked_shape(value) for value in op.operands[-2:]}
    if not starts or any(len(shape) > 1 for shape in shapes):
        return require.cannot_check("a base of rank 0, or a vector of rank 2 or more")
    lanes = _lanes_of(op, op.mask, require)
    if lanes.masks:
        # A set lane reads as -1.
        [(length,)] = shapes
        count = -sum((require.element(op.mask, [lane]) for lane in range(length)), ZERO)
    else:
        [count] = lanes.limits()
    start, size = starts[-1], sizes[-1]
    crosses = stays_among_elements(op.base, starts, [*starts[:-1], start + count - 1], require)
    is_excused = (count <= 0) | lanes.is_empty | crosses
    for dimension, (row, rows) in enumerate(zip(starts[:-1], sizes, strict=False)):
        _lane_fits(row.is_index_of(rows) | is_excused, (), row, dimension, rows, require)
    require.that(
        ((start >= 0) & (start + count <= size)) | is_excused,
        OUT_OF_BOUNDS,
        "{count} set lanes from index {index} in dimension {dimension} of size {size}",
        kind="bounds",
        count=count,
        index=start,
        dimension=len(starts) - 1,
        size=size,
    )
    _aligned(op, op.base, starts, lanes, require)


@rule(RuntimeVerifiable, "vector.scalable.extract vector.scalable.insert")
def subvector(op: ScalableExtractOp | ScalableInsertOp, require: Requirements) -> None:
    """0 <= position, and position + length <= size."""
    part, whole = (op.result, op.source) if isinstance(op, ScalableExtractOp) else op.operands
    [run], [dimension] = dimensions_of(part.type), dimensions_of(whole.type)
    offset = run._replace(size=op.pos.value.data)
    start, count, size = lengths(op, [offset, run, dimension], require)
    require.that(
        (start >= 0) & (start + count <= size),
        "position is out of bounds",
        "{count} lanes from lane {lane} of {size}",
        kind="bounds",
        count=count,
        lane=start,
        size=size,
    )
