"""Runs a graph before it is a function. The executor cannot: its nodes come in any order."""

from functools import cache

import numpy as np
from scipy.special import softmax
from xdsl.traits import SymbolTable

from xdsl_verify.compare import RunFailed

from .dialect import AddOp, CallOp, MulOp, ReceiveOp, SendOp, SoftmaxOp, SumOp


def run_graph(module, name, arguments):
    """A `runner`: the results of the graph `name`, each node computed when it is needed."""
    graph = SymbolTable.lookup_symbol(module, name)
    given = dict(zip(graph.values_of(graph.inputs), arguments, strict=True))
    sent = {node.channel: node.input for node in graph.body.ops if isinstance(node, SendOp)}

    @cache
    def array_of(value):
        if value in given:
            return given[value]
        node = value.owner
        operands = [array_of(each) for each in node.operands]
        match node:
            case AddOp() | MulOp() if operands[0].shape != operands[1].shape:
                raise RunFailed(f"the operands of {node.name} differ in size")
            case AddOp():
                return operands[0] + operands[1]
            case MulOp():
                return operands[0] * operands[1]
            case SumOp():
                return np.asarray(operands[0].sum(axis=tuple(node.summed)))
            case SoftmaxOp():
                return softmax(operands[0], axis=node.axis.value.data)
            case ReceiveOp():
                return array_of(sent[node.channel])
            case CallOp():
                return run_graph(module, node.callee, operands)[value.index]
        raise NotImplementedError(f"the emulator has no {node.name}")

    with np.errstate(all="ignore"):
        return tuple(map(array_of, graph.values_of(graph.outputs)))
