"""Which loop nests Numba can compile, and the code that runs one.

Most nests have one source, which Python runs until it is compiled. A nest with vectors, tiles of
structured ops or narrow floats has two forms: NumPy calls for Python, and loops for Numba.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsTerminator

from ....dialects.mlir.structured import structured
from ....dialects.types import is_memref, is_shaped, shape_of
from ....semantics.loops import is_parallel_loop, loops_of
from ...dtypes import storage_name
from ..emitters import emitter_of, holds
from ..holding import (
    MOST_LANES,
    MOST_LANES_ON_STACK,
    for_numba,
    is_held_as_bits,
    is_narrow,
    is_vector,
    lane_count,
    native_dtype,
)
from ..hooks import Sanitizer
from ..lane_loops import runs_lane_by_lane, write_lane_by_lane
from ..outlining import Outlined, define_function, free_values, outline, restore_floats
from ..unit import Unit
from ..writer import Writer
from .forms import inlined_body, native_form
from .lane_buffers import lane_buffer_form, lanes_in

_NATIVE_ELEMENTS = ("i1", "i8", "i16", "i32", "i64", "f32", "f64", "complex_f32", "complex_f64")
NESTED_LOOPS_AT_MOST = 8
"""An op with more runs as one loop over their product, which Numba cannot compile."""
_DEEPEST_NATIVE_NEST = 16

Emit = Callable[[Writer], None]


def is_native_scalar(type: Attribute) -> bool:
    """Whether compiled code can take and give back a number of this type."""
    return storage_name(type) in _NATIVE_ELEMENTS and not is_shaped(type)


def inner_ops(op: Operation) -> Iterator[Operation]:
    return (inner for region in op.regions for block in region.blocks for inner in block.ops)


def _loop_count(op: Operation) -> int:
    """How many loops or branches of Python the op nests, at most."""
    if (loops := loops_of(op)) is not None:
        return len(loops)
    if op.regions:
        return 1
    # A loop runs along a dimension of one of two vectors, or of the result.
    vectors = filter(is_vector, (*op.operand_types, *op.result_types))
    lengths = sorted(sum(size > 1 for size in shape_of(type) or ()) for type in vectors)
    return sum(lengths[-2:])


class _Fitness:
    """Judges the ops of a nest that has one source, or else of the nest `with_two_forms`."""

    def __init__(self, unit: Unit, with_two_forms: Operation | None = None) -> None:
        self._unit = unit
        self._nest = with_two_forms
        self._has_two_forms = with_two_forms is not None

    def _fits_type(self, type: Attribute) -> bool:
        if is_shaped(type) and shape_of(type) is None:
            return False
        if is_vector(type) and not (self._has_two_forms and lane_count(type) <= MOST_LANES):
            return False
        return storage_name(type) in _NATIVE_ELEMENTS or (self._has_two_forms and is_narrow(type))

    def fits_inside(self, op: Operation, depth: int = 0) -> bool:
        """Whether its types and all inside it do. Only an op with a native form makes a memref."""
        loops = _loop_count(op)
        arguments = [arg for region in op.regions for b in region.blocks for arg in b.args]
        handed_on = (*arguments, *op.results) if op.regions else ()
        is_reduced = is_parallel_loop(op) and any(map(is_vector, op.result_types))
        return (
            loops <= NESTED_LOOPS_AT_MOST
            and depth + loops <= _DEEPEST_NATIVE_NEST
            and all(self._fits_type(each.type) for each in (*op.operands, *op.results, *arguments))
            and not any(is_memref(value.type) for value in handed_on)
            and not is_reduced
            and all(self.fits(inner, depth + loops) for inner in inner_ops(op))
        )

    def fits(self, op: Operation, depth: int) -> bool:
        """Whether the op can stand in a nest, inside `depth` loops."""
        if self._nest is not None and (form := lane_buffer_form(op, self._nest)):
            self._unit.native_forms[op] = form
            values = (*op.operands, *op.results)
            return all(self._fits_type(lanes_in(each) or each.type) for each in values)
        return self._is_written(op, depth) and self.fits_inside(op, depth)

    def _is_written(self, op: Operation, depth: int) -> bool:
        unit = self._unit
        if (form := native_form(op, unit)) is not None and unit.allows_native_form(op):
            unit.native_forms[op] = form
            inlined = list(body.ops)[:-1] if (body := inlined_body(op, unit)) else []
            return all(self.fits(each, depth) for each in inlined)
        if self._has_two_forms and runs_lane_by_lane(op):
            unit.native_forms[op] = lambda w: write_lane_by_lane(op, w)
            return True
        if (emitter := emitter_of(op)) is None:
            # The op around it writes it.
            return self._has_two_forms and op.has_trait(IsTerminator)
        if any(map(is_memref, op.result_types)):
            return False
        return holds(emitter.native, op) or (self._has_two_forms and holds(emitter.native_only, op))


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
    return _Fitness(unit).fits_inside(op) and _keeps_buffers_apart(op, unit)


def can_run_in_nest(op: Operation, writer: Writer) -> bool:
    """Whether the op can be part of a nest whose loops are branches."""
    unit = writer.unit
    return not unit.ownership.buffered.tensors and _Fitness(unit).fits(op, 1)


@contextmanager
def _without(needless: dict[Sanitizer, str], unit: Unit) -> Generator[None]:
    everyone = unit.sanitizers
    unit.sanitizers = [each for each in everyone if each not in needless]
    try:
        yield
    finally:
        unit.sanitizers = everyone


def _needless(op: Operation, w: Writer) -> dict[Sanitizer, str]:
    """The sanitizers that the nest can do without, each with the condition for that."""
    return {each: test for each in w.unit.sanitizers if (test := each.is_needless(op, w))}


def _obstacles(op: Operation, w: Writer) -> list[str]:
    return [test for each in w.unit.sanitizers if (test := each.needs_python(op, w))]


def as_nest(op: Operation, w: Writer, emit: Emit, given: Sequence[str] = ()) -> None:
    """Write the loop `op` with `emit`, as a function of its own if Numba can compile that.

    `given` are the variables that it reads beside the values of the IR.
    """
    if can_go_native(op, w):
        _with_one_source(op, w, emit, given)
    elif not given and _may_have_two_forms(op, w):
        _with_two_forms(op, w, emit)
    else:
        emit(w)


def _with_one_source(op: Operation, w: Writer, emit: Emit, given: Sequence[str]) -> None:
    needless = _needless(op, w)

    def with_all() -> None:
        outline(op, w, emit, "run", given)

    def with_fewer() -> None:
        with _without(needless, w.unit):
            with_all()

    def compiled() -> None:
        if needless:
            w.either(op.results, f"if {' and '.join(needless.values())}:", with_fewer, with_all)
        else:
            with_all()

    if obstacles := _obstacles(op, w):
        w.either(op.results, f"if {' or '.join(obstacles)}:", lambda: emit(w), compiled)
    else:
        compiled()


def _may_have_two_forms(op: Operation, w: Writer) -> bool:
    unit = w.unit
    if w.is_native or w.has_native_form or w.lanes or structured(op) is not None:
        return False
    if not (unit.may_compile and unit.runs_straight and _keeps_buffers_apart(op, unit)):
        return False
    types = (lanes_in(result) or result.type for inner in op.walk() for result in inner.results)
    counts = (lane_count(type) for type in types if is_vector(type))
    if sum(count for count in counts if count <= MOST_LANES_ON_STACK) > MOST_LANES:
        return False
    with _without(_needless(op, w), unit):
        is_allowed = all(each.allows_two_forms(op) for each in unit.sanitizers)
        return is_allowed and _Fitness(unit, op).fits_inside(op)


def _with_two_forms(op: Operation, w: Writer, emit: Emit) -> None:
    needless = _needless(op, w)
    conditions = [*needless.values(), *(f"not ({test})" for test in _obstacles(op, w))]
    returned = w.fresh("returned")
    w.line(f"{returned} = None")
    with w.under(f"if {' and '.join(conditions)}:") if conditions else nullcontext():
        with _without(needless, w.unit):
            nest = _define_native_form(op, w, emit)
        arguments = f"*map({w.unit.bind('for_numba', for_numba)}, [{nest.arguments}])"
        w.line(f"{returned} = {nest.function}.attempt({arguments})")

    def receive() -> None:
        if nest.targets:
            w.line(f"[({nest.targets})] = {returned}")
        restore_floats(op.results, w)
        for result in op.results:
            _restore_array(result, w)

    def in_python() -> None:
        w.has_native_form = True
        emit(w)
        w.has_native_form = False

    w.either(op.results, f"if {returned}:", receive, in_python)


def _define_native_form(op: Operation, w: Writer, emit: Emit) -> Outlined:
    vectors = {value: w.name(value) for value in free_values(op) if is_vector(value.type)}
    for value, name in vectors.items():
        flattened = _converted(
            "np.array({0}, {dtype}, order='C').ravel()", name, native_dtype(value.type), w
        )
        w.alias(value, w.let(value.name_hint, flattened))

    def emit_and_leave_the_stack(inner: Writer) -> None:
        emit(inner)
        for result in op.results:
            if is_vector(result.type):
                inner.define(result, inner.moved("{0}.copy()", inner.name(result)))

    nest = define_function(op, w, emit_and_leave_the_stack, is_native=True)
    for value, name in vectors.items():
        w.alias(value, name)
    return nest


def _restore_array(result: SSAValue, w: Writer) -> None:
    """Give it the shape and type in which Python holds it."""
    name, dtype = w.name(result), w.dtype(result.type)
    if is_vector(result.type):
        template = f"{{0}}.astype({{dtype}}).reshape({shape_of(result.type)})"
        w.define(result, _converted(template, name, dtype, w))
    elif is_held_as_bits(result.type):
        w.line(f"{name} = {name}.view({dtype})")


def _converted(template: str, source: str, dtype: str, w: Writer) -> str:
    """As `Writer.moved`, for a value that need not be the op's first result."""
    return w.derived(template.format(source, dtype=dtype), template, source)
