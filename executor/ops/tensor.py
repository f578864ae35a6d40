"""The tensor dialect, except `generate`, which runs like a structured op."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.ir import Operation, SSAValue

from ...dialects.mlir.tensor import GatherOp, ParallelInsertSliceOp, ScatterOp
from ...dialects.types import element_type_of, shape_of, width_of
from ...semantics.symbols import SliceOp, groups_of, kept_dimensions
from ..codegen.emitters import Storage, emits
from ..codegen.holding import lane_count, native_dtype
from ..codegen.hooks import ElementAccess
from ..codegen.slices import is_plain_slice, plain_slice, slice_lists
from ..codegen.writer import Writer, tuple_of
from .formulas import narrowed
from .memref import dynamic_sizes, load_element, shape_in

_LARGEST_TILE = 1 << 16


@emits("tensor.cast", native=True, storage=Storage.RESHAPED)
def cast(op: Operation, w: Writer) -> None:
    w.alias(op.results[0], w.name(op.operands[0]))


@emits("tensor.bitcast", storage=Storage.RESHAPED, elementwise=True)
def bitcast(op: Operation, w: Writer) -> None:
    [result] = op.results
    view = f"{w.name(op.operands[0])}.view({w.dtype(result.type)})"
    # The spare bits of an odd width repeat the sign, or are zero if the type is unsigned.
    width = width_of(element_type_of(result.type)) or 1
    w.define(result, view if width == 1 else narrowed(view, width))


def _is_a_small_tile(op: tensor.EmptyOp) -> bool:
    return not op.dynamic_sizes and lane_count(op.tensor.type) <= _LARGEST_TILE


@emits("tensor.empty", storage=Storage.CONSTANT, native_only=_is_a_small_tile)
def empty(op: tensor.EmptyOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.tensor, op.dynamic_sizes, w)
    if w.is_native:
        return w.allocate(op.tensor, f"np.zeros({sizes}, {native_dtype(op.tensor.type)})")
    w.allocate(op.tensor, f"memory.splat(0, {sizes}, {w.dtype(op.tensor.type)})")


@emits("tensor.splat", storage=Storage.CONSTANT)
def splat(op: tensor.SplatOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.result, op.dynamicSizes, w)
    w.define(op.result, w.moved(f"memory.splat({{}}, {sizes}, {{dtype}})", w.name(op.input)))


@emits("tensor.from_elements")
def from_elements(op: tensor.FromElementsOp, w: Writer) -> None:
    shape = op.result.type.get_shape()
    array = f"np.array([{', '.join('{}' for _ in op.elements)}], {{dtype}})"
    template = array if len(shape) == 1 else f"{array}.reshape({shape})"
    w.define(op.result, w.moved(template, *w.names(op.elements)))


@emits("tensor.extract", native=True, lanes=True)
def extract(op: tensor.ExtractOp, w: Writer) -> None:
    load_element(op.result, op.tensor, w.names(op.indices), w)


def _updated(op: Operation, w: Writer) -> SSAValue:
    w.define(op.results[0], w.take(op, 1))
    return op.results[0]


@emits("tensor.insert", native=True, updates=1)
def insert(op: tensor.InsertOp, w: Writer) -> None:
    w.write(ElementAccess.element(_updated(op, w), w.names(op.indices)), w.name(op.scalar))


def _part(op: SliceOp) -> SSAValue:
    return op.result if isinstance(op, tensor.ExtractSliceOp) else op.source


def _is_plain_slice(op: SliceOp) -> bool:
    return is_plain_slice(op, _part(op))


def _slice(op: SliceOp, whole: str, w: Writer) -> str:
    if _is_plain_slice(op):
        return plain_slice(op, _part(op), whole, w)
    rank = len(sizes := op.static_sizes.get_values())
    kept = kept_dimensions(sizes, shape_of(_part(op).type) or ())
    view = f"memory.strided({whole}, {', '.join(map(tuple_of, slice_lists(op, w)))})"
    picks = [":" if dimension in kept else "0" for dimension in range(rank)]
    return view if len(kept) == rank else f"{view}[{', '.join(picks)}, ...]"


@emits("tensor.extract_slice", native=_is_plain_slice, storage=Storage.SHARED)
def extract_slice(op: tensor.ExtractSliceOp, w: Writer) -> None:
    view = _slice(op, "{}", w)
    template = f"{view}.copy()" if op.result in w.unit.ownership.detached else view
    w.define(op.result, w.moved(template, w.name(op.source)))


@emits("tensor.insert_slice", native=_is_plain_slice, updates=1)
def insert_slice(op: tensor.InsertSliceOp, w: Writer) -> None:
    overlaps = w.is_native and w.unit.ownership.may_overlap(op.source, op.dest)
    source = w.read(ElementAccess.part(op.source, "{array}.copy()" if overlaps else "{array}"))
    w.write(ElementAccess.part(_updated(op, w), _slice(op, "{array}", w)), source)


@emits("tensor.parallel_insert_slice", native=_is_plain_slice)
def parallel_insert_slice(op: ParallelInsertSliceOp, w: Writer) -> None:
    w.write(
        ElementAccess.part(op.dest, _slice(op, "{array}", w)), w.read(ElementAccess.part(op.source))
    )


def _reshaped(op: Operation, shape: str, w: Writer) -> None:
    w.define(op.results[0], w.moved(f"tensors.reshaped({{}}, {shape})", w.name(op.operands[0])))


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
    template = f"memory.concat({tuple_of('{}' for _ in op.inputs)}, {op.dim.value.data})"
    w.define(op.result, w.moved(template, *w.names(op.inputs)))


@emits("tensor.gather")
def gather(op: GatherOp, w: Writer) -> None:
    ranks: Sequence[int] = [
        len(shape_of(each.type) or ()) for each in (op.source, op.indices, op.result)
    ]
    keeps_units = ranks[2] == ranks[0] + ranks[1] - 1
    arguments = f"{w.name(op.indices)}, {tuple_of(op.gather_dims.get_values())}, {keeps_units}"
    w.define(
        op.result, w.read(ElementAccess.part(op.source, f"memory.gather({{array}}, {arguments})"))
    )


@emits("tensor.scatter", updates=1)
def scatter(op: ScatterOp, w: Writer) -> None:
    where = f"{{array}}, {w.name(op.indices)}, {tuple_of(op.scatter_dims.get_values())}"
    load, store = f"memory.gather({where}, False)", f"tensors.scatter({{source}}, {where})"
    w.write(ElementAccess(_updated(op, w), load, store), w.read(ElementAccess.part(op.source)))
