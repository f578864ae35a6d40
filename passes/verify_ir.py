"""`verify-ir`: stop a pipeline with every static error in the module."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import VerifyException

from ..diagnostics import render_text
from ..verifiers.static import HasFunction, verify


@dataclass(frozen=True)
class VerifyIRPass(ModulePass):
    """Run the static verifiers. An unknown op is an error unless the context allows it."""

    name = "verify-ir"

    require_function: bool = False
    ignore: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rules = [HasFunction()] if self.require_function else []
        if errors := verify(
            op, rules=rules, allow_unregistered=ctx.allow_unregistered, ignore=self.ignore
        ):
            raise VerifyException("\n".join(map(render_text, errors)))
