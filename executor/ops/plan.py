"""The plan dialect. A plan changes no result: its sizes are enforced by the checks on its ops."""

from xdsl.ir import Operation

from ...dialects.plan import Plan
from ..codegen.emitters import emits
from ..codegen.writer import Writer


@emits(*(op_class.name for op_class in Plan.operations), native=True)
def annotation(op: Operation, w: Writer) -> None:
    pass
