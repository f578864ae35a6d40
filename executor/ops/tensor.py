"""The tensor dialect, except `generate`, which runs like a structured op."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.ir import Operation, SSAValue

from ...dialects.mlir.tensor import GatherOp, ParallelInsertSliceOp, ScatterOp
from ...dialects.types import shape_of
from ...semantics.symbols import SliceOp, groups_of, kept_dimensions
from ..codegen.writer import Writer, tuple_of
from ..registry import Storage, emits
from .memref import dynamic_sizes, load_element, shape_in, slice_lists, store_element

_LARGEST_PLAIN_STRIDE = 1 << 20


@emits("tensor.cast", native=True, storage=Storage.RESHAPED)
def cast(op: Operation, w: Writer) -> None:
    w.alias(op.results[0], w.name(op.operands[0]))


@emits("tensor.bitcast", storage=Storage.RESHAPED)
def bitcast(op: Operation, w: Writer) -> None:
    w.define(op.results[0], f"{w.name(op.operands[0])}.view({w.dtype(op.results[0].type)})")


@emits("tensor.empty", storage=Storage.CONSTANT)
def empty(op: tensor.EmptyOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.tensor, op.dynamic_sizes, w)
    w.define(op.tensor, f"memory.splat(0, {sizes}, {w.dtype(op.tensor.type)})")


@emits("tensor.splat", storage=Storage.CONSTANT)
def splat(op: tensor.SplatOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.result, op.dynamicSizes, w)
    w.define(op.result, f"memory.splat({w.name(op.input)}, {sizes}, {w.dtype(op.result.type)})")


@emits("tensor.from_elements")
def from_elements(op: tensor.FromElementsOp, w: Writer) -> None:
    shape = op.result.type.get_shape()
    array = f"np.array([{', '.join(w.names(op.elements))}], {w.dtype(op.result.type)})"
    w.define(op.result, array if len(shape) == 1 else f"{array}.reshape({shape})")


@emits("tensor.extract", native=True, lanes=True)
def extract(op: tensor.ExtractOp, w: Writer) -> None:
    load_element(op.result, op.tensor, w.names(op.indices), w)


def _updated(op: Operation, w: Writer) -> str:
    return w.define(op.results[0], w.take(op, 1))


@emits("tensor.insert", native=True, updates=1)
def insert(op: tensor.InsertOp, w: Writer) -> None:
    store_element(_updated(op, w), w.names(op.indices), w.name(op.scalar), w)


def _part(op: SliceOp) -> SSAValue:
    return op.result if isinstance(op, tensor.ExtractSliceOp) else op.source


def _is_plain_slice(op: SliceOp) -> bool:
    """Whether Python's own slices express it, and leave a dimension."""
    strides = op.static_strides.get_values()
    return bool(shape_of(_part(op).type)) and all(0 < s <= _LARGEST_PLAIN_STRIDE for s in strides)


def _slice(op: SliceOp, whole: str, w: Writer) -> str:
    offsets, sizes, strides = slice_lists(op, w)
    kept = kept_dimensions(op.static_sizes.get_values(), shape_of(_part(op).type) or ())
    if not _is_plain_slice(op):
        view = f"memory.strided({whole}, {', '.join(map(tuple_of, (offsets, sizes, strides)))})"
        picks = [":" if dimension in kept else "0" for dimension in range(len(sizes))]
        return view if len(kept) == len(sizes) else f"{view}[{', '.join(picks)}, ...]"
    parts: list[str] = []
    for dimension, (offset, size, stride) in enumerate(zip(offsets, sizes, strides, strict=True)):
        span = size if stride == "1" else f"{size} * {stride}:{stride}"
        text = f":{span}" if offset == "0" else f"{offset}:{offset} + {span}"
        parts.append(text if dimension in kept else offset)
    return f"{whole}[{', '.join(parts)}]"


@emits("tensor.extract_slice", native=_is_plain_slice, storage=Storage.SHARED)
def extract_slice(op: tensor.ExtractSliceOp, w: Writer) -> None:
    is_detached = op.result in w.unit.ownership.detached
    w.define(op.result, _slice(op, w.name(op.source), w) + ".copy()" * is_detached)


@emits("tensor.insert_slice", native=_is_plain_slice, updates=1)
def insert_slice(op: tensor.InsertSliceOp, w: Writer) -> None:
    overlaps = w.is_native and w.unit.ownership.may_overlap(op.source, op.dest)
    source = w.name(op.source) + ".copy()" * overlaps
    w.line(f"tensors.assign({_slice(op, _updated(op, w), w)}, {source})")


@emits("tensor.parallel_insert_slice", native=_is_plain_slice)
def parallel_insert_slice(op: ParallelInsertSliceOp, w: Writer) -> None:
    w.line(f"tensors.assign({_slice(op, w.name(op.dest), w)}, {w.name(op.source)})")


def _reshaped(op: Operation, shape: str, w: Writer) -> None:
    w.define(op.results[0], f"tensors.reshaped({w.name(op.operands[0])}, {shape})")


@emits("tensor.collapse_shape", storage=Storage.RESHAPED)
def collapse_shape(op: tensor.CollapseShapeOp, w: Writer) -> None:
    groups = groups_of(op.reassociation)
    _reshaped(op, tuple_of(" * ".join(w.dim(op.src, d) for d in group) for group in groups), w)


@emits("tensor.expand_shape", storage=Storage.RESHAPED)
def expand_shape(op: tensor.ExpandShapeOp, w: Writer) -> None:
    _reshaped(op, tuple_of(w.mixed(op.static_output_shape.get_values(), op.operands[1:])), w)


@emits("tensor.reshape", storage=Storage.RESHAPED)
def reshape(op: tensor.ReshapeOp, w: Writer) -> None:
    _reshaped(op, shape_in(op.shape, w), w)


@emits("tensor.concat")
def concat(op: tensor.ConcatOp, w: Writer) -> None:
    w.define(op.result, f"memory.concat({tuple_of(w.names(op.inputs))}, {op.dim.value.data})")


@emits("tensor.gather")
def gather(op: GatherOp, w: Writer) -> None:
    ranks: Sequence[int] = [
        len(shape_of(each.type) or ()) for each in (op.source, op.indices, op.result)
    ]
    keeps_units = ranks[2] == ranks[0] + ranks[1] - 1
    arguments = [*w.names(op.operands), tuple_of(op.gather_dims.get_values()), str(keeps_units)]
    w.define(op.result, f"memory.gather({', '.join(arguments)})")


@emits("tensor.scatter", updates=1)
def scatter(op: ScatterOp, w: Writer) -> None:
    source, indices, dims = (
        w.name(op.source),
        w.name(op.indices),
        tuple_of(op.scatter_dims.get_values()),
    )
    w.line(f"tensors.scatter({source}, {_updated(op, w)}, {indices}, {dims})")
