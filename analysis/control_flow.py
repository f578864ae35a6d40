"""The order of blocks, and the edges between them where no `Flow` states any."""

from graphlib import TopologicalSorter
from heapq import heappop, heappush
from itertools import product

from xdsl.ir import Block, Operation, Region

from ..semantics.flow import Edge, Flow, edges_of, exit_blocks
from ..semantics.loops import is_parallel_loop
from ..semantics.table import rule_of
from .dominance import DominatorTree


def is_followed(op: Operation) -> bool:
    """Whether the op's `Flow` tells the one order in which its regions or successors run."""
    return rule_of(op, Flow) is not None and not is_parallel_loop(op)


def any_order_edges(op: Operation) -> list[Edge]:
    """Edges that let the regions run in any order, any number of times, on any value."""
    entries = [region.first_block for region in op.regions if region.first_block]
    edges = [Edge(None, None)]
    edges += [Edge(None, entry, list(product(op.operands, entry.args))) for entry in entries]
    for block in exit_blocks(op):
        edges.append(Edge(block, None))
        yielded = block.last_op.operands if block.last_op else ()
        edges += [Edge(block, to, list(product(yielded, to.args))) for to in entries]
    return edges


def branch_edges(block: Block) -> list[Edge]:
    """The edges to other blocks of the region. An unknown branch may pass any operand anywhere."""
    op = block.last_op
    if op is None or not op.successors:
        return []
    anywhere = (Edge(block, to, list(product(op.operands, to.args))) for to in op.successors)
    return list(edges_of(op) or anywhere)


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
