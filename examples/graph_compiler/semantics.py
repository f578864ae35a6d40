"""What the graph ops need at run time, what is known of their results, and how they run."""

import numpy as np
from scipy.special import softmax

from xdsl_verify.analysis import Bounds, value_bounds
from xdsl_verify.executor import executes, register_interpreter_functions
from xdsl_verify.verifiers import Requirements, needs_no_checks, runtime_checks

from .dialect import AddOp, Elementwise, Graph, HeadOp, MapOp, MulOp, SoftmaxOp, SumOp
from .interpreter import GraphFunctions

needs_no_checks(*(op for op in Graph.operations if not issubclass(op, Elementwise | HeadOp)))


@runtime_checks(AddOp, MulOp)
def same_sizes(op: Elementwise, require: Requirements) -> None:
    """Both operands have the same size, in every dimension."""
    left, right = map(require.shape, op.inputs)
    for dimension, (expected, size) in enumerate(zip(left, right, strict=True)):
        require.same_size(size, expected, "operand sizes differ", dimension)


@runtime_checks(HeadOp)
def enough_rows(op: HeadOp, require: Requirements) -> None:
    """0 <= count <= rows."""
    count, rows = require.value(op.count), require.shape(op.input)[0]
    fits = (count >= 0) & (count <= rows)
    require.that(fits, "too few rows", "{count} of {rows}", kind="bounds", count=count, rows=rows)


@value_bounds(AddOp, MulOp, SoftmaxOp)
def keeps_shape(op: Elementwise | SoftmaxOp, facts: Bounds) -> None:
    """With this fact, a later check of the result's sizes is proved and removed."""
    facts.define_shape(op.result, facts.shape(op.operands[0]))


register_interpreter_functions(GraphFunctions())


@executes(HeadOp)
def head(op: HeadOp, array, count):
    return array[:count]


@executes(MapOp)
def each_element(op: MapOp, array, regions):
    [body] = regions
    return np.vectorize(body, otypes=[array.dtype])(array)


@executes(SoftmaxOp)
def normalize(op: SoftmaxOp, array):
    return softmax(array, axis=op.axis.value.data)


@executes(SumOp)
def total(op: SumOp, array):
    return np.asarray(array.sum(axis=tuple(op.summed)))
