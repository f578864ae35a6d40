"""Live ranges need an order in which every value is defined before it is used."""

from graphlib import CycleError, TopologicalSorter

from xdsl.ir import Operation, OpResult

from ....analysis.buffers.record import FunctionStorage
from ....diagnostics import Diagnostic, Note
from ..names import defining_op, value_name
from ..plan import ops_of

MAX_NAMED = 8


def order_errors(storage: FunctionStorage) -> list[Diagnostic]:
    """A cycle if there is one, or else each use that comes before its definition."""
    function = storage.function
    early = [
        (op, value)
        for op, value in storage.early_uses
        if function.is_ancestor(value.owner) and not op.name.startswith("plan.")
    ]
    if not early:
        return []
    graph = TopologicalSorter[Operation]()
    for op in ops_of(function):
        graph.add(op, *(value.op for value in op.operands if isinstance(value, OpResult)))
        if (parent := op.parent_op()) is not None:
            graph.add(parent, op)
    try:
        graph.prepare()
    except CycleError as error:
        return [_cycle(error.args[1][:-1])]
    return [
        Diagnostic.at(
            op,
            "plan-use-before-definition",
            f"{value_name(value)} is used before it is defined, so the ops are in no order to run",
            [Note.at(defining_op(value), "it is defined here")],
        )
        for op, value in early
    ]


def _cycle(ops: list[Operation]) -> Diagnostic:
    ops = [op for op in ops if op.results]
    names = [value_name(op.results[0]) for op in ops[:MAX_NAMED]]
    path = " -> ".join([*names, *(["..."] if len(ops) > MAX_NAMED else []), names[0]])
    notes = [Note.at(op, "the cycle passes through here") for op in ops[1:MAX_NAMED]]
    return Diagnostic.at(ops[0], "plan-cycle", f"the graph has a cycle: {path}", notes)
