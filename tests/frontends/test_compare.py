"""A pass is held to what a specification fixes, and not to what it leaves open."""

import numpy as np
import pytest

from support import BIN, MLIR_BIN, mlir_opt, needs_mlir, run
from xdsl_verify.compare import compare
from xdsl_verify.executor.contracts import contract_of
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
    done = run(
        BIN / "xdsl-verify", "compare", file, *options, "--", MLIR_BIN / "mlir-opt", TO_LINALG
    )
    assert done.returncode == status, done.stdout + done.stderr


GREATEST = """
func.func @main(%x: tensor<2xf16>) -> tensor<i32> {
  %y = tosa.argmax %x {axis = 0 : i32} : (tensor<2xf16>) -> tensor<i32>
  return %y : tensor<i32>
}"""
STRETCHED = """
func.func @main(%x: tensor<1x1x2x1xf32>) -> tensor<1x1x4x1xf32> {
  %scale = tosa.const_shape {values = dense<[1, 1, 4, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[0, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[0, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.resize %x, %scale, %offset, %border {mode = BILINEAR} : (tensor<1x1x2x1xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x4x1xf32>
  return %y : tensor<1x1x4x1xf32>
}"""


@needs_mlir
def test_the_search_finds_a_maximum_that_starts_from_the_last_finite_float():
    lowered = parse(mlir_opt(GREATEST, TO_LINALG))
    assert compare(parse(GREATEST), lowered).verdict == "miscompiled"


@needs_mlir
def test_a_resize_may_round_where_its_specification_is_exact():
    image = np.array([-1000.00024, 0], np.float32).reshape(1, 1, 2, 1)
    lowered = mlir_opt(STRETCHED, TO_LINALG)
    assert compare(parse(STRETCHED), parse(lowered), inputs=[[image]], trials=0).ok
    wrong = parse(lowered.replace("arith.subf", "arith.addf"))
    assert not compare(parse(STRETCHED), wrong, inputs=[[image[:, :, ::-1]]], trials=0).ok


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


def sorting(is_stable, *, backwards=False, relation="LT"):
    """Gives the sorted keys and their places. Read `backwards`, ties come in the other order."""
    keys, places = "tensor<5xf32>", "tensor<5xi32>"
    order = f"<{{dimensions = array<i64{': 0' if backwards else ''}>}}>"
    return parse(f"""func.func @main(%x: {keys}) -> ({keys}, {places}) {{
      %i = "stablehlo.iota"() <{{iota_dimension = 0}}> : () -> {places}
      %k = "stablehlo.reverse"(%x) {order} : ({keys}) -> {keys}
      %p = "stablehlo.reverse"(%i) {order} : ({places}) -> {places}
      %y:2 = "stablehlo.sort"(%k, %p) <{{dimension = 0, is_stable = {str(is_stable).lower()}}}> ({{
      ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<i32>, %d: tensor<i32>):
        %less = "stablehlo.compare"(%a, %b) <{{comparison_direction = #stablehlo<comparison_direction {relation}>}}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
        "stablehlo.return"(%less) : (tensor<i1>) -> ()
      }}) : ({keys}, {places}) -> ({keys}, {places})
      return %y#0, %y#1 : {keys}, {places}
    }}""")


def refines_on(before, after, *arguments):
    comparison = compare(before, after, inputs=[list(arguments)], trials=0)
    assert comparison.status != 2, str(comparison)
    return comparison.ok


@pytest.mark.parametrize(
    ("before", "after", "keys", "refines"),
    [
        (False, {"is_stable": True, "backwards": True}, [1, 1, 0, 1, 1], True),
        (True, {"is_stable": True, "backwards": True}, [1, 1, 0, 1, 1], False),
        (True, {"is_stable": False}, [1, 2, 3, 4, 1], False),
        (True, {"is_stable": False}, [1, 2, 3, 4, 0], True),
        (False, {"is_stable": True, "relation": "GT"}, [1, 1, 0, 0, 0], False),
        (False, {"is_stable": True, "backwards": True}, [0, 0, 0, 0, -0.0], True),
        (True, {"is_stable": True, "backwards": True}, [3, 4, np.nan, 1, 2], True),
    ],
)
def test_only_a_stable_sort_fixes_the_order_of_ties(before, after, keys, refines):
    assert refines_on(sorting(before), sorting(**after), np.float32(keys)) == refines


def scattering(result, *, backwards=False, is_unique=False):
    row, indices, order = "tensor<3xf32>", "tensor<3xi32>", ": 0" if backwards else ""
    combine = f'%r = "stablehlo.{result}"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>'
    return parse(f"""func.func @main(%x: {row}, %at: {indices}, %new: {row}) -> {row} {{
      %i = "stablehlo.reverse"(%at) <{{dimensions = array<i64{order}>}}> : ({indices}) -> {indices}
      %u = "stablehlo.reverse"(%new) <{{dimensions = array<i64{order}>}}> : ({row}) -> {row}
      %y = "stablehlo.scatter"(%x, %i, %u) <{{unique_indices = {str(is_unique).lower()},
        scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> ({{
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        {"" if result[0] == "%" else combine}
        "stablehlo.return"({result if result[0] == "%" else "%r"}) : (tensor<f32>) -> ()
      }}) : ({row}, {indices}, {row}) -> {row}
      return %y : {row}
    }}""")


@pytest.mark.parametrize(
    ("before", "after", "indices", "updates", "refines"),
    [
        ("%b", {"result": "%b", "backwards": True}, [1, 1, 1], [4, 5, 5], True),
        ("%b", {"result": "%a"}, [1, 1, 1], [5, 5, 5], False),
        ("%b", {"result": "%a"}, [1, 1, 0], [4, 5, 6], False),
        ("add", {"result": "add", "backwards": True}, [1, 1, 1], [1e8, -1e8, 1], True),
        ("add", {"result": "%b"}, [1, 1, 1], [4, 5, 6], False),
        ("add", {"result": "add", "is_unique": True}, [1, 1, 0], [5, 5, 6], False),
        ("add", {"result": "add", "is_unique": True}, [7, 7, 0], [5, 5, 6], True),
    ],
)
def test_a_scatter_takes_its_updates_in_any_order(before, after, indices, updates, refines):
    arguments = np.zeros(3, np.float32), np.int32(indices), np.float32(updates)
    assert refines_on(scattering(before), scattering(**after), *arguments) == refines


def test_open_orders_are_not_blamed_on_any_input():
    assert compare(sorting(False), sorting(True, backwards=True), trials=30).ok
    assert compare(scattering("%b"), scattering("%b", backwards=True), trials=30).ok


def test_only_code_that_the_user_wrote_is_said_never_to_have_run():
    row = "tensor<?xf32>"
    twice = f"""%n = tosa.abs %x : ({row}) -> {row}
    %y = tosa.add %x, %n : ({row}, {row}) -> {row}"""
    assert compare(function(row, row, twice), function(row, row, twice), trials=5).never_ran == []
    chosen = f"""%no = arith.constant dense<false> : tensor<i1>
    %y = "stablehlo.if"(%no) ({{
      %n = "stablehlo.abs"(%x) : ({row}) -> {row}
      "stablehlo.return"(%n) : ({row}) -> ()
    }}, {{
      "stablehlo.return"(%x) : ({row}) -> ()
    }}) : (tensor<i1>) -> {row}"""
    comparison = compare(
        function(row, row, chosen),
        function(row, row, "%y = tensor.cast %x : tensor<?xf32> to tensor<?xf32>"),
        trials=5,
    )
    assert [each.message for each in comparison.never_ran] == ["stablehlo.abs never ran"]


def test_select_and_scatter_leaves_no_check_open():
    body = """%zero = arith.constant dense<0.0> : tensor<f32>
    %y = "stablehlo.select_and_scatter"(%x, %x, %zero) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %keeps = arith.cmpf oge, %a, %b : tensor<f32>
      "stablehlo.return"(%keeps) : (tensor<i1>) -> ()
    }, {
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      "stablehlo.return"(%b) : (tensor<f32>) -> ()
    }) : (tensor<?xf32>, tensor<?xf32>, tensor<f32>) -> tensor<?xf32>"""
    assert not contract_of(function("tensor<?xf32>", "tensor<?xf32>", body)).open
