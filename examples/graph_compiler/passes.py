"""The compiler's passes. `graph-fuse-sums` has a bug, on purpose."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.ir import Block, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from .dialect import CallOp, GraphOp, ReceiveOp, SendOp, SumOp


@dataclass(frozen=True)
class GraphToFuncPass(ModulePass):
    """Turn each graph into a function for one device, where a channel is just a value."""

    name = "graph-to-func"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for graph in [child for child in op.ops if isinstance(child, GraphOp)]:
            Rewriter.replace_op(graph, _as_function(graph))


def _as_function(graph: GraphOp) -> func.FuncOp:
    inputs, nodes = graph.values_of(graph.inputs), list(graph.body.ops)
    end = func.ReturnOp(*graph.values_of(graph.outputs))
    body = Block(arg_types=[value.type for value in inputs])
    for value, argument in zip(inputs, body.args, strict=True):
        value.replace_all_uses_with(argument)
    sends = {node.channel: node for node in nodes if isinstance(node, SendOp)}
    for node in nodes:
        if isinstance(node, ReceiveOp):
            node.result.replace_all_uses_with(sends[node.channel].input)
    gone = {value.owner for value in inputs}
    kept = [node for node in nodes if node not in gone and not isinstance(node, SendOp | ReceiveOp)]
    needs = {node: [v.owner for v in node.operands if v.owner is not body] for node in kept}
    for node in TopologicalSorter(needs).static_order():
        node.detach()
        body.add_op(node)
        if isinstance(node, CallOp):
            Rewriter.replace_op(node, func.CallOp(node.callee, node.arguments, node.result_types))
    body.add_op(end)
    return func.FuncOp(graph.sym_name.data, (body.arg_types, end.operand_types), Region(body))


def _fuse_sums(outer: SumOp) -> None:
    inner = outer.input.owner
    if not isinstance(inner, SumOp) or inner.label or not inner.result.has_one_use():
        return
    # The bug: the outer axes count the dimensions that the inner sum leaves, so they need
    # renumbering before they can be applied to its input.
    outer.axes = ArrayAttr([*inner.axes, *outer.axes])
    outer.operands = [inner.input]
    Rewriter.erase_op(inner)


@dataclass(frozen=True)
class FuseSumsPass(ModulePass):
    """Turn a sum of a sum into one sum."""

    name = "graph-fuse-sums"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for outer in [each for each in op.walk() if isinstance(each, SumOp)]:
            _fuse_sums(outer)
