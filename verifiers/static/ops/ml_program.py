"""A load of a global names an immutable global of the type that is loaded."""

from xdsl.dialects import ml_program

from ....semantics.table import add_rule
from ..symbols import RefersTo


def _mismatch(op: ml_program.GlobalLoadConstantOp, symbol: ml_program.GlobalOp) -> str | None:
    if symbol.is_mutable is not None:
        return "is mutable, but is loaded as a constant"
    if symbol.type != op.result.type:
        return f"has type {symbol.type}, but is loaded as {op.result.type}"
    return None


add_rule(
    RefersTo("global_attr", ml_program.GlobalOp, mismatch=_mismatch), "ml_program.global_load_const"
)
