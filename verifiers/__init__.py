"""The interfaces, and the rules: run-time ones, static ones, and those of buffer plans."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..semantics.table import attach, load_on_use
from .runtime import (
    Requirements,
    RuntimeVerifiable,
    needs_no_checks,
    requirements_of,
    runtime_checks,
)
from .static import (
    AxesInRange,
    BranchArguments,
    Calls,
    Code,
    GraphPorts,
    GraphRegions,
    HasFunction,
    OperandCount,
    Receives,
    RefersTo,
    RegionArguments,
    SameElementType,
    Sends,
    StaticVerifiable,
    Tensors,
    Verification,
    Violation,
    Yields,
    static_checks,
    verify,
)

if TYPE_CHECKING:
    from .plans import (
        Access,
        Accesses,
        BufferEffects,
        BufferPlan,
        BufferTrait,
        LiveRange,
        ObservedSizes,
        OffsetProblem,
        Origin,
        OwnsResults,
        PlanReport,
        UnknownSize,
        Usage,
        ViewOf,
        WorksInPlace,
        create_plan,
        insert_size_checks,
        plot_plan,
        ranges_from_csv,
        ranges_to_csv,
        validate_plan,
        write_arenas,
        write_plan,
    )

load_on_use(f"{__name__}.plans.runtime_rules", "plan.")

__all__ = [
    "Access",
    "Accesses",
    "AxesInRange",
    "BranchArguments",
    "BufferEffects",
    "BufferPlan",
    "BufferTrait",
    "Calls",
    "Code",
    "GraphPorts",
    "GraphRegions",
    "HasFunction",
    "LiveRange",
    "ObservedSizes",
    "OffsetProblem",
    "OperandCount",
    "Origin",
    "OwnsResults",
    "PlanReport",
    "Receives",
    "RefersTo",
    "RegionArguments",
    "Requirements",
    "RuntimeVerifiable",
    "SameElementType",
    "Sends",
    "StaticVerifiable",
    "Tensors",
    "UnknownSize",
    "Usage",
    "Verification",
    "ViewOf",
    "Violation",
    "WorksInPlace",
    "Yields",
    "attach",
    "create_plan",
    "insert_size_checks",
    "needs_no_checks",
    "plot_plan",
    "ranges_from_csv",
    "ranges_to_csv",
    "requirements_of",
    "runtime_checks",
    "static_checks",
    "validate_plan",
    "verify",
    "write_arenas",
    "write_plan",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The names of `plans` are imported when first used, which most runs never do."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".plans", __name__), name)
