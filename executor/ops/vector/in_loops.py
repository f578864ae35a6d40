"""The vector ops that access memory or single lanes, as loops for compiled code."""

from collections.abc import Sequence

from xdsl.dialects import vector
from xdsl.ir import Operation, SSAValue

from ....dialects.mlir.shapes import element_of, ranked_shape
from ....dialects.mlir.vector.masks import mask_around
from ....dialects.mlir.vector.memory import CompressStoreOp, ExpandLoadOp, GatherOp, ScatterOp
from ....dialects.types import is_tensor, width_of
from ....semantics.vector_access import BlockAccess, masks_of
from ...codegen.holding import is_vector, lane_count
from ...codegen.hooks import ElementAccess
from ...codegen.lane_loops import each_lane, flat, lane_of, new_vector, set_lane
from ...codegen.writer import Writer
from ..formulas import as_signed


def create_mask(mask: SSAValue, sizes: Sequence[str], w: Writer) -> None:
    """It sets the first `sizes` lanes of each dimension. An undefined size leaves none defined."""
    shape = ranked_shape(mask) or (1,)
    new_vector(mask, w)
    with each_lane(shape, w) as position:
        text = " & ".join(f"({at} < {size})" for at, size in zip(position, sizes, strict=True))
        worst = f"max(0, {', '.join('{}' for _ in sizes)})"
        set_lane(mask, flat(position, shape), w.derived(text, worst, *sizes), w)


def _first_lane(whole: SSAValue, position: Sequence[str], w: Writer) -> str:
    return w.let("first", flat([f"({index})" for index in position], ranked_shape(whole)))


def extract(part: SSAValue, whole: SSAValue, position: Sequence[str], w: Writer) -> None:
    """Define `part` as the lanes of `whole` at the leading indices `position`."""
    first = _first_lane(whole, position, w)
    if is_vector(part.type):
        new_vector(part, w)
    with each_lane([lane_count(part.type)], w) as [number]:
        set_lane(part, number, lane_of(whole, f"{first} + {number}", w), w)


def insert(
    result: SSAValue, part: SSAValue, whole: SSAValue, position: Sequence[str], w: Writer
) -> None:
    """Define `result` as `whole`, with `part` at the leading indices `position`."""
    first = _first_lane(whole, position, w)
    new_vector(result, w)
    for source, start in ((whole, "0"), (part, first)):
        with each_lane([lane_count(source.type)], w) as [number]:
            set_lane(result, f"{start} + {number}", lane_of(source, number, w), w)


def _destination(op: Operation, base: SSAValue, w: Writer) -> SSAValue:
    """What a write goes into: a memref, or the op's result, which starts as its tensor."""
    if not is_tensor(base.type):
        return base
    w.define_variable(op.results[0], w.take(op, list(op.operands).index(base)))
    return op.results[0]


def _into_its_row(position: Sequence[str], base: SSAValue, w: Writer) -> None:
    """Move these variables to the element that has the same row-major position."""
    sizes = [w.dim(base, dimension) for dimension in range(len(position))]
    number = position[0]
    for index, size in zip(position[1:], sizes[1:], strict=True):
        number = f"({number}) * {size} + {index}"
    w.line(f"{position[0]} = wrap({number})")
    for index, size in zip(position[:0:-1], sizes[:0:-1], strict=True):
        w.line(f"{index} = {position[0]} % {size}")
        w.line(f"{position[0]} = {position[0]} // {size}")


def _position(indices: Sequence[str], base: SSAValue, crosses: str | None, w: Writer) -> list[str]:
    """The element of a lane, which may lie in another row if the condition `crosses` holds."""
    if crosses is None:
        return list(indices)
    position = [w.fresh("index") for _ in indices]
    w.line(f"{', '.join(position)} = {', '.join(indices)}")
    with w.under(f"if {crosses}:"):
        _into_its_row(position, base, w)
    return position


def _leaves_a_dimension(access: BlockAccess, starts: Sequence[str], w: Writer) -> str:
    lengths = {axis.along: axis.length.size for axis in access.axes}
    fits = [
        f"0 <= {start} <= {w.dim(access.base, dimension)} - {lengths.get(dimension, 1)}"
        for dimension, start in enumerate(starts)
    ]
    return w.let("crosses", f"not ({' and '.join(fits)})")


def access_block(op: Operation, access: BlockAccess, starts: Sequence[str], w: Writer) -> None:
    """Read or write the block whose first corner is at `starts`."""
    value, shape = access.vector, ranked_shape(access.vector)
    is_read = value in op.results
    base = access.base if is_read else _destination(op, access.base, w)
    starts = [w.let("start", f"wrap({start})") for start in starts]
    crosses = _leaves_a_dimension(access, starts, w) if access.may_cross_rows else None
    rooms = {
        axis.along: w.let("room", f"wrap({w.dim(base, axis.along)} - {starts[axis.along]})")
        for axis in access.axes
        if axis.is_padded and axis.along is not None
    }
    if is_read:
        new_vector(value, w)
    with each_lane(shape, w) as at:
        number = flat(at, shape)
        steps = {axis.along: index for axis, index in zip(access.axes, at, strict=True)}
        in_mask = flat(
            [steps[axis.along] for axis in access.mask_axes],
            [axis.length.size for axis in access.mask_axes],
        )
        conditions = [f"({steps[dimension]} < {room})" for dimension, room in rooms.items()]
        conditions += [f"{mask}[{in_mask}]" for mask in w.names(access.masks)]
        with w.under(f"if {' & '.join(conditions) or True}:"):
            indices = [f"{start} + {steps.get(d, 0)}" for d, start in enumerate(starts)]
            element = ElementAccess.element(base, _position(indices, base, crosses, w))
            if is_read:
                set_lane(value, number, w.read(element), w)
            else:
                w.write(element, lane_of(value, number, w))
        if is_read and conditions:
            with w.under("else:"):
                _fill_in(op, number, in_mask, w)


def _fill_in(op: Operation, number: str, in_mask: str, w: Writer) -> None:
    """Set a lane that a read leaves out."""
    if isinstance(op, vector.TransferReadOp | vector.MaskedLoadOp):
        otherwise = op.padding if isinstance(op, vector.TransferReadOp) else op.pass_thru
        set_lane(op.results[0], number, lane_of(otherwise, number, w), w)
    if (around := mask_around(op)) and around.passthru:
        with w.under(f"if not {w.name(around.mask)}[{in_mask}]:"):
            set_lane(op.results[0], number, lane_of(around.passthru, number, w), w)


def along_a_row(
    op: GatherOp | ScatterOp | ExpandLoadOp | CompressStoreOp, starts: Sequence[str], w: Writer
) -> None:
    """Each lane that is set has a distance of its own along the last dimension."""
    if isinstance(op, GatherOp | ExpandLoadOp):
        base, value = op.base, op.result
        new_vector(value, w)
    else:
        base, value = _destination(op, op.base, w), op.value_to_store
    distance, masks = w.fresh("distance"), w.names(masks_of(op))
    w.line(f"{distance} = -1")
    with each_lane([lane_count(value.type)], w) as [number]:
        with w.under(f"if {' & '.join(f'{mask}[{number}]' for mask in masks)}:"):
            if isinstance(op, GatherOp | ScatterOp):
                index, width = (
                    f"int({w.name(op.indices)}[{number}])",
                    width_of(element_of(op.indices)),
                )
                w.line(f"{distance} = {as_signed(index, width or 0, on_arrays=False)}")
            else:
                w.line(f"{distance} += 1")
            indices = [*starts[:-1], f"wrap({starts[-1]} + {distance})"]
            crosses = None
            if len(starts) > 1:
                fits = (f"0 <= {at} < {w.dim(base, d)}" for d, at in enumerate(indices))
                crosses = f"not ({' and '.join(fits)})"
            element = ElementAccess.element(base, _position(indices, base, crosses, w))
            if isinstance(op, GatherOp | ExpandLoadOp):
                set_lane(value, number, w.read(element), w)
            else:
                w.write(element, lane_of(value, number, w))
        if isinstance(op, GatherOp | ExpandLoadOp):
            with w.under("else:"):
                set_lane(value, number, lane_of(op.pass_thru, number, w), w)
