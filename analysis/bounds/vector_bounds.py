"""Value-bounds rules of the vector dialect."""

from xdsl.ir import Operation

from ...dialects.types import MAX_VSCALE
from ...semantics.table import rule
from .interface import Bounds, ValueBounds


@rule(ValueBounds, "vector.vscale")
def vscale(op: Operation, facts: Bounds) -> None:
    """It is positive, and the same wherever it is read."""
    facts.define(op.results[0], facts.invariant("vscale", (1, MAX_VSCALE), op.results[0]))
