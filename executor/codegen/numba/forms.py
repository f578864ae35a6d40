"""How a compiled nest takes views, allocates and calls.

In a nest a memref is a bare array, with no buffer behind it, and there is no stack of calls to
report. These ops can do without both, in a run whose checks are all on, if the sanitizers agree.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import cast

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ....dialects.types import is_shaped, shape_of
from ....semantics.layouts import has_identity_layout
from ....semantics.symbols import SliceOp
from ...dtypes import dtype_of, storage_name
from ..holding import native_dtype
from ..slices import is_plain_slice, plain_slice
from ..unit import Shortcut, Unit
from ..writer import Writer, tuple_of

_VIEWS = ("memref.subview", "memref.cast")


def _flags(value: SSAValue, w: Writer) -> list[str]:
    """The variables that tell whether a memref is freed, or read-only."""
    return [name for each in w.unit.sanitizers for name in each.native_arguments(value, w)]


def _subview(op: Operation, w: Writer) -> None:
    source, view = op.operands[0], op.results[0]
    w.define(view, w.moved(plain_slice(cast(SliceOp, op), view, "{0}", w), w.name(source)))
    w.assign(_flags(view, w), _flags(source, w))


def _cast(op: Operation, w: Writer) -> None:
    w.alias(op.results[0], w.name(op.operands[0]))


def _alloc(op: Operation, w: Writer) -> None:
    [memref] = op.results
    w.allocate(
        memref, f"np.zeros({tuple_of(shape_of(memref.type) or ())}, {native_dtype(memref.type)})"
    )
    for flag in _flags(memref, w):
        w.line(f"{flag} = 0")


def _dealloc(op: Operation, w: Writer) -> None:
    """Nothing can use the buffer any more, and Numba frees it."""


def _call(op: Operation, body: Block, w: Writer) -> None:
    w.step()
    for argument, name in zip(body.args, w.names(op.operands), strict=True):
        w.alias(argument, name)
    for result, name in zip(op.results, w.names(w.body(body).operands), strict=True):
        w.alias(result, name)


def _is_small_and_dense(op: Operation, unit: Unit) -> bool:
    type = op.results[0].type
    return (
        isa(type, MemRefType)
        and not op.operands
        and has_identity_layout(type)
        and storage_name(type) is not None
        and prod(type.get_shape()) * dtype_of(type).itemsize <= unit.max_allocation
    )


def _ends_a_local_buffer(dealloc: Operation) -> bool:
    """Whether its block allocated the buffer, and uses neither that nor a view of it later."""
    alloc = dealloc.operands[0].owner
    if not (isinstance(alloc, Operation) and alloc.name == "memref.alloc"):
        return False
    values = list[SSAValue](alloc.results)
    users: set[Operation] = set()
    for value in values:
        for use in value.uses:
            users.add(use.operation)
            values += use.operation.results if use.operation.name in _VIEWS else ()
    later = dealloc.next_op
    while later is not None and users.isdisjoint(later.walk()):
        later = later.next_op
    return later is None and alloc.parent is dealloc.parent


def inlined_body(op: Operation, unit: Unit) -> Block | None:
    """The callee's one block, if it computes on scalars alone, calls nothing and cannot fail."""
    if not isinstance(op, func.CallOp):
        return None
    body = unit.functions[op.callee.string_value()].body
    if (block := body.first_block) is None or block.next_block is not None:
        return None
    is_simple = not any(
        inner.name in ("func.call", "cf.assert", "check.require", "ub.unreachable")
        or any(map(is_shaped, (*inner.operand_types, *inner.result_types)))
        for inner in block.walk()
    )
    return block if is_simple else None


def native_form(op: Operation, unit: Unit) -> Shortcut | None:
    """How to write the op in a nest, if its own emitter cannot."""
    write: Callable[[Operation, Writer], None]
    if op.name == "memref.subview" and is_plain_slice(cast(SliceOp, op), op.results[0]):
        write = _subview
    elif op.name == "memref.cast":
        write = _cast
    elif op.name in ("memref.alloc", "memref.alloca") and _is_small_and_dense(op, unit):
        write = _alloc
    elif op.name == "memref.dealloc" and _ends_a_local_buffer(op):
        write = _dealloc
    elif (body := inlined_body(op, unit)) is not None:
        return partial(_call, op, body)
    else:
        return None
    return partial(write, op)
