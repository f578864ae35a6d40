"""Value-bounds rules for shapes: the tensor, memref, bufferization and linalg dialects."""

from xdsl.dialects import bufferization, memref, tensor
from xdsl.dialects.builtin import AffineMapAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects.check import product
from ...dialects.check.terms import ONE, ZERO
from ...dialects.mlir import tensor as more_tensor
from ...dialects.mlir.linalg import ops as more_linalg
from ...dialects.mlir.structured import STRUCTURED_OPS, structured
from ...dialects.types import INDEX_MAX, element_type_of, shape_of, width_of
from ...semantics.loops import loop_sources
from ...semantics.symbols import groups_of, kept_dimensions
from ...semantics.table import rule
from .interface import Bounds, ValueBounds

_WRITE_INTO_SECOND_OPERAND = (
    tensor.InsertOp,
    tensor.InsertSliceOp,
    more_tensor.ScatterOp,
    more_linalg.PackOp,
    more_linalg.UnPackOp,
    more_linalg.SoftmaxOp,
    bufferization.MaterializeInDestinationOp,
)


def destination_of(result: OpResult) -> SSAValue | None:
    """The operand that this result is an updated version of."""
    if isinstance(result.op, _WRITE_INTO_SECOND_OPERAND):
        return result.op.operands[1]
    view = structured(result.op)
    return view and view.outputs[result.index]


@rule(
    ValueBounds,
    "tensor.insert tensor.insert_slice tensor.scatter linalg.pack linalg.unpack linalg.softmax",
    "bufferization.materialize_in_destination",
)
def update(op: Operation, facts: Bounds) -> None:
    for result in op.results:
        facts.define_shape(result, facts.shape(op.operands[1]))


@rule(
    ValueBounds,
    "tensor.cast tensor.bitcast memref.cast memref.memory_space_cast memref.assume_alignment",
    "bufferization.to_buffer",
)
def same_shape(op: Operation, facts: Bounds) -> None:
    if (shape := facts.known_shape(op.operands[0])) is not None:
        declared = shape_of(op.results[0].type)
        if declared is None or len(declared) == len(shape):
            facts.define_shape(op.results[0], shape)


@rule(ValueBounds, "bufferization.to_tensor", "bufferization.clone")
def contents(op: Operation, facts: Bounds) -> None:
    # No check op tells that these can fail, on a freed buffer, and then yield an empty value.
    if not facts.keep_going:
        same_shape(op, facts)


@rule(ValueBounds, "tensor.dim", "memref.dim")
def dim(op: tensor.DimOp | memref.DimOp, facts: Bounds) -> None:
    shape, dimension = facts.known_shape(op.source), facts.value(op.index).constant
    if shape is not None and dimension is not None and 0 <= dimension < len(shape):
        facts.define(op.result, shape[dimension])
    else:
        facts.assume(facts.value(op.result) >= 0)


@rule(ValueBounds, "tensor.rank", "memref.rank")
def rank(op: Operation, facts: Bounds) -> None:
    facts.define(op.results[0], facts.rank(op.operands[0]))


@rule(ValueBounds, "tensor.empty", "memref.alloc", "memref.alloca")
def allocate(op: Operation, facts: Bounds) -> None:
    facts.define_shape(op.results[0], facts.sizes_of(op.results[0], op.operands))


@rule(ValueBounds, "tensor.splat")
def splat(op: tensor.SplatOp, facts: Bounds) -> None:
    facts.define_shape(op.result, facts.sizes_of(op.result, op.dynamicSizes))


@rule(ValueBounds, "memref.view")
def view(op: memref.ViewOp, facts: Bounds) -> None:
    facts.define_shape(op.result, facts.sizes_of(op.result, op.sizes))


@rule(ValueBounds, "bufferization.alloc_tensor")
def alloc_tensor(op: bufferization.AllocTensorOp, facts: Bounds) -> None:
    sizes = facts.shape(op.copy) if op.copy else facts.sizes_of(op.tensor, op.dynamic_sizes)
    facts.define_shape(op.tensor, sizes)


@rule(ValueBounds, "tensor.generate", "tensor.pad")
def generate(op: Operation, facts: Bounds) -> None:
    if isinstance(op, tensor.PadOp):
        lows, highs = facts.mixed(op.static_low, op.low), facts.mixed(op.static_high, op.high)
        sizes = [sum(row, ZERO) for row in zip(lows, facts.shape(op.source), highs, strict=True)]
    else:
        sizes = facts.sizes_of(op.results[0], op.operands)
    facts.define_shape(op.results[0], sizes)
    with facts.inside(op.regions[0], is_loop=True):
        for position, size in zip(op.regions[0].block.args, sizes, strict=True):
            facts.define(position, facts.induction([ZERO], [size], ONE))


@rule(ValueBounds, "tensor.extract_slice", "memref.subview")
def read_slice(op: tensor.ExtractSliceOp | memref.SubviewOp, facts: Bounds) -> None:
    sizes = facts.mixed(op.static_sizes, op.sizes)
    kept = kept_dimensions(op.static_sizes.get_values(), op.result.type.get_shape())
    facts.define_shape(op.result, [sizes[dimension] for dimension in kept])


@rule(ValueBounds, "memref.reinterpret_cast")
def reinterpret_cast(op: memref.ReinterpretCastOp, facts: Bounds) -> None:
    # As in `contents`: the executor fails it when it reaches outside its buffer.
    if not facts.keep_going:
        facts.define_shape(op.result, facts.mixed(op.static_sizes, op.sizes))


@rule(ValueBounds, "memref.extract_strided_metadata")
def strided_metadata(op: memref.ExtractStridedMetaDataOp, facts: Bounds) -> None:
    for result, size in zip(op.sizes, facts.shape(op.source), strict=True):
        facts.define(result, size)


@rule(ValueBounds, "memref.transpose")
def transpose(op: Operation, facts: Bounds) -> None:
    permutation, shape = op.properties["permutation"], facts.shape(op.operands[0])
    assert isinstance(permutation, AffineMapAttr)
    facts.define_shape(op.results[0], [facts.affine(e, shape) for e in permutation.data.results])


@rule(ValueBounds, "tensor.expand_shape", "memref.expand_shape")
def expand_shape(op: tensor.ExpandShapeOp | memref.ExpandShapeOp, facts: Bounds) -> None:
    facts.define_shape(op.result, facts.mixed(op.static_output_shape, op.operands[1:]))


@rule(ValueBounds, "tensor.collapse_shape", "memref.collapse_shape")
def collapse_shape(op: tensor.CollapseShapeOp | memref.CollapseShapeOp, facts: Bounds) -> None:
    shape = facts.shape(op.src)
    sizes = [product(shape[member] for member in group) for group in groups_of(op.reassociation)]
    facts.define_shape(op.result, sizes)
    for size in sizes:
        facts.assume(size <= INDEX_MAX)


@rule(ValueBounds, "tensor.concat")
def concat(op: tensor.ConcatOp, facts: Bounds) -> None:
    columns = enumerate(zip(*map(facts.shape, op.inputs), strict=True))
    sizes = [sum(column, ZERO) if d == op.dim.value.data else column[0] for d, column in columns]
    facts.define_shape(op.result, sizes)
    facts.assume(sizes[op.dim.value.data] <= INDEX_MAX)


@rule(ValueBounds, "tensor.reshape")
def reshape(op: tensor.ReshapeOp, facts: Bounds) -> None:
    if (shape := shape_of(op.result.type)) is not None:
        facts.define_shape(op.result, [facts.element(op.shape, [d]) for d in range(len(shape))])


@rule(ValueBounds, "tensor.from_elements")
def from_elements(op: tensor.FromElementsOp, facts: Bounds) -> None:
    if width_of(element_type_of(op.result.type)) and len(op.result.type.get_shape()) <= 1:
        facts.define_elements(op.result, facts.values(op.elements))


@rule(ValueBounds, "tensor.extract")
def extract(op: tensor.ExtractOp, facts: Bounds) -> None:
    if width_of(op.result.type):
        facts.define_read(op.result, op.tensor, facts.values(op.indices))


@rule(ValueBounds, *(op.name for op in STRUCTURED_OPS))
def structured_op(op: Operation, facts: Bounds) -> None:
    view = structured(op)
    assert view is not None
    for result, output in zip(op.results, view.outputs, strict=False):
        facts.define_shape(result, facts.shape(output))
    if not view.body_is_written:
        return
    lengths = [facts.dim(*source) for source in loop_sources(view)]
    with facts.inside(op.regions[0], is_loop=True):
        indices = [each for each in view.body.ops if isinstance(each, linalg.IndexOp)]
        used = dict.fromkeys(each.dim.value.data for each in indices)
        positions = {loop: facts.induction([ZERO], [lengths[loop]], ONE) for loop in used}
        for each in indices:
            facts.define(each.result, positions[each.dim.value.data])
