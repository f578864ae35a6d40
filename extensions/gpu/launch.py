"""`gpu.launch`: a parallel loop over the blocks, around one over each block's threads."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.builder import Builder
from xdsl.dialects import memref, scf
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...diagnostics import name_of
from ...dialects.threads import TeamOp, ThreadEndOp
from ...semantics import CannotExpand, WaitsForOthers, expands_to, replace_op
from ...verifiers import attach, needs_no_checks
from ..toolkit.building import build, build_region, building_with, insert, segments
from ..toolkit.scalars import INDEX, Scalar, constant, maximum
from .exchanges import SYNCHRONIZING, Exchanges, subgroup_size_of
from .forms import INDEX_OPS
from .host import tokens_for
from .operands import number_of, segments_of, word_of

Triple = Sequence[Scalar]
_IDS_AND_SIZES = 12

needs_no_checks(*(f"gpu.{name}" for name in INDEX_OPS), *SYNCHRONIZING)
needs_no_checks("gpu.module gpu.func gpu.return gpu.terminator gpu.yield gpu.launch_func")
# For the passes that leave a kernel as it is. A barrier may stand in a function that it calls.
attach(" ".join(SYNCHRONIZING), WaitsForOthers(lambda op: op.get_toplevel_object()))


def _for_each(unit: str, counts: Triple, body: Callable[[Triple], None]) -> None:
    """A parallel loop over x, y and z, of which x changes fastest. Reports show `unit`."""
    zero, one = constant(0, INDEX).value, constant(1, INDEX).value

    def iteration(indices: Sequence[SSAValue]) -> Sequence[SSAValue]:
        for index, name in zip(indices, "zyx", strict=True):
            index.name_hint = f"{unit}_{name}"
        body([Scalar(index, INDEX) for index in reversed(indices)])
        return ()

    operands = [*[zero] * 3, *(count.value for count in reversed(counts)), *[one] * 3]
    region = build_region([INDEX] * 3, "scf.reduce", iteration)
    build("scf.parallel", operands, (), [region], operandSegmentSizes=segments(3, 3, 3, 0))


def _scratch(type: Any, sizes: Sequence[SSAValue] = ()) -> SSAValue:
    alloca = memref.AllocaOp.get(type.element_type, None, type.shape, sizes)
    return Rewriter.replace_value_with_new_type(insert(alloca).results[0], type)


@expands_to("gpu.launch")
def launch(op: Operation, builder: Builder) -> Sequence[SSAValue | None]:
    groups = segments_of(op)
    if any(groups[7:10]):
        raise CannotExpand("clusters are not supported")
    with building_with(builder):
        sizes = [Scalar(value, value.type).to(INDEX) for [value] in groups[1:7]]
        kernel = _Kernel(op, sizes[:3], sizes[3:], groups[10])
        _for_each("block", sizes[:3], kernel.run_block)
        return tokens_for(op)


class _Kernel:
    """Moves the body of a launch into loops, and gives it its ids and buffers."""

    def __init__(
        self, op: Operation, grid: Triple, block: Triple, shared_bytes: Sequence[SSAValue]
    ) -> None:
        self._body = op.regions[0]
        self._grid, self._block, self._shared_bytes = grid, block, shared_bytes
        self._ops = list(self._body.walk())
        self._lanes = subgroup_size_of(self._ops)
        self._count = maximum(block[0], 0) * maximum(block[1], 0) * maximum(block[2], 0)
        buffers = self._body.blocks[0].args[_IDS_AND_SIZES:]
        shared = number_of(op, "workgroup_attributions")
        self._shared, self._private = buffers[:shared], buffers[shared:]

    def run_block(self, block_id: Triple) -> None:
        for argument in self._shared:
            argument.replace_all_uses_with(_scratch(argument.type))
        self._share_dynamic_memory()
        exchanges = [op for op in self._ops if name_of(op) in SYNCHRONIZING]
        if not exchanges:
            _for_each("thread", self._block, lambda ids: self._run_thread(block_id, ids))
            return
        team = Exchanges(exchanges, self._count, self._lanes)
        body = Region(Block(arg_types=[INDEX]))
        number = Scalar(body.block.args[0], INDEX)
        with building_with(Builder(InsertPoint.at_end(body.block))):
            x, y, _ = self._block
            team.replace(number)
            self._run_thread(block_id, [number % x, number // x % y, number // (x * y)])
            insert(ThreadEndOp())
        insert(TeamOp(self._count.value, self._lanes, body))

    def _share_dynamic_memory(self) -> None:
        memory: SSAValue | None = None
        for op in self._ops:
            if name_of(op) == "gpu.dynamic_shared_memory":
                if memory is None:
                    given = [Scalar(each, each.type).to(INDEX) for each in self._shared_bytes]
                    size = given[0] if given else constant(0, INDEX)
                    memory = _scratch(op.results[0].type, [size.value])
                Rewriter.replace_op(op, [], [memory])

    def _run_thread(self, block_id: Triple, thread_id: Triple) -> None:
        entry = self._body.blocks[0]
        known = [*block_id, *thread_id, *self._grid, *self._block]
        for argument, scalar in zip(entry.args, known, strict=False):
            argument.replace_all_uses_with(scalar.value)
        for argument in self._private:
            argument.replace_all_uses_with(_scratch(argument.type))
        for argument in reversed(entry.args):
            entry.erase_arg(argument)
        for op in self._ops:
            name = name_of(op).removeprefix("gpu.")
            if op.parent is not None and name in INDEX_OPS:
                index = self._index(name, word_of(op, "dimension"), block_id, thread_id)
                Rewriter.replace_op(op, [], [index.value])
            elif op.name == "gpu.terminator" and op.parent_region() is self._body:
                replace_op(op, scf.YieldOp())
        code = Region()
        self._body.move_blocks(code)
        insert(scf.ExecuteRegionOp([], code))

    def _index(self, name: str, axis: str | None, block_id: Triple, thread_id: Triple) -> Scalar:
        if axis is not None:
            at = "xyz".index(axis)
            if name == "global_id":
                return block_id[at] * self._block[at] + thread_id[at]
            triples = {"thread_id": thread_id, "block_id": block_id, "block_dim": self._block}
            return triples.get(name, self._grid)[at]
        if name == "subgroup_size":
            return constant(self._lanes, INDEX)
        if name == "num_subgroups":
            return (self._count + (self._lanes - 1)) // self._lanes
        x, y, z = thread_id
        number = x + self._block[0] * (y + self._block[1] * z)
        return number % self._lanes if name == "lane_id" else number // self._lanes
