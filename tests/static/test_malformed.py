"""Each malformed sample gives one error, with the code of its stated reason."""

import re

import pytest

from support import ROOT
from xdsl_verify.frontend import parse
from xdsl_verify.verifiers import verify

CASES = {
    re.findall(r"// case: (.+)", text)[0]: text
    for text in (ROOT / "tests/cases/malformed.mlir").read_text().split("// -----\n")
}
CODES = {
    "use-before-def": "use-before-def",
    "cross-block-dominance": "dominance",
    "value-from-sibling-region": "out-of-scope",
    "value-from-later-nested-region": "out-of-scope",
    "function-captures-outer-value": "captured-value",
    "branch-argument-type": "branch-arguments",
    "branch-to-entry-block": "bad-successor",
    "while-yield-count": "yield-mismatch",
    "call-missing-function": "unresolved-symbol",
    "duplicate-symbol": "duplicate-symbol",
    "return-type": "yield-mismatch",
    "get-global-type": "symbol-type",
    "extract-index-count": "index-count",
    "insert-index-count": "index-count",
    "extract-slice-result-type": "shape-mismatch",
    "extract-slice-missing-dynamic-offset": "operand-count",
    "insert-slice-out-of-bounds": "out-of-bounds",
    "tensor-cast-static-size": "invalid-cast",
    "collapse-shape-reassociation": "reassociation",
    "expand-shape-size": "shape-mismatch",
    "reshape-element-count": "shape-mismatch",
    "from-elements-count": "operand-count",
    "concat-axis": "axis-range",
    "load-index-count": "index-count",
    "alloca-missing-dynamic-size": "operand-count",
    "copy-shape": "shape-mismatch",
    "subview-out-of-bounds": "out-of-bounds",
    "generic-static-shapes": "shape-mismatch",
    "generic-map-count": "indexing-map",
    "generic-iterator-count": "indexing-map",
    "generic-block-argument-count": "region-arguments",
    "generic-window-out-of-bounds": "out-of-bounds",
    "linalg-index-axis": "axis-range",
    "transpose-repeated-axis": "repeated-axis",
    "transpose-axis-out-of-range": "axis-range",
    "matmul-inner-dimension": "shape-mismatch",
    "matmul-result-type": "type-mismatch",
    "addi-operand-types": "type-mismatch",
    "cmpi-predicate": "invalid-attribute",
}


@pytest.mark.parametrize("name", CASES)
def test_malformed(name):
    assert [error.code for error in verify(parse(CASES[name]))] == [CODES[name]]


@pytest.mark.parametrize("model", ["attention_tiled_forall", "cnn_pad_pool_memref", "rnn_loop"])
def test_lowered_models_are_well_formed(model):
    assert verify(parse((ROOT / "examples/models" / model / "program.mlir").read_text())) == []
