"""Run-time rules of the tensor dialect, beside those that it shares with memref."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.ir import SSAValue

from ...dialects.check import counter, for_all
from ...dialects.check.terms import ONE, ZERO
from ...dialects.mlir.tensor import GatherOp, ParallelInsertSliceOp, ScatterOp
from ...dialects.types import shape_of
from ...semantics.symbols import kept_dimensions
from ...semantics.table import add_rule, rule
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable
from .shaped import OUT_OF_BOUNDS, slice_fits

add_rule(CANNOT_FAIL, "tensor.from_elements", "tensor.yield", "tensor.rank")


@rule(RuntimeVerifiable, "tensor.extract")
def extract(op: tensor.ExtractOp, require: Requirements) -> None:
    """0 <= index < size, in every dimension."""
    require.in_bounds(op.indices, require.shape(op.tensor), OUT_OF_BOUNDS)


@rule(RuntimeVerifiable, "tensor.insert")
def insert(op: tensor.InsertOp, require: Requirements) -> None:
    """0 <= index < size, in every dimension."""
    require.in_bounds(op.indices, require.shape(op.dest), OUT_OF_BOUNDS)


@rule(RuntimeVerifiable, "tensor.insert_slice", "tensor.parallel_insert_slice")
def insert_slice(op: tensor.InsertSliceOp | ParallelInsertSliceOp, require: Requirements) -> None:
    """The slice fits, as for extract_slice; the source has the slice's sizes."""
    sizes = slice_fits(op, op.dest, require)
    kept = kept_dimensions(op.static_sizes.get_values(), shape_of(op.source.type) or ())
    for dimension, (size, member) in enumerate(zip(require.shape(op.source), kept, strict=True)):
        reason = f"source size does not match slice size along dimension {dimension}"
        require.same_size(size, sizes[member], reason, dimension)


@rule(RuntimeVerifiable, "tensor.concat")
def concat(op: tensor.ConcatOp, require: Requirements) -> None:
    """The inputs agree in all other dimensions; their sizes add up to the result's."""
    result = op.result.type.get_shape()
    for dimension, sizes in enumerate(zip(*map(require.shape, op.inputs), strict=True)):
        if dimension != op.dim.value.data:
            reason = f"input size mismatch along non-concatenated dimension {dimension}"
            for size in dict.fromkeys(sizes):
                expected = sizes[0] if result[dimension] < 0 else result[dimension]
                require.same_size(size, expected, reason, dimension)
        elif result[dimension] >= 0:
            reason = "sum of input sizes along concatenated dimension does not match result size"
            require.same_size(sum(sizes, ZERO), result[dimension], reason, dimension)


def _coordinates(
    whole: SSAValue, indices: SSAValue, dims: Sequence[int], unique: bool, require: Requirements
) -> None:
    batch, shape = require.shape(indices)[:-1], require.shape(whole)
    position = [counter(k) for k in range(len(batch))]
    number = ZERO
    for size, step in zip(batch, position, strict=True):
        number = number * size + step
    for component, dimension in enumerate(dims):
        index = require.element(indices, [*position, component])
        require.that(
            for_all(batch, index.is_index_of(shape[dimension])),
            OUT_OF_BOUNDS,
            "index {index} in dimension {dimension} of size {size}, in coordinate {coordinate}",
            kind="bounds",
            index=index,
            dimension=dimension,
            size=shape[dimension],
            coordinate=number,
        )
    if unique and batch:
        repeat = require.read("repeat", indices)
        detail = "coordinate {coordinate} repeats an earlier one"
        require.that(
            repeat < 0, "coordinates are not unique", detail, kind="bounds", coordinate=repeat
        )


@rule(RuntimeVerifiable, "tensor.gather")
def gather(op: GatherOp, require: Requirements) -> None:
    """Every coordinate is in range, and with `unique` none repeats."""
    dims = op.gather_dims.get_values()
    _coordinates(op.source, op.indices, dims, op.unique is not None, require)


@rule(RuntimeVerifiable, "tensor.scatter")
def scatter(op: ScatterOp, require: Requirements) -> None:
    """Every coordinate is in range and none repeats; the source has a slice for each."""
    dims = op.scatter_dims.get_values()
    _coordinates(op.dest, op.indices, dims, op.unique is not None, require)
    batch, whole, sizes = (
        require.shape(op.indices)[:-1],
        require.shape(op.dest),
        require.shape(op.source),
    )
    # The source may leave out the indexed dimensions, or keep them with size 1.
    keeps_units = len(sizes) == len(batch) + len(whole)
    expected = batch + [
        ONE if d in dims else n for d, n in enumerate(whole) if keeps_units or d not in dims
    ]
    for dimension, size in enumerate(sizes):
        reason = f"source size does not match scattered size along dimension {dimension}"
        require.same_size(size, expected[dimension], reason, dimension)
