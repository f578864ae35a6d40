"""`plan-buffers`: give each tensor and memref that owns storage a slot, or an offset."""

import sys
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ..verifiers.plans import OffsetProblem, write_arenas
from ..verifiers.plans.create.needs import DEFAULT_UNKNOWN_SIZE
from ..verifiers.plans.create.planner import plan_module
from ..verifiers.plans.validate.validator import render_note


@dataclass(frozen=True)
class PlanBuffersPass(ModulePass):
    """Write a plan into each function by greedy best fit, in place of any plan that it has.

    A value of dynamic size is allowed `unknown_size` bytes, which `insert-checks` enforces. With
    `arena`, the allocations become views of one, each aligned to at least `alignment` bytes.
    """

    name = "plan-buffers"

    include_arguments: bool = False
    unknown_size: int = DEFAULT_UNKNOWN_SIZE
    arena: bool = False
    alignment: int = 1
    packed: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        size, packed = self.unknown_size, self.packed
        try:
            if not self.arena:
                return plan_module(
                    op, include_arguments=self.include_arguments, unknown_size=size, packed=packed
                )
            if self.include_arguments:
                raise ValueError("arguments cannot move into an arena")
            problem = OffsetProblem(op, unknown_size=size, alignment=self.alignment, packed=packed)
            for note in write_arenas(problem, problem.solve()):
                print(render_note(note), file=sys.stderr)
        except ValueError as error:
            raise PassFailedException(f"{self.name}: {error}") from error
