"""Run-time rules of the scf, cf, func and builtin dialects."""

from collections.abc import Iterable

from xdsl.dialects import builtin, cf, func, scf

from ...dialects.check import HoldsOp, RequireOp, Term
from ...dialects.mlir import func as more_func
from ...dialects.mlir import scf as more
from .interface import Requirements, needs_no_checks, runtime_checks

needs_no_checks(
    *cf.Cf.operations,
    builtin.ModuleOp,
    func.FuncOp,
    func.CallOp,
    func.ReturnOp,
    more_func.CallIndirectOp,
    more_func.ConstantOp,
    scf.ConditionOp,
    scf.ExecuteRegionOp,
    scf.IfOp,
    scf.IndexSwitchOp,
    scf.ReduceOp,
    scf.ReduceReturnOp,
    scf.WhileOp,
    scf.YieldOp,
    more.InParallelOp,
    HoldsOp,
    RequireOp,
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


@runtime_checks(scf.ForOp)
def for_loop(op: scf.ForOp, require: Requirements) -> None:
    """step > 0."""
    _positive([require.value(op.step)], require, unsigned="unsignedCmp" in op.properties)


@runtime_checks(scf.ParallelOp)
def parallel(op: scf.ParallelOp, require: Requirements) -> None:
    """step > 0, in every loop."""
    _positive(require.values(op.step), require)


@runtime_checks(more.ForallOp)
def forall(op: more.ForallOp, require: Requirements) -> None:
    """step > 0, in every loop."""
    _positive(require.mixed(op.staticStep, op.dynamicStep), require)
