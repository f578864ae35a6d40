"""Buffer-reuse plans: their validator, and a planner to start from."""

from ...semantics.buffer_effects import (
    Access,
    Accesses,
    BufferEffects,
    BufferTrait,
    Origin,
    OwnsResults,
    ViewOf,
    WorksInPlace,
)
from . import runtime_rules as runtime_rules
from .plan import BufferPlan, write_plan
from .planner import create_plan
from .plot import plot_plan
from .sizes import ObservedSizes
from .usage import Usage
from .validate import PlanReport, UnknownSize, insert_size_checks, validate_plan

__all__ = [
    "Access",
    "Accesses",
    "BufferEffects",
    "BufferPlan",
    "BufferTrait",
    "ObservedSizes",
    "Origin",
    "OwnsResults",
    "PlanReport",
    "UnknownSize",
    "Usage",
    "ViewOf",
    "WorksInPlace",
    "create_plan",
    "insert_size_checks",
    "plot_plan",
    "validate_plan",
    "write_plan",
]
