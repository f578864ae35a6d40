"""Keeps xDSL's code motion from moving an op above the checks that guard it.

`tensor.extract` and its like count as pure, and a check is no operand of theirs. So `licm` would
lift an access out of the loop that holds its assert. On a module without checks, the passes do
what they did.
"""

import sys
from functools import cache

from xdsl.context import Context
from xdsl.dialects import cf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.traits import is_speculatable

from ..diagnostics.assert_messages import AssertMessage
from ..dialects.check import RequireOp
from ..dialects.compat import replaces, speculating_by

_MOTIONS = {
    "xdsl.transforms.loop_invariant_code_motion": "LoopInvariantCodeMotionPass",
    "xdsl.transforms.control_flow_hoist": "ControlFlowHoistPass",
}


def protect_checks() -> None:
    """Patch those of the passes that have been imported. To import the others would be slow."""
    for module, name in _MOTIONS.items():
        if module in sys.modules:
            _protect(getattr(sys.modules[module], name))


@cache
def _protect(motion: type[ModulePass]) -> None:
    stock_apply = motion.apply

    @replaces("apply", motion)
    def _(self: ModulePass, ctx: Context, op: ModuleOp) -> None:
        if not any(map(_is_check, op.walk())):
            return stock_apply(self, ctx, op)
        with speculating_by(motion, _is_safe_anywhere):
            stock_apply(self, ctx, op)


def _is_check(op: Operation) -> bool:
    if isinstance(op, cf.AssertOp):
        return AssertMessage.read(op.msg.data) is not None
    return isinstance(op, RequireOp)


def _is_safe_anywhere(op: Operation) -> bool:
    """An op with a run-time rule is safe only where its checks hold, or were proved."""
    from ..verifiers import requirements_of

    if not is_speculatable(op):
        return False
    needs = (requirements_of(inner) for inner in op.walk())
    return not any(each is not None and each.checks for each in needs)
