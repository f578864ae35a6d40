"""A pass is held to what a specification fixes, and not to what it leaves open."""

import pytest

from support import MLIR_BIN, needs_mlir, run
from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse

TO_LINALG = "--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions,tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor))"

SHIFTED_PRODUCT = """
func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
  %shift = "tosa.const"() <{values = dense<1> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.mul %x, %x, %shift : (tensor<2xi32>, tensor<2xi32>, tensor<1xi8>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}"""
ANY_SHIFT = """
func.func @main(%x: tensor<1xi32>) -> tensor<1xi32> {
  %low = tosa.cast %x : (tensor<1xi32>) -> tensor<1xi8>
  %y = tosa.mul %x, %x, %low : (tensor<1xi32>, tensor<1xi32>, tensor<1xi8>) -> tensor<1xi32>
  return %y : tensor<1xi32>
}"""
LEAST = """
func.func @main(%x: tensor<2xf32>) -> tensor<1xf32> {
  %y = tosa.reduce_min %x {axis = 0 : i32} : (tensor<2xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}"""


@needs_mlir
@pytest.mark.parametrize(
    ("text", "inputs", "status"),
    [
        (SHIFTED_PRODUCT, "[-3, 9]", 0),
        (ANY_SHIFT, "[-1048576]", 0),
        (LEAST, "[inf, 1]", 0),
        (LEAST, "[inf, inf]", 1),
    ],
)
def test_the_lowering_of_tosa(text, inputs, status, tmp_path):
    """MLIR 22 starts a minimum from the greatest finite float."""
    (file := tmp_path / "model.mlir").write_text(text)
    options = "--trials", "0", "--inputs", inputs
    done = run("xdsl-verify", "compare", file, *options, "--", MLIR_BIN / "mlir-opt", TO_LINALG)
    assert done.returncode == status, done.stdout + done.stderr


def function(source, target, body):
    return parse(f"func.func @main(%x: {source}) -> {target} {{\n{body}\nreturn %y : {target}\n}}")


@pytest.mark.parametrize(("cast", "refines"), [("fptosi", True), ("fptoui", False)])
def test_a_conversion_need_not_saturate(cast, refines):
    types = "tensor<2xf32>", "tensor<2xi8>"
    before = function(*types, '%y = "stablehlo.convert"(%x) : ({}) -> {}'.format(*types))
    after = function(*types, f"%y = arith.{cast} %x : {types[0]} to {types[1]}")
    assert compare(before, after, trials=40).ok == refines


@pytest.mark.parametrize(("start", "refines"), [("0.0", True), ("1.0", False)])
def test_a_product_of_narrow_floats_may_round_at_each_step(start, refines):
    row, total = "tensor<24xbf16>", "tensor<bf16>"
    before = function(row, total, f'%y = "stablehlo.dot"(%x, %x) : ({row}, {row}) -> {total}')
    lowered = f"""%start = arith.constant dense<{start}> : {total}
    %y = linalg.dot ins(%x, %x : {row}, {row}) outs(%start : {total}) -> {total}"""
    assert compare(before, function(row, total, lowered), trials=20).ok == refines
