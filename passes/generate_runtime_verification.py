"""`generate-runtime-verification`: insert, optimize and lower checks."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..analysis.garbage_collection import collector_paused
from .insert_checks import InsertChecksPass
from .lower_checks import LowerChecksPass
from .optimize_checks import optimize_checks


@dataclass(frozen=True)
class GenerateRuntimeVerificationPass(ModulePass):
    """Guard ops with `cf.assert`s: `insert-checks`, `optimize-checks` and `lower-checks`."""

    name = "generate-runtime-verification"

    verbose_level: int = 1
    """1 prints the op in each message, and 0 leaves it out. 2 also prints the values."""
    skip: tuple[str, ...] = ()
    """Kinds of check to leave out."""
    optimize: bool = True
    """Whether to prove checks away and hoist them."""
    keep_going: bool = False
    """For a backend whose asserts do not abort: no check or assert counts as a fact."""
    form: str = "assert"
    """As for `lower-checks`."""

    @collector_paused()
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        InsertChecksPass(self.skip).apply(ctx, op)
        if self.optimize:
            # Hoisting needs `scf.if`, which the backends of the other form lack.
            hoists = self.form == "assert"
            optimize_checks(op, keep_going=self.keep_going, hoists=hoists)
        LowerChecksPass(self.verbose_level, self.form).apply(ctx, op)
