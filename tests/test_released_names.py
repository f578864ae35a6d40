"""Every name that a release listed in an `__all__` still imports from there, and is listed."""

from importlib import import_module

import pytest

# Add a release's names here, and never take one out.
RELEASED = {
    "analysis": "Bounds ValueBounds value_bounds",
    "diagnostics": "Diagnostic Note Position as_json position_of render_text",
    "dialects.check": """
        FALSE KINDS TRUE Check Condition HoldsOp RequireOp Requirement Term all_of any_of
        counter for_all product
    """,
    "dialects.mlir": "MENDED_DIALECTS Completed",
    "dialects.mlir.structured": "STRUCTURED_OPS Structured structured",
    "dialects.plan": "AssignOp ExternalOp LimitOp Plan ReleaseOp SlotOp",
    "executor": """
        ArgumentError CheckFailure Executable ExecutionError ExecutorError Function
        MalformedProgram Program UnsupportedOp executes load
    """,
    "frontend": "new_context parse register",
    "passes": "PASSES",
    "tools.plugin": "UNIVERSE",
    "tools.watch": "PipelineFault PipelineWatcher Seam",
    "verifiers": """
        Access Accesses AxesInRange BranchArguments BufferEffects BufferPlan BufferTrait Calls
        Code GraphPorts GraphRegions HasFunction ObservedSizes OperandCount Origin OwnsResults
        PlanReport Receives RefersTo RegionArguments Requirements RuntimeVerifiable
        SameElementType Sends StaticVerifiable Tensors UnknownSize Usage Verification ViewOf
        Violation WorksInPlace Yields attach create_plan insert_size_checks needs_no_checks
        plot_plan requirements_of runtime_checks static_checks validate_plan verify write_plan
    """,
    "verifiers.plans": """
        Access Accesses BufferEffects BufferPlan BufferTrait ObservedSizes Origin OwnsResults
        PlanReport UnknownSize Usage ViewOf WorksInPlace create_plan insert_size_checks
        plot_plan validate_plan write_plan
    """,
    "verifiers.runtime": "Requirements RuntimeVerifiable needs_no_checks requirements_of runtime_checks",
    "verifiers.static": """
        AxesInRange BranchArguments Calls Code GraphPorts GraphRegions HasFunction OperandCount
        Receives RefersTo RegionArguments SameElementType Sends StaticVerifiable Tensors
        Verification Violation Yields static_checks verify
    """,
}


@pytest.mark.parametrize("path", RELEASED)
def test_released_names_stay(path):
    module = import_module(f"xdsl_verify.{path}")
    names = RELEASED[path].split()
    assert [name for name in names if not hasattr(module, name)] == []
    assert set(names) <= set(module.__all__)


@pytest.mark.parametrize(
    ("dialect", "names"),
    [
        ("affine", "DelinearizeIndexOp LinearizeIndexOp DmaStartOp DmaWaitOp"),
        ("linalg", "MapOp PackOp UnPackOp SoftmaxOp BatchMatmulOp ElementwiseKindAttr TypeFnAttr"),
        ("memref", "AssumeAlignmentOp AtomicYieldOp DistinctObjectsOp GenericAtomicRMWOp"),
        ("memref", "PrefetchOp ReallocOp ReshapeOp TransposeOp"),
        ("vector", "PrintPunctuation PrintPunctuationAttr"),
    ],
)
def test_a_backported_class_stays_in_its_dialects_module(dialect, names):
    module = import_module(f"xdsl_verify.dialects.mlir.{dialect}")
    assert [name for name in names.split() if not hasattr(module, name)] == []
