"""An op that hands a value to a Python function, for copies of a program that are studied."""

from collections.abc import Callable, Sequence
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
    var_operand_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.types import is_memref, is_shaped
from ...executor.codegen.emitters import Storage, emits
from ...executor.codegen.writer import Writer, tuple_of
from ...executor.sanitizers.origins import mask_of
from ...executor.sanitizers.undefined import Undefined
from ...semantics.conventions import HoldsOneOp
from ...semantics.table import rule_of
from ...verifiers import needs_no_checks

Probe = Callable[..., Any]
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
    others = var_operand_def()
    """Further arguments of the function."""
    result = result_def()
    function = prop_def(ProbeAttr)
    takes_box = opt_prop_def(UnitAttr)
    """Then its last argument is the iterations that run at once, or None in a plain loop."""


@irdl_op_definition
class ShowOp(IRDLOperation):
    """Calls its function with the operands, and for each the mask of its undefined elements."""

    name = "compare.show"
    values = var_operand_def()
    function = prop_def(ProbeAttr)


@irdl_op_definition
class MarkOp(IRDLOperation):
    """Calls its function, with no argument, whenever its block is entered."""

    name = "compare.mark"
    function = prop_def(ProbeAttr)
    may_be_compiled = opt_prop_def(UnitAttr)


needs_no_checks(ProbeOp, MarkOp, ShowOp)


def mark(block: Block, function: Callable[[], object], *, may_be_compiled: bool) -> None:
    """Call the function whenever the block is entered."""
    flag = UnitAttr() if may_be_compiled else None
    op = MarkOp(properties={"function": ProbeAttr(function), "may_be_compiled": flag})
    Rewriter.insert_op(op, InsertPoint.at_start(block))


def show_before(
    op: Operation, values: Sequence[SSAValue], function: Callable[[Any, Any], object]
) -> None:
    """Show the function some values and their masks, before `op` runs. None masks no element."""
    show = ShowOp(operands=[values], properties={"function": ProbeAttr(function)})
    Rewriter.insert_op(show, InsertPoint.before(op))


def _probe(
    value: SSAValue, function: Probe, others: Sequence[SSAValue], *, takes_box: bool = False
) -> ProbeOp:
    properties = {"function": ProbeAttr(function), "takes_box": UnitAttr() if takes_box else None}
    return ProbeOp(operands=[value, others], result_types=[value.type], properties=properties)


def _outside_mask(op: Operation) -> Operation:
    """A `vector.mask` holds one op and no other, and has that op's results."""
    parent = op.parent_op()
    return parent if parent is not None and rule_of(parent, HoldsOneOp) else op


def probe_operand(
    op: Operation,
    index: int,
    function: Probe,
    others: Sequence[SSAValue] = (),
    *,
    takes_box: bool = False,
) -> None:
    """Pass one operand of `op` through the function, which also gets the `others`."""
    probe = _probe(op.operands[index], function, others, takes_box=takes_box)
    Rewriter.insert_op(probe, InsertPoint.before(_outside_mask(op)))
    if not is_memref(probe.value.type):
        op.operands[index] = probe.result


def probe_after(
    op: Operation, value: SSAValue, function: Probe, others: Sequence[SSAValue] = ()
) -> None:
    """Pass a result of `op` through the function, or show it a memref that `op` has used.

    Of several probes after one op, the one that was placed last runs first.
    """
    outer, is_result = _outside_mask(op), value in op.results
    if is_result:
        value = outer.results[op.results.index(value)]
    probe = _probe(value, function, others)
    Rewriter.insert_op(probe, InsertPoint.after(outer))
    if is_result and not is_memref(value.type):
        value.replace_uses_with_if(probe.result, lambda use: use.operation is not probe)


def _is_scalar(op: ProbeOp) -> bool:
    return not is_shaped(op.result.type)


@emits(ProbeOp.name, lanes=_is_scalar, storage=Storage.SHARED)
def _emit(op: ProbeOp, w: Writer) -> None:
    arguments = [w.typed(each) if w.lanes else w.array(each) for each in op.operands]
    if op.takes_box:
        arguments.append(w.lanes.box if w.lanes else "None")
    call = f"{w.unit.bind('probe', op.function.data)}({', '.join(arguments)})"
    if is_memref(op.value.type):
        w.line(call)
        w.alias(op.result, w.name(op.value))
    else:
        w.compute(op.result, call)


@emits(ShowOp.name, elementwise=True)
def _emit_show(op: ShowOp, w: Writer) -> None:
    undefined = next((each for each in w.unit.sanitizers if isinstance(each, Undefined)), None)
    function, mask = w.unit.bind("show", op.function.data), w.unit.bind("mask_of", mask_of)
    masks = (f"{mask}({undefined and undefined.elements_of(each, w)})" for each in op.values)
    w.line(f"{function}({tuple_of(map(w.array, op.values))}, {tuple_of(masks)})")


@emits(MarkOp.name, native=True, lanes=True)
def _emit_mark(op: MarkOp, w: Writer) -> None:
    # Compiled code cannot call back.
    if not (w.is_native and op.may_be_compiled):
        call, mask = f"{w.unit.bind('mark', op.function.data)}()", w.lanes and w.lanes.mask
        w.line(f"if np.any({mask}): {call}" if mask else call)
