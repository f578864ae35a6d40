"""The memref dialect, and the ops that tensors share with it."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Operation
from xdsl.traits import SymbolTable
from xdsl.utils.hints import isa

from ....dialects.mlir.memref_ops import TransposeOp
from ....semantics.layouts import has_identity_layout, strided_layout
from ....semantics.symbols import groups_of
from ....semantics.table import rule
from .. import memory
from ..run import SymbolicRule, SymbolicRun
from ..shapes import expect_shape, mixed_numbers, result_sizes, sliced
from ..terms import either, number
from ..values import NoProof, SymbolicMemRef, SymbolicScalar, Value, index, row_major, unwritten
from .scalars import constant_elements


@rule(SymbolicRule, "memref.load tensor.extract")
def load(op: Operation, run: SymbolicRun, source: Any, *indices: SymbolicScalar) -> list[Value]:
    return [memory.load(run, source, [run.defined(each) for each in indices])]


@rule(SymbolicRule, "memref.store")
def store(op: Operation, run: SymbolicRun, element: Any, target: Any, *indices: Any) -> None:
    memory.store(run, target, [run.defined(each) for each in indices], element)


@rule(SymbolicRule, "memref.dim tensor.dim")
def dim(op: Operation, run: SymbolicRun, source: Any, dimension: SymbolicScalar) -> list[Value]:
    return [index(source.shape[run.known(dimension, "a dimension")])]


@rule(SymbolicRule, "memref.rank tensor.rank")
def rank(op: Operation, run: SymbolicRun, source: Any) -> list[Value]:
    return [index(len(source.shape))]


@rule(SymbolicRule, "memref.cast memref.memory_space_cast tensor.cast")
def cast(op: Operation, run: SymbolicRun, source: Any) -> list[Value]:
    expect_shape(op.results[0], source.shape)
    return [source]


@rule(SymbolicRule, "memref.alloc memref.alloca")
def allocate(op: Operation, run: SymbolicRun, *sizes: Value) -> list[Value]:
    type, is_on_stack = op.results[0].type, isinstance(op, memref.AllocaOp)
    contents = memory.filled(run, result_sizes(op, run), unwritten(type))
    allocated = memory.allocated(run, contents, type, "stack" if is_on_stack else "heap")
    if is_on_stack:
        run.stack.append(allocated.buffer)
    return [allocated]


@rule(SymbolicRule, "memref.dealloc")
def deallocate(op: Operation, run: SymbolicRun, freed: SymbolicMemRef) -> None:
    buffer = freed.buffer
    if buffer.origin != "heap" or freed.offset.known != 0:
        raise NoProof("it frees what it has not allocated")
    memory.touch(run, buffer, None, writes=True)
    buffer.freed = either(buffer.freed, run.path)


@rule(SymbolicRule, "memref.get_global")
def get_global(op: memref.GetGlobalOp, run: SymbolicRun) -> list[Value]:
    """Only a constant. Any other global can carry something from call to call."""
    name, type = op.name_.string_value(), op.memref.type
    if name not in run.globals:
        definition = SymbolTable.lookup_symbol(run.module, name)
        assert definition is not None
        initial = definition.properties.get("initial_value", UnitAttr())
        if "constant" not in definition.properties or isinstance(initial, UnitAttr):
            raise NoProof(f"the global @{name} can change")
        contents = constant_elements(run, initial, type)
        run.globals[name] = memory.allocated(run, contents, type, "constant")
    return [run.globals[name]]


@rule(SymbolicRule, "memref.copy")
def copy(op: Operation, run: SymbolicRun, source: SymbolicMemRef, target: SymbolicMemRef) -> None:
    elements = memory.load_all(run, source)
    if source != target and memory.may_overlap(source, target):
        raise NoProof("a copy may overlap its source")
    memory.store_all(run, target, elements)


def _as_stated(op: Operation, view: SymbolicMemRef) -> list[Value]:
    """Along a dimension of size 1 any stride would do, so take the one that the type promises."""
    type = op.results[0].type
    expect_shape(op.results[0], view.shape)
    if not (view.buffer.has_true_layout and isa(type, MemRefType)):
        return [view]
    layout = (0, row_major(view.shape)) if has_identity_layout(type) else strided_layout(type)
    if layout is None:
        raise NoProof("a layout is not strided")
    offset, stated = layout
    rows = list(zip(view.shape, view.strides, stated, strict=True))
    is_denied = any(size > 1 and promise not in (None, stride) for size, stride, promise in rows)
    if is_denied or offset not in (None, view.offset.known):
        raise NoProof("a view does not have the layout that its type states")
    strides = tuple(stride if promise is None else promise for _, stride, promise in rows)
    return [replace(view, strides=strides)]


@rule(SymbolicRule, "memref.subview")
def subview(op: memref.SubviewOp, run: SymbolicRun, source: Any, *rest: Value) -> list[Value]:
    return _as_stated(op, sliced(op, run, source, op.result))


@rule(SymbolicRule, "memref.expand_shape")
def expand_shape(
    op: memref.ExpandShapeOp, run: SymbolicRun, source: SymbolicMemRef, *sizes: Value
) -> list[Value]:
    shape = result_sizes(op, run)
    strides = tuple(
        stride * inner
        for group, stride in zip(groups_of(op.reassociation), source.strides, strict=True)
        for inner in row_major([shape[member] for member in group])
    )
    return _as_stated(op, replace(source, shape=shape, strides=strides or row_major(shape)))


@rule(SymbolicRule, "memref.collapse_shape")
def collapse_shape(
    op: memref.CollapseShapeOp, run: SymbolicRun, source: SymbolicMemRef
) -> list[Value]:
    strides: list[int] = []
    for group in groups_of(op.reassociation):
        members = [member for member in group if source.shape[member] != 1] or group[-1:]
        innermost = source.strides[members[-1]]
        without_gaps = row_major([source.shape[member] for member in members])
        if [source.strides[each] for each in members] != [innermost * n for n in without_gaps]:
            raise NoProof("it collapses dimensions that are not contiguous")
        strides.append(innermost)
    return _as_stated(op, replace(source, shape=result_sizes(op, run), strides=tuple(strides)))


@rule(SymbolicRule, "memref.reinterpret_cast")
def reinterpret_cast(
    op: memref.ReinterpretCastOp, run: SymbolicRun, source: SymbolicMemRef, *rest: Value
) -> list[Value]:
    """Only a view that stays inside its buffer, and has no element twice."""
    [offset] = mixed_numbers(run, op.static_offsets, op.offsets)
    strides = tuple(mixed_numbers(run, op.static_strides, op.strides))
    view = SymbolicMemRef(source.buffer, number(offset, 64), result_sizes(op, run), strides)
    run.spend(prod(view.shape))
    cells = {memory.address(view, at) for at in np.ndindex(view.shape)}
    is_inside = all(cell in range(len(source.buffer.cells)) for cell in cells)
    if not (source.buffer.has_true_layout and is_inside and 0 < len(cells) == prod(view.shape)):
        raise NoProof("a view may leave its buffer, or overlap itself")
    return _as_stated(op, view)


@rule(SymbolicRule, "memref.extract_strided_metadata")
def strided_metadata(op: Operation, run: SymbolicRun, source: SymbolicMemRef) -> list[Value]:
    if not source.buffer.has_true_layout:
        raise NoProof("it reads the strides of a memref that the caller lays out")
    base = SymbolicMemRef(source.buffer, number(0, 64), (), ())
    return [base, SymbolicScalar(source.offset), *map(index, (*source.shape, *source.strides))]


@rule(SymbolicRule, "memref.transpose")
def transpose(op: TransposeOp, run: SymbolicRun, source: SymbolicMemRef) -> list[Value]:
    permutation = op.permutation.data
    shape, strides = (permutation.eval(each, ()) for each in (source.shape, source.strides))
    return _as_stated(op, replace(source, shape=tuple(shape), strides=tuple(strides)))


@rule(SymbolicRule, "memref.prefetch affine.prefetch")
def hint(op: Operation, run: SymbolicRun, source: SymbolicMemRef, *indices: Value) -> None:
    """It changes no result."""
    memory.touch_lifetime(run, source)


@rule(SymbolicRule, "bufferization.clone")
def clone(op: Operation, run: SymbolicRun, source: SymbolicMemRef) -> list[Value]:
    return [memory.allocated(run, memory.load_all(run, source), op.results[0].type, "heap")]


@rule(SymbolicRule, "bufferization.materialize_in_destination")
def materialize(op: Operation, run: SymbolicRun, source: Any, destination: Any) -> list[Value]:
    """A tensor has no buffer here, since the ops that give it one have no rule."""
    if op.results:
        return [source]
    memory.store_all(run, destination, source)
    return []
