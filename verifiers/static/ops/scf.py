"""Structured control flow."""

from operator import attrgetter

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Operation

from ....semantics.table import attach
from ..codes import Code
from ..control_flow import RegionArguments, SingleBlocks, Yields, expect_arguments
from ..rule import TypesOf, Violation, listed, static_checks


def no_types(op: Operation) -> list[Attribute]:
    return []


def _types(field: str) -> TypesOf:
    return attrgetter(f"{field}.types")


attach(scf.ForOp, RegionArguments(lambda op: [op.lb.type, *op.iter_args.types]))
attach(scf.ForOp, Yields(scf.YieldOp, _types("iter_args")))
attach(scf.WhileOp, RegionArguments(_types("arguments"), region=0))
attach(scf.WhileOp, RegionArguments(_types("res"), region=1))
attach(scf.WhileOp, Yields(scf.ConditionOp, region=0, skip=1))
attach(scf.WhileOp, Yields(scf.YieldOp, _types("arguments"), region=1))
attach(scf.IfOp, SingleBlocks(optional=(1,)))
attach(scf.ParallelOp, RegionArguments(lambda op: [IndexType()] * len(op.step)))
attach(scf.ParallelOp, Yields(scf.ReduceOp, _types("initVals")))
for _op_class in (scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp):
    attach(_op_class, RegionArguments(no_types))
    attach(_op_class, Yields(scf.YieldOp, exclusive=_op_class is not scf.ExecuteRegionOp))


def expect_carried(op: Operation, initial: tuple[Attribute, ...]) -> None:
    """A loop's results are what it carries."""
    if tuple(op.result_types) != initial:
        code = Code.TYPE_MISMATCH if len(op.results) == len(initial) else Code.RESULT_COUNT
        message = f"'{op.name}' carries {listed(initial)}, but returns {listed(op.result_types)}"
        raise Violation(code, message)


@static_checks(scf.ForOp)
def for_loop(op: scf.ForOp) -> None:
    expect_carried(op, op.iter_args.types)


@static_checks(scf.IfOp)
def has_else(op: Operation) -> None:
    if op.results and not op.regions[1].blocks:
        raise Violation(Code.BLOCK_COUNT, f"'{op.name}' has results, so it needs an else block")


@static_checks(scf.ParallelOp)
def parallel(op: scf.ParallelOp) -> None:
    counts = len(op.lowerBound), len(op.upperBound), len(op.step)
    if len(set(counts)) > 1 or not op.step:
        message = (
            "'scf.parallel' needs as many lower bounds, upper bounds and steps, and at least one; "
            "it has {}, {} and {}".format(*counts)
        )
        raise Violation(Code.OPERAND_COUNT, message)
    expect_carried(op, op.initVals.types)


@static_checks(scf.ReduceOp)
def reduce(op: scf.ReduceOp) -> None:
    for number, (region, value) in enumerate(zip(op.reductions, op.args, strict=False)):
        expect_arguments(op, region.block, [value.type] * 2, number)
