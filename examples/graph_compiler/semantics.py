"""What the graph ops need at run time, what is known of their results, and how they run."""

import numpy as np
from scipy.special import softmax

from xdsl_verify.analysis import Bounds, value_bounds
from xdsl_verify.executor import executes
from xdsl_verify.verifiers import Requirements, needs_no_checks, runtime_checks

from .dialect import AddOp, Elementwise, Graph, MulOp, SoftmaxOp, SumOp

needs_no_checks(*(op for op in Graph.operations if not issubclass(op, Elementwise)))


@runtime_checks(AddOp, MulOp)
def same_sizes(op: Elementwise, require: Requirements) -> None:
    """Both operands have the same size, in every dimension."""
    left, right = map(require.shape, op.inputs)
    for dimension, (expected, size) in enumerate(zip(left, right, strict=True)):
        require.same_size(size, expected, "operand sizes differ", dimension)


@value_bounds(AddOp, MulOp, SoftmaxOp)
def keeps_shape(op: Elementwise | SoftmaxOp, facts: Bounds) -> None:
    """With this fact, a later check of the result's sizes is proved and removed."""
    facts.define_shape(op.result, facts.shape(op.operands[0]))


@executes(AddOp)
def add(op: AddOp, left, right):
    return left + right


@executes(MulOp)
def multiply(op: MulOp, left, right):
    return left * right


@executes(SoftmaxOp)
def normalize(op: SoftmaxOp, array):
    return softmax(array, axis=op.axis.value.data)


@executes(SumOp)
def total(op: SumOp, array):
    return np.asarray(array.sum(axis=tuple(op.summed)))
