"""`verify-buffer-plan`: stop a pipeline with every error in its buffer plans and arenas."""

import sys
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import PassFailedException, VerifyException

from ..diagnostics import render_text
from ..dialects.plan import Plan
from ..verifiers.plans import insert_size_checks, validate_plan
from ..verifiers.plans.validate.validator import render_note


@dataclass(frozen=True)
class VerifyBufferPlanPass(ModulePass):
    """Validate each plan, and add a `plan.limit` to each arena view of unknown size.

    With `erase`, remove all `plan` ops afterwards, for tools that do not know them.
    """

    name = "verify-buffer-plan"

    include_arguments: bool = False
    alignment: int = 1
    erase: bool = False
    capacity: int | None = None
    packed: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        try:
            report = validate_plan(
                op,
                include_arguments=self.include_arguments,
                alignment=self.alignment,
                capacity=self.capacity,
                packed=self.packed,
            )
        except ValueError as error:
            raise PassFailedException(f"{self.name}: {error}") from error
        for note in report.notes:
            print(render_note(note), file=sys.stderr)
        if report.errors:
            raise VerifyException("\n".join(map(render_text, report.errors)))
        insert_size_checks(report.size_limits)
        if self.erase:
            plan_ops = tuple(Plan.operations)
            for inner in [inner for inner in op.walk() if isinstance(inner, plan_ops)]:
                Rewriter.erase_op(inner)
