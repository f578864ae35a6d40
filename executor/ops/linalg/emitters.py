"""The linalg dialect, and the tensor ops that have a body."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

from xdsl.dialects import tensor
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineMap

from ....dialects.mlir.linalg.relayout import PackOp, SoftmaxOp, UnPackOp
from ....dialects.mlir.structured import STRUCTURED_OPS, structured
from ....dialects.mlir.tensor import GenerateOp
from ....dialects.types import shape_of
from ....semantics.loops import loop_sources
from ...codegen.emitters import Storage, emits
from ...codegen.hooks import ElementAccess
from ...codegen.lane_loops import priced
from ...codegen.numba.nests import as_nest
from ...codegen.outlining import outline
from ...codegen.writer import Writer, tuple_of
from ..memref import dynamic_sizes
from .iteration import BodyOperand, Iteration, is_array, iteration_of, write_loops
from .recurrences import plan_lanes
from .whole_arrays import WholeArrays

_COST_OF_A_TILE = 1500
"""What it takes to start an op on whole arrays, in scalar ops of Python."""
_ITERATIONS_IN_AN_OP = 50
"""Those that compiled loops run while Python runs one op."""


def _run(
    op: Operation, w: Writer, describe: Callable[[Writer], Iteration], given: Sequence[str] = ()
) -> None:
    """Write the op as a function of its own, so that its temporaries die when it ends."""

    def as_loops(w: Writer) -> None:
        as_nest(op, w, lambda w: write_loops(describe(w), w), given)

    watched = [inner for inner in op.walk() if any(s.watches(inner) for s in w.unit.sanitizers)]
    needs_all = w.unit.observes or bool(watched) or bool(describe(w).racing_loops(w))
    plan = plan_lanes(describe(w), skips_unused=not needs_all)
    if plan is None or any(map(_is_dead, watched)):
        return as_loops(w)
    if w.is_native:
        return _as_a_tile(describe(w), w)

    def emit(w: Writer) -> None:
        iteration = describe(w)
        iteration = replace(iteration, lengths=[w.let("n", n) for n in iteration.lengths])
        if w.unit.counts_steps:
            w.line(f"steps.on_arrays += {' * '.join(iteration.lengths) or 1}")
        WholeArrays(iteration, plan, w).write(lambda: as_loops(w))

    outline(op, w, emit, given=given)


def _as_a_tile(iteration: Iteration, w: Writer) -> None:
    """In compiled code: the loops of an op that Python runs on whole arrays, and counts so."""
    count = " * ".join(iteration.lengths) or "1"
    if w.counts_steps:
        w.line(f"steps.on_arrays += {count}")
    counts_steps, w.counts_steps = w.counts_steps, False
    # On a large tile BLAS is faster than loops, and compiling saves less than nothing.
    with priced(w, f"{_COST_OF_A_TILE} - {count} // {_ITERATIONS_IN_AN_OP}"):
        write_loops(iteration, w)
    w.counts_steps = counts_steps


def _is_dead(op: Operation) -> bool:
    """Whether nothing that a body yields depends on the op, so that whole arrays leave it out."""
    pending, seen = [op], {op}
    while pending:
        if not (user := pending.pop()).results:
            return False
        users = {use.operation for result in user.results for use in result.uses} - seen
        seen |= users
        pending += users
    return True


def _may_be_a_small_tile(op: Operation) -> bool:
    """Where its lengths are dynamic, each run of its nest looks at them."""
    view = structured(op)
    assert view is not None
    lengths = [(shape_of(value.type) or ())[dimension] for value, dimension in loop_sources(view)]
    return prod(max(length, 1) for length in lengths) <= _COST_OF_A_TILE * _ITERATIONS_IN_AN_OP


def _storage(result: OpResult) -> Storage | SSAValue:
    """A body that passes an element through, or looks it up, gives a view."""
    op, body = result.op, result.op.regions[0].block
    assert body.last_op is not None
    yielded = body.last_op.operands[result.index]
    if isinstance(yielded, BlockArgument) and yielded.block is body:
        has_elements = not isinstance(op, GenerateOp) and is_array(op.operands[yielded.index])
        return op.operands[yielded.index] if has_elements else Storage.CONSTANT
    return yielded.owner.tensor if isinstance(yielded.owner, tensor.ExtractOp) else Storage.NEW


@emits(
    *(op_class.name for op_class in STRUCTURED_OPS),
    storage=_storage,
    accesses=True,
    native_only=_may_be_a_small_tile,
)
def structured_op(op: Operation, w: Writer) -> None:
    def describe(w: Writer) -> Iteration:
        iteration = iteration_of(op, w.array, w.dim)
        assert iteration is not None
        return iteration

    _run(op, w, describe)


def _filling(op: Operation, start: str, w: Writer) -> Iteration:
    """Of an op whose body gives each element of its result, from the position."""
    result, body = op.results[0], op.regions[0].block
    shape = shape_of(result.type) or ()
    lengths = [str(size) if size >= 0 else f"{start}.shape[{d}]" for d, size in enumerate(shape)]
    output = BodyOperand(result, start, AffineMap.identity(len(shape)), None, result)
    return Iteration(op, body, lengths, (), [output], body.args)


@emits("tensor.generate", storage=_storage)
def generate(op: GenerateOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.result, op.dynamicExtents, w)
    start = w.let("empty", f"memory.splat(0, {sizes}, {w.dtype(op.result.type)})")
    _run(op, w, lambda w: _filling(op, start, w), [start])


@emits("tensor.pad")
def pad(op: tensor.PadOp, w: Writer) -> None:
    source, body = w.name(op.source), op.region.block
    lows, highs = (
        w.mixed(op.static_low.get_values(), op.low),
        w.mixed(op.static_high.get_values(), op.high),
    )
    padded = f"memory.pad({{}}, {tuple_of(lows)}, {tuple_of(highs)}, {{}})"
    *ops, _ = body.ops
    if all(each.name == "arith.constant" for each in ops) and not any(
        a.first_use for a in body.args
    ):
        w.define(op.result, w.moved(padded, source, w.name(w.body(body).operands[0])))
        return

    def is_inside(position: list[str]) -> str:
        rows = enumerate(zip(position, lows, strict=True))
        return " and ".join(f"0 <= {at} - {low} < {source}.shape[{d}]" for d, (at, low) in rows)

    start = w.let("padded", w.moved(padded, source, "0"))
    if lows:
        iteration = _filling(op, start, w)
        as_nest(op, w, lambda w: write_loops(iteration, w, is_inside), given=[start])
    else:
        w.alias(op.result, start)


@emits("linalg.softmax", accesses=True)
def softmax(op: SoftmaxOp, w: Writer) -> None:
    source, axis = w.read(ElementAccess.part(op.input)), op.dimension.value.data
    rows = f"np.broadcast_to({{0}}.max({axis}, keepdims=True, initial=0), {{0}}.shape).copy()"
    values = w.derived(f"tensors.softmax({source}, {axis})", rows, source)
    if op.results:
        w.define(op.results[0], values)
    else:
        w.write(ElementAccess.part(op.output), values)


@emits("linalg.pack", "linalg.unpack", storage=Storage.SHARED)
def relayout(op: PackOp | UnPackOp, w: Writer) -> None:
    order = op.outer_dims_perm.get_values() if op.outer_dims_perm else ()
    source = w.name(op.source)
    arguments = f"{{}}, {w.name(op.dest)}.shape, {op.inner_dims_pos.get_values()}, {order}"
    if isinstance(op, UnPackOp):
        w.define(op.result, w.moved(f"tensors.unpack({arguments})", source))
    else:
        padding = "0" if op.padding_value is None else w.name(op.padding_value)
        w.define(op.result, w.moved(f"tensors.pack(memory, {arguments}, {{}})", source, padding))
