"""Every name that the README and the manual of a release showed still imports from its place."""

from importlib import import_module

import pytest

# Add the names that each release shows. To take one out, give an upgrade step in the changelog.
RELEASED = {
    "analysis": "Bounds ValueBounds value_bounds",
    "compare": "Comparison RunFailed assert_refines compare",
    "diagnostics": "Diagnostic position_of",
    "executor": """
        ArgumentError CheckFailure ExecutionError ExecutorError MalformedProgram UnsupportedOp
        executes load register_interpreter_functions
    """,
    "executor.contracts": "contract_of safety_under",
    "frontend": "new_context parse register",
    "semantics": "Edge Flow Like Loop Loops ResultShape Size Symbols",
    "tools.pytest_plugin": "assert_refines assert_verifies xdsl_context",
    "tools.watch": "PipelineFault PipelineWatcher",
    "verifiers": """
        Access Accesses AxesInRange BranchArguments BufferEffects BufferPlan BufferTrait Calls Code
        GraphPorts GraphRegions HasFunction LiveRange ObservedSizes OffsetProblem OperandCount
        OwnsResults PlanReport Receives RefersTo RegionArguments Requirements RuntimeVerifiable
        SameElementType Sends StaticVerifiable Tensors ViewOf Violation WorksInPlace Yields attach
        create_plan insert_size_checks needs_no_checks plot_plan ranges_from_csv ranges_to_csv
        runtime_checks static_checks validate_plan verify write_arenas write_plan
    """,
}


@pytest.mark.parametrize("path", RELEASED)
def test_released_names_stay(path):
    module = import_module(f"xdsl_verify.{path}")
    names = RELEASED[path].split()
    assert [name for name in names if not hasattr(module, name)] == []
    assert set(names) <= set(module.__all__)
