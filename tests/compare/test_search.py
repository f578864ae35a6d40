"""Which sizes the search reaches, and when it refuses to clear a function."""

import time

import numpy as np
import pytest

from xdsl_verify.compare import compare
from xdsl_verify.frontend import parse


def size(body="%r = arith.addi %n, %c0 : index"):
    return parse(f"""func.func @f(%t: tensor<?xi8>) -> index {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %t, %c0 : tensor<?xi8>
      {body}
      return %r : index
    }}""")


@pytest.mark.parametrize(
    ("body", "least"),
    [
        ("%r = affine.min affine_map<(n) -> (n, 3000)>(%n)", 3001),
        ("%s = arith.index_cast %n : index to i12\n%r = arith.index_cast %s : i12 to index", 2048),
    ],
    ids=["a large constant", "a narrow type"],
)
def test_long_inputs_are_tried(body, least):
    assert compare(size(), size(body)).fault.input.arguments[0].shape == (least,)


CALLING = """func.func private @wait()
func.func @f(%x: i32) -> i32 {
  call @wait() : () -> ()
  return %x : i32
}"""


def test_a_search_that_the_clock_ends_clears_nothing():
    calls = []

    def wait():
        calls.append(None)
        time.sleep(60 * (len(calls) > 4))

    pair = parse(CALLING), parse(CALLING)
    assert compare(*pair, trials=2, externals={"wait": wait}).ok
    calls.clear()
    comparison = compare(*pair, trials=9, time_budget=0.5, externals={"wait": wait})
    assert (comparison.status, comparison.functions[0].tally.ran_out_of_time) == (2, True)
    assert "the time budget ran out" in comparison.errors[0].message


def test_empty_inputs_alone_clear_nothing():
    empty = (
        '%r = arith.addi %n, %c0 : index\n%is = arith.cmpi eq, %n, %c0 : index\ncf.assert %is, ""'
    )
    pair = size(empty), size(empty)
    given = [[np.zeros(n, np.int8)] for n in range(9)]
    assert "only on inputs with a size of 0" in str(compare(*pair, inputs=given, trials=0))
    assert compare(*pair, inputs=given[:1], trials=0).ok


def test_a_function_that_has_left_the_func_dialect_is_compared(caplog):
    lowered = parse("llvm.func @f(%x: i32) -> i32 {\nllvm.return %x : i32\n}")
    comparison = compare(parse(CALLING), lowered)
    assert (comparison.status, caplog.text) == (1, "")
    assert compare(parse("func.func @f(%x: i32) -> i32 {\nreturn %x : i32\n}"), lowered).ok


def reduction(combiner, type, length, start):
    return parse(f"""func.func @f(%x: tensor<{length}x{type}>) -> tensor<{type}> {{
      %start = arith.constant dense<{start}> : tensor<{type}>
      %r = linalg.reduce {{arith.{combiner}}} ins(%x : tensor<{length}x{type}>)
        outs(%start : tensor<{type}>) dimensions = [0]
      return %r : tensor<{type}>
    }}""")


@pytest.mark.parametrize(
    ("combiner", "type", "right", "wrong"),
    [
        ("maxsi", "i8", -128, 0),
        ("maximumf", "f32", "0xFF800000", 0.0),
        ("minimumf", "f16", 65504.0, 1e4),
        ("muli", "i32", 1, 0),
        ("mulf", "f16", 1.0, 2.0),
    ],
)
def test_the_inputs_show_a_wrong_start_value(combiner, type, right, wrong):
    pair = (reduction(combiner, type, 1500, start) for start in (right, wrong))
    assert compare(*pair, trials=16).verdict == "miscompiled"


def test_two_arguments_are_sometimes_equal():
    text = """func.func @f(%x: vector<64xi32>, %y: vector<64xi32>) -> i1 {
      %same = arith.cmpi eq, %x, %y : vector<64xi32>
      %start = arith.constant true
      %r = vector.reduction <and>, %same, %start : vector<64xi1> into i1
      return %r : i1
    }"""
    assert compare(parse(text), parse(text.replace("true", "false")), trials=30).status == 1


def test_a_constant_comes_with_high_bits_set():
    text = """func.func @f(%x: i64) -> i1 {
      %k = arith.constant 1000 : i64
      %short = arith.trunci %x : i64 to i32
      %cut = arith.extsi %short : i32 to i64
      %r = arith.cmpi eq, %x, %k : i64
      vector.print %r : i1
      return %r : i1
    }"""
    assert compare(parse(text), parse(text.replace("eq, %x", "eq, %cut"))).status == 1


def test_a_cheap_loop_gets_a_long_run():
    text = """func.func @f(%n: i32) -> i32 {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> i32 : i32 {
        %next = arith.addi %sum, %i : i32
        scf.yield %next : i32
      }
      return %r : i32
    }"""
    assert (
        compare(parse(text), parse(text.replace("%i : i32", "%i overflow<nsw> : i32"))).status == 1
    )


@pytest.mark.parametrize(
    ("size", "said"), [(1 << 14, "268,435,456 elements"), (1 << 12, "68,719,476,736 iterations")]
)
def test_huge_static_shapes_are_refused_at_once(size, said):
    type = f"memref<{size}x{size}xf32>"
    module = parse(f"""func.func @f(%a: {type}) {{
      linalg.matmul ins(%a, %a : {type}, {type}) outs(%a : {type})
      return
    }}""")
    comparison = compare(module, module.clone())
    assert (comparison.status, said in str(comparison)) == (2, True)


SOFTMAX = """func.func @f(%x: vector<24xTYPE>) -> vector<24xTYPE> {
  %start = arith.constant START : TYPE
  %max = vector.reduction <maximumf>, %x, %start : vector<24xTYPE> into TYPE
  %maxima = vector.broadcast %max : TYPE to vector<24xTYPE>
  %shifted = arith.subf %x, %maxima : vector<24xTYPE>
  %exp = math.exp %shifted : vector<24xTYPE>
  %sum = vector.reduction <add>, %exp : vector<24xTYPE> into TYPE
  %sums = vector.broadcast %sum : TYPE to vector<24xTYPE>
  %r = arith.divf %exp, %sums : vector<24xTYPE>
  return %r : vector<24xTYPE>
}"""


@pytest.mark.parametrize(
    ("type", "right", "wrong"),
    [
        ("f32", "0xFF800000", "0.0"),
        ("f32", "0xFF800000", "-1.0e9"),
        ("f16", "0xFC00", "0.0"),
        ("bf16", "0xFF80", "0.0"),
        ("f64", "0xFFF0000000000000", "0.0"),
    ],
)
def test_a_softmax_does_not_hide_where_its_maximum_starts(type, right, wrong):
    pair = (parse(SOFTMAX.replace("TYPE", type).replace("START", each)) for each in (right, wrong))
    assert compare(*pair, trials=16).verdict == "miscompiled"


def test_a_loop_that_hangs_on_the_solvers_input_is_not_cleared():
    text = """func.func @f(%x: i32) -> i32 {
      %k = arith.constant 91827364 : i32
      %c3 = arith.constant 3 : i32
      %product = arith.muli %x, %c3 : i32
      %is_rare = arith.cmpi eq, %product, %k : i32
      %false = arith.constant false
      scf.while : () -> () {
        scf.condition(%false)
      } do {
        scf.yield
      }
      return %x : i32
    }"""
    hanging = text.replace("condition(%false)", "condition(%is_rare)")
    assert compare(parse(text), parse(text)).ok
    assert not compare(parse(text), parse(hanging)).ok


def test_a_division_by_any_scale_meets_a_tie():
    text = """func.func @f(%x: vector<64xf32>) -> vector<64xf32> {
      %scale = arith.constant dense<0.0123> : vector<64xf32>
      %scaled = arith.divf %x, %scale : vector<64xf32>
      %r = math.roundeven %scaled : vector<64xf32>
      return %r : vector<64xf32>
    }"""
    assert compare(parse(text), parse(text.replace("roundeven", "round"))).status == 1


def test_the_value_of_a_large_splat_is_tried():
    text = """func.func @f(%x: tensor<5000xf32>) -> tensor<5000xi1> {
      %threshold = arith.constant dense<0.123456> : tensor<5000xf32>
      %r = arith.cmpf ogt, %x, %threshold : tensor<5000xf32>
      return %r : tensor<5000xi1>
    }"""
    assert compare(parse(text), parse(text.replace("ogt", "oge"))).status == 1
