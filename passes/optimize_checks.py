"""`optimize-checks`: erase the checks that are proved, and version loops for the hoisted ones."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ..analysis.bounds.check_outcomes import CheckOutcome, VersionedNest, judge_checks
from ..analysis.garbage_collection import collector_paused
from ..dialects.check import HoldsOp, RequireOp


@collector_paused()
def optimize_checks(root: Operation, *, keep_going: bool = False, hoists: bool = True) -> None:
    """Erase the proved checks under `root`, and hoist others out of their loops."""
    outcomes = judge_checks(root, keep_going=keep_going)
    for check, outcome in outcomes.of.items():
        if outcome is CheckOutcome.PROVED:
            Rewriter.erase_op(check)
    if not hoists:
        return
    # A test may read the results of an earlier nest, which versioning that nest replaces.
    tests = [HoldsOp(nest.operands, nest.test) for nest in outcomes.nests]
    for nest, test in zip(outcomes.nests, tests, strict=True):
        _version(nest, test)


def _version(nest: VersionedNest, test: HoldsOp) -> None:
    """Run a copy without the hoisted checks if `test` holds, and the loop as it is if not."""
    loop, block, hoisted = nest.loop, nest.loop.parent, set(nest.checks)
    assert block is not None
    fast = loop.clone()
    for original, copy in list(zip(loop.walk(), fast.walk(), strict=True)):
        if original in hoisted:
            Rewriter.erase_op(copy)
    choice = scf.IfOp(test, loop.result_types, Region(Block()), Region(Block()))
    choice.location = test.location = loop.location
    # The loop's own checks must stay next to it, since they guard it.
    guards = [check for check in _checks_before(loop) if check.guarded_op() is loop]
    block.insert_ops_before([test, choice], loop)
    for old, new in zip(loop.results, choice.results, strict=True):
        new.name_hint = old.name_hint
        old.replace_all_uses_with(new)
    for op in (*guards, loop):
        op.detach()
    choice.true_region.block.add_ops(
        [*(c.clone() for c in guards), fast, scf.YieldOp(*fast.results)]
    )
    choice.false_region.block.add_ops([*guards, loop, scf.YieldOp(*loop.results)])


def _checks_before(op: Operation) -> list[RequireOp]:
    checks: list[RequireOp] = []
    while isinstance(previous := op.prev_op, RequireOp):
        checks.append(op := previous)
    return checks[::-1]


@dataclass(frozen=True)
class OptimizeChecksPass(ModulePass):
    """Prove checks away, and test once before a loop nest what depends only on its bounds."""

    name = "optimize-checks"

    keep_going: bool = False
    """For runs that go on after a failure: no check or assert counts as a fact."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        optimize_checks(op, keep_going=self.keep_going)
