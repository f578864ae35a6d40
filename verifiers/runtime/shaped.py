"""The rules that tensors and memrefs share."""

from xdsl.dialects import memref, tensor
from xdsl.ir import Operation, SSAValue

from ...dialects.check import Term, counter, for_all, product
from ...dialects.check.terms import ONE
from ...dialects.types import shape_of
from ...semantics.shapes import result_sizes
from ...semantics.symbols import SliceOp, groups_of
from ...semantics.table import rule
from .derived import result_sizes_fit
from .interface import Requirements, RuntimeVerifiable

OUT_OF_BOUNDS = "out-of-bounds access"


@rule(RuntimeVerifiable, "tensor.dim", "memref.dim")
def dim(op: tensor.DimOp | memref.DimOp, require: Requirements) -> None:
    """0 <= index < rank."""
    index, rank = require.value(op.index), require.rank(op.source)
    detail = "dimension {index} of a value of rank {rank}"
    require.that(
        index.is_index_of(rank),
        "index is out of bounds",
        detail,
        kind="bounds",
        index=index,
        rank=rank,
    )


@rule(RuntimeVerifiable, "tensor.cast", "tensor.bitcast")
def cast_shape(op: Operation, require: Requirements) -> None:
    """rank(source) == rank(result); each size that becomes static has that value."""
    source, target = op.operands[0], shape_of(op.results[0].type)
    if target is None:
        return
    rank = require.rank(source)
    detail = "rank {rank}, expected {expected}"
    require.that(rank.equals(len(target)), "rank mismatch", detail, rank=rank, expected=len(target))
    for dimension, expected in enumerate(target):
        if expected >= 0:
            size = require.dim(source, dimension)
            require.that(
                rank.differs(len(target)) | size.equals(expected),
                f"size mismatch of dim {dimension}",
                "size {size} in dimension {dimension}, expected {expected}",
                size=size,
                dimension=dimension,
                expected=expected,
            )


def slice_fits(op: SliceOp, whole: SSAValue, require: Requirements) -> list[Term]:
    """Require that the slice lies in `whole`, and give its sizes."""
    offsets = require.mixed(op.static_offsets, op.offsets)
    sizes = require.mixed(op.static_sizes, op.sizes)
    strides = require.mixed(op.static_strides, op.strides)
    require.sizes(sizes)
    rows = zip(offsets, sizes, strides, require.shape(whole), strict=True)
    for dimension, (offset, size, stride, extent) in enumerate(rows):
        last = offset + (size - 1) * stride
        place = {"dimension": dimension, "size": extent}
        require.that(
            (size <= 0) | offset.is_index_of(extent),
            f"offset {dimension} is out-of-bounds",
            "offset {offset} in dimension {dimension} of size {size}",
            kind="bounds",
            offset=offset,
            **place,
        )
        require.that(
            size.differs(0) | offset.is_index_of(extent + 1),
            f"offset {dimension} is out-of-bounds",
            "empty slice at offset {offset} in dimension {dimension} of size {size}",
            kind="empty-slice",
            offset=offset,
            **place,
        )
        require.that(
            (size <= 0) | last.is_index_of(extent),
            f"{op.name.partition('.')[2]} runs out-of-bounds along dimension {dimension}",
            "last position {last} (offset {offset}, {count} elements, stride {stride}) "
            "in dimension {dimension} of size {size}",
            kind="bounds",
            last=last,
            offset=offset,
            count=size,
            stride=stride,
            **place,
        )
    return sizes


@rule(RuntimeVerifiable, "tensor.extract_slice", "memref.subview")
def read_slice(op: tensor.ExtractSliceOp | memref.SubviewOp, require: Requirements) -> None:
    """size >= 0; 0 <= offset < dim; 0 <= offset + (size - 1) * stride < dim.

    An empty slice needs only 0 <= offset <= dim.
    """
    slice_fits(op, op.source, require)


@rule(RuntimeVerifiable, "tensor.expand_shape", "memref.expand_shape")
def expand_shape(op: tensor.ExpandShapeOp | memref.ExpandShapeOp, require: Requirements) -> None:
    """The sizes of each group multiply to the source's size."""
    sizes = result_sizes(op, require)
    groups = groups_of(op.reassociation) or [range(len(sizes))]
    for dimension, (group, size) in enumerate(
        zip(groups, require.shape(op.src) or [ONE], strict=True)
    ):
        total = product(sizes[member] for member in group)
        require.that(
            total.equals(size),
            "product of output dims in reassoc group does not equal input dim",
            "sizes that multiply to {product} for dimension {dimension} of size {size}",
            product=total,
            dimension=dimension,
            size=size,
        )


@rule(RuntimeVerifiable, "tensor.reshape", "memref.reshape")
def reshape(op: Operation, require: Requirements) -> None:
    """size >= 0; sizes agree with the result's type, and multiply to the source's count."""
    source, shape = op.operands
    [length] = require.shape(shape)
    if length.constant is None:
        size = require.element(shape, [counter(0)])
        detail = "size {size} in dimension {dimension}"
        require.that(
            for_all([length], size >= 0), "negative size", detail, size=size, dimension=counter(0)
        )
        total = require.read("product", shape)
    else:
        sizes = [require.element(shape, [dimension]) for dimension in range(length.constant)]
        result_sizes_fit(op, sizes, "shape operand value", require)
        total = product(sizes)
    is_ranked = shape_of(source.type) is not None
    count = product(require.shape(source)) if is_ranked else require.read("count", source)
    require.that(
        total.equals(count),
        "product of shape operand values does not equal number of elements in source",
        "sizes that multiply to {product} for {count} elements",
        product=total,
        count=count,
    )


def same_shape(first: SSAValue, second: SSAValue, reason: str, require: Requirements) -> None:
    """Require equal ranks and equal sizes. `{}` in `reason` stands for the dimension."""
    rank, other_rank = require.rank(first), require.rank(second)
    detail = "rank {rank}, expected {expected}"
    require.that(rank.equals(other_rank), "rank mismatch", detail, rank=other_rank, expected=rank)
    known = other_rank.constant if rank.constant is None else rank.constant
    limits, dimensions = ([rank], [counter(0)]) if known is None else ([], range(known))
    for dimension in dimensions:
        size, expected = require.dim(second, dimension), require.dim(first, dimension)
        require.that(
            rank.differs(other_rank) | for_all(limits, size.equals(expected)),
            reason.format("n" if known is None else dimension),
            "size {size} in dimension {dimension}, expected {expected}",
            size=size,
            dimension=dimension,
            expected=expected,
        )


@rule(RuntimeVerifiable, "memref.copy", "bufferization.materialize_in_destination")
def copy(op: Operation, require: Requirements) -> None:
    """Source and target have the same rank and the same sizes."""
    source, target = op.operands
    same_shape(source, target, "size of {}-th source/target dim does not match", require)
