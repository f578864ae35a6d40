"""The control flow of the cf dialect."""

from xdsl.ir import Operation

from ..flow import Edge, Flow, edge
from ..table import rule


@rule(Flow, "cf.br cf.cond_br cf.switch")
def branch(op: Operation) -> list[Edge]:
    """After the condition, if there is one, come the arguments of each successor in turn."""
    edges: list[Edge] = []
    start = 0 if op.name == "cf.br" else 1
    for block in op.successors:
        edges.append(edge(op, op.parent, block, block.args, start))
        start += len(block.args)
    return edges
