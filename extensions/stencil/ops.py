"""What each stencil op does to the memrefs of its grids."""

from collections.abc import Sequence
from itertools import product
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects import memref, stencil
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.check import term
from ...semantics import AssumesNoAlias, CannotExpand, ExpandsModule, expands_to
from ...verifiers import Requirements, attach, runtime_checks
from ..toolkit.building import build_value, building_with, inline, insert
from ..toolkit.memrefs import Carried, load, nest, store
from ..toolkit.scalars import INDEX, Index, Scalar
from .domains import Box, axes_of, box_in, box_of, boxes_of, pieces_of, result_types_of, to_memrefs

attach("stencil.", ExpandsModule(to_memrefs))
attach("stencil.", AssumesNoAlias())

_AT_A_POSITION = (stencil.AccessOp, stencil.IndexOp)


def _within(position: Sequence[Index], box: Box | None) -> Sequence[Index]:
    """From a position on the grid to one in its memref."""
    if box is None:
        return position
    return [index - low for index, (low, _) in zip(position, box, strict=True)]


def _new(type: Attribute) -> SSAValue:
    """A temporary lives until its function returns."""
    return insert(
        memref.AllocaOp.get(cast(Any, type).element_type, None, cast(Any, type).shape)
    ).results[0]


def _copy(part: Box, source: SSAValue, of: Box | None, target: SSAValue, to: Box | None) -> None:
    """Copy this part from a grid with the bounds `of` to one with the bounds `to`."""

    def move(position: Sequence[Scalar], _: Carried) -> Carried:
        store(load(source, _within(position, of)), target, _within(position, to))
        return ()

    nest([(low, end, 1) for low, end in part], move)


@expands_to("stencil.load stencil.buffer")
def load_part(op: Operation, builder: Builder) -> Sequence[SSAValue]:
    source, result = boxes_of(op)
    with building_with(builder):
        part = _new(op.results[0].type)
        _copy(result or (), op.operands[0], source, part, result)
    return [part]


@expands_to("stencil.store")
def store_part(op: stencil.StoreOp, builder: Builder) -> None:
    temp, field = boxes_of(op)
    with building_with(builder):
        _copy(box_in(op.bounds) or (), op.temp, temp, op.field, field)


@expands_to("stencil.combine")
def combine(op: stencil.CombineOp, builder: Builder) -> Sequence[SSAValue]:
    boxes = boxes_of(op)
    of_operand = dict(zip(op.operands, boxes, strict=False))
    with building_with(builder):
        results = [_new(type) for type in op.result_types]
        for number, operand, part in pieces_of(op, result_types_of(op)):
            whole = boxes[len(op.operands) + number]
            _copy(part, operand, of_operand[operand], results[number], whole)
    return results


@expands_to("stencil.alloc")
def alloc(op: stencil.AllocOp, builder: Builder) -> Sequence[SSAValue]:
    boxes_of(op)
    return builder.insert(memref.AllocOp([], [], op.field.type)).results


@expands_to("stencil.cast stencil.external_load")
def cast_field(op: Operation, builder: Builder) -> Sequence[SSAValue]:
    """The same memory, with other bounds."""
    boxes_of(op)
    if not isinstance(op.operands[0].type, MemRefType):
        raise CannotExpand("its operand is no memref")
    return builder.insert(memref.CastOp.get(op.operands[0], cast(Any, op.results[0].type))).results


@expands_to("stencil.external_store")
def external_store(op: Operation, builder: Builder) -> None:
    """The field is the external memory already."""
    boxes_of(op)


@expands_to("stencil.apply")
def apply(op: stencil.ApplyOp, builder: Builder) -> Sequence[SSAValue]:
    """The body at each position of the domain; with `unroll`, at a block of them at once."""
    targets_at = boxes_of(op)[len(op.args) :]
    domain = (targets_at[0] if op.res else box_in(op.bounds)) or ()
    if any(inner.name == "stencil.reduce" for inner in op.walk()):
        raise CannotExpand("reductions are not supported")
    unroll = cast(Any, op.region.block.last_op).unroll
    steps = [1] * len(domain) if unroll is None else list(unroll)

    def at_position(position: Sequence[Scalar], _: Carried) -> Carried:
        for inner in op.region.walk():
            if isinstance(inner, _AT_A_POSITION):
                inner.operands = [*inner.operands, *(index.value for index in position)]
        values = iter(inline(op.region, op.args))
        for target, box in zip(targets, targets_at, strict=True):
            for shift in product(*map(range, steps)):
                shifted = [index + by for index, by in zip(position, shift, strict=True)]
                store(next(values), target, _within(shifted, box))
        return ()

    with building_with(builder):
        results = [_new(type) for type in op.result_types]
        targets = [*op.dest, *results]
        nest([(*span, step) for span, step in zip(domain, steps, strict=True)], at_position)
    return results


@expands_to("stencil.access")
def access(op: stencil.AccessOp, builder: Builder) -> Sequence[SSAValue]:
    """Its `apply` has given it the current position, as further operands."""
    box = boxes_of(op)[0]
    grid, *position = op.operands
    offsets = list(op.offset)
    with building_with(builder):
        rows = zip(axes_of(op, len(offsets)), offsets, strict=True)
        at = [Scalar(position[axis], INDEX) + offset for axis, offset in rows]
        return [load(grid, _within(at, box))]


@expands_to("stencil.index")
def index(op: stencil.IndexOp, builder: Builder) -> Sequence[SSAValue]:
    boxes_of(op)
    axis = op.dim.value.data
    with building_with(builder):
        return [(Scalar(op.operands[axis], INDEX) + list(op.offset)[axis]).value]


@expands_to("stencil.dyn_access")
def dynamic_access(op: stencil.DynAccessOp, builder: Builder) -> Sequence[SSAValue]:
    box = boxes_of(op)[0]
    with building_with(builder):
        return [load(op.temp, _within([Scalar(each, INDEX) for each in op.offset], box))]


@runtime_checks("stencil.dyn_access")
def stays_on_the_grid(op: stencil.DynAccessOp, require: Requirements) -> None:
    """For where the op stays. In the executor its grid is a memref, whose load is checked."""
    if (box := box_of(op.temp.type)) is not None:
        indices = [require.value(each) - low for each, (low, _) in zip(op.offset, box, strict=True)]
        sizes = [term(end - low) for low, end in box]
        require.in_bounds(indices, sizes, "out-of-bounds access")


@expands_to("stencil.store_result")
def store_result(op: stencil.StoreResultOp, builder: Builder) -> Sequence[SSAValue]:
    """Without an operand, the result is left undefined at this position."""
    boxes_of(op)
    with building_with(builder):
        return op.operands or [build_value("ub.poison", [], op.res.type)]
