"""An op that hands a value to a Python function, for copies of a program that are studied."""

from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Data, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.types import is_memref, is_shaped
from ...executor.codegen.writer import Writer
from ...executor.registry import Storage, emits
from ...verifiers import needs_no_checks

Probe = Callable[[Any], Any]
"""Gets a scalar or an array, and gives the one that the program goes on with."""


@irdl_attr_definition
class ProbeAttr(Data[Callable[..., Any]]):
    """A Python function. It has no syntax, since a probed program is only ever run."""

    name = "compare.function"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Probe:
        parser.raise_error("a probe cannot be read")

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string("<...>")


@irdl_op_definition
class ProbeOp(IRDLOperation):
    """Gives what its function makes of the operand. A memref is shown, and passed on as it is."""

    name = "compare.probe"
    value = operand_def()
    result = result_def()
    function = prop_def(ProbeAttr)


@irdl_op_definition
class MarkOp(IRDLOperation):
    """Calls its function, with no argument, whenever its block is entered."""

    name = "compare.mark"
    function = prop_def(ProbeAttr)
    may_be_compiled = opt_prop_def(UnitAttr)


needs_no_checks(ProbeOp, MarkOp)


def mark(block: Block, function: Callable[[], object], *, may_be_compiled: bool) -> None:
    """Call the function whenever the block is entered."""
    flag = UnitAttr() if may_be_compiled else None
    op = MarkOp(properties={"function": ProbeAttr(function), "may_be_compiled": flag})
    Rewriter.insert_op(op, InsertPoint.at_start(block))


def _probe(value: SSAValue, function: Probe) -> ProbeOp:
    properties = {"function": ProbeAttr(function)}
    return ProbeOp(operands=[value], result_types=[value.type], properties=properties)


def _outside_mask(op: Operation) -> Operation:
    """A `vector.mask` holds one op and no other, and has that op's results."""
    parent = op.parent_op()
    return parent if parent is not None and parent.name == "vector.mask" else op


def probe_operand(op: Operation, index: int, function: Probe) -> None:
    """Pass one operand of `op` through the function."""
    probe = _probe(op.operands[index], function)
    Rewriter.insert_op(probe, InsertPoint.before(_outside_mask(op)))
    op.operands[index] = probe.result


def probe_after(op: Operation, value: SSAValue, function: Probe) -> None:
    """Pass a result of `op` through the function, or show it a memref that `op` has used."""
    outer = _outside_mask(op)
    if value in op.results:
        value = outer.results[op.results.index(value)]
    probe = _probe(value, function)
    Rewriter.insert_op(probe, InsertPoint.after(outer))
    if not is_memref(value.type):
        value.replace_uses_with_if(probe.result, lambda use: use.operation is not probe)


def _is_scalar(op: ProbeOp) -> bool:
    return not is_shaped(op.result.type)


@emits(ProbeOp.name, lanes=_is_scalar, storage=Storage.SHARED)
def _emit(op: ProbeOp, w: Writer) -> None:
    function = w.unit.bind("probe", op.function.data)
    if is_memref(op.value.type):
        w.line(f"{function}({w.array(op.value)})")
        w.alias(op.result, w.name(op.value))
    elif w.lanes:
        w.compute(op.result, f"{function}({w.typed(op.value)})")
    else:
        w.define(op.result, f"{function}({w.name(op.value)})")


@emits(MarkOp.name, native=True, lanes=True)
def _emit_mark(op: MarkOp, w: Writer) -> None:
    # Compiled code cannot call back.
    if not (w.is_native and op.may_be_compiled):
        call, mask = f"{w.unit.bind('mark', op.function.data)}()", w.lanes and w.lanes.mask
        w.line(f"if np.any({mask}): {call}" if mask else call)
