"""The elementwise graph ops for xDSL's interpreter, as a compiler may well have them already."""

from operator import add, mul

from xdsl.interpreter import Interpreter, InterpreterFunctions, impl, register_impls

from .dialect import AddOp, MulOp


def elementwise(function, left, right):
    result = left.copy()
    for index in result.indices():
        result.store(index, function(left.load(index), right.load(index)))
    return result


@register_impls
class GraphFunctions(InterpreterFunctions):
    @impl(AddOp)
    def run_add(self, interpreter: Interpreter, op: AddOp, args):
        return (elementwise(add, *args),)

    @impl(MulOp)
    def run_mul(self, interpreter: Interpreter, op: MulOp, args):
        return (elementwise(mul, *args),)
