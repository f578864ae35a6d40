"""The `check` dialect: facts over unbounded integers that must hold at run time."""

from .ops import KINDS, Check, HoldsOp, Requirement, RequireOp
from .terms import (
    FALSE,
    TRUE,
    Condition,
    Term,
    all_of,
    any_of,
    apply,
    counter,
    for_all,
    product,
    term,
)

__all__ = [
    "FALSE",
    "KINDS",
    "TRUE",
    "Check",
    "Condition",
    "HoldsOp",
    "RequireOp",
    "Requirement",
    "Term",
    "all_of",
    "any_of",
    "apply",
    "counter",
    "for_all",
    "product",
    "term",
]
