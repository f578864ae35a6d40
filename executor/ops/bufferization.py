"""The bufferization dialect. `codegen/buffered.py` tells how tensors come to live in buffers."""

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from ...dialects.types import shape_of
from ...semantics.layouts import has_identity_layout, strided_layout
from ..codegen.emitters import Storage, emits
from ..codegen.hooks import ElementAccess
from ..codegen.writer import Writer, tuple_of
from ..errors import unsupported
from .memref import allocation, dynamic_sizes


@emits("bufferization.to_tensor", storage=Storage.CONSTANT)
def to_tensor(op: Operation, w: Writer) -> None:
    w.define(op.results[0], f"aliases.tensor_of({w.name(op.operands[0])})")


@emits("bufferization.clone", accesses=True)
def clone(op: Operation, w: Writer) -> None:
    source, result = op.operands[0], op.results[0]
    w.allocate(result, allocation(op, result.type, f"{w.array(source)}.shape", w))
    w.write(ElementAccess.part(result), w.read(ElementAccess.part(source)))


def _stated_layout(op: Operation, w: Writer) -> str:
    if not isa(type := op.results[0].type, MemRefType):
        return f"None, (None,) * {w.name(op.operands[0])}.ndim"
    if has_identity_layout(type):
        return "0, None"
    offset, strides = strided_layout(type) or unsupported(op, "its layout is not strided")
    return f"{offset}, {tuple_of(strides)}"


@emits("bufferization.to_buffer")
def to_buffer(op: Operation, w: Writer) -> None:
    """A tensor without a buffer is only read, and one whose strides do not fit cannot be named."""
    tensor, result = op.operands[0], op.results[0]
    if tensor in w.unit.ownership.buffered.tensors:
        view = w.let("view", f"aliases.memref_of({w.name(tensor)}, {_stated_layout(op, w)})")

        def name_it() -> None:
            w.define(result, view)

        w.either(op.results, f"if {view}:", name_it, lambda: clone(op, w))
    else:
        clone(op, w)
    if "read_only" in op.properties:
        w.line(f"{w.array(result)}.flags.writeable = False")


@emits("bufferization.alloc_tensor", storage=Storage.SHARED)
def alloc_tensor(op: Operation, w: Writer) -> None:
    result = op.results[0]
    if copies := [operand for operand in op.operands if shape_of(operand.type) is not None]:
        w.alias(result, w.name(copies[0]))
    else:
        sizes = dynamic_sizes(result, op.operands, w)
        w.allocate(result, f"memory.splat(0, {sizes}, {w.dtype(result.type)})")


def _destination(result: OpResult) -> SSAValue:
    return result.op.operands[1]


@emits("bufferization.materialize_in_destination", storage=_destination, accesses=True)
def materialize_in_destination(op: Operation, w: Writer) -> None:
    source, destination = op.operands
    if op.results and destination not in w.unit.ownership.buffered.tensors:
        w.alias(op.results[0], w.name(source))
        return
    w.write(ElementAccess.part(destination), w.read(ElementAccess.part(source)))
    for result in op.results:
        w.alias(result, w.name(destination))


def buffers_to_free(op: Operation, w: Writer) -> str:
    """An expression for the buffers that a `bufferization.dealloc` frees."""
    lists = (tuple_of(w.names(values)) for values in _operand_lists(op))
    return f"memrefs.buffers_to_free({', '.join(lists)})"


def _operand_lists(op: Operation) -> tuple[list[SSAValue], list[SSAValue], list[SSAValue]]:
    """The memrefs, their conditions, and the retained memrefs, of which each has a result."""
    operands, count = list(op.operands), (len(op.operands) - len(op.results)) // 2
    return operands[:count], operands[count : 2 * count], operands[2 * count :]


@emits("bufferization.dealloc", frees=buffers_to_free)
def dealloc_unless_retained(op: Operation, w: Writer) -> None:
    with w.under(f"for buffer in {buffers_to_free(op, w)}:"):
        w.free("buffer")
    memrefs, conditions, all_retained = map(w.names, _operand_lists(op))
    pairs = list(zip(memrefs, conditions, strict=True))
    for result, retained in zip(op.results, all_retained, strict=True):
        owners = (f"{is_owned} and {name}.buffer is {retained}.buffer" for name, is_owned in pairs)
        w.define(result, " or ".join(owners) or "False")


def _buffer_of_tensor(op: Operation, w: Writer) -> str:
    return f"[aliases.buffer_of({w.name(op.operands[0])})]"


@emits("bufferization.dealloc_tensor", frees=_buffer_of_tensor)
def dealloc_tensor(op: Operation, w: Writer) -> None:
    w.free(f"aliases.buffer_of({w.name(op.operands[0])})")
