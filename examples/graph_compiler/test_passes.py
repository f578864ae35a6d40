"""The compiler's own tests, on the fixtures that xdsl-verify gives to pytest."""

from pathlib import Path

import pytest
from xdsl.transforms.dead_code_elimination import DeadCodeElimination

from xdsl_verify.frontend import new_context

from . import semantics as semantics
from .dialect import MODULE_RULES, Graph
from .emulator import run_graph
from .passes import FuseSumsPass, GraphToFuncPass

MODEL = Path(__file__).with_name("model.mlir")


@pytest.fixture
def xdsl_context():
    context = new_context()
    context.load_dialect(Graph)
    return context


def test_the_model_is_well_formed(assert_verifies):
    assert_verifies(MODEL, rules=MODULE_RULES)


def test_lowering_keeps_the_results(assert_refines):
    assert_refines(MODEL, GraphToFuncPass(), DeadCodeElimination(), runner=run_graph, trials=20)


def test_the_bug_in_fusing_sums_is_found(assert_refines):
    with pytest.raises(AssertionError, match=r"pass 2 \(graph-fuse-sums\) miscompiles @predict"):
        assert_refines(MODEL, GraphToFuncPass(), FuseSumsPass(), entry="predict")
