"""Structured control flow."""

from operator import attrgetter

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Operation

from ....semantics.table import add_rule
from ..codes import Code
from ..control_flow import RegionArguments, SingleBlocks, Yields, expect_arguments
from ..rule import TypesOf, Violation, listed, static_checks


def no_types(op: Operation) -> list[Attribute]:
    """For a region that takes no arguments."""
    return []


def _types(field: str) -> TypesOf:
    return attrgetter(f"{field}.types")


add_rule(RegionArguments(lambda op: [op.lb.type, *op.iter_args.types]), "scf.for")
add_rule(Yields(scf.YieldOp, _types("iter_args")), "scf.for")
add_rule(RegionArguments(_types("arguments"), region=0), "scf.while")
add_rule(RegionArguments(_types("res"), region=1), "scf.while")
add_rule(Yields(scf.ConditionOp, region=0, skip=1), "scf.while")
add_rule(Yields(scf.YieldOp, _types("arguments"), region=1), "scf.while")
add_rule(SingleBlocks(optional=(1,)), "scf.if")
add_rule(RegionArguments(lambda op: [IndexType()] * len(op.step)), "scf.parallel")
add_rule(Yields(scf.ReduceOp, _types("initVals")), "scf.parallel")
add_rule(RegionArguments(no_types), "scf.if scf.index_switch scf.execute_region")
add_rule(Yields(scf.YieldOp), "scf.if scf.index_switch")
add_rule(Yields(scf.YieldOp, exclusive=False), "scf.execute_region")


def expect_carried(op: Operation, initial: tuple[Attribute, ...]) -> None:
    """A loop's results are what it carries."""
    if tuple(op.result_types) != initial:
        code = Code.TYPE_MISMATCH if len(op.results) == len(initial) else Code.RESULT_COUNT
        message = f"'{op.name}' carries {listed(initial)}, but returns {listed(op.result_types)}"
        raise Violation(code, message)


@static_checks("scf.for")
def for_loop(op: scf.ForOp) -> None:
    """The results are what the loop carries."""
    expect_carried(op, op.iter_args.types)


@static_checks("scf.if")
def has_else(op: Operation) -> None:
    """An `if` with results has both branches."""
    if op.results and not op.regions[1].blocks:
        raise Violation(Code.BLOCK_COUNT, f"'{op.name}' has results, so it needs an else block")


@static_checks("scf.parallel")
def parallel(op: scf.ParallelOp) -> None:
    """Each of one or more loops has both bounds and a step."""
    counts = len(op.lowerBound), len(op.upperBound), len(op.step)
    if len(set(counts)) > 1 or not op.step:
        message = (
            "'scf.parallel' needs as many lower bounds, upper bounds and steps, and at least one; "
            "it has {}, {} and {}".format(*counts)
        )
        raise Violation(Code.OPERAND_COUNT, message)
    expect_carried(op, op.initVals.types)


@static_checks("scf.reduce")
def reduce(op: scf.ReduceOp) -> None:
    """Each region combines two values of its operand's type."""
    for number, (region, value) in enumerate(zip(op.reductions, op.args, strict=False)):
        expect_arguments(op, region.block, [value.type] * 2, number)
