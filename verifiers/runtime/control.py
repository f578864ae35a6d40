"""Control flow needs no rule beyond its loops', except that `ub.unreachable` is not reached."""

from xdsl.ir import Operation

from ...dialects.check import FALSE
from ...semantics.table import add_rule, rule
from .interface import CANNOT_FAIL, Requirements, RuntimeVerifiable

add_rule(
    CANNOT_FAIL,
    "builtin.module check.holds check.require cf.assert cf.br cf.cond_br cf.switch",
    "func.func func.call func.return func.call_indirect func.constant",
    "scf.for scf.forall scf.forall.in_parallel scf.parallel scf.reduce scf.reduce.return",
    "scf.if scf.index_switch scf.execute_region scf.while scf.condition scf.yield",
    "ub.poison threads.team threads.sync threads.end",
)


@rule(RuntimeVerifiable, "ub.unreachable")
def unreachable(op: Operation, require: Requirements) -> None:
    """To run it is undefined behaviour."""
    require.that(FALSE, "control reaches an op that must not be reached", kind="unreachable")
