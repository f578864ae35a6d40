"""The ops of the scf, cf, func and builtin dialects need no rule beyond their loops'."""

from ...semantics.table import add_rule
from .interface import CANNOT_FAIL

add_rule(
    CANNOT_FAIL,
    "builtin.module check.holds check.require cf.assert cf.br cf.cond_br cf.switch",
    "func.func func.call func.return func.call_indirect func.constant",
    "scf.for scf.forall scf.forall.in_parallel scf.parallel scf.reduce scf.reduce.return",
    "scf.if scf.index_switch scf.execute_region scf.while scf.condition scf.yield",
)
