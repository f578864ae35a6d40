"""Stops a run where MLIR gives an op no meaning, though the executor has chosen one."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...diagnostics import Diagnostic
from ...dialects.names import name_of
from ...semantics.conventions import Gap, Unspecified
from ...semantics.table import rule_of
from .interface import Stopped
from .probes import show_before


def _check(op: Operation, gap: Gap, values: Sequence[Any], masks: object) -> None:
    if gap.is_met(*values):
        message = f"{name_of(op)} {gap.what}, to which MLIR gives no meaning"
        raise Stopped(Diagnostic.at(op, "unspecified", message), is_fault=False)


def stop_at_gaps(module: ModuleOp) -> None:
    """Put a test before each op that has such a case."""
    for op in list(module.walk()):
        if (trait := rule_of(op, Unspecified)) is not None:
            for gap in trait.rule(op):
                operands = [op.operands[number] for number in gap.operands]
                show_before(op, operands, partial(_check, op, gap))
