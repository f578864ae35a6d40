"""Which loop nests Numba can compile, and how much work a run of one will be."""

from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects import memref, scf, tensor
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr

from ....dialects.types import is_memref, is_shaped, shape_of
from ....semantics.integer_ops import constant_of
from ....semantics.loops import AppliedMap, Bound, Loop, Size, loops_of
from ...dtypes import storage_name
from ...registry import emitter_of, holds
from ..outlining import outline
from ..unit import Unit
from ..writer import Writer
from .forms import inlined_body, native_form

_NATIVE_ELEMENTS = ("i1", "i8", "i16", "i32", "i64", "f32", "f64", "complex_f32", "complex_f64")
NESTED_LOOPS_AT_MOST = 8
"""An op with more runs as one loop over their product, which Numba cannot compile."""
_DEEPEST_NATIVE_NEST = 16
_GUESSED_TRIPS = 64


def _is_native_type(type: Attribute) -> bool:
    is_unranked = is_shaped(type) and shape_of(type) is None
    return (
        storage_name(type) in _NATIVE_ELEMENTS
        and not is_unranked
        and not isinstance(type, VectorType)
    )


def is_native_scalar(type: Attribute) -> bool:
    """Whether compiled code can take and give back a number of this type."""
    return _is_native_type(type) and not is_shaped(type)


def inner_ops(op: Operation) -> Iterator[Operation]:
    return (inner for region in op.regions for block in region.blocks for inner in block.ops)


def _loop_count(op: Operation) -> int:
    """How many loops or branches of Python the op nests, at most."""
    loops = loops_of(op)
    return len(op.regions[:1] if loops is None else loops)


def _is_native(op: Operation, unit: Unit, depth: int) -> bool:
    """Whether its types and all inside it are. Only an op with a native form makes a memref."""
    loops = _loop_count(op)
    arguments = [arg for region in op.regions for b in region.blocks for arg in b.args]
    handed_on = (*arguments, *op.results) if op.regions else ()
    return (
        loops <= NESTED_LOOPS_AT_MOST
        and depth + loops <= _DEEPEST_NATIVE_NEST
        and all(_is_native_type(value.type) for value in (*op.operands, *op.results, *arguments))
        and not any(is_memref(value.type) for value in handed_on)
        and all(_can_be_compiled(inner, unit, depth + loops) for inner in inner_ops(op))
    )


def _can_be_compiled(op: Operation, unit: Unit, depth: int) -> bool:
    if (form := native_form(op, unit)) is not None and unit.allows_native_form(op):
        unit.native_forms[op] = form
        inlined = list(body.ops)[:-1] if (body := inlined_body(op, unit)) else []
        is_written = all(_can_be_compiled(each, unit, depth) for each in inlined)
    else:
        emitter = emitter_of(op)
        is_written = (
            emitter and holds(emitter.native, op) and not any(map(is_memref, op.result_types))
        )
    return bool(is_written) and _is_native(op, unit, depth)


def _keeps_buffers_apart(op: Operation, unit: Unit) -> bool:
    """A tensor's link to its buffer does not survive in native code."""
    buffered = unit.ownership.buffered
    arguments = (argument for block in op.walk_blocks() for argument in block.args)
    results = (result for inner in op.walk() if inner is not op for result in inner.results)
    linked = buffered.tensors, buffered.copied_out
    return not buffered.tensors or not any(
        v in each for v in (*arguments, *results) for each in linked
    )


def can_go_native(op: Operation, writer: Writer) -> bool:
    """Whether the loop can be a nest. A run that keeps going calls back, so it stays in Python."""
    unit = writer.unit
    if writer.is_native or unit.keeps_going or unit.observes:
        return False
    return _is_native(op, unit, 0) and _keeps_buffers_apart(op, unit)


def can_run_in_nest(op: Operation, writer: Writer) -> bool:
    """Whether the op can be part of a nest whose loops are branches."""
    unit = writer.unit
    return not unit.ownership.buffered.tensors and _can_be_compiled(op, unit, 1)


def as_nest(
    op: Operation,
    writer: Writer,
    emit: Callable[[Writer], None],
    trips: Sequence[str] = (),
    given: Sequence[str] = (),
) -> None:
    """Write the loop `op` with `emit`, as a function of its own if Numba can compile that.

    `trips` are the lengths of its loops, where its operands do not tell them. `given` are
    the variables that it reads beside the values of the IR.
    """
    if not can_go_native(op, writer):
        return emit(writer)
    unit, everyone = writer.unit, writer.unit.sanitizers
    work = " * ".join([*trips, _Work(op, writer).of(op)])
    needless = {each: test for each in everyone if (test := each.is_needless(op, writer))}

    def with_all() -> None:
        outline(op, writer, emit, work, given)

    def with_fewer() -> None:
        unit.sanitizers = [each for each in everyone if each not in needless]
        try:
            with_all()
        finally:
            unit.sanitizers = everyone

    def compiled() -> None:
        if needless:
            header = f"if {' and '.join(needless.values())}:"
            writer.either(op.results, header, with_fewer, with_all)
        else:
            with_all()

    if obstacles := [test for each in everyone if (test := each.needs_python(op, writer))]:
        writer.either(op.results, f"if {' or '.join(obstacles)}:", lambda: emit(writer), compiled)
    else:
        compiled()


class _Work:
    """A Python expression, valid before the nest, for about how many ops it will run."""

    def __init__(self, nest: Operation, writer: Writer) -> None:
        self._nest = nest
        self._writer = writer

    def of(self, op: Operation, outer_trips: str = str(_GUESSED_TRIPS)) -> str:
        # The caller knows the lengths of the loops that run over a shape.
        loops = [loop for loop in loops_of(op) or () if not isinstance(loop.upper, Size)]
        trips = [self._trips(loop) or outer_trips for loop in loops]
        if isinstance(op, scf.WhileOp):
            trips = [str(_GUESSED_TRIPS)]
        # A loop whose length depends on the loop around it is taken to be half a triangle or tile.
        guess = f"min({trips[0]}, {_GUESSED_TRIPS * 4})" if trips else outer_trips
        inner = list(inner_ops(op))
        steps = " + ".join(
            [str(len(inner)), *(self.of(each, guess) for each in inner if each.regions)]
        )
        return " * ".join([*trips, f"({steps})" if "+" in steps else steps])

    def _trips(self, loop: Loop) -> str | None:
        low, end, step = (
            self._known(_rough(bound)) for bound in (loop.lower, loop.upper, loop.step)
        )
        if end is None:
            return None
        length = end if low in (None, "0") else f"({end} - {low})"
        return length if step in (None, "1") else f"({length} // max({step}, 1))"

    def _known(self, value: SSAValue | int | None) -> str | None:
        if not isinstance(value, SSAValue):
            return None if value is None else str(value)
        owner = value.owner
        if not self._nest.is_ancestor(owner):
            return self._writer.name(value)
        if (constant := constant_of(value)) is not None:
            return str(constant)
        if isinstance(owner, tensor.DimOp | memref.DimOp) and not self._nest.is_ancestor(
            owner.source.owner
        ):
            dimension, rank = self._known(owner.index) or "", len(shape_of(owner.source.type) or ())
            if dimension.isdigit() and int(dimension) < rank:
                return self._writer.dim(owner.source, int(dimension))
        return None


def _rough(bound: Bound) -> SSAValue | int | None:
    """For an affine map, its constant or else its first operand, as a stand-in."""
    if not isinstance(bound, AppliedMap):
        return None if isinstance(bound, Size) else bound
    result = bound.map.results[0]
    return (
        result.value if isinstance(result, AffineConstantExpr) else next(iter(bound.operands), None)
    )
