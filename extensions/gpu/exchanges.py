"""Barriers, and the ops by which threads exchange values.

An exchange goes through memory: each thread stores its value, waits for the others, and reads
theirs. So an undefined value stays undefined on the way, as in any other buffer.
"""

from collections.abc import Sequence
from typing import Any

from xdsl.builder import Builder
from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, i1
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from ...diagnostics import name_of
from ...dialects.threads import SyncOp
from ...semantics import standing_for
from ..toolkit.building import build, build_region, build_value, building_with, inline, insert
from ..toolkit.memrefs import Carried, fill_with, load, nest, store
from ..toolkit.scalars import INDEX, Scalar, constant, is_integer, minimum, poison_unless, select
from .operands import number_of, word_of

SYNCHRONIZING = (
    "gpu.barrier",
    "gpu.all_reduce",
    "gpu.subgroup_reduce",
    "gpu.shuffle",
    "gpu.rotate",
)
_USUAL_LANES, _MOST_LANES = 32, 64
_ON_INTEGERS = {
    "add": "addi",
    "mul": "muli",
    "min": "minsi",
    "max": "maxsi",
    "and": "andi",
    "or": "ori",
    "xor": "xori",
}
_ON_FLOATS = {"add": "addf", "mul": "mulf", "min": "minimumf", "max": "maximumf"}


def subgroup_size_of(ops: Sequence[Operation]) -> int:
    """32, unless the kernel is written for wider subgroups."""
    widths = [number_of(op, "width") for op in ops if name_of(op) == "gpu.rotate"]
    for op in ops:
        if name_of(op) == "gpu.shuffle" and isinstance(op.operands[2].owner, arith.ConstantOp):
            width = op.operands[2].owner.value
            widths.append(width.value.data if isa(width, IntegerAttr) else 0)
    return _MOST_LANES if max(widths, default=0) > _USUAL_LANES else _USUAL_LANES


def _load(buffer: SSAValue, at: Scalar) -> Scalar:
    value = load(buffer, [at])
    return Scalar(value, value.type)


def _combine(op: Operation, first: SSAValue, second: SSAValue) -> SSAValue:
    if (kind := word_of(op, "op")) is None:
        return inline(op.regions[0].clone(), [first, second])[0]
    element: Attribute = getattr(first.type, "element_type", first.type)
    names = _ON_INTEGERS if is_integer(element) else _ON_FLOATS
    return build_value(f"arith.{names.get(kind, kind)}", [first, second], first.type)


class Exchanges:
    """The synchronizing ops of one kernel. Making it allocates their buffers for a block."""

    def __init__(self, ops: Sequence[Operation], count: Scalar, lanes: int) -> None:
        self._ops, self._count, self._lanes = ops, count, lanes
        self._syncs = 0
        self._buffers: dict[Operation, tuple[SSAValue, SSAValue]] = {}
        for op in ops:
            if op.operands:
                self._buffers[op] = self._for_each_thread(op.operands[0].type), self._flags()

    def _for_each_thread(self, type: Any) -> SSAValue:
        alloca = memref.AllocaOp.get(type, None, [DYNAMIC_INDEX], [self._count.value])
        return insert(alloca).results[0]

    def _flags(self) -> SSAValue:
        """Which threads take part in an exchange just now."""
        flags = self._for_each_thread(i1)
        fill_with(constant(0, i1).value, flags)
        return flags

    def replace(self, thread: Scalar) -> None:
        """Rewrite each op, for the thread of this number."""
        for op in self._ops:
            with building_with(Builder(InsertPoint.before(op))):
                results = self._exchange(op, thread)
            Rewriter.replace_op(op, [], results, safe_erase=False)

    def _wait(self, op: Operation, *, whole_team: bool) -> None:
        self._syncs += 1
        sync = insert(SyncOp(self._syncs, whole_team=whole_team))
        sync.location = standing_for(name_of(op), op.location)

    def _exchange(self, op: Operation, thread: Scalar) -> Sequence[SSAValue]:
        name = name_of(op)
        if name == "gpu.barrier":
            self._wait(op, whole_team=True)
            return []
        if name == "gpu.all_reduce":
            return [self._all_reduce(op, thread)]
        values, flags = self._buffers[op]
        store(op.operands[0], values, [thread])
        store(constant(1, i1).value, flags, [thread])
        self._wait(op, whole_team=False)
        lane = thread % self._lanes
        if name == "gpu.subgroup_reduce":
            results = [self._subgroup_reduce(op, thread - lane, lane)]
        else:
            results = self._shuffle(op, thread - lane, lane)
        self._wait(op, whole_team=False)
        store(constant(0, i1).value, flags, [thread])
        return results

    def _all_reduce(self, op: Operation, thread: Scalar) -> SSAValue:
        """The first thread combines all values, and leaves the total in its own place."""
        values, _ = self._buffers[op]

        def step(position: Sequence[Scalar], so_far: Carried) -> Carried:
            return [_combine(op, so_far[0], load(values, position))]

        def combine_all(_: Sequence[SSAValue]) -> Sequence[SSAValue]:
            [total] = nest([(1, self._count, 1)], step, op.operands)
            store(total, values, [0])
            return ()

        store(op.operands[0], values, [thread])
        self._wait(op, whole_team=True)
        regions = [build_region([], "scf.yield", combine_all), Region()]
        build("scf.if", [thread.equals(0).value], (), regions)
        self._wait(op, whole_team=True)
        total = load(values, [0])
        self._wait(op, whole_team=True)
        return total

    def _subgroup_reduce(self, op: Operation, first: Scalar, lane: Scalar) -> SSAValue:
        """Over the lanes of its cluster that take part, in one order for all of them."""
        values, flags = self._buffers[op]
        stride = number_of(op, "cluster_stride", 1)
        span = number_of(op, "cluster_size", self._lanes) * stride
        start = first + (lane - lane % span) + lane % stride
        end = minimum(start + span, self._count)

        def step(position: Sequence[Scalar], carried: Carried) -> Carried:
            [at], (so_far, has_begun) = position, carried
            takes_part, value = _load(flags, at), _load(values, at)
            total = Scalar(_combine(op, so_far, value.value), value.type)
            joined = select(Scalar(has_begun, i1), total, value)
            kept = select(takes_part, joined, Scalar(so_far, value.type))
            return [kept.value, (Scalar(has_begun, i1) | takes_part).value]

        starts = [op.operands[0], constant(0, i1).value]
        return nest([(start, end, stride)], step, starts)[0]

    def _shuffle(self, op: Operation, first: Scalar, lane: Scalar) -> list[SSAValue]:
        """The value is poison unless it comes from a lane within the width that takes part."""
        values, flags = self._buffers[op]
        if name_of(op) == "gpu.rotate":
            width = number_of(op, "width")
            source = (lane + number_of(op, "offset")) % width + (lane - lane % width)
            is_valid = lane < width
        else:
            offset, width = (Scalar(each, each.type).to(INDEX) for each in op.operands[1:])
            match word_of(op, "mode"):
                case "xor":
                    source = lane ^ offset
                case "up":
                    source = lane - offset
                case "down":
                    source = lane + offset
                case _:
                    source = offset
            is_valid = (source >= 0) & (source < width) & (lane < width)
        exists = is_valid & (source < self._lanes) & (first + source < self._count)
        at = first + select(exists, source, lane)
        return [poison_unless(exists & _load(flags, at), _load(values, at)).value, is_valid.value]
