"""The edges between an op's blocks, and the values that each edge hands on."""

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import product
from typing import NamedTuple

from xdsl.dialects import affine, arith, cf, scf
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineConstantExpr
from xdsl.utils.hints import isa

from .dominance import DominatorTree

Move = tuple[SSAValue, SSAValue]

LOOPS = ("scf.for", "affine.for")
# At most one of their regions runs, once.
CHOICES = ("scf.if", "scf.index_switch", "scf.execute_region", "affine.if", "memref.alloca_scope")
FOLLOWED = frozenset((*LOOPS, *CHOICES, "scf.while"))
BRANCHES = (cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp)
PARALLEL_LOOPS = frozenset(("scf.forall", "scf.parallel", "affine.parallel"))


class Edge(NamedTuple):
    """None stands for the op itself: its start as a source, its end as a target."""

    source: Block | None
    target: Block | None
    moves: Sequence[Move] = ()


def constant_of(value: SSAValue) -> int | None:
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isa(op.value, IntegerAttr):
        return op.value.value.data
    return None


def region_edges(op: Operation) -> list[Edge]:
    """The edges into and out of the regions of an op that is one of `FOLLOWED`."""
    if op.name in LOOPS:
        body = op.regions[0].block
        inits = op.operands[len(op.operands) - len(op.results) :]
        edges = [
            _edge(None, body, inits, body.args[1:]),
            _edge(body, body, _yielded(body), body.args[1:]),
            _edge(body, None, _yielded(body), op.results),
        ]
        return edges if _surely_runs(op) else [*edges, _edge(None, None, inits, op.results)]
    if op.name == "scf.while":
        before, after = (region.block for region in op.regions)
        return [
            _edge(None, before, op.operands, before.args),
            _edge(before, after, _yielded(before)[1:], after.args),
            _edge(before, None, _yielded(before)[1:], op.results),
            _edge(after, before, _yielded(after), before.args),
        ]
    edges = [Edge(None, region.first_block) for region in op.regions]
    return edges + [_edge(block, None, _yielded(block), op.results) for block in exit_blocks(op)]


def any_order_edges(op: Operation) -> list[Edge]:
    """Edges that let the regions run in any order, any number of times, on any value."""
    entries = [region.first_block for region in op.regions if region.first_block]
    edges = [Edge(None, None)]
    edges += [Edge(None, entry, list(product(op.operands, entry.args))) for entry in entries]
    for block in exit_blocks(op):
        edges.append(Edge(block, None))
        edges += [Edge(block, to, list(product(_yielded(block), to.args))) for to in entries]
    return edges


def branch_edges(block: Block) -> list[Edge]:
    """The edges to other blocks of the region. An unknown branch may pass any operand anywhere."""
    op = block.last_op
    if op is None or not op.successors:
        return []
    if not isinstance(op, BRANCHES):
        return [Edge(block, to, list(product(op.operands, to.args))) for to in op.successors]
    # After the condition, if there is one, come the arguments of each successor in turn.
    operands = iter(op.operands[0 if isinstance(op, cf.BranchOp) else 1 :])
    return [
        Edge(block, to, [(value, arg) for arg, value in zip(to.args, operands, strict=False)])
        for to in op.successors
    ]


def block_order(region: Region) -> list[Block]:
    """The reachable blocks as written, but each after its predecessors, back edges aside.

    Reverse postorder alone would put the body of a loop after all the code that follows the loop.
    """
    if region.first_block is region.last_block:
        return list(region.blocks)
    tree = DominatorTree(region)
    rank = {block: index for index, block in enumerate(tree.reachable)}
    written = {block: index for index, block in enumerate(region.blocks)}
    sorter = TopologicalSorter[Block]()
    for block, sources in tree.predecessors.items():
        sorter.add(block, *(source for source in sources if rank[source] < rank[block]))
    sorter.prepare()
    order: list[Block] = []
    ready: list[tuple[int, Block]] = []
    while sorter.is_active():
        for block in sorter.get_ready():
            heappush(ready, (written[block], block))
        order.append(heappop(ready)[1])
        sorter.done(order[-1])
    return order


def exit_blocks(op: Operation) -> list[Block]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [block for block in blocks if not (block.last_op and block.last_op.successors)]


def _edge(
    source: Block | None, target: Block | None, values: Iterable[SSAValue], to: Iterable[SSAValue]
) -> Edge:
    return Edge(source, target, list(zip(values, to, strict=False)))


def _yielded(block: Block) -> Sequence[SSAValue]:
    return block.last_op.operands if block.last_op else ()


def _surely_runs(loop: Operation) -> bool:
    if isinstance(loop, scf.ForOp):
        lower, upper = constant_of(loop.lb), constant_of(loop.ub)
        # Negative bounds would be ordered the other way in an unsigned loop.
        return lower is not None and upper is not None and 0 <= lower < upper
    assert isinstance(loop, affine.ForOp)
    match loop.lowerBoundMap.data.results, loop.upperBoundMap.data.results:
        case [AffineConstantExpr(value=lower)], [AffineConstantExpr(value=upper)]:
            return lower < upper
        case _:
            return False
