"""The result shapes of the memref dialect. Those that it shares with tensors are in `tensor`."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation

from ..shapes import ResultShape, Shape, like_operand
from ..symbols import Symbols
from ..table import add_rule, rule
from ..unstated import NeedsDistinctOperands

add_rule(like_operand(0), "memref.cast memref.memory_space_cast memref.assume_alignment")


@rule(ResultShape, "memref.reinterpret_cast", checked_as="size")
def reinterpret_cast(op: memref.ReinterpretCastOp, terms: Symbols) -> Shape:
    """The sizes that it states."""
    return terms.mixed(op.static_sizes, op.sizes)


@rule(ResultShape, "memref.view", checked_as="size")
def view(op: memref.ViewOp, terms: Symbols) -> Shape:
    """The sizes that it is given."""
    return terms.sizes_of(op.result, op.sizes)


@rule(ResultShape, "memref.transpose")
def transpose(op: Operation, terms: Symbols) -> Shape:
    """The source's sizes, permuted."""
    permutation, shape = op.properties["permutation"], terms.shape(op.operands[0])
    assert isinstance(permutation, AffineMapAttr)
    return [terms.affine(result, shape) for result in permutation.data.results]


add_rule(NeedsDistinctOperands(), "memref.distinct_objects")
