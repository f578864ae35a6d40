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
from .create.arena import write_arenas
from .create.offsets import LiveRange, OffsetProblem
from .create.planner import create_plan
from .formats.minimalloc import ranges_from_csv, ranges_to_csv
from .formats.plot import plot_plan
from .plan import BufferPlan, write_plan
from .sizes import ObservedSizes
from .validate.usage import Usage
from .validate.validator import PlanReport, UnknownSize, insert_size_checks, validate_plan

__all__ = [
    "Access",
    "Accesses",
    "BufferEffects",
    "BufferPlan",
    "BufferTrait",
    "LiveRange",
    "ObservedSizes",
    "OffsetProblem",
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
    "ranges_from_csv",
    "ranges_to_csv",
    "validate_plan",
    "write_arenas",
    "write_plan",
]
