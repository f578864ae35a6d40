"""The result shapes and the control flow of the vector dialect."""

from xdsl.ir import Operation

from ..flow import Edge, Flow, edge
from ..shapes import like_operand
from ..table import add_rule, rule

add_rule(like_operand(1), "vector.transfer_write")
add_rule(like_operand(0), "vector.scatter")


@rule(Flow, "vector.mask")
def mask(op: Operation) -> list[Edge]:
    """The region runs once, and gives the results."""
    body = op.regions[0].block
    return [Edge(None, body), edge(op, body, None, op.results)]
