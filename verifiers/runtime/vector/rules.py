"""Run-time rules of the vector dialect: each lane that is accessed lies inside its dimension."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ....dialects.check import Condition, Term, all_of, any_of, for_all
from ....dialects.check.terms import ONE, ZERO, apply
from ....dialects.mlir.shapes import element_of, ranked_shape
from ....dialects.mlir.vector.dimensions import Dimension, dimensions_of
from ....dialects.mlir.vector.memory import CompressStoreOp, ExpandLoadOp, GatherOp, ScatterOp
from ....dialects.mlir.vector.positions import ScalableExtractOp, ScalableInsertOp
from ....dialects.types import is_memref
from ....semantics.affine_ops import applied_map
from ....semantics.layouts import element_bytes
from ....semantics.table import add_rule, rule
from ....semantics.vector_access import BLOCK_READS, BLOCK_WRITES, block_access, masks_of
from ..arith import named_lane
from ..interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from ..shaped import OUT_OF_BOUNDS
from .lanes import Lanes, lengths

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
    remark: str = "",
) -> None:
    """Require `condition`. If it fails, `lane` is at `index`, outside a dimension of `size`."""
    shown, numbers = named_lane(lane)
    subject = f"lane {shown} is at " if lane else ""
    require.that(
        condition,
        OUT_OF_BOUNDS,
        subject + "index {index} in dimension {dimension} of size {size}" + remark,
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
    lanes = Lanes(lengths(op, dimensions, require), access.masks, require)
    numbers = {axis.along: number for number, axis in enumerate(axes)}
    for dimension, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        if dimension in numbers and axes[numbers[dimension]].is_padded:
            lanes.bounds[numbers[dimension]].append(size - start)

    def in_vector(position: Sequence[Term]) -> list[Term]:
        return [
            ZERO if axis.along is None else position[numbers[axis.along]] for axis in access.axes
        ]

    for dimension, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        number = numbers.get(dimension)
        bounds = [ONE] if number is None else lanes.bounds[number]
        # The last bound is the likeliest to be the one that was meant to fit.
        ends_inside = any_of(start + bound <= size for bound in reversed(bounds))
        fits = partial(_lane_fits, dimension=dimension, size=size, require=require)
        if lanes.masks:
            index = start if number is None else start + lanes.position()[number]
            all_fit = (start >= 0) & ends_inside
            fits(all_fit | lanes.each(index.is_index_of(size)), in_vector(lanes.position()), index)
        elif number is None:
            fits(start.is_index_of(size) | lanes.is_empty, (), start)
        else:
            lane = [ZERO] * len(dimensions)
            fits((start >= 0) | lanes.is_empty, in_vector(lane), start)
            lane[number] = apply("max", size - start, ZERO)
            fits(ends_inside | lanes.is_empty, in_vector(lane), start + lane[number])
    _aligned(op, access.base, starts, lanes, require)


def _aligned(
    op: Operation, base: SSAValue, indices: Sequence[Term], lanes: Lanes, require: Requirements
) -> None:
    """The address of `base[indices]` is a multiple of the op's alignment, if it has one."""
    given = op.properties.get("alignment")
    if not isa(given, IntegerAttr) or not is_memref(base.type):
        return
    layout, width = require.layout(base), element_bytes(element_of(base))
    if layout is None or width is None:
        return require.cannot_check("the alignment, in a layout that is not strided")
    (offset, strides), alignment = layout, given.value.data
    element = sum((index * stride for index, stride in zip(indices, strides, strict=True)), offset)
    excess = (require.read("pointer", base) + element * width) % alignment
    is_aligned = excess.equals(0)
    is_indexed = isinstance(op, GatherOp | ScatterOp)
    require.that(
        lanes.each(is_aligned) if is_indexed else is_aligned | lanes.none_is_accessed,
        f"access is not aligned to {alignment}",
        "the address is {excess} bytes past a multiple of {alignment}",
        kind="layout",
        excess=excess,
        alignment=alignment,
    )


def _lanes_of(op: Operation, mask: SSAValue, require: Requirements) -> Lanes:
    return Lanes(lengths(op, dimensions_of(mask.type), require), masks_of(op), require)


def _rows_fit(
    starts: Sequence[Term], sizes: Sequence[Term], lanes: Lanes, require: Requirements
) -> None:
    """Unless no lane is accessed, every index but the last is in range."""
    for dimension, (start, size) in enumerate(zip(starts[:-1], sizes, strict=False)):
        _lane_fits(
            start.is_index_of(size) | lanes.none_is_accessed, (), start, dimension, size, require
        )


@rule(RuntimeVerifiable, "vector.gather vector.scatter")
def indexed(op: GatherOp | ScatterOp, require: Requirements) -> None:
    """0 <= offset + index < size, for each lane that is set. No two write one element."""
    starts, sizes = require.values(op.offsets), require.shape(op.base)
    if not starts:
        return require.cannot_check("a base of rank 0")
    lanes = _lanes_of(op, op.mask, require)
    lane = lanes.position()
    index = starts[-1] + require.element(op.indices, lane)
    _rows_fit(starts, sizes, lanes, require)
    is_inside = lanes.each(index.is_index_of(sizes[-1]))
    # MLIR's own vectorizer counts on across rows, so a user may well expect that to be allowed.
    remark = "; a lane may not run on into another row" if len(starts) > 1 else ""
    _lane_fits(is_inside, lane, index, len(starts) - 1, sizes[-1], require, remark)
    _aligned(op, op.base, [*starts[:-1], index], lanes, require)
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
    _rows_fit(starts, sizes, lanes, require)
    require.that(
        ((start >= 0) & (start + count <= size)) | (count <= 0) | lanes.is_empty,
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
