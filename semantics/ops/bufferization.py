"""The result shapes of the bufferization dialect."""

from xdsl.dialects.bufferization import AllocTensorOp

from ..shapes import Like, ResultShape, Shape, like_operand
from ..symbols import Symbols
from ..table import add_rule, rule

add_rule(like_operand(0), "bufferization.to_tensor bufferization.to_buffer bufferization.clone")
add_rule(like_operand(1), "bufferization.materialize_in_destination")


@rule(ResultShape, "bufferization.alloc_tensor", checked_as="size", allocates=True)
def alloc_tensor(op: AllocTensorOp, terms: Symbols) -> Shape | Like:
    """The shape of what it copies, or else the sizes that it is given."""
    return Like([op.copy]) if op.copy else terms.sizes_of(op.tensor, op.dynamic_sizes)
