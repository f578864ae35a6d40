"""The memref dialect, and the accesses that tensors share with it."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr, MemRefType, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ...dialects.mlir.arith import ATOMIC_KINDS
from ...dialects.mlir.memref_ops import GenericAtomicRMWOp, ReallocOp, ReshapeOp, TransposeOp
from ...dialects.types import is_memref, shape_of, width_of
from ...semantics.integer_ops import constant_of
from ...semantics.layouts import has_identity_layout, strided_layout
from ...semantics.symbols import groups_of, kept_dimensions
from ..codegen.emitters import emits
from ..codegen.hooks import ElementAccess
from ..codegen.lane_loops import priced
from ..codegen.slices import slice_lists
from ..codegen.writer import Writer, tuple_of
from ..errors import unsupported
from ..reports import Place
from ..runtime.memrefs import DEFAULT_ALIGNMENT
from .arith import FLOAT_OPERATIONS, constant_array, scalar_operation


def dynamic_sizes(result: SSAValue, operands: Iterable[SSAValue], w: Writer) -> str:
    return tuple_of(w.mixed(shape_of(result.type) or (), operands))


def shape_in(value: SSAValue, w: Writer) -> str:
    return f"elementwise.indices({w.read(ElementAccess.part(value))}).tolist()"


def load_element(result: SSAValue, source: SSAValue, position: Sequence[str], w: Writer) -> None:
    """Define `result` as one element, or in a body as that of each iteration."""
    if (lanes := w.lanes) is None:
        w.define(result, w.read(ElementAccess.element(source, position)))
        return
    lenient = "True" if lanes.mask else f"bool({lanes.failures})" if lanes.failures else "False"
    read = f"lanes.gather({{array}}, {tuple_of(position)}, {lanes.rank}, lenient={lenient})"
    w.compute(
        result,
        w.read(ElementAccess.part(source, f"{read}.copy()" if is_memref(source.type) else read)),
    )


def combined(kind: str, old: str, value: SSAValue, w: Writer) -> str:
    """One of MLIR's atomic kinds, applied to `old` and `value`."""
    if kind == "assign":
        return w.name(value)
    sources = old, w.name(value)
    if kind in FLOAT_OPERATIONS:
        text = w.rounded(FLOAT_OPERATIONS[kind].format(*sources), value.type)
        return w.derived(text, "max({}, {})", *sources)
    operation, width = kind.removesuffix("i"), width_of(value.type) or 0
    text = w.derived(scalar_operation(operation, *sources, width, w), "max({}, {})", *sources)
    for sanitizer in w.unit.sanitizers:
        sanitizer.combined(operation, width, text, sources, w)
    return text


def _has_sure_dimension(op: Operation) -> bool:
    """On whole arrays an op runs whatever `scf.if` guards it, so it must be unable to fault."""
    return constant_of(op.operands[1]) in range(len(shape_of(op.operands[0].type) or ()))


@emits("tensor.dim", "memref.dim", native=True, lanes=_has_sure_dimension)
def dim(op: Operation, w: Writer) -> None:
    source, dimension = op.operands[0], w.name(op.operands[1])
    if dimension.isdigit() and int(dimension) < len(shape_of(source.type) or ()):
        w.define(op.results[0], w.dim(source, int(dimension)))
    else:
        w.define(op.results[0], f"{w.array(source)}.shape[{dimension}]")


@emits("tensor.rank", "memref.rank", native=True, lanes=True)
def rank(op: Operation, w: Writer) -> None:
    w.define(op.results[0], f"{w.array(op.operands[0])}.ndim")


def _indices(op: memref.LoadOp, w: Writer) -> list[str]:
    return w.names(op.indices)


@emits("memref.load", native=True, lanes=True, accesses=True, position=_indices)
def load(op: memref.LoadOp, w: Writer) -> None:
    load_element(op.res, op.memref, w.names(op.indices), w)


@emits("memref.store", native=True, accesses=True, position=_indices)
def store(op: memref.StoreOp, w: Writer) -> None:
    w.write(ElementAccess.element(op.memref, w.names(op.indices)), w.name(op.value))


@emits(
    "memref.atomic_rmw", "memref.generic_atomic_rmw", native=True, accesses=True, position=_indices
)
def atomic(op: memref.AtomicRMWOp | GenericAtomicRMWOp, w: Writer) -> None:
    """Its result is the old value."""
    element = ElementAccess.element(op.memref, w.names(op.indices), is_atomic=True)
    old = w.define(op.result, w.read(element))
    if isinstance(op, memref.AtomicRMWOp):
        new = combined(ATOMIC_KINDS[op.kind.value.data], old, op.value, w)
    else:
        w.alias(op.atomic_body.block.args[0], old)
        new = w.name(w.body(op.atomic_body.block).operands[0])
    w.write(element, new)


def allocation(
    op: Operation, type: Attribute, sizes: str, w: Writer, *, on_heap: bool = True
) -> str:
    """An expression for a new memref of this type."""
    given = op.properties.get("alignment")
    alignment = max(given.value.data if isa(given, IntegerAttr) else 0, DEFAULT_ALIGNMENT)
    arguments = [
        sizes,
        w.dtype(type),
        *[f"alignment={alignment}"] * (alignment != DEFAULT_ALIGNMENT),
    ]
    if isa(type, MemRefType) and not has_identity_layout(type):
        offset, strides = strided_layout(type) or unsupported(op, "its layout is not strided")
        if isinstance(op, memref.AllocOp | memref.AllocaOp) and op.symbol_operands:
            unsupported(op, "its layout has symbols")
        arguments.append(f"offset={offset or 0}, strides={tuple_of(strides)}")
    return (
        f"memrefs.allocate(memory, {', '.join(arguments + ['can_be_freed=False'] * (not on_heap))})"
    )


@emits("memref.alloc", "memref.alloca")
def alloc(op: memref.AllocOp | memref.AllocaOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.memref, op.dynamic_sizes, w)
    w.allocate(
        op.memref, allocation(op, op.memref.type, sizes, w, on_heap=isinstance(op, memref.AllocOp))
    )


def _first_buffer(op: Operation, w: Writer) -> str:
    return f"[{w.name(op.operands[0])}.buffer]"


@emits("memref.dealloc", frees=_first_buffer)
def dealloc(op: Operation, w: Writer) -> None:
    w.free(f"{w.name(op.operands[0])}.buffer")


@emits("memref.realloc", frees=_first_buffer)
def realloc(op: ReallocOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.result, op.operands[1:], w)
    w.allocate(op.result, allocation(op, op.result.type, sizes, w))
    kept = f"{{array}}[: min(len({w.array(op.source)}), len({w.array(op.result)}))]"
    w.write(ElementAccess.part(op.result, kept), w.read(ElementAccess.part(op.source, kept)))
    dealloc(op, w)


@emits("memref.get_global")
def get_global(op: memref.GetGlobalOp, w: Writer) -> None:
    unit, definition = w.unit, w.unit.symbols[op.name_.string_value()]
    assert isinstance(definition, memref.GlobalOp)
    if definition not in unit.global_names:
        type, initial = op.memref.type, definition.properties.get("initial_value")
        if initial is None:
            unsupported(op, f"@{definition.sym_name.data} is defined in another module")
        text = allocation(definition, type, tuple_of(type.get_shape()), w, on_heap=False)
        if not isinstance(initial, UnitAttr):
            values = unit.bind("constant", constant_array(initial, type, definition, w))
            text = (
                f"memrefs.holding({text}, {values}, is_constant={definition.constant is not None})"
            )
        name = unit.global_names[definition] = unit.fresh(definition.sym_name.data.upper())
        unit.definitions.append([(f"{name} = {text}", Place(definition, ()))])
    w.alias(op.memref, unit.global_names[definition])


@emits("memref.copy", accesses=True, native_only=True)
def copy(op: Operation, w: Writer) -> None:
    source, target = op.operands
    if not w.is_native:
        return w.write(ElementAccess.part(target), w.read(ElementAccess.part(source)))
    # Unlike NumPy, compiled code does not look whether the two overlap.
    with priced(w):
        w.write(ElementAccess.part(target), w.read(ElementAccess.part(source, "{array}.copy()")))


def _are_distinct(op: Operation, w: Writer) -> None:
    for first, second in combinations(range(len(op.operands)), 2):
        arrays = ", ".join(w.array(op.operands[number]) for number in (first, second))
        detail = f"operands {first} and {second} share an element"
        w.check(
            f"not lanes.share_an_element({arrays})", "layout", "memrefs are not distinct", detail
        )


@emits("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
@emits("memref.distinct_objects", guards=_are_distinct)
def same_memref(op: Operation, w: Writer) -> None:
    for result, operand in zip(op.results, op.operands, strict=True):
        w.alias(result, w.name(operand))


@emits("memref.prefetch", "affine.prefetch", native=True)
def hint(op: Operation, w: Writer) -> None:
    """It changes no result."""


def _view(op: Operation, call: str, w: Writer) -> None:
    type = op.results[0].type
    view = f"{w.name(op.operands[0])}.{call}"
    if isa(type, MemRefType):
        # Along a dimension of size 1 any stride would do, so take the one that the type promises.
        if has_identity_layout(type):
            view += ".with_strides(None)"
        elif (layout := strided_layout(type)) and any(stride is not None for stride in layout[1]):
            view += f".with_strides({tuple_of(layout[1])})"
    w.define(op.results[0], view)


@emits("memref.subview")
def subview(op: memref.SubviewOp, w: Writer) -> None:
    kept = kept_dimensions(op.static_sizes.get_values(), op.result.type.get_shape())
    _view(op, f"subview(memory, {', '.join(map(tuple_of, (*slice_lists(op, w), kept)))})", w)


def _layout_of(op: memref.ReinterpretCastOp, w: Writer) -> str:
    offsets, sizes, strides = slice_lists(op, w)
    return f"{offsets[0]}, {tuple_of(sizes)}, {tuple_of(strides)}"


@emits("memref.reinterpret_cast", overhangs=True)
def reinterpret_cast(op: memref.ReinterpretCastOp, w: Writer) -> None:
    w.define(op.result, f"{w.name(op.source)}.reinterpret({_layout_of(op, w)}, may_overhang=True)")


@emits("memref.expand_shape")
def expand_shape(op: memref.ExpandShapeOp, w: Writer) -> None:
    sizes = tuple_of(w.mixed(op.static_output_shape.get_values(), op.output_shape))
    _view(op, f"expand({groups_of(op.reassociation)}, {sizes})", w)


@emits("memref.collapse_shape")
def collapse_shape(op: memref.CollapseShapeOp, w: Writer) -> None:
    _view(op, f"collapse({groups_of(op.reassociation)})", w)


def _shape_operand(op: ReshapeOp, w: Writer) -> list[SSAValue]:
    return [op.shape]


@emits("memref.reshape", accesses=_shape_operand)
def reshape(op: ReshapeOp, w: Writer) -> None:
    w.define(op.result, f"{w.name(op.source)}.reshape({shape_in(op.shape, w)})")


@emits("memref.transpose")
def transpose(op: TransposeOp, w: Writer) -> None:
    map = op.permutation.data
    w.define(op.result, f"{w.name(op.source)}.transpose({map.eval(range(map.num_dims), ())})")


@emits("memref.view")
def view(op: memref.ViewOp, w: Writer) -> None:
    sizes = dynamic_sizes(op.result, op.sizes, w)
    arguments = f"{w.name(op.byte_shift)}, {sizes}, {w.dtype(op.result.type)}"
    w.define(op.result, f"{w.name(op.source)}.view({arguments})")


@emits("memref.extract_strided_metadata")
def strided_metadata(op: memref.ExtractStridedMetaDataOp, w: Writer) -> None:
    source = w.name(op.source)
    w.define(op.base_buffer, f"{source}.base_buffer()")
    w.define(op.offset, f"{source}.offset")
    for dimension, (size, stride) in enumerate(zip(op.sizes, op.strides, strict=True)):
        w.define(size, w.dim(op.source, dimension))
        w.define(stride, f"{source}.strides[{dimension}]")


@emits("memref.extract_aligned_pointer_as_index")
def pointer(op: Operation, w: Writer) -> None:
    w.define(op.results[0], f"{w.name(op.operands[0])}.pointer")
