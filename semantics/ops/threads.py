"""A team of threads is a parallel loop, whose iterations take turns where they wait."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue

from ...dialects.threads import SyncOp, TeamOp
from ...dialects.types import is_memref
from ..choices import choice_of
from ..flow import Edge, Flow, loop_edges
from ..loops import Loop, Loops, loops_of
from ..shapes import GivesSize
from ..table import add_rule, rule, rule_of
from ..unstated import CheckedByRun, WaitsForOthers

_SAME_FOR_SAME_OPERANDS = ("arith", "index", "math", "affine", "memref", "tensor")


@rule(Loops, "threads.team", has_steps=False)
def each_thread(op: TeamOp) -> list[Loop]:
    return [Loop(op.body.block.args, 0, op.count, is_parallel=True)]


@rule(Flow, "threads.team")
def team_flow(op: TeamOp) -> list[Edge]:
    return loop_edges(op, surely_runs=False)


@rule(WaitsForOthers, "threads.sync")
def team_of(op: Operation) -> Operation:
    around = op.parent_op()
    assert around is not None
    return around if isinstance(around, TeamOp) else team_of(around)


def _controls(op: Operation) -> Sequence[SSAValue] | None:
    """The values that decide how often the op's regions run; None if it takes more to tell."""
    if any(len(region.blocks) > 1 for region in op.regions):
        return None
    if choice_of(op) is not None:
        return op.operands
    if op.name in ("scf.for", "affine.for"):
        # The carried values come last.
        return op.operands[: len(op.operands) - len(op.results)]
    return None


def _sources_of(value: SSAValue) -> Sequence[SSAValue] | None:
    """The values from which this one follows; None if it may depend on memory or on a branch."""
    owner = value.owner
    if isinstance(owner, Block):
        loop = owner.parent_op()
        assert loop is not None
        is_variable = any(value in each.variables for each in loops_of(loop) or ())
        return _controls(loop) if is_variable else None
    if owner.regions or owner.dialect_name() not in _SAME_FOR_SAME_OPERANDS:
        return None
    uses_memory = any(map(is_memref, (*owner.operand_types, *owner.result_types)))
    if uses_memory and not rule_of(owner, GivesSize):
        return None
    return owner.operands


def _all_threads_come(op: SyncOp) -> bool:
    """Whether nothing on the way to a barrier depends on the thread."""
    if not op.whole_team.data:
        return True
    team = team_of(op)
    pending: list[SSAValue] = []
    around = op.parent_op()
    while around is not None and around is not team:
        if (controls := _controls(around)) is None:
            return False
        pending += controls
        around = around.parent_op()
    seen: set[SSAValue] = set()
    while pending:
        value = pending.pop()
        if value in seen or not team.is_ancestor(value.owner):
            continue
        seen.add(value)
        if (sources := _sources_of(value)) is None:
            return False
        pending += sources
    return True


add_rule(CheckedByRun("barrier", "whether all threads reach it", _all_threads_come), "threads.sync")
