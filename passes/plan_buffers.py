"""`plan-buffers`: give each tensor and memref that owns storage a slot."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ..verifiers.plans.planner import DEFAULT_UNKNOWN_SIZE, plan_module


@dataclass(frozen=True)
class PlanBuffersPass(ModulePass):
    """Write a plan into each function by greedy best fit, in place of any plan that it has.

    A value of dynamic size is allowed `unknown_size` bytes, which `insert-checks` enforces.
    """

    name = "plan-buffers"

    include_arguments: bool = False
    unknown_size: int = DEFAULT_UNKNOWN_SIZE

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        try:
            plan_module(
                op, include_arguments=self.include_arguments, unknown_size=self.unknown_size
            )
        except ValueError as error:
            raise PassFailedException(f"{self.name}: {error}") from error
