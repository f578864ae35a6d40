"""One op, defined by simpler ones: `xdsl-verify run my_ops.mlir --load my_ops.py '[1, 2]' 1`."""

from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.dialects import arith, tensor
from xdsl.ir import Operation, SSAValue

from xdsl_verify.semantics import expands_to


@expands_to("my.twice_at")
def twice_at(op: Operation, builder: Builder) -> Sequence[SSAValue]:
    """Twice the element at a position."""
    table, position = op.operands
    element = builder.insert(tensor.ExtractOp(table, [position], op.results[0].type)).result
    return [builder.insert(arith.AddfOp(element, element)).result]
