"""The result shapes of the arith and math dialects."""

from xdsl.ir import Operation

from ...dialects.types import shape_of
from ..integer_ops import ARITHMETIC_OPS, picks_a_whole_value
from ..shapes import Like, ResultShape
from ..symbols import Symbols
from ..table import rule


@rule(ResultShape, *(op.name for op in ARITHMETIC_OPS))
def elementwise(op: Operation, terms: Symbols) -> Like | None:
    """Every result has the shape of the first ranked operand."""
    source = next((operand for operand in op.operands if shape_of(operand.type)), None)
    return None if source is None or picks_a_whole_value(op) else Like([source] * len(op.results))
