"""The passes, by name. Each is imported only when a pipeline asks for it."""

from collections.abc import Callable
from importlib import import_module

from xdsl.passes import ModulePass


def _lazy(module: str, name: str) -> Callable[[], type[ModulePass]]:
    return lambda: getattr(import_module(f".{module}", __name__), name)


PASSES: dict[str, Callable[[], type[ModulePass]]] = {
    "generate-runtime-verification": _lazy(
        "generate_runtime_verification", "GenerateRuntimeVerificationPass"
    ),
    "insert-checks": _lazy("insert_checks", "InsertChecksPass"),
    "optimize-checks": _lazy("optimize_checks", "OptimizeChecksPass"),
    "check-at-entry": _lazy("check_at_entry", "CheckAtEntryPass"),
    "lower-checks": _lazy("lower_checks", "LowerChecksPass"),
    "verify-ir": _lazy("verify_ir", "VerifyIRPass"),
    "plan-buffers": _lazy("plan_buffers", "PlanBuffersPass"),
    "verify-buffer-plan": _lazy("verify_buffer_plan", "VerifyBufferPlanPass"),
}

__all__ = ["PASSES"]
