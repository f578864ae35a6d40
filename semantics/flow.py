"""The `Flow` interface: where an op sends control, and which values go along."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import OpTrait

from .table import rule_of


class Edge(NamedTuple):
    """A way from one block to another. None is the op itself: its start, or as a target its end."""

    source: Block | None
    target: Block | None
    moves: Sequence[tuple[SSAValue, SSAValue]] = ()
    """Each value that is handed on, with the block argument or result that receives it."""
    start: int = 0
    """Where those values begin among the operands of the op, or of the source's terminator."""


@dataclass(frozen=True)
class Flow(OpTrait):
    """`rule(op)` gives the edges into and out of the op's regions, or to a branch's successors.

    Those from the op's start come first.
    """

    rule: Callable[[Any], Sequence[Edge]]


def edges_of(op: Operation) -> Sequence[Edge]:
    """No edges mean that the op's control flow is not known."""
    trait = rule_of(op, Flow) if op.regions or op.successors else None
    return trait.rule(op) if trait else ()


def edge(
    op: Operation,
    source: Block | None,
    target: Block | None,
    receivers: Sequence[SSAValue],
    start: int | None = None,
) -> Edge:
    """The edge on which `receivers` get the operands from `start` on, or else the last ones."""
    sender = op if source is None else source.last_op
    operands = sender.operands if sender else ()
    start = len(operands) - len(receivers) if start is None else start
    return Edge(source, target, list(zip(operands[start:], receivers, strict=False)), start)


def branch_targets(op: Operation) -> list[tuple[Block, int]]:
    """Each successor of a branch, with the first operand that it receives."""
    return [(each.target, each.start) for each in edges_of(op) if op.successors and each.target]


def exit_blocks(op: Operation) -> list[Block]:
    """The blocks of the op's regions that branch to no other block."""
    blocks = (block for region in op.regions for block in region.blocks)
    return [block for block in blocks if not (block.last_op and block.last_op.successors)]


def terminators_of(op: Operation) -> list[Operation]:
    """The last op of each of those blocks."""
    return [block.last_op for block in exit_blocks(op) if block.last_op is not None]


def is_choice(op: Operation) -> bool:
    """Whether at most one of the op's regions runs, once, as in `scf.if`."""
    edges = edges_of(op)
    return bool(edges) and all(each.source is None or each.target is None for each in edges)


def carried_values(op: Operation) -> list[tuple[SSAValue, SSAValue]]:
    """Each result of a loop, with the block argument whose last value it is."""
    if not op.results or not edges_of(op) or is_choice(op):
        return []
    return list(zip(op.results, op.regions[-1].block.args[-len(op.results) :], strict=True))


def loop_edges(op: Operation, *, surely_runs: bool) -> list[Edge]:
    """The edges of a loop whose last operands start the values that its body carries."""
    body = op.regions[0].block
    carried = body.args[len(body.args) - len(op.results) :]
    edges = [edge(op, None, body, carried)]
    if not surely_runs:
        edges.append(edge(op, None, None, op.results))
    return [*edges, edge(op, body, body, carried), edge(op, body, None, op.results)]
