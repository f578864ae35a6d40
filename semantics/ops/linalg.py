"""The result shapes and loops of the linalg dialect."""

from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Operation

from ...dialects.mlir.structured import STRUCTURED_OPS, structured
from ..loops import Loop, Loops, loop_sources
from ..shapes import Like, ResultShape, like_operand
from ..symbols import Symbols
from ..table import add_rule, rule

add_rule(like_operand(1), "linalg.pack linalg.unpack linalg.softmax")


@rule(ResultShape, *(op.name for op in STRUCTURED_OPS))
def outputs(op: Operation, terms: Symbols) -> Like:
    """The outputs come last, and on tensors each has a result."""
    return Like(op.operands[len(op.operands) - len(op.results) :])


@rule(Loops, *(op.name for op in STRUCTURED_OPS), has_steps=False)
def loops(op: Operation) -> list[Loop]:
    """One loop for each iterator, whose position `linalg.index` gives."""
    view = structured(op)
    assert view is not None
    indices = [each for each in view.body.ops if isinstance(each, IndexOp)]
    return [
        Loop(
            [index.result for index in indices if index.dim.value.data == number],
            0,
            length,
            is_parallel=view.iterators[number] == "parallel",
        )
        for number, length in enumerate(loop_sources(view))
    ]
