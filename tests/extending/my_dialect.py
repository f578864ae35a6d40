"""Five ops of a user's, defined through public names alone."""

import numpy as np
from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import IsTerminator

from xdsl_verify.executor import executes, external
from xdsl_verify.semantics import expands_to
from xdsl_verify.verifiers import needs_no_checks, runtime_checks


@irdl_op_definition
class AtOp(IRDLOperation):
    name = "mine.at"
    table = operand_def()
    position = operand_def(IndexType)
    result = result_def()
    assembly_format = "$table `[` $position `]` attr-dict `:` type($table) `->` type($result)"


@irdl_op_definition
class RatioOp(IRDLOperation):
    name = "mine.ratio"
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()


@irdl_op_definition
class RepeatOp(IRDLOperation):
    name = "mine.repeat"
    count = operand_def(IndexType)
    start = operand_def()
    result = result_def()
    body = region_def("single_block")


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "mine.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator())


@irdl_op_definition
class AddOp(IRDLOperation):
    name = "mine.add"
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()


Mine = Dialect("mine", [AtOp, RatioOp, RepeatOp, YieldOp, AddOp])


@expands_to(AtOp)
def at(op, builder):
    return [builder.insert(tensor.ExtractOp(op.table, [op.position], op.result.type)).result]


@expands_to("loose.twice_at")
def twice_at(op, builder):
    """An op that no dialect registers, defined by another of the user's."""
    element = builder.insert(AtOp(operands=list(op.operands), result_types=op.result_types)).result
    return [builder.insert(arith.AddfOp(element, element)).result]


@expands_to(RatioOp)
def ratio(op, builder):
    return [builder.insert(arith.DivfOp(op.lhs, op.rhs)).result]


@expands_to(RepeatOp)
def repeat(op, builder):
    zero, one = (builder.insert(arith.ConstantOp(IntegerAttr(n, IndexType()))) for n in (0, 1))
    body = op.detach_region(op.body)
    body.block.insert_arg(IndexType(), 0)
    end = body.block.last_op
    body.block.add_op(scf.YieldOp(*end.operands))
    body.block.erase_op(end)
    return builder.insert(scf.ForOp(zero, op.count, one, [op.start], body)).results


@runtime_checks(RepeatOp)
def repeats_at_most_ten_times(op, require):
    count = require.value(op.count)
    require.that(count <= 10, "too many turns", "{count}", kind="bounds", count=count)


@executes(AddOp)
def add(op, lhs, rhs):
    return np.add(lhs, rhs)


needs_no_checks(AddOp)


@external("mine_double")
def double(value):
    return value * 2
