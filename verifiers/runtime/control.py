"""Run-time rules of the scf, cf, func and builtin dialects."""

from collections.abc import Iterable

from xdsl.dialects import scf

from ...dialects.check import Term
from ...dialects.mlir import scf as more
from ...semantics.table import add_rule, rule
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable

add_rule(
    CANNOT_FAIL,
    "cf.assert cf.br cf.cond_br cf.switch builtin.module func.func func.call func.return",
    "func.call_indirect func.constant scf.condition scf.execute_region scf.if scf.index_switch",
    "scf.reduce scf.reduce.return scf.while scf.yield scf.forall.in_parallel check.holds",
    "check.require",
)


def _positive(steps: Iterable[Term], require: Requirements, unsigned: bool = False) -> None:
    for loop, step in enumerate(steps):
        require.that(
            step.differs(0) if unsigned else step > 0,
            "step must be positive",
            "step {step} in loop {loop}",
            kind="loop-step",
            step=step,
            loop=loop,
        )


@rule(RuntimeVerifiable, "scf.for")
def for_loop(op: scf.ForOp, require: Requirements) -> None:
    """step > 0."""
    _positive([require.value(op.step)], require, unsigned="unsignedCmp" in op.properties)


@rule(RuntimeVerifiable, "scf.parallel")
def parallel(op: scf.ParallelOp, require: Requirements) -> None:
    """step > 0, in every loop."""
    _positive(require.values(op.step), require)


@rule(RuntimeVerifiable, "scf.forall")
def forall(op: more.ForallOp, require: Requirements) -> None:
    """step > 0, in every loop."""
    _positive(require.mixed(op.staticStep, op.dynamicStep), require)
